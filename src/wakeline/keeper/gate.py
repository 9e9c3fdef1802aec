"""Running a task's `--check` or `--prepare` command, in its session's sandbox if there is one."""

import os
from typing import Any

from wakeline.core.model import Session
from wakeline.hosts.kit import sandboxes
from wakeline.hosts.values import Refused
from wakeline.keeper import check


def keep(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    """`spec` is a check's. With a `session`, the command may run what an agent has written."""
    if not os.path.isdir(spec["cwd"]):
        return {"error": f"its folder {spec['cwd']} is gone"}
    sandbox = []
    if "session" in spec:
        try:
            sandbox = sandboxes.way_in(Session(**spec["session"]), spec["wrapper"], spec["env"])
        except Refused as refusal:
            return {"no_sandbox": str(refusal)}
    command = sandboxes.shell_in(sandbox, spec["command"]) if sandbox else spec["command"]
    return {**check.keep(name, {**spec, "command": command}), "sandboxed": bool(sandbox)}
