"""What is kept of the command line and environment that OpenCode was started with."""

from __future__ import annotations

import re

from wakeline.hosts import api
from wakeline.hosts.kit import launches, new_flags
from wakeline.hosts.kit.flags import FlagTable
from wakeline.hosts.opencode import ENV_PREFIXES, clients, database_file
from wakeline.system import environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from wakeline.core.launch import Launch
    from wakeline.core.model import Json
    from wakeline.hosts.values import Effect

PERMISSION, INLINE_CONFIG = "OPENCODE_PERMISSION", "OPENCODE_CONFIG_CONTENT"
APPROVING = ("--auto", "--yolo", "--dangerously-skip-permissions")
PINS = {"agent": "--agent", "model": "--model", "variant": "--variant"}
FLAGS = FlagTable(
    none="--auto --yolo --dangerously-skip-permissions -c --continue --fork -i "
    "--interactive --thinking --print-logs --pure --mdns --mini --demo --replay "
    "--no-replay --no-auto --share",
    one="--agent --model --variant -m -s --session --dir --format --title --prompt "
    "--command --attach --port --hostname --log-level -p --password -u --username "
    "--mdns-domain --replay-limit --cwd",
    several="-f --file --cors",
)
_FOR_ONE_RUN = (
    *("", "-s", "--session", "-c", "--continue", "--fork", "--dir", "--command", "--attach"),
    *("-i", "--interactive"),
)
_NOT_FOR_RUN = ("--mdns", "--mini", "--demo", "--replay", "--no-replay", "--share", "--cwd")
_PASSING = ("OPENCODE_PID", "OPENCODE_ROUTE", "OPENCODE_CLIENT")  # set by an outer program
_CHOOSING_RIGHTS = ("OPENCODE_DISABLE_PROJECT_CONFIG",)  # beside the restricting variables
_CHORES = (
    *("completion", "mcp", "debug", "providers", "auth", "agent", "upgrade", "uninstall", "models"),
    *("stats", "export", "import", "github", "pr", "session", "plugin", "plug", "db", "attach"),
)
# A free-form table, or a field or flag named like a secret whose value is no {env:…} or {file:…}.
_SECRET = (
    r'(?i)"(env|environment|headers)"\s*:'
    r'|(key|token|secret|pass\w+|credentials?|cookie|authorization)("\s*[:,]\s*"|=)(?!\{(env|file):)'
)


class OpenCodeLauncher(api.Launcher):
    FLAGS = FLAGS
    RESTRICTING_VARIABLES = (PERMISSION, INLINE_CONFIG, "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR")
    SETTINGS_FILES = tuple(
        f"{folder}/opencode.{suffix}"
        for folder in ("{home}", "{cwd}")
        for suffix in ("json", "jsonc")
    )

    def record(self, binary: str, env: Mapping[str, str]) -> Launch:
        own = {name: value for name, value in env.items() if name not in _PASSING}
        launch = launches.record(binary, own, ENV_PREFIXES, ("OPENCODE_AUTH_CONTENT",))
        if re.search(_SECRET, own.get(INLINE_CONFIG, "")):
            launch["env"].pop(INLINE_CONFIG, None)
        for name in (PERMISSION, INLINE_CONFIG):  # these can restrict a session
            if own.get(name) and name not in launch["env"]:
                launch["unrestorable"] = f"an {name} that may hold a secret (use a file)"
        return launch

    def completed(self, launch: Launch, env: Mapping[str, str], cwd: str) -> Launch:
        from wakeline.hosts.opencode import providers

        for provider, needs in providers.needs(env, cwd).items():
            launches.add_needs(launch, provider, needs, env)
        return launch

    def effect(self, flag: str, values: Sequence[str]) -> Effect:
        return "none"  # its database has the agent, and no other flag restricts

    def chooses_provider(self, flag: str, values: Sequence[str]) -> bool:
        return flag in ("-m", "--model", "--agent")

    def unfit_for_task(self, flag: str, values: Sequence[str]) -> str:
        if flag in ("-p", "--password"):
            return "it is a secret, which wakeline never stores"
        if flag == "--pure":
            return "it turns off wakeline's plugin, which gives the signs of life"
        if flag in _FOR_ONE_RUN:
            return "wakeline chooses the session, the folder and the prompt of every round"
        if flag not in FLAGS or flag in _NOT_FOR_RUN:
            return "it is not a flag of `opencode run`"  # which would only print its help
        return ""


