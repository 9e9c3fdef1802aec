"""From what a person or an agent has typed, or left out, to a session, wake, job or task.

What is typed is tried as a task's label, as the start of an id, and then as any other name.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from wakeline import hosts
from wakeline.actions import callers, name_search, naming
from wakeline.actions.catalogue import Listed
from wakeline.actions.name_search import Search
from wakeline.actions.naming import Fit
from wakeline.core import names
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.text import encodable, one_line
from wakeline.features.job import jobs
from wakeline.features.job.jobs import Job
from wakeline.features.schedule import schedules
from wakeline.features.schedule.definition import Schedule
from wakeline.features.task import tasks
from wakeline.features.task.rounds import Task
from wakeline.store import database, sessions, wakes
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import homes

_SEE = "See: wakeline status --all"
_SEE_NAMES = "See: wakeline sessions, or wakeline status --all"


class _Group(NamedTuple):
    """A session, job, schedule, task or single wake, with its wakes."""

    fit: Fit
    wakes: list[Wake]


def nothing_to(verb: str, named: Sequence[Wake]) -> UserError:
    why = "the session is owed nothing"
    if named and named[0].state == "waiting":
        why = f"{named[0].id} has no result yet"
    elif named:
        why = f"{named[0].id} is {named[0].state}"
    return UserError("not_waiting", f"Nothing to {verb}: {why}.", _SEE)


def host_homes() -> list[tuple[str, str]]:
    places = [(home.host, home.path) for home in homes.known() if home.host in hosts.NAMES]
    places += [(host, hosts.info(host).default_home(os.environ)) for host in hosts.NAMES]
    return list(dict.fromkeys(places))


def session(db: Database, given: str | None) -> Session:
    """The session that `given` names, else the calling agent's. Its key is 0 if not stored yet."""
    if given is None:
        return callers.own_session(db)
    search = Search(db, given)
    found = _by_label_or_id(db, given) or search.whole_name() or search.part_of_name()
    if not found:
        message = f"No session's id or name starts with {_quoted(given)}."
        raise UserError("unknown_session", message, _SEE_NAMES)
    return found


def own_session_only(given: str | None, verb: str) -> str | None:
    """Refuse an agent's `--session` that names another session. Returns what to go on with.

    That is an id, since a name may mean another session a moment later.
    """
    if given and callers.agent():
        with suppress(UserError), database.opened(read_only=True) as db:
            given = session(db, given).id
    callers.require_own_session(given, verb)
    return given


def stored_root(db: Database, found: Session) -> Session:
    """The session that is owed what is asked for `found`: itself, or a subagent's root."""
    if not found.id:  # another wake would start it, in place of its task's prompt
        raise UserError("not_started", "That session has not started yet.", "Try again later.")
    return sessions.root_of(db, sessions.ensure(db, found))


def sessions_like(db: Database, given: str) -> list[Session]:
    """Those whose id starts so, in the store or in a host's home."""
    if not is_id(given):
        return []
    found = {match[:3]: match for match in _stored_like(db, given)}
    if not any(match.id == given for match in found.values()):
        for host, home in host_homes():
            for match in hosts.observer(host).find(home, given):
                found.setdefault(match[:3], match)
    return list(found.values())


def settled(given: str) -> str:
    """`given` as a label or an id, so that no host is read while the store is being changed."""
    with database.opened(read_only=True) as db:
        meant = _label_or_id(db, given)
    if not meant:
        raise _unknown(given)
    return meant


def wakes_named(db: Database, given: str) -> list[Wake]:
    """The open wakes that `given` names: one, those of a job, schedule or task, or a session's.

    If none is open, it is the last one that has ended.
    """
    if labelled := tasks_labelled(db, given):
        return _wakes_of_task(db, labelled[0])
    meant = _label_or_id(db, given)
    groups = _groups_of_wakes(db, meant)
    if not meant:
        raise _unknown(given)
    owed = [group for group in groups if _open(group.wakes)]
    if len(owed or groups) > 1:
        raise naming.ambiguous(db, given, [group.fit for group in owed or groups])
    found = [wake for group in owed or groups for wake in group.wakes]
    return _open(found) or found[-1:]


