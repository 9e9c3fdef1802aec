"""Opening the store, migrating it, and transactions.

It keeps SQLite's rollback journal: before 3.51.3, WAL mode can lose a commit when several
processes write, and a closed WAL database cannot be read from inside a sandbox.
"""

import glob
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from wakeline.core.errors import UserError
from wakeline.store import status_line
from wakeline.system import files, paths

Database = sqlite3.Connection
_MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")
_STEPS = sorted((int(name[:3]), name) for name in os.listdir(_MIGRATIONS) if name.endswith(".sql"))
VERSION = _STEPS[-1][0]
HELD_BY_UNINSTALL = "held_by_uninstall"  # in `meta`: the next `setup` enables wakeline again
AFTER_DAMAGE = "Arm jobs, schedules and tasks again, cancel any unwanted continue, and delete it."


def connect(read_only: bool = False) -> Database:
    """Open the store. A reader creates and changes nothing, so it works in a sandbox."""
    path = paths.store_file()
    if not read_only:
        paths.folder()
        if not os.path.exists(path):  # closing a second descriptor would drop this process's locks
            os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        return _prepare(sqlite3.connect(path, timeout=5, isolation_level=None))
    if not os.path.exists(path):
        return in_memory()
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    # Not mode=ro, which cannot roll back the journal that a killed writer leaves.
    db = sqlite3.connect(f"file:{escaped}?mode=rw", uri=True, timeout=5, isolation_level=None)
    with _closed_on_error(db):
        if check_version(db) == VERSION:
            db.execute("PRAGMA query_only = ON")
            status_line.add_functions(db)
            return db
        db.backup(copy := sqlite3.connect(":memory:", isolation_level=None))
    db.close()
    return _prepare(copy)


@contextmanager
def _closed_on_error(db: Database) -> Iterator[None]:
    """Else the error would keep the file open, and Windows could not set it aside or delete it."""
    try:
        yield
    except BaseException:
        db.close()
        raise


def in_memory() -> Database:
    return _prepare(sqlite3.connect(":memory:", isolation_level=None))


@contextmanager
def opened(read_only: bool = False) -> Iterator[Database]:
    """The store for one command, with SQLite's errors put into words."""
    try:
        with closing(connect(read_only)) as db:
            yield db
    except sqlite3.DatabaseError as error:
        if isinstance(error, (sqlite3.IntegrityError, sqlite3.ProgrammingError)):
            raise
        raise explain(error) from error


class transaction:
    """All or nothing. Inside another transaction it is a savepoint.

    A generator would be shorter, but is slower, and each pass of the daemon makes some thirty.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    def __enter__(self) -> None:
        self._is_nested = self._db.in_transaction
        if self._is_nested:
            self._db.execute("SAVEPOINT inner")
            return
        self._db.execute("BEGIN IMMEDIATE")
        try:
            check_version(self._db)  # a newer wakeline may have migrated it since it was opened
        except BaseException:
            self._roll_back()
            raise

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._roll_back()
            return
        try:
            self._db.execute("RELEASE inner" if self._is_nested else "COMMIT")
        except BaseException:
            self._roll_back()
            raise

    def _roll_back(self) -> None:
        if not self._db.in_transaction:  # SQLite has done it, as on a full disk
            return
        if self._is_nested:
            self._db.execute("ROLLBACK TO inner")
            self._db.execute("RELEASE inner")
        else:
            self._db.execute("ROLLBACK")


@contextmanager
def snapshot(db: Database) -> Iterator[None]:
    """Reads inside it all see the same state."""
    db.execute("BEGIN")
    try:
        yield
    finally:
        db.execute("COMMIT")


def changes_by_others(db: Database) -> int:
    """A number that changes whenever another process has committed."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])


def set_cache(db: Database, kib: int) -> None:
    db.execute(f"PRAGMA cache_size = -{kib}")


def soundness(db: Database) -> str:
    """The first fault that SQLite finds in the file, or "ok"."""
    return str(db.execute("PRAGMA quick_check(1)").fetchone()[0])


def check_version(db: Database) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        message = f"{paths.store_file()} was written by a newer wakeline, so it is left as it is."
        raise UserError("newer_store", message, "Run: wakeline update")
    return version


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def explain(error: sqlite3.Error) -> UserError:
    message = f"The store {paths.store_file()} cannot be used: {error}."
    if is_damage(error):
        hint = "`wakeline start` has the daemon set it aside and start a new one."
        return UserError("damaged_store", message, hint)
    if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
        return UserError("busy_store", message, "Another process holds it. Try again.")
    hint = "Check that its disk has room and that you may write to its folder."
    return UserError("store_error", message, hint)


def set_aside(now: float) -> str:
    """Move a damaged store, and its journal, to a name that nothing will overwrite."""
    path = paths.store_file()
    kept = f"{path}.damaged-{now:.0f}-{os.urandom(2).hex()}"
    for suffix in ("-journal", ""):
        if os.path.exists(path + suffix):
            files.patiently(os.rename, path + suffix, kept + suffix)
    return kept


def damaged_copies() -> list[str]:
    found = glob.glob(f"{glob.escape(paths.store_file())}.damaged-*")
    return sorted(path for path in found if not path.endswith("-journal"))


def get_meta(db: Database, name: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row[0] if row else default


def set_meta(db: Database, name: str, value: float | str) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))


def is_enabled(db: Database) -> bool:
    """A new store takes the switch from `remember_switch`."""
    switch = get_meta(db, "enabled")
    return not os.path.exists(paths.disabled_mark()) if switch is None else bool(switch)


def remember_switch(enabled: bool) -> None:
    """Beside the store, so that losing the store does not undo a `disable`."""
    if enabled:
        files.remove(paths.disabled_mark())
    else:
        files.write(paths.disabled_mark(), b"")


def _prepare(db: Database) -> Database:
    with _closed_on_error(db):
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA secure_delete = ON")  # a delivered prompt leaves no copy in the file
        status_line.add_functions(db)
        if check_version(db) < VERSION:
            with transaction(db):
                _migrate(db)
    return db


def _migrate(db: Database) -> None:
    done = check_version(db)
    for number, name in _STEPS:
        if number > done:
            with open(os.path.join(_MIGRATIONS, name), encoding="utf-8") as script:
                # Statement by statement: executescript would commit, and give up the lock.
                statement = ""
                for line in script:
                    if sqlite3.complete_statement(statement := statement + line):
                        db.execute(statement)
                        statement = ""
    db.execute(f"PRAGMA user_version = {VERSION}")
