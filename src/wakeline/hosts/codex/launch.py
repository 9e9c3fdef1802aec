"""What is kept of the command line and environment that Codex was started with."""

from __future__ import annotations

import os
import re

from wakeline.hosts import api
from wakeline.hosts.codex import ENV_PREFIXES, default_home
from wakeline.hosts.kit import launches, new_flags
from wakeline.hosts.kit.flags import FlagTable
from wakeline.system import environment, files, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from wakeline.core.launch import Launch
    from wakeline.hosts.values import Effect

STDIO, SHARED_SOCKET = "stdio://", "unix://"  # where an app server may listen
_LOGINS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
# Set by an outer Codex for its shell, or by the daemon for itself.
_PASSING = ("CODEX_THREAD_", "CODEX_SESSION_", "CODEX_TOOL_", "CODEX_SANDBOX", "CODEX_INTERNAL_")
FOR_TERMINALS = ("-c", "--config", "--enable", "--disable", "-p", "--profile")
_CARRIED = FlagTable(
    none="--oss --ignore-rules --ignore-user-config --strict-config",
    one="-c --config --enable --disable -p --profile --local-provider --output-schema "
    "--cyber-access-program",
)
# The rollout gives these, or they mean nothing after the first turn.
_REPLACED = FlagTable(
    none="--dangerously-bypass-approvals-and-sandbox --yolo --full-auto --approve-for-me "
    "--worktree --json --skip-git-repo-check",
    one="-m --model -s --sandbox -C --cd --add-dir -a --ask-for-approval --color --thread-source",
    several="-i --image",
)
FOR_RIGHTS = (
    *("-s", "--sandbox", "--full-auto", "--approve-for-me"),
    *("--dangerously-bypass-approvals-and-sandbox", "--yolo"),
)
# These shape one run's input, output or screen, or give a right that a resume can do without.
# With --remote and its like the session runs in a server, whose own launch is the one that counts.
_DROPPED = FlagTable(
    none="--last --all --include-non-interactive --experimental-json --no-alt-screen "
    "--no-daemon --ephemeral --search --trust --dangerously-bypass-hook-trust "
    "--not-so-yolo --uncommitted --cloud",
    one="-o --output-last-message --listen --base --commit --title --remote "
    "--remote-auth-token-env --env",
)
FLAGS = _CARRIED | _REPLACED | _DROPPED
# The record has what these overrides say, so a resume has it whoever gave them.
_IN_THE_RECORD = (
    *("model", "model_provider", "model_reasoning_effort", "approval_policy", "approvals_reviewer"),
    *("sandbox_mode", "sandbox_workspace_write", "default_permissions"),
)


class CodexLauncher(api.Launcher):
    FLAGS = FLAGS
    SETTINGS_FILES = ("{home}/config.toml", "{home}/auth.json")

    def record(self, binary: str, env: Mapping[str, str]) -> Launch:
        own = {name: value for name, value in env.items() if not name.startswith(_PASSING)}
        return launches.record(binary, own, ENV_PREFIXES, _LOGINS)

    def completed(self, launch: Launch, env: Mapping[str, str], cwd: str) -> Launch:
        from wakeline.hosts.codex import logins, providers

        overrides = [
            "".join(values)
            for flag, values in FLAGS.parse(launch["flags"])
            if flag in ("-c", "--config")
        ]
        for provider, needs in providers.needs(default_home(env), overrides, env).items():
            launches.add_needs(launch, provider, needs, env)
        return launch | {"keys": logins.keys_in(env, launch)}

    def effect(self, flag: str, values: Sequence[str]) -> Effect:
        if flag == "--disable":
            return "denies"
        key = "".join(values).partition("=")[0].strip() if flag in ("-c", "--config") else ""
        if key.split(".")[0] in _IN_THE_RECORD or flag in _REPLACED or flag in _DROPPED:
            return "none"
        return "none" if flag in ("--output-schema", "--ignore-rules") else "may restrict"

    def chooses_provider(self, flag: str, values: Sequence[str]) -> bool:
        if flag in ("-c", "--config"):
            return bool(re.match(r"\s*(model_provider|profile|\w+_base_url)", "".join(values)))
        return flag in ("-p", "--profile", "--oss", "--local-provider", "--ignore-user-config")

    def unfit_for_task(self, flag: str, values: Sequence[str]) -> str:
        if flag in ("-c", "--config") and _holds_secret("".join(values)):
            return "it may hold a secret, which wakeline never stores; put it in a profile"
        if flag in ("--ephemeral", "--last") or (not flag and values[0] in ("resume", "fork")):
            return "wakeline keeps one session for the task; to adopt one, use --session"
        return ""


ROLE = CodexLauncher()


def of_hook() -> tuple[Launch, bool] | None:
    """The launch of the Codex that runs this hook, and whether it is headless."""
    if not (process := ancestor()):
        return None
    binary, argv, env = process
    launch = ROLE.record(binary, env) | {"account": account_in(default_home(env or os.environ))}
    return ROLE.completed(_with_flags(launch, argv[1:]), env, ""), is_exec(argv)


def ancestor() -> tuple[str, Sequence[str], Mapping[str, str]] | None:
    """The binary, command line and environment of the Codex that this process runs under."""
    process = processes.describe(pid) if (pid := ancestor_pid()) else None
    return process[:3] if process else None


def ancestor_pid() -> int:
    """The pid of that Codex, or 0."""
    pid = os.getppid()
    for _step in range(6):  # past shells, launchers and the MCP server
        if not (process := processes.describe(pid)):
            break
        binary, _, _, parent = process
        if os.path.basename(binary).lower().startswith("codex"):
            return pid
        pid = parent
    return 0


def account_in(home: str) -> str:
    """The id of the account that is signed in, or "" if no file says."""
    try:
        return str(files.read_json(os.path.join(home, "auth.json"))["tokens"]["account_id"] or "")
    except (OSError, TypeError, KeyError):
        return ""


def is_exec(argv: Sequence[str]) -> bool:
    words = (values[0] for flag, values in FLAGS.parse(argv[1:]) if not flag)
    return next(words, "") in ("exec", "e", "review")


def server_address(argv: Sequence[str]) -> str | None:
    """Where this Codex listens, or None if it is no app server."""
    options = list(FLAGS.parse(argv[1:]))
    if ("", ["app-server"]) not in options:
        return None
    return next(("".join(values) for flag, values in options if flag == "--listen"), STDIO)


def without_replaced(flags: Sequence[str]) -> list[str]:
    return FLAGS.without(flags, _REPLACED)


def _with_flags(launch: Launch, words: Sequence[str]) -> Launch:
    options = list(FLAGS.parse(words))
    if ("", ["app-server"]) not in options:  # whose own flags only say how it is reached
        launch["unknown"] = new_flags.found_in("codex", options, FLAGS)
    for flag, values in options:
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
