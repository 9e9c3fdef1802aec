"""Finding what a person or an agent means by an id, or by no id."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from wakeline import hosts, triggers
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.store import database, sessions, settings
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import doorbell, homes, paths, processes
from wakeline.triggers.base import Context

_SEE = "See: wakeline status --all"


class Caller(NamedTuple):
    """The agent whose shell this command runs in."""

    host: str
    home: str
    id: str


def caller(env: Mapping[str, str] = os.environ) -> Caller | None:
    named = ((host, hosts.load(host, "hook").caller(env)) for host in hosts.NAMES)
    found = {host: Caller(host, *identity) for host, identity in named if identity}
    pid = os.getppid()
    # One agent has started another, and left its variables behind: the nearer one is calling.
    while len(found) > 1 and (process := processes.describe(pid)):
        names = f"{process[0]} {process[1][:1]}"
        if nearest := next((host for host in found if host in names), None):
            return found[nearest]
        pid = process[3]
    return next(iter(found.values()), None)


def sandboxed(env: Mapping[str, str] = os.environ) -> bool:
    return any(hosts.load(host, "hook").sandboxed(env) for host in hosts.NAMES)


def shut_out() -> bool:
    """Whether this is a sandboxed shell that cannot write the store."""
    return sandboxed() and not os.access(paths.state_dir(), os.W_OK)


def ring() -> None:
    doorbell.ring(start=not sandboxed())


@contextmanager
def reading() -> Iterator[Context]:
    with database.opened(read_only=True) as db:
        yield triggers.context(db, settings.load(hosts.NAMES))


@contextmanager
def changing() -> Iterator[Context]:
    """One transaction, after which the daemon is rung."""
    if shut_out():
        hint = "Ask the user to run it in their own terminal."
        raise UserError("sandboxed", "An agent's sandboxed shell cannot do this.", hint)
    with database.opened() as db, database.transaction(db):
        yield triggers.context(db, settings.load(hosts.NAMES))
    ring()


def host_homes() -> list[tuple[str, str]]:
    places = [(home.host, home.path) for home in homes.known() if home.host in hosts.NAMES]
    places += [(host, hosts.load(host).default_home(os.environ)) for host in hosts.NAMES]
    return list(dict.fromkeys(places))


def session(db: Database, given: str | None) -> Session:
    """The session that `given` names, else the calling agent's. Its key is 0 if not stored yet."""
    if given is None:
        if not (agent := caller()):
            hint = "Pass --session ID, or run this from an agent's shell."
            raise UserError("no_session", "No session is named.", hint)
        return sessions.find(db, *agent) or Session(*agent)
    if not (matches := sessions_like(db, given)):
        raise UserError("unknown_session", f"No session's id starts with {given!r}.", _SEE)
    if len(matches) > 1:
        names = ", ".join(f"{match.id} ({match.host})" for match in matches[:5])
        raise UserError("ambiguous", f"{given!r} could be {names}.", "Give more of the id.")
    return matches[0]


def stored_root(db: Database, found: Session) -> Session:
    """The session that is owed what is asked for `found`: itself, or a subagent's root."""
    return sessions.root_of(db, sessions.ensure(db, found))


def sessions_like(db: Database, given: str) -> list[Session]:
    if not is_id(given):
        return []
    found = {match[:3]: match for match in sessions.starting_with(db, given)}
    if not any(match.id == given for match in found.values()):
        for host, home in host_homes():
            for match in hosts.load(host, "observe").find(home, given):
                found.setdefault(match[:3], match)
    return list(found.values())


def wakes_named(db: Database, given: str) -> list[Wake]:
    """The open wakes that `given` names: one, those of a job, schedule or task, or a session's."""
    starts = "(substr(id, 1, length(?1)) = ?1 OR substr(source, 1, length(?1)) = ?1)"
    own = WAKES.select(db, starts, given) if is_id(given) else []
    owners = sessions.starting_with(db, given) if is_id(given) else []
    of_sessions = [w for s in owners for w in WAKES.select(db, "session = ?", s.key)]
    groups = [
        *([w for w in own if _name(w, given) == name] for name in {_name(w, given) for w in own}),
        *([w for w in of_sessions if w.session == owner.key] for owner in owners),
    ]
    if not groups:
        raise UserError("unknown_id", f"No wake or session has an id that starts {given!r}.", _SEE)
    owed = [still for group in groups if (still := [w for w in group if w.ended_at is None])]
    if len(owed) > 1:
        raise UserError("ambiguous", f"{given!r} fits {len(owed)} things.", "Give more of the id.")
    return owed[0] if owed else max(groups, key=len)[-1:]


def session_named(db: Database, given: str | None) -> Session:
    """The session that `given` names by its own id, or by that of one of its wakes."""
    if given is None or sessions_like(db, given):
        return session(db, given)
    return SESSIONS.get(db, wakes_named(db, given)[0].session)


def is_id(given: str) -> bool:
    return 0 < len(given) <= 128 and given.replace("-", "").replace("_", "").isalnum()


def _name(wake: Wake, given: str) -> str:
    return wake.source if wake.source.startswith(given) else wake.id
