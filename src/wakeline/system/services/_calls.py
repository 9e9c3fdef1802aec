"""Calling a service manager's own program."""

import subprocess
from collections.abc import Mapping

from wakeline.core.errors import UserError
from wakeline.core.text import one_line
from wakeline.system import processes


def call(*command: str, env: Mapping[str, str] | None = None, timeout: float = 20) -> str:
    try:
        done = subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            creationflags=processes.NO_WINDOW,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError("service_failed", f"{command[0]} failed: {error}.") from None
    if done.returncode:
        cause = one_line(done.stderr or done.stdout) or f"exit {done.returncode}"
        raise UserError("service_failed", f"{command[0]} refused: {cause.rstrip('.')}.")
    return done.stdout


def ask(*command: str) -> str | None:
    """The command's output, or None if it failed."""
    try:
        return call(*command)
    except UserError:
        return None
