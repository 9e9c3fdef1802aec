"""What is kept of the command line and environment that Copilot CLI was started with.

Its record has no flag that allows or denies, so a resume without them could have more rights.
Its hooks do not get the provider's variables, so both are read from its own process.
"""

from __future__ import annotations

import os
import re
import time

from wakeline.hosts import api
from wakeline.hosts.copilot import ENV_PREFIXES, NAME, PID_VARIABLE, SESSION_VARIABLE, registry
from wakeline.hosts.kit import launches, new_flags
from wakeline.hosts.kit.flags import FlagTable
from wakeline.system import environment, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Mapping, Sequence
    from typing import Any

    from wakeline.core.launch import Client, Launch
    from wakeline.hosts.values import Effect

PROVIDER_URL = "COPILOT_PROVIDER_BASE_URL"
GITHUB_LOGINS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
_PROVIDER_LOGINS = (
    *("COPILOT_PROVIDER_API_KEY_COMMAND", "COPILOT_PROVIDER_BEARER_TOKEN"),
    *("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_HEADERS"),
)
# Set by an outer Copilot for its shell or its hooks.
_PASSING = (
    *(SESSION_VARIABLE, PID_VARIABLE, "COPILOT_CLI", "COPILOT_CLI_BINARY_VERSION"),
    *("COPILOT_CLI_RESOLVED_DIST_DIR", "COPILOT_PROJECT_DIR", "COPILOT_HOOK_DIR"),
    "COPILOT_PROCESS_LOG_FILE",
)

# These tables also have the flags that are not in its --help.
_RESTRICTING = FlagTable(
    none="--disallow-temp-dir --disable-builtin-mcps --no-custom-instructions --sandbox "
    "--assisted-approval --no-remote --no-remote-export --disable-remote-sessions "
    "--disable-client-telemetry --no-auto-login",
    one="--agent --disable-mcp-server --plugin-dir --config-dir --max-ai-credits",
    any="--available-tools --secret-env-vars --additional-content-exclusion-policies",
)
_DENYING = FlagTable(any="--deny-tool --deny-url --excluded-tools")
ALLOWING_ALL = FlagTable(
    none="--allow-all --yolo --allow-all-tools --allow-all-paths --allow-all-urls"
)
_HARMLESS_TO_LACK = ALLOWING_ALL | FlagTable(
    none="--enable-memory --enable-all-github-mcp-tools --allow-all-mcp-server-instructions "
    "--no-auto-update --no-ask-user --no-sandbox --enable-reasoning-summaries "
    "--no-eager-powershell-resolution",
    one="--add-dir --add-github-mcp-toolset --add-github-mcp-tool --additional-mcp-config "
    "--mcp-github-auth --enable-mcp-server --max-autopilot-continues --log-dir --stream "
    "--extension-sdk-path --prefer-version",
    any="--allow-tool --allow-url",
)
# A session can change these, and its record then knows better.
MODEL = FlagTable(one="--model --reasoning-effort --effort --context --auto-tier")
MODE = FlagTable(none="--autopilot --plan", one="--mode")
# Copilot writes each of these into the user's settings.
_SAVED = FlagTable(
    none="--experimental --no-experimental --no-bash-env --no-mouse",
    one="--dynamic-retrieval",
    optional="--bash-env --mouse",
)
# These shape one run's input and output, or mean nothing after the first turn. Remote control
# lets others send prompts in, and nobody watches a resume.
_FOR_ONE_RUN = FlagTable(
    none="-s --silent --fleet --continue --banner --screen-reader --plain-diff --no-color "
    "--share-gist --remote --remote-export --show-timing --log-interactive-shells "
    "--print-debug-info --acp --server --ui-server --headless --managed-server --stdio "
    "--embedded-host",
    one="-i --interactive -p --prompt -n --name --session-id --new-session-id -C --log-level "
    "--output-format --attachment --usage-output-file --save-trajectory-output --host --port "
    "--session-idle-timeout --auth-token-env --collect-debug-logs --collect-debug-logs-output",
    optional="-r --resume --share -w --worktree",
)
# With these the session is driven from, or works on, another machine.
_ELSEWHERE = FlagTable(
    none="--cloud --relay --ahp-host --ahp-authenticate-with-github --ahp-host-disable-token",
    one="--environment-host --environment-compute-id --environment-id --ahp-host-token --listen "
    "--workspace",
    optional="--connect --ahp",
)
_TRUST = "--trust-folder"  # which loads the project's own rules, and is refused beside --resume
_CARRIED = _RESTRICTING | _DENYING | _HARMLESS_TO_LACK | MODEL | MODE
_DROPPED = _SAVED | _FOR_ONE_RUN
FLAGS = _CARRIED | _DROPPED | _ELSEWHERE | FlagTable(none=_TRUST)
_ONLY_HEADLESS = ("-p", "--prompt", "--output-format", "-s", "--silent")
_SERVING = ("--server", "--headless", "--managed-server", "--stdio", "--embedded-host")
_FREE_FORM = r'"(env|headers)"\s*:'  # a table of an MCP server's, in which any name can be a key's


