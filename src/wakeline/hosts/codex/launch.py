"""What is kept of the command line and environment that Codex was started with."""

from __future__ import annotations

import os
import re

from wakeline.hosts import launches
from wakeline.hosts.codex import ENV_PREFIXES, default_home
from wakeline.system import environment, files, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

_LOGINS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
# Set by an outer Codex for its shell, or by the daemon for itself.
_PASSING = ("CODEX_THREAD_", "CODEX_SESSION_", "CODEX_TOOL_", "CODEX_SANDBOX", "CODEX_INTERNAL_")
FOR_TERMINALS = ("-c", "--config", "--enable", "--disable", "-p", "--profile")
_CARRIED = {
    **dict.fromkeys([*FOR_TERMINALS, "--local-provider", "--output-schema"], "1"),
    **dict.fromkeys(["--oss", "--ignore-rules", "--ignore-user-config", "--strict-config"], ""),
}
# The rollout gives these, or they mean nothing after the first turn.
_REPLACED = {
    **dict.fromkeys(["-m", "--model", "-s", "--sandbox", "-C", "--cd", "--add-dir"], "1"),
    **dict.fromkeys(["-a", "--ask-for-approval", "--color", "--thread-source"], "1"),
    **dict.fromkeys(["-i", "--image"], "+"),
    **dict.fromkeys(["--dangerously-bypass-approvals-and-sandbox", "--yolo", "--full-auto"], ""),
    **dict.fromkeys(["--approve-for-me", "--worktree", "--json", "--skip-git-repo-check"], ""),
}
FOR_RIGHTS = (
    *("-s", "--sandbox", "--full-auto", "--approve-for-me"),
    *("--dangerously-bypass-approvals-and-sandbox", "--yolo"),
)
ARITY = {**_CARRIED, **_REPLACED, "-o": "1", "--output-last-message": "1", "--listen": "1"}


def record(binary: str, env: Mapping[str, str]) -> dict[str, Any]:
    own = {name: value for name, value in env.items() if not name.startswith(_PASSING)}
    return launches.record(binary, own, ENV_PREFIXES, _LOGINS)


def of_hook() -> tuple[dict[str, Any], bool] | None:
    """The launch of the Codex that runs this hook, and whether it is headless."""
    if not (process := ancestor()):
        return None
    binary, argv, env = process
    launch = record(binary, env) | {"account": account_in(default_home(env))}
    return _with_flags(launch, argv[1:]), is_exec(argv)


def ancestor() -> tuple[str, Sequence[str], Mapping[str, str]] | None:
    """The binary, command line and environment of the Codex that this process runs under."""
    pid = os.getppid()
    for _ in range(6):  # past shells, launchers and the MCP server
        if not (process := processes.describe(pid)):
            break
        binary, argv, env, pid = process
        if os.path.basename(binary).lower().startswith("codex"):
            return binary, argv, env
    return None


def account_in(home: str) -> str:
    """The id of the account that is signed in, or "" if no file says."""
    try:
        return str(files.read_json(os.path.join(home, "auth.json"))["tokens"]["account_id"] or "")
    except (OSError, TypeError, KeyError):
        return ""


def is_exec(argv: Sequence[str]) -> bool:
    words = (values[0] for flag, values in launches.options(argv[1:], ARITY) if not flag)
    return next(words, "") in ("exec", "e", "review")


def without_replaced(flags: Sequence[str]) -> list[str]:
    return launches.without(flags, ARITY, _REPLACED)


def unfit_for_task(flag: str, values: Sequence[str]) -> str:
    if flag in ("-c", "--config") and _holds_secret("".join(values)):
        return "it may hold a secret, which wakeline never stores; put it in a profile"
    if flag in ("--ephemeral", "--last") or (not flag and values[0] in ("resume", "fork")):
        return "wakeline keeps one session for the task; to adopt one, use --session"
    return ""


def _with_flags(launch: dict[str, Any], words: Sequence[str]) -> dict[str, Any]:
    for flag, values in launches.options(words, ARITY):
        if flag in ("-c", "--config") and _holds_secret("".join(values)):
            launch["unrestorable"] = f"{flag} {values[0].partition('=')[0]}, which may be a secret"
        elif flag in _CARRIED:
            launch["flags"] += [flag, *values]
    return launch


def _holds_secret(override: str) -> bool:
    key, _, value = override.partition("=")
    if value in ("true", "false") or value.isdigit() or key.endswith("env_key"):
        return False
    free_form = re.search(r"\b(env|set|args)\b", override if value[:1] == "{" else key) is not None
    return free_form or environment.is_secret(override if value[:1] in "{[" else key, value)
