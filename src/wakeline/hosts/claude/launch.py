"""What is kept of the command line and environment that Claude Code was started with.

No file records its restricting flags, so a resume without them would have more rights.
"""

from __future__ import annotations

import json
import os

from wakeline.hosts import api
from wakeline.hosts.claude import ENV_PREFIXES
from wakeline.hosts.kit import launches, new_flags
from wakeline.hosts.kit.flags import FlagTable
from wakeline.system import environment, files, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from wakeline.core.launch import Launch
    from wakeline.hosts.values import Effect

API_LOGINS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_LOGINS: tuple[str, ...] = (*API_LOGINS, "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS")
_LOGINS += ("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "ANTHROPIC_BASE_URL")  # a URL may hold a password
_CLOUD_LOGINS = {
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID"),
    "vertex": ("GOOGLE_APPLICATION_CREDENTIALS",),
    "foundry": ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "AZURE_CLIENT_SECRET"),
    "anthropic_aws": ("ANTHROPIC_AWS_API_KEY", "AWS_ACCESS_KEY_ID"),
}
_OFF = ("", "0", "false")
# Set by an outer Claude Code for its shell, or by a client for its own pipe.
_PASSING = (
    "CLAUDE_AGENT_SDK_VERSION",
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS",
    "CLAUDE_CODE_SDK_READS_SESSION_STATE",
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


# These tables also have the flags that are not in its --help.
_CARRIED = FlagTable(
    none="--restricted --strict-mcp-config --disable-slash-commands --safe-mode --bare "
    "--brief --chrome --no-chrome --exclude-dynamic-system-prompt-sections "
    "--plan-mode-required --enable-auto-mode",
    one="--agent --agents --settings --setting-sources --plugin-dir --plugin-url "
    "--fallback-model --system-prompt --system-prompt-file --append-system-prompt "
    "--append-system-prompt-file --system-prompt-snapshot --autocompact --thinking "
    "--max-thinking-tokens --json-schema --max-budget-usd --max-turns "
    "--permission-prompt-tool --permission-prompts --managed-settings "
    "--project-config-root --plugin-dir-no-mcp --plan-mode-instructions "
    "--append-subagent-system-prompt --append-subagent-system-prompt-file --advisor "
    "--thinking-display --task-budget --proactivity --workload --metadata "
    "--client-data-url --agent-id --agent-name --agent-type --team-name "
    "--parent-session-id",
    several="--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools "
    "--tools --mcp-config --betas",
)
# The transcript usually knows better, since a session can change these.
PINNED = FlagTable(
    none="--dangerously-skip-permissions",
    one="--model --effort --permission-mode",
)
# These shape one run's input and output, or mean nothing after the first turn. Channels and remote
# control let others send prompts in, and nobody watches a resume.
_DROPPED = FlagTable(
    none="-p --print -c --continue --fork-session --verbose --ide --tmux --bg --background "
    "--debug-to-stderr --include-hook-events --include-partial-messages "
    "--replay-user-messages --forward-subagent-text --ax-screen-reader "
    "--no-session-persistence --enable-auth-status "
    "--allow-dangerously-skip-permissions --allow-account-switch --init --init-only "
    "--maintenance --deep-link-origin --desktop --reply-on-resume --await-initialize "
    "--session-mirror",
    one="--session-id -n --name --output-format --input-format --debug-file "
    "--teammate-mode --remote-control-session-name-prefix --resume-session-at "
    "--agent-color --prefill --prefill-b64 --messaging-socket-path --correlation-id "
    "--deep-link-cwd-b64 --deep-link-last-fetch --deep-link-repo --watch-artifact "
    "--resume-drops-turn --rewind-files --initialize-fields",
    optional="-r --resume -w --worktree -d --debug --from-pr --teleport --remote-control "
    "--prompt-suggestions --rc",
    several="--file --channels --dangerously-load-development-channels",
)
# With these the session is driven from, or works on, another machine.
_ELSEWHERE = FlagTable(
    one="--environment --pool --ref --on-branch --sdk-url --attach-serve "
    "--forward-home-settings --tree-ready-file",
    optional="--cloud --remote",
    several="--checkout-stand-in",
)
FLAGS = _CARRIED | PINNED | _DROPPED | _ELSEWHERE
# A run that lacks one of these has gained no right. The transcript has the pinned ones.
_HARMLESS_TO_LACK = PINNED | FlagTable(
    none="--add-dir --allowedTools --allowed-tools --mcp-config --betas --fallback-model --chrome "
    "--brief --max-budget-usd --max-turns --task-budget --json-schema --thinking "
    "--thinking-display --max-thinking-tokens --autocompact --enable-auto-mode"
)
FOR_PRINT_ONLY = ("--max-budget-usd", "--max-turns", "--json-schema", "--permission-prompt-tool")
_ASKS_SDK = ["--permission-prompt-tool", "stdio"]  # in a resume, no SDK is there to answer


class ClaudeLauncher(api.Launcher):
    FLAGS = FLAGS
    RESTRICTING_VARIABLES = ("CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB")
    SETTINGS_FILES = (
        "{home}/settings.json",
        "{cwd}/.claude/settings.json",
        "{cwd}/.claude/settings.local.json",
    )

    def record(self, binary: str, env: Mapping[str, str]) -> Launch:
        own = {name: value for name, value in env.items() if not name.startswith(_PASSING)}
        if declined(env):
            del own["ANTHROPIC_API_KEY"]
        # Its settings may choose a cloud whose variables come from the shell. A hook sees both.
        used = cloud(env) or cloud(os.environ)
        prefixes = (*ENV_PREFIXES, *environment.CLOUD_SETTINGS) if used else ENV_PREFIXES
        return launches.record(binary, own, prefixes, (*_CLOUD_LOGINS.get(used, ()), *_LOGINS))

    def effect(self, flag: str, values: Sequence[str]) -> Effect:
        if flag in ("--disallowedTools", "--disallowed-tools"):
            return "denies"
        return "none" if flag in _HARMLESS_TO_LACK else "may restrict"

    def chooses_provider(self, flag: str, values: Sequence[str]) -> bool:
        return flag in ("--settings", "--setting-sources", "--managed-settings")

    def unfit_for_task(self, flag: str, values: Sequence[str]) -> str:
        if any(_holds_secret(flag, value) for value in values):
            return "it may hold a secret, which wakeline never stores; name a file instead"
        if flag in _ELSEWHERE:
            return "wakeline can only watch a session that runs on this machine"
        if flag in _DROPPED and flag not in ("-p", "--print", "--verbose"):
            return (
                "wakeline chooses the session and the output, and repeats the flags in every round"
            )
        return ""


ROLE = ClaudeLauncher()


def cloud(env: Mapping[str, str]) -> str:
    """The cloud provider that serves the model, or ""."""
    used = (
        name for name in _CLOUD_LOGINS if env.get(f"CLAUDE_CODE_USE_{name.upper()}", "") not in _OFF
    )
    return next(used, "")


def of_hook() -> Launch | None:
    """The launch of the Claude Code that runs this hook."""
    pid = os.environ.get("CLAUDE_PID", "")
    if not pid.isdecimal() or not (process := processes.describe(int(pid))):
        return None
    binary, argv, env, _ = process
    launch = ROLE.record(binary, env) | {"process": [int(pid), processes.birth(int(pid))]}
    launch["client_known"] = True
    options = list(FLAGS.parse(argv[1:]))
    launch["unknown"] = new_flags.found_in("claude", options, FLAGS)
    for flag, values in options:
        if flag in _ELSEWHERE:
            launch["unrestorable"] = f"{flag}, which ties it to another machine"
        elif any(_holds_secret(flag, value) for value in values):
            launch["unrestorable"] = f"an inline {flag} that may hold a secret (use a file)"
        elif (flag in _CARRIED or flag in PINNED) and [flag, *values] != _ASKS_SDK:
            launch["flags"] += [flag, *values]
    return launch


def without(flags: Sequence[str], *more: str) -> list[str]:
    """`flags` less `more` and those that a later run must not repeat."""
    return FLAGS.without(flags, {*_DROPPED, *more})


def declined(env: Mapping[str, str]) -> bool:
    """Whether the user told Claude Code not to use the API key that is in its environment."""
    key = env.get("ANTHROPIC_API_KEY")
    if not key or os.environ.get("CLAUDE_CODE_ENTRYPOINT") != "cli":
        return False
    folder = env.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    config = files.read_json(os.path.join(folder, ".claude.json"))
    try:
        return key[-20:] in config["customApiKeyResponses"]["rejected"]
    except (KeyError, TypeError):
        return False


def _holds_secret(flag: str, value: str) -> bool:
    if flag in ("--plugin-url", "--client-data-url"):
        return environment.is_secret("", value)
    inline = ("--settings", "--managed-settings", "--mcp-config", "--agents")
    if flag not in inline or value.lstrip()[:1] != "{":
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