def session_named(db: Database, given: str | None, recent: list[Listed] | None = None) -> Session:
    """The session that `given` names, also by one of its wakes."""
    if given is None:
        return callers.own_session(db)
    if found := _by_label_or_id(db, given):
        return found
    if is_id(given) and wakes.starting_with(db, given):
        return SESSIONS.get(db, wakes_named(db, given)[0].session)
    search = Search(db, given, recent)
    if found := search.whole_name() or search.part_of_name():
        return found
    if wake := search.labelled_wake():
        return SESSIONS.get(db, wake.session)
    raise _unknown(given)


def session_or_latest(db: Database, given: str | None) -> Session:
    """`session_named`. With no name and no calling agent, this folder's latest."""
    latest = None if given or callers.agent() else name_search.latest_here(db)
    return latest or session_named(db, given)


def tasks_named(db: Database, given: str | None) -> list[Task]:
    """The tasks with that label, id or session, else those of this folder or its project."""
    if given is None:
        return _tasks_here(db)
    # A short label such as "db" may also be how another task's id begins.
    if labelled := tasks_labelled(db, given):
        return labelled
    found = tasks.starting_with(db, _label_or_id(db, one_line(given, len(given))))
    owed = [match for match in found if match.ended_at is None]
    rivals = [match for match in owed if match.state == "running"] or owed or found
    if len({match.session for match in rivals}) > 1:
        raise _several(db, given, "task", rivals)
    return found


def task(db: Database, given: str | None) -> Task:
    if not (found := tasks_named(db, given)):
        what = "This folder has no task." if given is None else f"No task is called {given!r}."
        raise UserError("no_task", what, _SEE)
    running = [match for match in found if match.state == "running"]
    if len(running) > 1:
        raise _several(db, given or name_search.HERE, "task", running)
    return found[0]


def job(db: Database, given: str) -> Job | None:
    """The job that `given` names by its label, its id or a wake's, else that session's latest."""
    meant = _label_or_id(db, given)
    if not is_id(meant) or tasks_labelled(db, meant):
        return None
    latest = (jobs.latest_of(db, owner.key) for owner in _stored_like(db, meant))
    found = jobs.starting_with(db, meant) or list(filter(None, latest))
    if len(found) > 1:
        raise _several(db, given, "job", found)
    return found[0] if found else None


def jobs_among(db: Database, given: str, candidates: list[Job]) -> list[Job]:
    """The one that `given` names, or those of that session."""
    if labelled := tasks_labelled(db, given):
        return [match for match in candidates if match.session == labelled[0].session]
    meant = _label_or_id(db, given)
    if not is_id(meant):
        return []
    owners = _stored_like(db, meant)
    by_id = [match for match in candidates if match.id.startswith(meant)]
    if len(owners) + len(by_id) > 1:
        raise _several(db, given, "job", by_id, owners)
    keys = [owner.key for owner in owners]
    return by_id or [match for match in candidates if match.session in keys]


def schedule(db: Database, now: float, given: str, owner: int | None, exact: bool) -> Schedule:
    """One of that session's schedules, or of any: by its id, its name or its session's name."""
    found = schedules.unexpired(db, now, owner, given) if is_id(given) else []
    if not found and not exact:
        found = _schedules_called(db, given, schedules.unexpired(db, now, owner))
    if not found or (exact and found[0].id != given):
        message = f"No schedule has the id {'' if exact else 'or name '}{_quoted(given)}."
        raise UserError("unknown_schedule", message, "See: wakeline schedule list")
    if len(found) > 1:
        raise _several(db, given, "schedule", found)
    return found[0]


def paused_schedule(db: Database, now: float, given: str) -> Schedule | None:
    """The one whose id `given` alone fits. It has no open wake to be found by."""
    found = schedules.unexpired(db, now, None, given) if is_id(given) else []
    if len(found) != 1 or not found[0].paused or tasks_labelled(db, given):
        return None
    rivals = [
        group.fit
        for group in _groups_of_wakes(db, given)
        if not group.fit.part or any(wake.id.startswith(given) for wake in _open(group.wakes))
    ]
    if rivals:
        own = Fit(SESSIONS.get(db, found[0].session), f"schedule {found[0].id}")
        raise naming.ambiguous(db, given, [own, *rivals])
    return found[0]


