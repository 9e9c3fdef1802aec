"""Becoming the new program after an upgrade, since a host never restarts its MCP server."""

from __future__ import annotations

import os
import sys
import time

from wakeline.mcp import rpc
from wakeline.system import installation, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

RETRY_SECONDS = 5
_PROBE = "import wakeline.mcp.server, wakeline.mcp.calls"


class Renewal:
    def __init__(self, arguments: list[str], before: Callable[[], None]) -> None:
        self._command = [*processes.own_command("wakeline"), "mcp", *arguments]
        self._before = before
        self._not_before = 0.0

    def wait_for_input(self) -> None:
        """The input stays unread in its pipe, where the new program finds it."""
        if sys.platform == "win32":
            return  # exec there makes another process, and the host would see this one end
        else:
            import select

            select.select([0], [], [])
            if installation.changed() and installation.present() and self._new_one_works():
                self._before()
                try:
                    os.execv(self._command[0], self._command)
                except OSError as error:  # the old code is better than no server
                    rpc.complain(error)

    def _new_one_works(self) -> bool:
        """An upgrade may be half done, and there is no way back from exec."""
        if time.monotonic() < self._not_before:
            return False
        self._not_before = time.monotonic() + RETRY_SECONDS
        try:
            import subprocess

            probe = [sys.executable, "-P", "-c", _PROBE]
            subprocess.run(probe, input=b"", capture_output=True, timeout=10, check=True)
        except Exception:
            return False
        return True
