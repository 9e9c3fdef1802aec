"""What waits and when, in SQL alone: a shell prompt cannot afford to load `core.decision`."""

from __future__ import annotations

from wakeline.core import holds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

# The time of `decide`'s verdict. What depends on the settings, the daemon leaves in `deferred_to`.
# A hold that no reset ends counts as infinite, and a wake with no result yet as NULL.
_NEXT_DUE = """
SELECT min(due) FROM (
    SELECT max(w.due_at, w.not_before, w.deferred_to, coalesce((
        SELECT max(coalesce(h.until, 9e999)) FROM hold h, session s
        WHERE s.key = w.session AND h.host = s.host AND h.home = s.home
            AND h.provider = s.provider AND h.account = s.account
            AND hold_applies(h.model, s.model, json_extract(w.data, '$.model'))
    ), 0)) AS due
    FROM wake w WHERE w.state = 'waiting' AND coalesce(w.expires_at, 9e999) > ?1
    LIMIT -1  -- keeps SQLite from working `due` out again for each use of it
) WHERE due > ?1 AND due < 9e999
"""
_COUNTS = """
SELECT (SELECT count(*) FROM wake WHERE state IN ('waiting', 'sending')),
    (SELECT count(*) FROM wake WHERE state IN ('failed', 'blocked', 'unsure')),
    coalesce((SELECT value FROM meta WHERE name = 'enabled'), ?)
"""


def add_functions(db: Connection) -> None:
    """`next_due` needs this, once: a second call has SQLite compile all its statements again."""
    db.create_function("hold_applies", 3, holds.applies, deterministic=True)


def next_due(db: Connection, now: float) -> float | None:
    """The earliest time after `now` at which a wake is expected to go."""
    due: float | None = db.execute(_NEXT_DUE, (now,)).fetchone()[0]
    return due


def counts(db: Connection, enabled_if_unset: bool) -> tuple[int, int, bool]:
    """How many wakes wait, how many need a person, and whether wakeline is enabled."""
    waiting, stuck, enabled = db.execute(_COUNTS, (enabled_if_unset,)).fetchone()
    return waiting, stuck, bool(enabled)
