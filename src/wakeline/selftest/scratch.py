"""A throwaway user: a home, a project and an environment that share nothing with the real ones."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

import psutil

from wakeline.system import paths, processes

_WINDOWS_NEEDS = ("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT")


class Scratch:
    """Leaving its `with` block ends every process that it started and removes its files."""

    def __init__(self) -> None:
        # Not /tmp, which a host's sandbox may write; and short, since sockets live below it.
        parent = "/var/tmp" if os.name == "posix" else None
        self.root = Path(tempfile.mkdtemp(prefix="wakeline-", dir=parent)).resolve()
        self.home, self.project = self.root / "home", self.root / "project"
        self.bin, self.tmp = self.root / "bin", self.root / "tmp"
        self.state = self.home / "state"
        for folder in (self.home, self.project, self.bin, self.tmp):
            folder.mkdir()
        self.env = {"HOME": str(self.home), paths.STATE_VARIABLE: str(self.state)}
        self.env |= self._system_variables()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end_processes()
        shutil.rmtree(self.root, ignore_errors=True)

    def _system_variables(self) -> dict[str, str]:
        if sys.platform == "win32":
            env = {name: os.environ[name] for name in _WINDOWS_NEEDS if name in os.environ}
            system = os.path.join(env["SYSTEMROOT"], "System32")
            return env | {
                "PATH": os.pathsep.join([str(self.bin), sys.base_prefix, system]),
                "USERPROFILE": str(self.home),
                "USERNAME": os.environ.get("USERNAME", "user"),
                "APPDATA": str(self.home / "AppData" / "Roaming"),
                "LOCALAPPDATA": str(self.home / "AppData" / "Local"),
                "TEMP": str(self.tmp),
                "TMP": str(self.tmp),
            }
        return {
            "PATH": f"{self.bin}:/usr/bin:/bin:/usr/sbin:/sbin",
            "SHELL": "/bin/bash",
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "TERM": "xterm-256color",
            "TMPDIR": str(self.tmp),
        }

    def run(
        self,
        *command: str | Path,
        input: str = "",
        cwd: Path | None = None,
        env: dict[str, str] | None = None,
        timeout: float = 90,
    ) -> subprocess.CompletedProcess[str]:
        """Run a command as this user, by default in the project. `env` adds variables."""
        return subprocess.run(
            command,
            input=input,
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )

    def processes(self) -> list[psutil.Process]:
        """The live processes that have this home, and their descendants."""
        found: set[psutil.Process] = set()
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if pid == os.getpid() or process in found:
                    continue
                if _environment(process).get("HOME") == str(self.home):
                    found |= {process, *process.children(recursive=True)}
        # One that has ended is still listed until its parent collects it.
        return sorted((p for p in found if processes.birth(p.pid)), key=lambda p: p.pid)

    def end_processes(self) -> None:
        for _ in range(100):  # one may start another just before it is ended
            if not (found := self.processes()):
                return
            for process in found:
                with contextlib.suppress(psutil.Error):
                    process.kill()


def _environment(process: psutil.Process) -> dict[str, str]:
    """Linux shows none, and no command line, for a moment while a process starts a program."""
    for _ in range(200):
        is_starting = sys.platform == "linux" and not process.cmdline()
        if not is_starting or process.status() not in ("running", "disk-sleep"):
            break
        time.sleep(0.005)
    return process.environ()
