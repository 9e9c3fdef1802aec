"""How `ssh` is called: with the user's own config, less what would break or endanger a run."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence

from wakeline.core.errors import UserError
from wakeline.core.text import one_line
from wakeline.machines import scripts

FAILED = 255  # ssh's own exit code
MOST_JUMPS = 8
# An option on the command line wins over every config file.
_ALWAYS = {
    "ForwardAgent": "no",  # a task would inherit it, and the next two as well
    "ForwardX11": "no",
    "GSSAPIDelegateCredentials": "no",
    "ClearAllForwardings": "yes",
    "StrictHostKeyChecking": "yes",
    "UpdateHostKeys": "no",
    "PermitLocalCommand": "no",
    "RemoteCommand": "none",
    "SessionType": "default",
    "StdinNull": "no",
    "ForkAfterAuthentication": "no",
    "EscapeChar": "none",
    "LogLevel": "ERROR",  # the cause of a failure, and no banner
    "ServerAliveInterval": "10",
    "ServerAliveCountMax": "3",
}
# Not every ssh has these, and one that lacks an option refuses it.
_OPTIONAL = ("GSSAPIDelegateCredentials", "SessionType", "StdinNull", "ForkAfterAuthentication")
# Once one session has forwarded the key agent, sshd gives it to every later session of that
# connection. So a master connection of the user's is never used.
ALONE = {"ControlMaster": "no", "ControlPath": "none"}
NO_PROMPT = {"BatchMode": "yes"}
# One hop, as `ssh -G` prints it.
_HOP = re.compile(r"(?:ssh://)?(?:(?P<user>.+)@)?(?P<host>\[.+\]|[^:]+)(?::(?P<port>[0-9]+))?")
# What ssh says, and the cause and the remedy in wakeline's words.
_CAUSES = (
    (
        r"IDENTIFICATION HAS CHANGED|[Hh]ost key for .* has changed",
        "a host key has changed; find out why, and see what ssh says: ssh {destination}",
    ),
    (
        r"Host key verification failed",
        "a host key is not known yet; check and accept it yourself: ssh {destination}",
    ),
    (
        r"Permission denied \([^)\n]{0,200}(password|keyboard-interactive)",
        "it asks for a password; load your key with ssh-add, or run: ssh-copy-id {destination}",
    ),
    (
        r"Permission denied \(",
        "it accepts no key that ssh has; load yours with ssh-add, and try: ssh {destination}",
    ),
)

# Runs a command that asks no machine, and returns what it prints.
Reader = Callable[[list[str]], str]


class NoAnswer(Exception):
    """A machine gave no answer that can be used. The message is the cause, as one plain line."""


def program() -> str:
    if found := shutil.which("ssh"):
        return os.path.abspath(found)
    raise UserError("no_ssh", "There is no `ssh` on PATH.", "Install the OpenSSH client.")


def safe_options(
    target: Sequence[str], extra: Mapping[str, str], read: Reader, jumps: int = 0
) -> list[str]:
    """The options for reaching `target`, which is ssh's arguments up to the destination."""
    lines = read([program(), "-G", *target]).splitlines()
    configured = {line.partition(" ")[0]: line.partition(" ")[2] for line in lines}
    values = {
        name: value
        for name, value in {**_ALWAYS, **extra}.items()
        if name not in _OPTIONAL or name.lower() in configured
    }
    route = configured.get("proxyjump", "none")
    if route != "none":
        values["ProxyCommand"] = _through(route, extra, read, jumps + 1)
    return as_arguments(values)


def as_arguments(values: Mapping[str, str]) -> list[str]:
    return [word for name, value in values.items() for word in ("-o", f"{name}={value}")]


def silent_environment() -> dict[str, str]:
    """For an ssh with no terminal. One in the user's ProxyCommand cannot open a dialog either."""
    return {**os.environ, "SSH_ASKPASS_REQUIRE": "never", "SSH_ASKPASS": "false"}


def cause(destination: str, code: int, errors: str) -> str:
    """Why a command has failed, from its exit code and the end of its stderr."""
    for pattern, words in _CAUSES if code == FAILED else ():
        if re.search(pattern, errors):
            return words.format(destination=scripts.quote(destination))
    lines = [line for line in map(one_line, errors.splitlines()) if line]
    if code == FAILED:
        said = one_line(" ".join(lines[-2:]).removeprefix("ssh: "), 300)
        return f"it cannot be reached: {said}" if said else "the connection was lost"
    if lines:
        return one_line(errors.strip().splitlines()[-1], 400) or lines[-1]
    return f"it ended with exit code {code}, and no answer from wakeline"


def _through(route: str, extra: Mapping[str, str], read: Reader, jumps: int) -> str:
    """ssh gives a ProxyJump host none of its own options, so the same hop is spelled out here."""
    earlier, _, last = route.rpartition(",")
    hop = _HOP.fullmatch(last)
    if not hop or jumps > MOST_JUMPS:
        raise NoAnswer(f"its ProxyJump cannot be followed: {one_line(route)}")
    given = {"-J": earlier, "-l": hop["user"], "-p": hop["port"]}
    target = [word for flag, value in given.items() if value for word in (flag, value)]
    host = ["--", hop["host"].strip("[]")]
    options = safe_options([*target, *host], extra, read, jumps)
    if earlier:  # those hops are in `options` now
        target = target[2:]
    words = [program(), *options, *as_arguments(ALONE), *target]
    join = subprocess.list2cmdline if sys.platform == "win32" else scripts.join
    before, after = (join(part).replace("%", "%%") for part in (words, host))
    return f"{before} {join(['-W', '[%h]:%p'])} {after}"
