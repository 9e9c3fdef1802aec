"""The sessions that wakeline knows."""

from collections.abc import Iterable, Sequence

from wakeline.core.model import OPEN, WENT_ON, Session
from wakeline.store.database import Database
from wakeline.store.table import Table

SESSIONS = Table("session", Session, "key", json=("launch", "client", "cursor", "pins"))
_OWED = "key IN (SELECT session FROM wake WHERE state IN ('waiting', 'sending'))"
_CLOSED_AND_DUE = (
    "presence = 'closed' AND id != '' AND problem = ''"
    " AND key IN (SELECT session FROM wake WHERE state = 'waiting' AND due_at <= ?)"
)
_RECENT_ROOTS = "parent IS NULL AND stirred_at > ? ORDER BY stirred_at DESC"

_BULKY = {
    "launch": "CASE WHEN launch IS NOT NULL THEN '{}' END AS launch",  # only whether it was seen
    "cursor": "NULL AS cursor",
    "pins": "'{}' AS pins",
}
_COLUMNS = ", ".join(_BULKY.get(field, field) for field in Session._fields)
# For reports: sessions without what only an adapter reads, which is most of the cost of a row.
BRIEF_SESSIONS = Table(
    f"(SELECT {_COLUMNS} FROM session)", Session, "key", json=("launch", "client", "pins")
)


def find(db: Database, host: str, home: str, session_id: str) -> Session | None:
    return SESSIONS.first(
        db, "id = ? AND id != '' AND host = ? AND home = ?", session_id, host, home
    )


def ensure(db: Database, session: Session) -> Session:
    """The stored session with that identity, added if it is new."""
    known = find(db, session.host, session.home, session.id)
    return known or session._replace(key=SESSIONS.insert(db, session))


def starting_with(db: Database, prefix: str) -> list[Session]:
    return SESSIONS.select(db, "id != '' AND id >= ? AND id < ?", prefix, prefix + "\U0010ffff")


def ids_beside(db: Database, session_id: str) -> list[str]:
    """The ids that sort just before and after it, and so have most of their start in common."""
    query = (
        "SELECT (SELECT max(id) FROM session WHERE id != '' AND id < ?1),"
        " (SELECT min(id) FROM session WHERE id != '' AND id > ?1)"
    )
    return [found for found in db.execute(query, (session_id,)).fetchone() if found]


def root_of(db: Database, session: Session) -> Session:
    return _lineage(db, session)[-1]


def set_parent(db: Database, session: Session, parent_id: str) -> Session:
    """Make it a subagent of that session, unless that would close a circle, which has no root."""
    parent = ensure(db, Session(session.host, session.home, parent_id))
    if any(elder.key == session.key for elder in _lineage(db, parent)):
        return session
    return SESSIONS.refresh(db, session, parent=parent.key)


def latest_in(db: Database, folder: str) -> Session | None:
    where = "cwd = ? AND parent IS NULL AND id != '' ORDER BY active_at DESC"
    return SESSIONS.first(db, where, folder)


def last_used(db: Database, hosts: Sequence[str], folder: str) -> Session | None:
    """The latest session of those hosts, in `folder` if there is one there."""
    where = f"id != '' AND host IN ({', '.join('?' * len(hosts))})"
    return SESSIONS.first(db, f"{where} ORDER BY cwd = ? DESC, active_at DESC", *hosts, folder)


def homes(db: Database) -> list[tuple[str, str]]:
    """Each host and home that has a session."""
    return db.execute("SELECT DISTINCT host, home FROM session").fetchall()


def any_launch_seen(db: Database, host: str, home: str) -> bool:
    return bool(SESSIONS.count(db, "host = ? AND home = ? AND launch IS NOT NULL", host, home))


def with_same_opening(db: Database, session: Session) -> list[Session]:
    """The headless sessions that began as this one did, itself included, oldest first."""
    same = "opening = ? AND host = ? AND home = ? AND cwd = ? AND model = ? AND headless"
    values = session.opening, session.host, session.home, session.cwd, session.model
    return SESSIONS.select(db, f"{same} ORDER BY turn_at, key", *values)


def closed_with_due_wake(db: Database, now: float, most: int = -1) -> list[Session]:
    return SESSIONS.select(db, f"{_CLOSED_AND_DUE} LIMIT {most:d}", now)


