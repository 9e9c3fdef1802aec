"""How a session is shown: by its name, with a short id."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from wakeline.actions import callers, catalogue
from wakeline.core import names
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.core.text import one_line
from wakeline.features.task import tasks
from wakeline.store import sessions
from wakeline.store.database import Database

MOST_LISTED = 20  # of the things that an ambiguous name fits


class Fit(NamedTuple):
    """One of the things that a name fits."""

    session: Session
    part: str = ""  # its wake, job, schedule or task, such as "job 6cf9641600ca"


def name(db: Database, session: Session) -> str:
    """For the screen only. An agent is not told another session's title."""
    caller = callers.agent()
    if caller and caller != session[:3]:
        return untitled(db, session)
    return catalogue.name_of(db, session)


def untitled(db: Database, session: Session) -> str:
    """Its task's label, else its folder. This asks no host, and quotes no prompt."""
    label = one_line(tasks.label_of(db, session.key), catalogue.NAME_WIDTH)
    return label or names.project(session.cwd)


def short_id(db: Database, session: Session, others: Sequence[str] = ()) -> str:
    """The start of its id that fits no other session in the store, and none of `others`."""
    return names.short_ids({session.id, *others, *sessions.ids_beside(db, session.id)})[session.id]


def short_ids(db: Database, ids: Sequence[str]) -> dict[str, str]:
    """The same for a list of sessions, some of which the store may not know."""
    rivals = {rival for whole in ids for rival in sessions.ids_beside(db, whole)}
    return names.short_ids({*ids, *rivals})


def fields(db: Database, session: Session) -> dict[str, Any]:
    """What a row of JSON says of its session, with no title."""
    return {"name": untitled(db, session), "short_id": short_id(db, session)}


def heading(name: str, host: str, shown_id: str, cwd: str) -> str:
    """Such as "Fix the cart  HOST 01a2ad1b in shop"."""
    folder = names.project(cwd)
    where = "" if folder == name else f" in {folder}"
    return f"{name}  {host} {one_line(shown_id) or '(not started)'}{where}"


def heading_of(db: Database, session: Session) -> str:
    return heading(name(db, session), session.host, short_id(db, session), session.cwd)


def ambiguous(db: Database, given: str, fits: Sequence[Fit]) -> UserError:
    """The refusal that lists them. Only a person's terminal gets the list with the titles."""
    ids = [fit.session.id for fit in fits]
    opening = f"{one_line(given, 60)!r} fits several, so nothing was done:"
    for_anybody, for_person = [opening], [opening]
    for session, part in fits[:MOST_LISTED]:
        session = catalogue.describe(db, session).session  # which finds its folder
        identity = f"{session.host} {short_id(db, session, ids) or '(not started)'}"
        rest = "  ".join(one_line(text) for text in (identity, session.cwd, part) if text)
        for_anybody.append(f"  {untitled(db, session)}  {rest}")
        for_person.append(f"  {name(db, session)}  {rest}")
    more = [f"  and {len(fits) - MOST_LISTED} more"] if fits[MOST_LISTED:] else []
    error = UserError(
        "ambiguous", "\n".join(for_anybody + more), "Give more of the name, or an id."
    )
    error.for_terminal = "\n".join(for_person + more)
    return error
