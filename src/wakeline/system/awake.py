"""Holding off idle sleep, through the system's own tools.

Each tool runs for as long as a pipe from this process is open, so none outlives a killed daemon.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Mapping

AHEAD = 6 * 3600  # with `keep_awake`, how long before a wake is due
_WHY = "An agent is working, or is about to be woken"
# The flags are ES_CONTINUOUS and ES_SYSTEM_REQUIRED.
_WINDOWS = """
$call = '[DllImport("kernel32.dll")] public static extern uint SetThreadExecutionState(uint f);'
$kernel = Add-Type -MemberDefinition $call -Name Power -Namespace Wakeline -PassThru
if ($kernel::SetThreadExecutionState([uint32]2147483649)) { [void][Console]::In.ReadToEnd() }
"""


def commands() -> list[list[str]]:
    import shutil

    from wakeline.system import desktops, platforms

    if desktops.is_windows():
        return [command] if (command := desktops.powershell(_WINDOWS)) else []
    known = [["caffeinate", "-i", "cat"]]
    if not platforms.is_macos():
        known = [
            ["systemd-inhibit", "--what=idle", "--who=wakeline", f"--why={_WHY}", "cat"],
            # GNOME suspends by an idle timer of its own.
            ["gnome-session-inhibit", "--inhibit", "suspend", "--reason", _WHY, "cat"],
        ]
    return [command for command in known if shutil.which(command[0])]


class Inhibitor:
    """Holds from its creation until `release`. `tools` can name others than `commands()`."""

    def __init__(
        self, tools: list[list[str]] | None = None, env: Mapping[str, str] = os.environ
    ) -> None:
        import subprocess

        from wakeline.system import processes

        self._tools: dict[str, subprocess.Popen[bytes]] = {}
        for command in commands() if tools is None else tools:
            try:
                tool = processes.detach(command, env, stdin=subprocess.PIPE)
            except OSError:
                continue
            self._tools[os.path.basename(command[0])] = tool

    def problem(self) -> str:
        """Why sleep is not held off, or "" if it is."""
        if any(tool.poll() is None for tool in self._tools.values()):
            return ""
        if not self._tools:
            return "this system has no tool that holds off sleep"
        return f"{' and '.join(self._tools)} did not hold off sleep"

    def release(self) -> None:
        import threading

        for tool in self._tools.values():
            assert tool.stdin
            tool.stdin.close()
            threading.Thread(target=_collect, args=(tool,), daemon=True).start()


def _collect(tool: subprocess.Popen[bytes]) -> None:
    import subprocess

    try:
        tool.wait(2)
    except subprocess.TimeoutExpired:
        tool.kill()
        tool.wait()
