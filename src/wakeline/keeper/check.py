"""Running one of a task's commands once, and keeping the end of what it prints."""

from __future__ import annotations

import os
import subprocess
import threading

from wakeline.ipc import keepers
from wakeline.keeper._common import exit_status
from wakeline.system import processes, rlimits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KEPT = 8192  # bytes


def keep(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    streams |= rlimits.for_child(spec.get("limits"))
    streams["shell"] = isinstance(spec["command"], str)
    try:
        child = processes.detach(spec["command"], spec["env"], cwd=spec["cwd"], **streams)
    except (OSError, ValueError) as error:
        return {"error": str(error)}
    group = processes.Group(child.pid, new=True)
    keepers.note_child(name, child.pid)
    assert child.stdout
    tail = bytearray()
    reader = threading.Thread(target=_drain, args=(child.stdout.fileno(), tail), daemon=True)
    reader.start()
    try:
        result = exit_status(child.wait(spec["timeout"]))
    except subprocess.TimeoutExpired:
        processes.end_tree(child.pid)
        result = {"timeout": spec["timeout"]}
    group.kill()  # what it left in the background
    reader.join(2)  # something that has left the group may hold the pipe for ever
    return {**result, "output": tail.decode(errors="replace")}


def _drain(pipe: int, tail: bytearray) -> None:
    while chunk := os.read(pipe, 65536):
        tail[:] = (tail + chunk)[-KEPT:]
