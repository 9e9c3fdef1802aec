"""A launchd agent."""

import os
import plistlib
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from xml.parsers.expat import ExpatError

from wakeline.core.errors import UserError
from wakeline.system import files, paths
from wakeline.system.services._calls import ask, call

NAME = "launchd"
ENCODING = "utf-8"
_LABEL = "wakeline.daemon"
if sys.platform == "win32":  # where only the tests import this
    _DOMAIN = "gui"
else:
    _DOMAIN = f"gui/{os.getuid()}"
_SERVICE = f"{_DOMAIN}/{_LABEL}"
_OLD_UMASK = 0o077  # in the file that earlier releases wrote
_USUAL_UMASK = 0o022
PATIENCE = 20.0  # seconds; it is more than the daemon's ExitTimeOut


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
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 1,  # else a start within 10 s of the last one waits
        "ExitTimeOut": 10,
        "AbandonProcessGroup": True,  # jobs and resumed sessions outlive the daemon
        "ProcessType": "Interactive",  # and are not throttled
    }
    return plistlib.dumps(agent).decode()


def runs(text: str, command: Sequence[str]) -> bool:
    return _setting(text.encode(), "ProgramArguments") == list(command)


def _setting(plist: bytes, key: str) -> object:
    """None if the file is damaged, for which plistlib has no one kind of error."""
    try:
        return plistlib.loads(plist).get(key)
    except (ValueError, ExpatError, AttributeError, LookupError, TypeError):
        return None


def has_old_umask() -> bool:
    """Whether the installed file makes what the daemon starts write private files."""
    try:
        return _setting(file().read_bytes(), "Umask") == _OLD_UMASK
    except OSError:
        return False


def shed_old_umask() -> None:
    """In the daemon, until `setup` has replaced that file."""
    if has_old_umask():
        os.umask(_USUAL_UMASK)


def is_enabled() -> bool:
    return ask("launchctl", "print", _SERVICE) is not None


def enable() -> None:
    ask("launchctl", "bootout", _SERVICE)  # launchd reads the file only when it loads it
    call("launchctl", "enable", _SERVICE)
    paths.folder()
    with open(paths.state("daemon.log"), "ab", opener=files.private):
        pass  # or launchd would make it, for all to read
    _bootstrap(file())


def disable() -> None:
    call("launchctl", "bootout", _SERVICE)


def start() -> None:
    call("launchctl", "kickstart", _SERVICE, timeout=5)


def run_once(command: Sequence[str]) -> str | None:
    """The first line that `command` prints as an agent of its own, or None if none comes."""
    label = f"wakeline.check.{os.getpid()}"
    with tempfile.TemporaryDirectory() as folder:
        plist, output = Path(folder, f"{label}.plist"), Path(folder, "output")
        agent = {
            "Label": label,
            "ProgramArguments": list(command),
            "EnvironmentVariables": {paths.STATE_VARIABLE: paths.state_dir()},
            "StandardOutPath": str(output),
            "RunAtLoad": True,
        }
        plist.write_bytes(plistlib.dumps(agent))
        plist.chmod(0o600)  # launchd refuses a file that others can write
        output.touch()
        _bootstrap(plist)
        try:
            deadline = time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                line, is_whole, _ = output.read_text(ENCODING).partition("\n")
                if is_whole:
                    return line
                time.sleep(0.05)
            return None
        finally:
            ask("launchctl", "bootout", f"{_DOMAIN}/{label}")


def _bootstrap(plist: Path) -> None:
    """`bootout` returns before the agent has gone, and until then this fails with error 5."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            call("launchctl", "bootstrap", _DOMAIN, str(plist))
            return
        except UserError as error:
            if "failed: 5:" not in error.message or time.monotonic() > deadline:
                raise
        time.sleep(0.25)
