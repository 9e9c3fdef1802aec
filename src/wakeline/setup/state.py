"""What installing and uninstalling do to the state folder."""

import os
import shutil
from pathlib import Path

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.setup import changes
from wakeline.store import database, sessions, wakes
from wakeline.system import keepers, locks, paths

_HELD = "held_by_uninstall"
# A state folder that the user chose can hold anything, so only these are deleted from it.
OURS = (
    *("wakeline.db*", "daemon.*", "doorbell", "config.toml", "config.last-good.toml"),
    *("homes.json", "lingering", "task.xml", "keepers", "inbox", "outbox"),
    *("ended", "logs", "requests", "tasks", *hosts.NAMES),
)


def pending() -> list[tuple[Wake, Session]]:
    with database.opened(read_only=True) as db:
        owed = wakes.WAKES.select(db, "ended_at IS NULL ORDER BY due_at")
        return [(wake, sessions.SESSIONS.get(db, wake.session)) for wake in owed]


def keeper_names() -> list[str]:
    return sorted(folder.name for folder in Path(paths.state("keepers")).glob("*"))


def running_keepers() -> list[str]:
    return [name for name in keeper_names() if locks.is_held(keepers.path(name, "lock"))]


def hold() -> None:
    """Sessions that are still open keep their hooks, and would start a daemon that sends."""
    _set_held(True)


def release() -> None:
    """Undo `hold`, but not the user's own `disable`."""
    _set_held(False)


def _set_held(held: bool) -> None:
    if not os.path.exists(paths.store_file()):
        return
    try:
        with database.opened() as db, database.transaction(db):
            if database.get_meta(db, "enabled", True) if held else database.get_meta(db, _HELD):
                database.set_meta(db, "enabled", not held)
                database.set_meta(db, _HELD, held)
                sessions.nudge_owed(db)
    except UserError:
        pass  # a store that cannot be used sends nothing either


def end_keepers() -> None:
    for name in running_keepers():
        keepers.stop(name)
        if lock := locks.acquire(keepers.path(name, "lock"), 10):  # it writes a result first
            os.close(lock)


def purge() -> list[str]:
    """Delete the state. Returns the names of what was not wakeline's."""
    folder = Path(paths.state_dir())
    patterns = OURS if os.environ.get(paths.STATE_VARIABLE) else ("*",)
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
        elif os.name == "nt" or not path.stat().st_mode & 0o077:  # as wakeline makes its own
            shutil.rmtree(path)
    changes.remove_if_empty([folder])
    return sorted(path.name for path in folder.glob("*"))
