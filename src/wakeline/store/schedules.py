"""The schedules. One that has ended is deleted, and its prompt with it."""

from wakeline.core.schedule import Schedule
from wakeline.store.database import Database
from wakeline.store.table import Table

SCHEDULES = Table("schedule", Schedule, "id")
_UNEXPIRED = "(expires_at IS NULL OR expires_at > ?)"


def find(db: Database, schedule_id: str) -> Schedule | None:
    return SCHEDULES.first(db, "id = ?", schedule_id)


def unexpired(db: Database, now: float, session: int | None, prefix: str = "") -> list[Schedule]:
    """Those of one session, or of all, whose id starts with `prefix`."""
    where = f"{_UNEXPIRED} AND substr(id, 1, ?) = ?"
    where += "" if session is None else f" AND session = {session:d}"
    return SCHEDULES.select(db, f"{where} ORDER BY next_at, id", now, len(prefix), prefix)


def count(db: Database, now: float, session: int) -> int:
    return SCHEDULES.count(db, f"session = ? AND {_UNEXPIRED}", session, now)
