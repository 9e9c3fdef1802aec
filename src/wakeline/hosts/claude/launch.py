"""What is kept of the command line and environment that Claude Code was started with.

No file records its restricting flags, so a resume without them would have more rights.
"""

from __future__ import annotations

import json
import os

from wakeline.hosts import launches
from wakeline.hosts.claude import ENV_PREFIXES
from wakeline.system import environment, files, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

API_LOGINS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_LOGINS = (*API_LOGINS, "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS")
_CLOUD_LOGINS = {
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID"),
    "vertex": ("GOOGLE_APPLICATION_CREDENTIALS",),
    "foundry": ("ANTHROPIC_FOUNDRY_API_KEY",),
}
_OFF = ("", "0", "false")
# Set by an outer Claude Code for its shell.
_PASSING = (
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PID",
    "CLAUDE_EFFORT",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_PLUGIN_",
    "CLAUDE_ENV_FILE",
)


def _table(arity: str, names: str) -> dict[str, str]:
    return dict.fromkeys((f"--{name}" if name[1:] else f"-{name}" for name in names.split()), arity)


_CARRIED = (
    _table("+", "add-dir allowedTools allowed-tools disallowedTools disallowed-tools tools")
    | _table("+", "mcp-config betas")
    | _table("1", "agent agents settings setting-sources plugin-dir plugin-url fallback-model")
    | _table("1", "system-prompt system-prompt-file append-system-prompt append-system-prompt-file")
    | _table("1", "system-prompt-snapshot autocompact thinking max-thinking-tokens json-schema")
    | _table("1", "max-budget-usd max-turns permission-prompt-tool permission-prompts")
    | _table("", "restricted strict-mcp-config disable-slash-commands safe-mode bare brief")
    | _table("", "chrome no-chrome exclude-dynamic-system-prompt-sections")
)
# The transcript usually knows better, since a session can change these.
PINNED = _table("1", "model effort permission-mode") | _table("", "dangerously-skip-permissions")
# These shape one run's input and output, or mean nothing after the first turn.
_DROPPED = (
    _table("1", "session-id n name output-format input-format debug-file teammate-mode")
    | _table("1", "remote-control-session-name-prefix resume-session-at")
    | _table("?", "r resume w worktree d debug from-pr teleport remote-control prompt-suggestions")
    | _table("+", "file")
    | _table("", "p print c continue fork-session verbose ide tmux bg background debug-to-stderr")
    | _table("", "include-hook-events include-partial-messages replay-user-messages")
    | _table("", "forward-subagent-text ax-screen-reader no-session-persistence enable-auth-status")
    | _table("", "allow-dangerously-skip-permissions allow-account-switch")
)
ARITY = _CARRIED | PINNED | _DROPPED
FOR_PRINT_ONLY = ("--max-budget-usd", "--max-turns", "--json-schema", "--permission-prompt-tool")
_ASKS_SDK = ["--permission-prompt-tool", "stdio"]  # in a resume, no SDK is there to answer


def record(binary: str, env: Mapping[str, str]) -> dict[str, Any]:
    own = {name: value for name, value in env.items() if not name.startswith(_PASSING)}
    if _declined(env):
        del own["ANTHROPIC_API_KEY"]
    return launches.record(
        binary, own, ENV_PREFIXES, (*_CLOUD_LOGINS.get(cloud(env), ()), *_LOGINS)
    )


def cloud(env: Mapping[str, str]) -> str:
    """The cloud provider that serves the model, or ""."""
    used = (
        name for name in _CLOUD_LOGINS if env.get(f"CLAUDE_CODE_USE_{name.upper()}", "") not in _OFF
    )
    return next(used, "")


def of_hook() -> dict[str, Any] | None:
    """The launch of the Claude Code that runs this hook."""
    pid = os.environ.get("CLAUDE_PID", "")
    if not pid.isdigit() or not (process := processes.describe(int(pid))):
        return None
    binary, argv, env, _ = process
    launch = record(binary, env) | {"process": [int(pid), processes.birth(int(pid))]}
    for flag, values in launches.options(argv[1:], ARITY):
        if flag and flag not in ARITY:
            launch["unrestorable"] = f"{flag}, a flag that wakeline does not know"
        elif any(_holds_secret(flag, value) for value in values):
            launch["unrestorable"] = f"an inline {flag} that may hold a secret (use a file)"
        elif flag not in ("", *_DROPPED) and [flag, *values] != _ASKS_SDK:
            launch["flags"] += [flag, *values]
    return launch


def without(flags: Sequence[str], *more: str) -> list[str]:
    """`flags` less `more` and those that a later run must not repeat."""
    return launches.without(flags, ARITY, {*_DROPPED, *more})


def unfit_for_task(flag: str, values: Sequence[str]) -> str:
    if any(_holds_secret(flag, value) for value in values):
        return "it may hold a secret, which wakeline never stores; name a file instead"
    if flag in _DROPPED and flag not in ("-p", "--print", "--verbose"):
        return "wakeline chooses the session and the output, and repeats the flags in every round"
    return ""


def _declined(env: Mapping[str, str]) -> bool:
    """Whether the user told Claude Code not to use the API key that is in its environment."""
    key = env.get("ANTHROPIC_API_KEY")
    if not key or os.environ.get("CLAUDE_CODE_ENTRYPOINT") != "cli":
        return False
    folder = env.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    config = files.read_json(os.path.join(folder, ".claude.json")) or {}
    return key[-20:] in config.get("customApiKeyResponses", {}).get("rejected", ())


def _holds_secret(flag: str, value: str) -> bool:
    if flag == "--plugin-url":
        return environment.is_secret("", value)
    if flag not in ("--settings", "--mcp-config", "--agents") or value.lstrip()[:1] != "{":
        return False
    found = False

    def inspect(table: dict[str, Any]) -> dict[str, Any]:
        nonlocal found
        for key, item in table.items():
            words = f"{key} {item}" if key in ("args", "command") else key
            if key == "env" and isinstance(item, dict):
                variables = {name: str(setting) for name, setting in item.items()}
                found |= environment.storable(variables, ENV_PREFIXES) != variables
            found |= environment.is_secret(words, item if type(item) is str else "")
        return table

    try:
        json.loads(value, object_hook=inspect)
    except ValueError:
        return True
    return found