def is_id(given: str) -> bool:
    return 0 < len(given) <= 128 and given.replace("-", "").replace("_", "").isalnum()


def tasks_labelled(db: Database, given: str) -> list[Task]:
    """No label can stand in for a whole id, which is what programs pass on."""
    found = tasks.labelled(db, one_line(given))
    if found and (WAKES.find(db, given) or any(s.id == given for s in _stored_like(db, given))):
        return []
    return found


def _stored_like(db: Database, given: str) -> list[Session]:
    found = sessions.starting_with(db, given) if is_id(given) else []
    return [match for match in found if match.id == given] or found


def _by_label_or_id(db: Database, given: str) -> Session | None:
    if labelled := tasks_labelled(db, given):
        return SESSIONS.get(db, labelled[0].session)
    found = sessions_like(db, given)
    if len(found) > 1:
        raise naming.ambiguous(db, given, [Fit(match) for match in found])
    return found[0] if found else None


def _label_or_id(db: Database, given: str) -> str:
    """The whole id of what a name fits, or "". A task's label or an id stays as it is."""
    if not given or tasks_labelled(db, given) or _starts_an_id(db, given):
        return given
    search = Search(db, given)
    found = search.whole_name()
    if not found and (wake := search.labelled_wake()):
        return wake.source
    found = found or search.part_of_name()
    if found and not found.id:  # the host has yet to start it, so only its task has an id
        return wakes.of_session(db, found.key)[0].id
    return found.id if found else ""


def _starts_an_id(db: Database, given: str) -> bool:
    return is_id(given) and bool(
        wakes.starting_with(db, given)
        or tasks.starting_with(db, given)
        or jobs.starting_with(db, given)
        or schedules.unexpired(db, 0, None, given)
        or sessions_like(db, given)
    )


def _groups_of_wakes(db: Database, given: str) -> list[_Group]:
    """The wakes of each thing whose id starts with `given`."""
    by_id: dict[str, list[Wake]] = {}
    for wake in wakes.starting_with(db, given) if is_id(given) else []:
        by_id.setdefault(wake.source if wake.source.startswith(given) else wake.id, []).append(wake)
    groups = [
        _Group(Fit(SESSIONS.get(db, found[0].session), f"{found[0].kind} {whole}"), found)
        for whole, found in by_id.items()
    ]
    owners = _stored_like(db, given)
    return groups + [_Group(Fit(owner), wakes.of_session(db, owner.key)) for owner in owners]


def _wakes_of_task(db: Database, named: Task) -> list[Wake]:
    """Once a task has ended, its label stands for its session."""
    of_session = wakes.of_session(db, named.session)
    own = [wake for wake in of_session if wake.source == named.id]
    return _open(own) or _open(of_session) or own[-1:]


def _open(found: Sequence[Wake]) -> list[Wake]:
    return [wake for wake in found if wake.ended_at is None]


def _tasks_here(db: Database) -> list[Task]:
    folder = os.getcwd()
    while not (found := tasks.in_folder(db, encodable(folder))):
        parent = os.path.dirname(folder)
        if parent == folder or os.path.exists(os.path.join(folder, ".git")):
            break
        folder = parent
    return found


def _schedules_called(db: Database, given: str, among: list[Schedule]) -> list[Schedule]:
    if found := [match for match in among if names.is_label(given, one_line(match.name))]:
        return found
    try:
        owner = session(db, given)
    except UserError as error:
        if error.code == "ambiguous":
            raise
        return []
    return [match for match in among if match.session == owner.key]


def _several(
    db: Database,
    given: str,
    kind: str,
    found: Sequence[Task | Job | Schedule],
    owners: Sequence[Session] = (),
) -> UserError:
    fits = [Fit(SESSIONS.get(db, match.session), f"{kind} {match.id}") for match in found]
    return naming.ambiguous(db, given, [*fits, *map(Fit, owners)])


def _unknown(given: str) -> UserError:
    return UserError("unknown_id", f"No wake or session is called {_quoted(given)}.", _SEE_NAMES)


def _quoted(given: str) -> str:
    return repr(one_line(given, 60))