class CopilotLauncher(api.Launcher):
    FLAGS = FLAGS
    RESTRICTING_VARIABLES = ("COPILOT_OFFLINE", "COPILOT_ASSISTED_APPROVAL")
    SETTINGS_FILES = ("{home}/providers.json",)

    def record(self, binary: str, env: Mapping[str, str]) -> Launch:
        own = {name: value for name, value in env.items() if name not in _PASSING}
        logins = (*_PROVIDER_LOGINS, PROVIDER_URL) if env.get(PROVIDER_URL) else GITHUB_LOGINS
        launch = launches.record(binary, own, ENV_PREFIXES, logins)
        if launch["login"] in logins:
            launch["keys"] = {launch["login"]: launches.checksum(env[launch["login"]])}
        return launch

    def effect(self, flag: str, values: Sequence[str]) -> Effect:
        if flag in _DENYING:
            return "denies"
        is_harmless = flag in _HARMLESS_TO_LACK or flag in MODEL or flag == "--autopilot"
        return "none" if is_harmless else "may restrict"

    def chooses_provider(self, flag: str, values: Sequence[str]) -> bool:
        return flag in ("--model", "--agent", "--config-dir")

    def unfit_for_task(self, flag: str, values: Sequence[str]) -> str:
        if _holds_secret(flag, values):
            return "it may hold a secret, which wakeline never stores; name a file instead"
        if flag in _ELSEWHERE:
            return "wakeline can only watch a session that runs on this machine"
        if flag == _TRUST:
            return "Copilot takes it only for a session's first run; trust the folder in Copilot"
        if flag in _SAVED:
            return "Copilot would write it into your settings; set it there yourself"
        if flag in _FOR_ONE_RUN:
            return "wakeline chooses the session, the folder, the prompt and the output"
        return ""


ROLE = CopilotLauncher()


def of_hook(cwd: str) -> dict[str, Any]:
    """What a hook's note says of the Copilot that runs it."""
    pid = registry.own_copilot()
    process = processes.describe(pid) if pid else None
    if not process:
        return {"launch": None}
    binary, argv, env, _ = process
    if os.path.basename(binary).startswith("node"):  # the package was run as a script
        binary = NAME
    launch = ROLE.record(binary, env)
    launch["began"] = time.time()
    options = list(FLAGS.parse(argv[1:]))
    launch["unknown"] = new_flags.found_in(NAME, options, FLAGS)
    for flag, values in options:
        if flag in _ELSEWHERE:
            launch["unrestorable"] = f"{flag}, which ties it to another machine"
        elif flag == _TRUST:
            launch["unrestorable"] = f"{flag}, which Copilot takes only for a session's first run"
        elif _holds_secret(flag, values):
            launch["unrestorable"] = f"an inline {flag} that may hold a secret (use a file)"
        elif flag in _CARRIED:
            launch["flags"] += [flag, *values]
    client = _client({flag for flag, _ in options}, env)
    headless = client["is_program"] if client else is_plain_run(pid, argv)
    if not headless:
        given_in = os.path.join(env.get("PWD", ""), *dict(options).get("-C", []))
        launch["flags"] = anchored(launch["flags"], given_in, cwd)
    return {"launch": launch, "client": client, "headless": headless}


def anchored(flags: Sequence[str], given_in: str, cwd: str) -> list[str]:
    """The flags with whole paths for their folders. After /cd, `--add-dir ..` would mean another.

    If the session is no longer where they were given, a resume does without such an added folder.
    """
    is_there = os.path.isabs(given_in) and os.path.realpath(given_in) == os.path.realpath(cwd)
    kept = []
    for flag, values in FLAGS.parse(flags):
        is_folder = flag in ("--add-dir", "--plugin-dir") and values
        is_relative = is_folder and not os.path.isabs(os.path.expanduser(values[0]))
        if is_relative and is_there:
            kept += [flag, os.path.abspath(os.path.join(cwd, values[0]))]
        elif not (is_relative and flag == "--add-dir"):
            kept += [flag, *values]
    return kept


def is_plain_run(pid: int, argv: Sequence[str]) -> bool:
    """Whether that Copilot was given its one prompt, as wakeline's own runs are."""
    flags = {flag for flag, _ in FLAGS.parse(argv[1:])}
    if _client(flags, {}) or flags & {"-i", "--interactive"}:
        return False
    return bool(flags.intersection(_ONLY_HEADLESS)) or not processes.reads_terminal(pid)


def _client(flags: Container[str], env: Mapping[str, str]) -> Client | None:
    if "--acp" in flags:
        return launches.client("acp", "its editor", False, "its mode and its approvals", env)
    if any(flag in flags for flag in _SERVING):
        return launches.client("sdk", "a program", True, "its tools and its approvals", env)
    return None


def _holds_secret(flag: str, values: Sequence[str]) -> bool:
    if flag != "--additional-mcp-config":
        return False
    inline = [value for value in values if not value.startswith("@")]
    return any(re.search(_FREE_FORM, text) or environment.is_secret(text, text) for text in inline)
