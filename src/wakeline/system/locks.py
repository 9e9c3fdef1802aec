"""File locks that the system frees when their holder dies."""

from __future__ import annotations

import os
import sys
import time

from wakeline.system import files

if sys.platform == "win32":
    from wakeline.system.windows import lock as _lock
else:
    import fcntl

    def _lock(descriptor: int, shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


def acquire(path: str, patience: float = 0) -> int | None:
    """Take the lock and return the descriptor that holds it, or None if another process has it.

    A probe holds a lock for an instant, so a would-be owner needs some `patience`, in seconds.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + patience
    while not _try(descriptor, shared=False):
        if time.monotonic() >= deadline:
            os.close(descriptor)
            return None
        time.sleep(0.01)
    return descriptor


def is_held(path: str) -> bool:
    """Whether some process holds the lock. Creates nothing, so it works in a sandbox."""
    try:
        descriptor = files.patiently(os.open, path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        return not _try(descriptor, shared=True)
    finally:
        os.close(descriptor)


def _try(descriptor: int, shared: bool) -> bool:
    try:
        _lock(descriptor, shared)
    except (BlockingIOError, PermissionError):
        return False
    return True
