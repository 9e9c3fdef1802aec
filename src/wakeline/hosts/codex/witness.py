"""Until when the Codex whose start a hook has reported is known to have had a thread.

One process has a thread at a time, so a later turn is that of a process which no hook reported.
Codex waits for its hooks, so this file is written before a turn's prompt is in the rollout, even
if the hook's note has yet to reach the daemon. Hooks load this module.
"""

from __future__ import annotations

import os
import time

from wakeline.hosts.codex import NAME
from wakeline.ipc.outbox import Outbox
from wakeline.system import files, paths, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wakeline.core.model import Json


def started(home: str, thread: str, pid: int) -> None:
    paths.folder("outbox")
    holder = {"process": [pid, processes.birth(pid)], "seen_at": time.time(), "ended": False}
    files.write_json(_path(home, thread), holder)


def seen(home: str, thread: str, ended: bool) -> None:
    """In any later hook of the thread."""
    holder = files.read_json(_path(home, thread))
    if not holder or holder["ended"]:
        return
    # A parent is alive. To ask the system would, on macOS, load psutil into every MCP server.
    if holder["process"][0] == os.getppid() or _has_thread(holder):
        files.write_json(_path(home, thread), holder | {"seen_at": time.time(), "ended": ended})


def missed(home: str, thread: str, began: float) -> bool:
    """Whether another process began the turn. With no file, as of an older release, none did."""
    holder = files.read_json(_path(home, thread))
    if not holder or _has_thread(holder):
        return False
    # Read again, for the last hook of a process that has ended just now.
    return bool(files.read_json(_path(home, thread))["seen_at"] < began)


def _has_thread(holder: Json) -> bool:
    return not holder["ended"] and processes.is_alive(*holder["process"])


def _path(home: str, thread: str) -> str:
    return Outbox(NAME, home, thread).path("holder")
