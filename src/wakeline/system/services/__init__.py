"""The daemon as a per-user service: started at login, restarted after a crash, free to exit."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, cast

from wakeline.core.errors import UserError
from wakeline.system import paths, platforms, processes, traces


class Manager(Protocol):
    """A service manager, as a module of this package. A refused request raises UserError."""

    NAME: str
    ENCODING: str

    def is_available(self) -> bool: ...

    def file(self) -> Path: ...

    def render(self, command: Sequence[str]) -> str:
        """The text of the service file."""

    def runs(self, text: str, command: Sequence[str]) -> bool:
        """Whether the service file `text` runs `command`."""

    def is_enabled(self) -> bool: ...

    def enable(self) -> None: ...

    def disable(self) -> None: ...

    def start(self) -> None: ...


def manager() -> Manager:
    name = "launchd" if platforms.is_macos() else "systemd"
    if sys.platform == "win32":
        name = "task_scheduler"
    return cast(Manager, importlib.import_module(f"{__name__}.{name}"))


def command() -> list[str]:
    return [
        *processes.own_command("wakeline.daemon"),
        "--service",
        "--state-dir",
        paths.state_dir(),
    ]


def text() -> str | None:
    """What the service file holds, if there is one."""
    try:
        return manager().file().read_text(manager().ENCODING, "replace")
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_current() -> bool:
    """Whether a service runs this installation on this state folder."""
    found = text()
    return found is not None and manager().runs(found, command())


def start() -> bool:
    """Ask the manager to start the daemon. False if there is no such service or it refused.

    A manager also agrees while the service's last daemon is still on its way out.
    """
    try:
        if not is_current():
            return False
        manager().start()
    except (OSError, UserError):
        return False
    traces.end_start()  # a daemon that hands over to the service has done what it was started for
    return True
