"""The daemon's word to the hooks that nothing is open, so that a good turn need not be told of.

It is an empty file, which a hook's shell line can test. Without it, every hook rings.
"""

from __future__ import annotations

import os
import time

from wakeline.system import files, paths

FILE = "calm"  # installed hook lines have this name
TRUSTED_FOR = 3600.0  # seconds, after which a daemon comes by to take in notes and tidy up


def begin() -> None:
    try:
        os.close(files.private(paths.state(FILE), os.O_WRONLY | os.O_CREAT))
    except OSError:
        pass  # a full disk must not keep the daemon from ending


def end() -> None:
    try:
        os.unlink(paths.state(FILE))
    except OSError:
        pass  # it has ended already, or this is a sandbox, which has changed no store either


def lasts() -> bool:
    """As a hook's shell line sees it."""
    return os.path.exists(paths.state(FILE))


def is_recent() -> bool:
    try:
        return abs(time.time() - os.stat(paths.state(FILE)).st_mtime) < TRUSTED_FOR
    except OSError:
        return False
