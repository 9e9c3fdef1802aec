"""The sessions that wakeline knows."""

from wakeline.core.model import Session
from wakeline.store.database import Database
from wakeline.store.table import Table

SESSIONS = Table("session", Session, "key", json=("launch", "cursor", "pins"))
_OWED = "key IN (SELECT session FROM wake WHERE state IN ('waiting', 'sending'))"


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


def root_of(db: Database, session: Session) -> Session:
    return _lineage(db, session)[-1]


def set_parent(db: Database, session: Session, parent_id: str) -> Session:
    """Make it a subagent of that session, unless that would close a circle, which has no root."""
    parent = ensure(db, Session(session.host, session.home, parent_id))
    if any(elder.key == session.key for elder in _lineage(db, parent)):
        return session
    return SESSIONS.refresh(db, session, parent=parent.key)


def next_to_look_at(db: Database, now: float, count: int) -> list[Session]:
    """Those whose wakes fell due last come first, so that no backlog makes a wake late."""
    pressing = (
        "key IN (SELECT w.session FROM wake w CROSS JOIN session s ON s.key = w.session"
        " WHERE w.state = 'waiting' AND w.due_at <= ?1 AND w.deferred_to <= ?1 AND s.look_at <= ?1"
        " ORDER BY max(w.due_at, w.deferred_to) DESC LIMIT ?2)"
    )
    found = SESSIONS.select(db, pressing, now, count)
    found += SESSIONS.select(db, "look_at <= ? ORDER BY look_at DESC LIMIT ?", now, count)
    return list({session.key: session for session in found}.values())[:count]


def nudge(db: Database, key: int) -> None:
    """Have the daemon look at this session in its next pass."""
    db.execute("UPDATE session SET look_at = 0 WHERE key = ?", (key,))


def nudge_owed(db: Database, where: str = "1", *values: object) -> None:
    db.execute(f"UPDATE session SET look_at = 0 WHERE {_OWED} AND {where}", values)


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
        SESSIONS.delete(db, "key = ?", twin.key)
    return SESSIONS.update(db, session, id=session_id, record=twin.record if twin else "")


def _lineage(db: Database, session: Session) -> list[Session]:
    found = [session]
    while found[-1].parent:
        found.append(SESSIONS.get(db, found[-1].parent))
    return found
