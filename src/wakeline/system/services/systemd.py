"""A systemd user unit, and lingering, which keeps it running after the last logout."""

import getpass
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from wakeline.system.services._calls import ask, call

NAME = "systemd"
ENCODING = "utf-8"
_UNIT = "wakeline.service"
_SYSTEMCTL = ("systemctl", "--user")


def is_available() -> bool:
    """Whether a manager answers, and is the one that belongs to this home."""
    places = ask(*_SYSTEMCTL, "show", "--property=UnitPath", "--value")
    if places is None:
        return False
    # The list is printed with a shell's escapes.
    return os.path.expanduser("~").replace("\\", "") in places.replace("\\", "")


def file() -> Path:
    return Path.home() / ".config" / "systemd" / "user" / _UNIT


def render(command: Sequence[str]) -> str:
    return f"""\
[Unit]
Description=wakeline: wakes coding-agent sessions
StartLimitIntervalSec=60
StartLimitBurst=30

[Service]
Type=exec
{_exec_start(command)}
Environment={_quoted("PATH=" + os.environ.get("PATH", os.defpath))}
Restart=on-failure
RestartSec=1
# Jobs and resumed sessions outlive the daemon.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def runs(text: str, command: Sequence[str]) -> bool:
    return _exec_start(command) in text.split("\n")


def is_enabled() -> bool:
    return ask(*_SYSTEMCTL, "is-enabled", _UNIT) is not None


def enable() -> None:
    call(*_SYSTEMCTL, "enable", str(file()))  # by path: the manager may search another folder


def disable() -> None:
    wants = file().with_name("default.target.wants")
    try:
        call(*_SYSTEMCTL, "disable", "--now", _UNIT)
    finally:
        (wants / _UNIT).unlink(missing_ok=True)  # with no manager to do it


def start() -> None:
    env = dict(os.environ)
    if sys.platform != "win32":  # a host does not pass this variable on to its MCP servers
        env.setdefault("XDG_RUNTIME_DIR", f"/run/user/{os.getuid()}")
    call(*_SYSTEMCTL, "start", _UNIT, env=env, timeout=5)


def lingers() -> bool | None:
    """None where there is no login manager to ask."""
    answer = ask("loginctl", "show-user", getpass.getuser(), "--property=Linger", "--value")
    return None if answer is None else answer.strip() == "yes"


def set_lingering(on: bool) -> None:
    call("loginctl", "--no-ask-password", "enable-linger" if on else "disable-linger")


def _exec_start(command: Sequence[str]) -> str:
    if not re.fullmatch(r"[\w/.+-]+", command[0]):  # systemd refuses quotes in a program's path
        command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    return "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in command)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.:=+-]+", word):
        return word
    escaped = re.sub(r'[\\"]', r"\\\g<0>", word).replace("\n", r"\n").replace("%", "%%")
    return f'"{escaped}"'
