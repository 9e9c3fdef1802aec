"""Reading OpenCode's database, which holds every session. It is never written."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from wakeline.core.model import Json

PATIENCE = 0.5  # seconds for a lock; the daemon's other sessions wait meanwhile
NEWEST_MIGRATION = "20260622202450_simplify_session_input"
_COLUMNS = {
    "session": "id parent_id directory agent model time_archived",
    "message": "id session_id time_created time_updated data",
    "part": "id message_id data",
}
# A part can hold megabytes of a tool's output, so only what matters is taken out of it.
_PARTS = """
    SELECT id, json_extract(data, '$.type'), CAST(json_extract(data, '$.text') AS TEXT),
           json_extract(data, '$.time.end'), json_extract(data, '$.tool'),
           json_extract(data, '$.state.status'),
           substr(json_extract(data, '$.state.input'), 1, 400),
           substr(json_extract(data, '$.state.error'), 1, 200), json_extract(data, '$.synthetic')
    FROM part WHERE message_id = ? AND json_valid(data) ORDER BY id
"""
# The prompts that OpenCode writes itself, as around a compaction, have no text of a person's.
_LAST_SYSTEM = """
    SELECT json_extract(data, '$.system') FROM message
    WHERE session_id = ? AND json_valid(data) AND json_extract(data, '$.role') = 'user' AND EXISTS (
        SELECT 1 FROM part WHERE message_id = message.id AND json_valid(data)
        AND json_extract(data, '$.type') = 'text' AND json_extract(data, '$.synthetic') IS NOT 1
    )
    ORDER BY time_created DESC, id DESC LIMIT 1
"""


class Unreadable(Exception):
    """The message says why, and `fix` what to do."""

    def __init__(self, path: str, why: str, fix: str) -> None:
        super().__init__(f"{path} {why}")
        self.fix = fix


class Part(NamedTuple):
    id: str
    type: str
    text: str | None
    ended: int | None
    tool: str | None  # this and the next three are a tool call's
    status: str | None
    input: str | None
    error: str | None
    synthetic: int | None  # set in a prompt that OpenCode wrote itself


class Message(NamedTuple):
    id: str
    created: int  # epoch milliseconds, like every time that OpenCode writes
    data: Json | None  # None if it is damaged
    parts: list[Part]


@contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    """One consistent reading of a database whose layout is understood."""
    if not os.path.isfile(path):
        raise Unreadable(path, "is missing", "Start OpenCode, or put the file back.")
    try:
        with closing(_begin_reading(path)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            _check_layout(db, path)
            yield db
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise Unreadable(path, "is locked", "Close the program that holds it.") from error
        fix = "Check its permissions, or restore it from a backup."
        raise Unreadable(path, f"is damaged or unreadable ({error})", fix) from error


def _begin_reading(path: str) -> sqlite3.Connection:
    """A lone reader would rebuild the log's index, under a lock that a starting OpenCode dies of.

    `readonly_shm` builds it in memory instead, but cannot read where there is no index file yet.
    """
    uri = f"{Path(path).absolute().as_uri()}?mode=ro"
    try:
        return _begin(f"{uri}&readonly_shm=1")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return _begin(uri)


def _begin(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, timeout=PATIENCE, uri=True, isolation_level=None)
    try:
        db.execute("BEGIN")
        db.execute("PRAGMA schema_version").fetchall()  # the first read takes the snapshot
    except sqlite3.Error:
        db.close()
        raise
    return db


def is_newer(db: sqlite3.Connection) -> bool:
    """Whether a later OpenCode than any that was tried has changed the database."""
    query = "SELECT 1 FROM migration WHERE id > ?"
    return bool(_columns(db, "migration") and db.execute(query, (NEWEST_MIGRATION,)).fetchone())


def has_moved(db: sqlite3.Connection, session_id: str | None) -> bool:
    """Whether this session, or any, has messages in the table that is to replace `message`."""
    if not {"session_id", "type"} <= _columns(db, "session_message"):
        return False
    query = "SELECT 1 FROM session_message WHERE type IN ('user', 'assistant')"
    rows = db.execute(f"{query} AND session_id = ?", (session_id,)) if session_id else None
    return (rows or db.execute(query)).fetchone() is not None


def not_understood(path: str, detail: str) -> Unreadable:
    why = f"has a layout that this wakeline does not understand ({detail})"
    return Unreadable(path, why, "Run: wakeline update")


def messages(db: sqlite3.Connection, session_id: str, since: int, most: int) -> list[Message]:
    """A session's messages that were created at or after `since`, oldest first."""
    query = (
        "SELECT id, time_created, data FROM message WHERE session_id = ? AND time_created >= ?"
        " ORDER BY time_created, id LIMIT ?"
    )
    return [_message(db, *row) for row in db.execute(query, (session_id, since, most)).fetchall()]


def start_of_tail(db: sqlite3.Connection, session_id: str, length: int) -> int:
    """The time of the first of a session's last `length` messages."""
    query = (
        "SELECT min(time_created) FROM (SELECT time_created FROM message WHERE session_id = ?"
        " ORDER BY time_created DESC LIMIT ?)"
    )
    return int(db.execute(query, (session_id, length)).fetchone()[0] or 0)


def last_system(db: sqlite3.Connection, session_id: str) -> str:
    """What the last prompt added to the system prompt. It lasts only until the next prompt."""
    row = db.execute(_LAST_SYSTEM, (session_id,)).fetchone()
    return str(row[0]) if row and row[0] else ""


def _message(db: sqlite3.Connection, message_id: str, created: int, text: str) -> Message:
    try:
        data = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        data = None
    parts = [Part(*row) for row in db.execute(_PARTS, (message_id,))]
    return Message(message_id, created, data if isinstance(data, dict) else None, parts)


def _check_layout(db: sqlite3.Connection, path: str) -> None:
    for table, names in _COLUMNS.items():
        if missing := set(names.split()) - _columns(db, table):
            raise not_understood(path, f"no {table}.{min(missing)}")


def _columns(db: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}
