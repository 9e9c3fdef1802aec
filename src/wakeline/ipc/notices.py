"""The line that a session's own screen is to show, left in a file for a hook or a plugin to read.

A host's plugin outlives an upgrade, so the file's name and fields stay as they are.
"""

from __future__ import annotations

import time

from wakeline.ipc.outbox import Outbox
from wakeline.system import files, paths


def leave(box: Outbox, line: str, until: float) -> bool:
    """Returns whether the line is news. An empty one takes the last away.

    A screen that can only ask now and then is given the line up to the time `until`.
    """
    path, notice = box.path("notice"), {"line": line, "until": until}
    if not line:
        files.remove(path)
        return False
    if files.read_json(path) == notice:
        return False
    paths.folder("outbox")
    files.write_json(path, notice)
    return True


def current(box: Outbox) -> str:
    """The line, while it is worth saying again, or ""."""
    notice = files.read_json(box.path("notice"))
    return str(notice["line"]) if notice and time.time() < notice["until"] else ""
