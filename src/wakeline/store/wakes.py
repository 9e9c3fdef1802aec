"""Wakes, their deliveries, and the headless runs that carry some of them."""

from typing import Any

from wakeline.core.model import MOVES, OPEN, Delivery, Run, State, Wake
from wakeline.store import sessions
from wakeline.store.database import Database
from wakeline.store.table import Table

WAKES = Table("wake", Wake, "id", json=("data",))
DELIVERIES = Table("delivery", Delivery, "token")
RUNS = Table("run", Run, "name", json=("tools", "denied"))
_IS_OPEN = f"state IN {OPEN!r}"
RESUMES_COUNT_FOR = 86400  # seconds, towards `resumes_per_day`


def add(db: Database, wake: Wake) -> Wake:
    WAKES.insert(db, wake)
    sessions.nudge(db, wake.session)
    return wake


def change(db: Database, wake: Wake, **fields: Any) -> Wake:
    sessions.nudge(db, wake.session)
    return WAKES.update(db, wake, **fields)


def move(db: Database, wake: Wake, state: State, now: float, **fields: Any) -> Wake:
    """Change a wake's state. Use `Context.settle`, which also tells history and its trigger."""
    stored = WAKES.get(db, wake.id)
    if state not in MOVES[stored.state]:
        raise ValueError(f"a wake that is {stored.state} cannot become {state}")
    if state not in OPEN:
        fields |= {"text": "", "ended_at": now}
    return change(db, stored, state=state, **fields)


def open_for(db: Database, session: int) -> list[Wake]:
    return WAKES.select(db, "session = ? AND ended_at IS NULL ORDER BY due_at, rowid", session)


def open_as_made(db: Database, session: int) -> list[Wake]:
    """In the order in which they were made, whatever their times."""
    return WAKES.select(db, "session = ? AND ended_at IS NULL ORDER BY rowid", session)


def open_from(db: Database, source: str) -> list[Wake]:
    """The open wakes of one job, schedule or task."""
    return WAKES.select(db, "source = ? AND source != '' AND ended_at IS NULL", source)


def listed(db: Database, ended_too: bool = False, session: int | None = None) -> list[Wake]:
    """The open wakes of one session or of all, oldest first."""
    where = "1" if ended_too else _IS_OPEN
    where += "" if session is None else f" AND session = {session:d}"
    return WAKES.select(db, f"{where} ORDER BY created_at")


def of_session(db: Database, session: int) -> list[Wake]:
    """Ended ones too."""
    return WAKES.select(db, "session = ?", session)


def starting_with(db: Database, prefix: str) -> list[Wake]:
    """Those whose id, or that of their job, schedule or task, starts so."""
    starts = "substr(id, 1, length(?1)) = ?1 OR substr(source, 1, length(?1)) = ?1"
    return WAKES.select(db, starts, prefix)


def newest_with_a_label(db: Database) -> list[Wake]:
    """The last wake of each job, schedule or task that has a label, newest first."""
    last = "SELECT max(rowid) FROM wake WHERE source != '' AND label != '' GROUP BY source"
    return WAKES.select(db, f"rowid IN ({last}) ORDER BY rowid DESC")


def blocked_with(db: Database, time_field: str, after: float) -> list[Wake]:
    """The blocked wakes whose `data` has a later time under that name."""
    where = "state = 'blocked' AND json_extract(data, ?) > ?"
    return WAKES.select(db, where, f"$.{time_field}", after)


def any_owed(db: Database) -> bool:
    return WAKES.has(db, "state IN ('waiting', 'sending')")


def any_with_a_time(db: Database, session: int) -> bool:
    where = "session = ? AND ended_at IS NULL AND due_at IS NOT NULL"
    return WAKES.has(db, where, session)


def kinds_on_their_way(db: Database) -> set[str]:
    return {kind for (kind,) in db.execute("SELECT kind FROM wake WHERE state = 'sending'")}


def sessions_in_flight(db: Database) -> set[int]:
    """Those with a delivery or a headless run under way."""
    query = (
        "SELECT session FROM delivery WHERE state = 'sending'"
        " UNION SELECT session FROM run WHERE ended_at IS NULL"
    )
    return {key for (key,) in db.execute(query)}


def in_flight(db: Database, session: int) -> Delivery | None:
    return DELIVERIES.first(db, "session = ? AND state = 'sending'", session)


def first_received(db: Database, session: int, since: float) -> Delivery | None:
    where = "session = ? AND started_at >= ? AND state = 'received' ORDER BY started_at"
    return DELIVERIES.first(db, where, session, since)


def carried_by(db: Database, delivery: Delivery) -> list[Wake]:
    where = "session = ? AND ended_at IS NULL AND delivery = ? ORDER BY due_at, rowid"
    return WAKES.select(db, where, delivery.session, delivery.token)


def running(db: Database, session: int) -> Run | None:
    return RUNS.first(db, "session = ? AND ended_at IS NULL", session)


def all_running(db: Database) -> list[Run]:
    return RUNS.select(db, "ended_at IS NULL")


def any_running(db: Database) -> bool:
    return RUNS.count(db, "ended_at IS NULL") > 0


def count_starting(db: Database, since: float) -> int:
    """The runs that began since then, and whose hosts have not read their prompts yet."""
    return RUNS.count(db, "ended_at IS NULL AND NOT received AND started_at > ?", since)


def count_resumes(db: Database, session: int, now: float) -> int:
    """The session's headless turns of the last day that were no rounds of a task."""
    where = "session = ? AND started_at > ? AND source = '' AND purpose = 'turn'"
    return RUNS.count(db, where, session, now - RESUMES_COUNT_FOR)


def forget_ended(db: Database, before: float, now: float) -> list[str]:
    """Drop what ended before then. Returns the runs whose keepers' folders may go."""
    WAKES.delete(db, "ended_at < ?", before)
    DELIVERIES.delete(db, "started_at < ? AND state IN ('received', 'lost')", before)
    names = [run.name for run in RUNS.select(db, "ended_at < ?", before)]
    RUNS.delete(db, "ended_at < ?", min(before, now - RESUMES_COUNT_FOR))
    return names