ROLE = OpenCodeLauncher()


def describe(binary: str, argv: Sequence[str], env: Mapping[str, str]) -> dict[str, Any]:
    """A process: its launch, and what its command line says about the sessions that it has."""
    # Electron's flags are not OpenCode's.
    items = [] if clients.is_electron(binary) else list(FLAGS.parse(argv[1:]))
    flags = {flag: values for flag, values in items if flag}
    verb = next((values[0] for flag, values in items if not flag), "")
    headless = verb == "run" and not {"-i", "--interactive"} & set(flags)
    launch = ROLE.record(binary, env) | {"unknown": new_flags.found_in("opencode", items, FLAGS)}
    launch["chose_provider"] = any(ROLE.chooses_provider(flag, values) for flag, values in items)
    launch["rights"] = _rights(env)
    if headless:  # in a terminal, the user may since have turned it off
        launch["flags"] = [flag for flag in APPROVING if flags.get(flag) in ([], ["true"])]
    idle = verb in _CHORES or {"--attach", "-h", "--help", "-v", "--version"} & set(flags)
    named = [] if "--fork" in flags else flags.get("-s") or flags.get("--session") or []
    return {
        "launch": launch,
        "headless": headless,
        "client": clients.of_process(binary, verb, argv, env),
        "database": database_file(env) if env else "",
        "pure": "--pure" in flags or is_pure(env),
        "named": named[0] if named else "",
        # Whether it may have opened sessions other than the one that it names.
        "roams": not idle and (not headless or bool({"-c", "--continue"} & set(flags))),
        "place": (flags.get("--dir") or [verb if verb not in ("run", *clients.SERVERS) else ""])[0],
    }


def differing_rights(one: Launch, other: Launch) -> list[str]:
    """The variables that can grant or deny something, and are not the same in both launches."""
    if one.get("unrestorable") and "rights" not in one:  # it was left out, with no checksum
        return [INLINE_CONFIG]
    first, second = (known.get("rights", _rights(known["env"])) for known in (one, other))
    return sorted(name for name in first | second if first.get(name) != second.get(name))


def _rights(env: Mapping[str, str]) -> dict[str, str]:
    """Checksums, since a value may hold a secret."""
    names = (*ROLE.RESTRICTING_VARIABLES, *_CHOOSING_RIGHTS)
    return {
        name: launches.checksum(env[name]) for name in names if env.get(name, "") not in ("", "{}")
    }


def is_pure(env: Mapping[str, str]) -> bool:
    """Whether OpenCode loads no plugin in this environment, as with `--pure`."""
    return env.get("OPENCODE_PURE", "").lower() not in ("", "0", "false", "no", "n", "off")


def overruled(pins: Json, flags: Sequence[tuple[str, list[str]]]) -> Json:
    """`pins`, with what these flags say instead."""
    names = {"-m": "model"} | {flag: name for name, flag in PINS.items()}
    given = {names[flag]: values[0] for flag, values in flags if flag in names and values}
    if given.get("model", pins["model"]) != pins["model"]:
        given.setdefault("variant", "default")  # a variant belongs to its model
    return {**pins, **given}


def for_provider(launch: Launch, provider: Json, env: Mapping[str, str]) -> Launch:
    """The launch, with the variables that OpenCode's catalogue lists for the provider in use."""
    names = [name for name in provider.get("env") or () if env.get(name)]
    if any(name.startswith(environment.CLOUD_PREFIXES) for name in names) or re.search(
        "bedrock|vertex|azure", str(provider.get("id"))
    ):
        launch["env"] |= environment.storable(
            {name: env[name] for name in env if name.startswith(environment.CLOUD_PREFIXES)},
            environment.CLOUD_SETTINGS,
        )
    # A provider's only variable is its key, whatever its name.
    only = names if len(provider.get("env") or ()) == 1 else []
    secrets = [
        n
        for n in names
        if n in only or environment.is_secret(n, env[n]) or environment.looks_random(env[n])
    ]
    launch["env"] |= {name: env[name] for name in names if name not in secrets}
    if secrets and provider.get("source") != "api":  # else `opencode auth` has saved the key
        launch["login"] = secrets[0]
    return launch
