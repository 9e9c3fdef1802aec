"""Which system's ways to take. The tests have a switch that makes Linux take those of macOS.

The switch is a file in the state folder. Every wakeline process finds that folder, whereas a host
or a sandbox may drop a variable. Ask here, and not `sys.platform`, wherever Linux and macOS differ.
"""

import os
import sys

from wakeline.system import paths

SWITCH = "portable-for-tests"


def is_linux() -> bool:
    """Whether what only Linux has may be used: /proc, its timers and file watches, systemd."""
    return sys.platform == "linux" and not _is_switched()


def is_macos() -> bool:
    return sys.platform == "darwin" or (sys.platform == "linux" and _is_switched())


def _is_switched() -> bool:
    return os.access(paths.state(SWITCH), os.F_OK)
