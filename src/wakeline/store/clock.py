"""Mending what was stored before the clock was set back."""

from wakeline.store.database import Database

# Each of these tells when something happened. In the future, it would outrank what happens next.
_STAMPS = (
    ("session", "stirred_at"),
    ("session", "active_at"),
    ("session", "turn_at"),
    ("session", "progress_at"),
    ("hold", "seen_at"),
    ("quota", "at"),
)


def allow_for_step_back(db: Database, now: float) -> None:
    """Deadlines stay as they are: a reset comes when the corrected clock says so."""
    times = (now + 1, now - 300)
    db.execute("UPDATE hold SET until = ?2 WHERE until = seen_at AND until > ?1", times)  # lifted
    for table, column in _STAMPS:
        db.execute(f"UPDATE {table} SET {column} = ?2 WHERE {column} > ?1", times)
    db.execute(
        "UPDATE delivery SET started_at = ?1 WHERE state = 'sending' AND started_at > ?1", times[:1]
    )
    db.execute(
        "UPDATE wake SET not_before = 0, created_at = ?2,"
        " due_at = CASE WHEN due_at <= created_at THEN ?2 ELSE due_at END"
        " WHERE state IN ('waiting', 'sending') AND created_at > ?1",
        times,
    )
    db.execute(
        "UPDATE wake SET data = json_set(data, '$.stopped_at', ?2)"
        " WHERE kind IN ('limit', 'retry') AND ended_at IS NULL"
        " AND json_extract(data, '$.stopped_at') > ?1",
        times,
    )
