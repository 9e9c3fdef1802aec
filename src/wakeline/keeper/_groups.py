"""A group of processes that ends when it is closed, or when this process dies, however it does."""

from __future__ import annotations

import os
import subprocess
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Base:
    killed = False
    options: dict[str, Any]  # for `Popen`

    def __enter__(self) -> Any:
        return self

    def add(self, pid: int) -> None:
        """Call with the pid of a process that was started with `options`."""

    def kill(self, child: subprocess.Popen[bytes]) -> None:
        self.killed = True
        child.kill()  # the rest follow when the group is closed


if sys.platform == "win32":
    from wakeline.system import windows

    class Group(_Base):
        """A job object that is set to kill on close."""

        def __init__(self) -> None:
            self.options = {}
            self._job = windows.Job()

        def add(self, pid: int) -> None:
            self._job.add(pid, kill_on_close=True)

        def __exit__(self, *_: object) -> None:
            self._job.close()

else:

    class Group(_Base):
        """A process group whose leader kills it as soon as a pipe from this process closes."""

        def __init__(self) -> None:
            script = "trap '' HUP INT TERM; read -r _; kill -s KILL 0"
            self._leader = subprocess.Popen(
                ["/bin/sh", "-c", script],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                env={},
                process_group=0,
            )
            self.options = {"process_group": self._leader.pid}

        def __exit__(self, *_: object) -> None:
            try:
                os.killpg(self._leader.pid, 9)
            except OSError:
                pass  # the predicate has killed its own group
            self._leader.communicate()