def homes_awaiting_reopening(db: Database, now: float) -> list[tuple[str, str]]:
    """The hosts and homes where a wake that is due may be waiting for its session's user."""
    query = (
        "SELECT DISTINCT host, home FROM wake w CROSS JOIN session s ON s.key = w.session"
        " WHERE presence = 'closed' AND ended_at IS NULL AND due_at <= ? AND (state = 'waiting'"
        " AND (if_closed IS NOT 'resume' OR client IS NOT NULL)"
        " OR state = 'blocked' AND client IS NOT NULL)"
    )
    return db.execute(query, (now,)).fetchall()


def any_in_woken_turn(db: Database) -> bool:
    where = "look_at IS NOT NULL AND woken AND in_turn AND presence = 'busy'"
    return SESSIONS.has(db, where)


def all_are_at_rest(db: Database, failed_since: float) -> bool:
    """Whether no wake, run or task is open, and no session's last turn has failed since then."""
    query = (
        f"SELECT 1 FROM wake WHERE state IN {OPEN!r}"
        " UNION ALL SELECT 1 FROM run WHERE ended_at IS NULL"
        " UNION ALL SELECT 1 FROM task WHERE ended_at IS NULL"
        f" UNION ALL SELECT 1 FROM session WHERE {_logged_since('stopped')} AND outcome = 'failed'"
        " LIMIT 1"
    )
    return not db.execute(query, (failed_since,)).fetchall()


# For reports:


def brief(db: Database, keys: Iterable[int]) -> dict[int, Session]:
    found = BRIEF_SESSIONS.select(db, f"key IN ({', '.join(f'{key:d}' for key in keys)})")
    return {session.key: session for session in found}


def asking_in_woken_turn(db: Database) -> list[Session]:
    return BRIEF_SESSIONS.select(db, "presence = 'waiting' AND woken AND in_turn")


def troubled_since(db: Database, since: float) -> list[Session]:
    return BRIEF_SESSIONS.select(db, f"problem || warning != '' AND {_RECENT_ROOTS}", since)


def owed_since(db: Database, since: float, only_ignored: bool) -> list[Session]:
    owed = f"key IN (SELECT session FROM wake WHERE state IN {OPEN!r})"
    return BRIEF_SESSIONS.select(
        db, f"ignored >= ? AND {owed} AND {_RECENT_ROOTS}", only_ignored, since
    )


def with_open_wake_or_task(db: Database) -> list[Session]:
    owed = f"SELECT session FROM wake WHERE state IN {OPEN!r}"
    supervised = "SELECT session FROM task WHERE ended_at IS NULL"
    return SESSIONS.select(db, f"key IN ({owed} UNION {supervised})")


def woken_since(db: Database, since: float, most: int = -1) -> list[Session]:
    """Those that have received a wake since then, or ended a woken turn. The latest come first.

    One that went on before its continue was sent, as a host may by itself, counts too.
    """
    went_on = "SELECT session FROM history INDEXED BY history_at WHERE at >= ?1 AND detail = ?3"
    where = f"{_logged_since('delivered', 'task_done')} OR (woken AND {_logged_since('ended')})"
    where += f" OR key IN ({went_on})"
    return SESSIONS.select(db, f"{where} ORDER BY active_at DESC LIMIT ?2", since, most, WENT_ON)


def left_since(db: Database, since: float, most: int) -> list[Session]:
    """Those in no turn now, of which a woken turn has ended since then, or any turn has failed."""
    where = f"{_logged_since('ended', 'stopped')} AND NOT in_turn"
    return SESSIONS.select(db, f"{where} ORDER BY active_at DESC LIMIT ?2", since, most)


def _logged_since(*whats: str) -> str:
    listed = ", ".join(f"'{what}'" for what in whats)
    entries = f"history INDEXED BY history_at WHERE at >= ?1 AND what IN ({listed})"
    return f"key IN (SELECT session FROM {entries})"


# When the daemon looks at a session:


def soonest_look(db: Database) -> float | None:
    [[at]] = db.execute("SELECT min(look_at) FROM session WHERE look_at IS NOT NULL")
    return None if at is None else float(at)


