"""Wakes, their deliveries, and the headless runs that carry some of them."""

from typing import Any

from wakeline.core.model import MOVES, OPEN, Delivery, Run, State, Wake
from wakeline.store import sessions
from wakeline.store.database import Database
from wakeline.store.table import Table

WAKES = Table("wake", Wake, "id", json=("data",))
DELIVERIES = Table("delivery", Delivery, "token")
RUNS = Table("run", Run, "name", json=("tools", "denied"))
IS_OPEN = f"state IN {OPEN!r}"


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


def open_from(db: Database, source: str) -> list[Wake]:
    """The open wakes of one job, schedule or task."""
    return WAKES.select(db, "source = ? AND source != '' AND ended_at IS NULL", source)


def in_flight(db: Database, session: int) -> Delivery | None:
    return DELIVERIES.first(db, "session = ? AND state = 'sending'", session)


def carried_by(db: Database, delivery: Delivery) -> list[Wake]:
    where = "session = ? AND ended_at IS NULL AND delivery = ? ORDER BY due_at, rowid"
    return WAKES.select(db, where, delivery.session, delivery.token)


def running(db: Database, session: int) -> Run | None:
    return RUNS.first(db, "session = ? AND ended_at IS NULL", session)
