"""What installing and uninstalling do to the state folder."""

import os
import shutil
from pathlib import Path

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.features.task import tasks, trees
from wakeline.ipc import env_holders, keepers
from wakeline.setup import changes
from wakeline.store import database, sessions, wakes
from wakeline.system import files, locks, paths, platforms, traces

# A state folder that the user chose can hold anything, so wakeline's files are known by name.
_PROOF = ("wakeline.db*", "homes.json*", "known-machines.json*")  # that wakeline has used it
_WORKING = (
    *("daemon.lock", "daemon.log", "daemon.log.1", "daemon.pid*", "daemon.starting", "doorbell"),
    *("daemon.claim", "daemon.walls*", "config.last-good.toml*", "lingering", traces.FOLDER),
    *("calm", "daemon.soon", "ssh-sockets", platforms.SWITCH),
)
_COMMON = (  # these can hold a person's work
    *("config.toml", "config.toml.*.tmp", "task.xml", "keepers", "inbox", "outbox", "ended"),
    *("logs", "requests", "tasks", *hosts.NAMES),
)
OURS = _PROOF + _WORKING + _COMMON


def pending() -> list[tuple[Wake, Session]]:
    with database.opened(read_only=True) as db:
        owed = sorted(wakes.listed(db), key=lambda wake: wake.due_at or 0)
        return [(wake, sessions.SESSIONS.get(db, wake.session)) for wake in owed]


def worktrees() -> list[str]:
    """The names of the tasks whose worktree exists."""
    try:
        with database.opened(read_only=True) as db:
            kept = filter(trees.has_worktree, tasks.with_tree(db))
            return list(dict.fromkeys(task.label or task.id for task in kept))
    except UserError:
        return []  # a damaged store has forgotten them already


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
            if (
                database.is_enabled(db)
                if held
                else database.get_meta(db, database.HELD_BY_UNINSTALL)
            ):
                database.set_meta(db, "enabled", not held)
                database.set_meta(db, database.HELD_BY_UNINSTALL, held)
                sessions.nudge_owed(db)
    except UserError:
        pass  # a store that cannot be used sends nothing either


def end_keepers() -> None:
    for name in env_holders.names():
        env_holders.dismiss(name)
    for name in running_keepers():
        keepers.stop(name)
        if lock := locks.acquire(keepers.path(name, "lock"), 10):  # it writes a result first
            os.close(lock)


def require_usable() -> None:
    """Refuse to move into a folder where wakeline would take somebody's files for its own."""
    entries = [path for path in _entries() if path.name != platforms.SWITCH]
    if _is_usual() or _like(entries, _PROOF) or entries == [Path(paths.settings_file())]:
        return
    if names := ", ".join(path.name for path in _like(entries, _COMMON)):
        cause = f"The state folder {paths.state_dir()} already holds {names}, which wakeline uses."
        raise UserError("shared_state", cause, "Choose a folder for wakeline alone.")


def purgeable() -> list[Path]:
    """What is certainly wakeline's. A common name counts only in a folder that is its alone."""
    entries = _entries()
    ours, used = _like(entries, OURS), bool(_like(entries, _PROOF))
    if _is_usual() or (used and ours == entries):
        return ours
    return _like(entries, _PROOF + _WORKING) if used else []


def purge() -> list[str]:
    """Delete the state. Returns the names of what stays."""
    for path in purgeable():
        if path.is_dir() and not path.is_symlink():
            files.patiently(shutil.rmtree, path)
        else:
            files.remove(str(path))
    # wakeline makes its folders owner-only, and an empty one holds nothing of anybody's.
    private = [path for path in _like(_entries(), _COMMON) if not path.lstat().st_mode & 0o077]
    changes.remove_if_empty([Path(paths.state_dir()), *private])
    return [path.name for path in _entries()]


def _is_usual() -> bool:
    return not os.environ.get(paths.STATE_VARIABLE) and not os.path.islink(paths.state_dir())


def _entries() -> list[Path]:
    return sorted(Path(paths.state_dir()).glob("*"))


def _like(entries: list[Path], patterns: tuple[str, ...]) -> list[Path]:
    return [path for path in entries if any(map(path.match, patterns))]
