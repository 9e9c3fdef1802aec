"""Running a shell command in a session's sandbox."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence

from wakeline import hosts
from wakeline.core.model import Session
from wakeline.core.text import one_line
from wakeline.hosts.values import Refused
from wakeline.system import batch, processes

PATIENCE = 60  # seconds for a sandbox to start


def way_in(session: Session, program: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """`Project.sandbox`, once it has been seen to work. Raises `Refused`."""
    sandbox = hosts.project(session.host).sandbox(session, program)
    if not sandbox:
        return []
    try:
        tried = subprocess.run(
            batch.safe(shell_in(sandbox, "exit 0"), env),
            env=env,
            cwd=session.cwd,
            input=b"",
            capture_output=True,
            timeout=PATIENCE,
            creationflags=processes.NO_WINDOW,
        )
    except subprocess.TimeoutExpired:
        raise Refused("blocked", f"its sandbox did not start in {PATIENCE} s") from None
    except OSError as error:
        raise Refused("blocked", f"its sandbox did not start ({error})") from error
    if tried.returncode:
        said = one_line(tried.stderr.decode(errors="replace")[-300:], 300)
        raise Refused("blocked", f"its sandbox did not start ({said})")
    return sandbox


def shell_in(sandbox: Sequence[str], command: str) -> list[str]:
    if sys.platform == "win32":
        return [*sandbox, os.environ.get("COMSPEC", "cmd.exe"), "/c", command]
    else:
        return [*sandbox, "/bin/sh", "-c", command]