def next_to_look_at(db: Database, now: float, count: int) -> list[Session]:
    """Those whose wakes fell due last come first, so that no backlog makes a wake late."""
    # The limit is in the text, since SQLite compiles a query anew whenever one is bound to it.
    pressing = (
        "key IN (SELECT w.session FROM wake w CROSS JOIN session s ON s.key = w.session"
        " WHERE w.state = 'waiting' AND w.due_at <= ?1 AND w.deferred_to <= ?1 AND s.look_at <= ?1"
        f" ORDER BY max(w.due_at, w.deferred_to) DESC LIMIT {count:d})"
    )
    found = SESSIONS.select(db, pressing, now)
    found += SESSIONS.select(db, f"look_at <= ? ORDER BY look_at DESC LIMIT {count:d}", now)
    return list({session.key: session for session in found}.values())[:count]


def nudge(db: Database, key: int) -> None:
    """Have the daemon look at this session in its next pass."""
    db.execute("UPDATE session SET look_at = 0 WHERE key = ?", (key,))


def has_look_planned(db: Database, key: int) -> bool:
    return SESSIONS.has(db, "key = ? AND look_at IS NOT NULL", key)


def nudge_owed(db: Database, where: str = "1", *values: object) -> None:
    db.execute(f"UPDATE session SET look_at = 0 WHERE {_OWED} AND {where}", values)


def nudge_open_in(db: Database, host: str, home: str) -> None:
    nudge_owed(db, "host = ? AND home = ? AND presence != 'closed'", host, home)


def nudge_closed_in(db: Database, host: str, home: str) -> None:
    nudge_owed(db, "host = ? AND home = ? AND presence = 'closed' AND problem = ''", host, home)


def nudge_awaiting_client(db: Database, host: str, home: str) -> None:
    held = "key IN (SELECT session FROM wake WHERE state IN ('waiting', 'blocked'))"
    where = f"host = ? AND home = ? AND {held}"
    db.execute(f"UPDATE session SET look_at = 0 WHERE {where}", (host, home))


def nudge_reopened(db: Database, host: str, home: str, ids: Iterable[str], now: float) -> None:
    db.executemany(
        "UPDATE session SET look_at = 0, stirred_at = ?"
        " WHERE id = ? AND id != '' AND host = ? AND home = ? AND presence = 'closed'"
        " AND problem = '' AND look_at IS NOT 0",
        [(now, session_id, host, home) for session_id in ids],
    )


def look_again(db: Database, later_than: float, problem: str) -> None:
    """Queue the sessions whose next look is that late or was lost, and those with `problem`.

    They go behind everything else, so that a large store makes no wake late.
    """
    db.execute(
        "UPDATE session SET look_at = -1 WHERE look_at > ? OR (look_at IS NULL AND key IN"
        " (SELECT session FROM wake WHERE state IN ('waiting', 'sending')"
        " UNION SELECT session FROM run WHERE ended_at IS NULL)) OR problem = ?",
        (later_than, problem),
    )


def forget_unused(db: Database, before: float, but: Iterable[int]) -> None:
    kept = f"key IN (SELECT session FROM wake) OR key IN ({', '.join(f'{key:d}' for key in but)})"
    unused = f"max(stirred_at, active_at) < ? AND look_at IS NULL AND NOT ({kept})"
    SESSIONS.delete(db, unused, before)


def bind(db: Database, session: Session, session_id: str) -> Session:
    """Give a session that wakeline started the id that its host chose."""
    twin = find(db, session.host, session.home, session_id)
    if twin:  # a hook reported it first; its record is read again from the start
        moves = ["session SET parent = ? WHERE parent = ?"]
        for (table,) in db.execute(
            "SELECT m.name FROM sqlite_master m, pragma_foreign_key_list(m.name) k"
            " WHERE k.\"from\" = 'session' AND m.name NOT IN ('history', 'run', 'delivery')"
        ).fetchall():
            moves.append(f"{table} SET session = ? WHERE session = ?")
        db.execute("DELETE FROM wake WHERE session = ? AND kind IN ('limit', 'retry')", (twin.key,))
        for move in moves:
            db.execute(f"UPDATE {move}", (session.key, twin.key))
        SESSIONS.remove(db, twin.key)
    return SESSIONS.update(db, session, id=session_id, record=twin.record if twin else "")


def _lineage(db: Database, session: Session) -> list[Session]:
    found = [session]
    while found[-1].parent:
        found.append(SESSIONS.get(db, found[-1].parent))
    return found
