"""What happened, for people and for notifications."""

from wakeline.core.model import Entry, Wake
from wakeline.core.text import one_line
from wakeline.store.database import Database
from wakeline.store.table import Table

HISTORY = Table("history", Entry, "id")


def add(
    db: Database, at: float, session: int | None, what: str, detail: str, wake: Wake | None = None
) -> None:
    """`what` is a wake's new state, or limited, lifted, ended, stopped, attention or the like."""
    kind, wake_id = (wake.kind, wake.id) if wake else ("", "")
    HISTORY.insert(db, Entry(at, session, what, one_line(detail, 500), kind, wake_id))


def has(db: Database, session: int, what: str, since: float) -> bool:
    return HISTORY.has(db, "session = ? AND what = ? AND at >= ?", session, what, since)


def latest(
    db: Database, limit: int, since: float, session: int | None, after_id: int = 0
) -> list[Entry]:
    """The last `limit` entries, newest first. -1 is no limit."""
    # In the order of writing: a receipt bears the daemon's time, and a turn's end its host's.
    where = "id > ? AND at >= ?" + ("" if session is None else f" AND session = {session:d}")
    return HISTORY.select(db, f"{where} ORDER BY id DESC LIMIT ?", after_id, since, limit)


def last_of(db: Database, what: str, since: float) -> Entry | None:
    return HISTORY.first(db, "at > ? AND what = ? ORDER BY id DESC", since, what)


def after(db: Database, entry_id: int, whats: tuple[str, ...]) -> list[Entry]:
    return HISTORY.select(db, f"id > ? AND what IN {whats!r} ORDER BY id", entry_id)


def before(db: Database, entry: Entry, whats: tuple[str, ...]) -> Entry | None:
    """The session's last such entry ahead of this one."""
    where = f"session = ? AND id < ? AND what IN {whats!r} ORDER BY id DESC"
    return HISTORY.first(db, where, entry.session, entry.id)


def last_id_before(db: Database, at: float) -> int:
    [[entry_id]] = db.execute("SELECT coalesce(max(id), 0) FROM history WHERE at < ?", (at,))
    return int(entry_id)


def trim(db: Database, rows: int) -> None:
    HISTORY.delete(db, "id <= (SELECT max(id) FROM history) - ?", rows)
