"""Notes from hooks to the daemon.

A note is a small file, so a hook never waits for the store and cannot be hurt by its state.
"""

from __future__ import annotations

import itertools
import os
import time

from wakeline.system import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A hook may put one of these under "haste" in its note. Without any, a daemon is started at once.
SOON = "soon"  # a moment later will do, when the host is no longer busy starting
IF_NEEDED = "if needed"  # all is well, so the note may wait for as long as `ipc.calm` lasts
MOST_WAITING = 100  # notes

_posted = itertools.count()  # Windows' clock can give two notes the same time


def post(note: dict[str, Any]) -> None:
    name = f"{time.time_ns():020d}-{os.getpid()}-{next(_posted):09d}.json"
    files.write_json(os.path.join(paths.folder("inbox"), name), note)


def pending() -> list[str]:
    """The paths of the notes, oldest first. The reader removes each once it is stored."""
    folder = paths.state("inbox")
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        return []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(".json")]
