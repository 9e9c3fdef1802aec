"""A launchd agent."""

import os
import plistlib
import sys
from collections.abc import Sequence
from pathlib import Path
from xml.parsers.expat import ExpatError

from wakeline.system import paths
from wakeline.system.services._calls import ask, call

NAME = "launchd"
ENCODING = "utf-8"
_LABEL = "wakeline.daemon"
if sys.platform == "win32":  # where only the tests import this
    _DOMAIN = "gui"
else:
    _DOMAIN = f"gui/{os.getuid()}"
_SERVICE = f"{_DOMAIN}/{_LABEL}"


def is_available() -> bool:
    """The domain needs a desktop login, and serves the account's own home only."""
    return account_home() == Path.home() and ask("launchctl", "print", _DOMAIN) is not None


def account_home() -> Path | None:
    if sys.platform == "win32":
        return None
    else:
        import pwd

        return Path(pwd.getpwuid(os.getuid()).pw_dir)


def file() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"


def render(command: Sequence[str]) -> str:
    agent = {
        "Label": _LABEL,
        "ProgramArguments": list(command),
        "EnvironmentVariables": {"PATH": os.environ.get("PATH", os.defpath)},
        "StandardErrorPath": paths.state("daemon.log"),
        "Umask": 0o077,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 1,  # else a start within 10 s of the last one waits
        "ExitTimeOut": 10,
        "AbandonProcessGroup": True,  # jobs and resumed sessions outlive the daemon
        "ProcessType": "Interactive",  # and are not throttled
    }
    return plistlib.dumps(agent).decode()


def runs(text: str, command: Sequence[str]) -> bool:
    try:
        return bool(plistlib.loads(text.encode()).get("ProgramArguments") == list(command))
    except (ValueError, ExpatError):
        return False


def is_enabled() -> bool:
    return ask("launchctl", "print", _SERVICE) is not None


def enable() -> None:
    ask("launchctl", "bootout", _SERVICE)  # launchd reads the file only when it loads it
    call("launchctl", "enable", _SERVICE)
    call("launchctl", "bootstrap", _DOMAIN, str(file()))


def disable() -> None:
    call("launchctl", "bootout", _SERVICE)


def start() -> None:
    call("launchctl", "kickstart", _SERVICE, timeout=5)
