"""Codex's providers: the variables that each needs, and the service and key that it stands for.

Sessions whose providers have one name may still reach different services, and then the limit of
one says nothing of the other. So a provider that has any such setting is known as `NAME@MARK`.
Hooks load this module.
"""

from __future__ import annotations

import json
import os

from wakeline.hosts.codex import launch
from wakeline.hosts.kit import launches
from wakeline.system import environment, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

    from wakeline.core.launch import Launch
    from wakeline.core.model import Json

_SYSTEM = "/etc/codex"
_BEDROCK = "amazon-bedrock"  # built in
# The settings of a provider that say where its requests go, and who pays.
_REACH = (
    *("base_url", "query_params", "requires_openai_auth", "env_key", "auth", "aws"),
    *("http_headers", "env_http_headers", "experimental_bearer_token"),
)
# The variables that a provider which is built into Codex goes by.
_VARIABLES = {
    "openai": ("OPENAI_BASE_URL",),
    _BEDROCK: ("AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION"),
    **dict.fromkeys(["ollama", "lmstudio"], ("CODEX_OSS_BASE_URL", "CODEX_OSS_PORT")),
}


def needs(
    home: str, overrides: Sequence[str], env: Mapping[str, str]
) -> dict[str, dict[str, bool]]:
    """For each provider, its variables and whether each is a credential."""
    found = {_BEDROCK: {name: False for name in env if name.startswith("AWS_")}}
    # Only what names a variable is parsed, which spares most hooks a slow import.
    tables = [_loaded(text) for text in _all_files(home) if _names_variable(text)]
    tables += [_override(text) for text in overrides if _names_variable(text)]
    for table in tables:
        for name in _part(table, "model_providers"):
            own, provider = found.setdefault(name, {}), _table(table, name)
            for header, variable in _part(provider, "env_http_headers").items():
                if isinstance(variable, str):
                    own[variable] = environment.is_secret(header)
            if isinstance(provider.get("env_key"), str):
                own[provider["env_key"]] = True
    return found


def identify(name: str, home: str, known: Launch) -> str:
    """What the provider of that name is known as, for a Codex with this launch."""
    reach = {key: value for key, value in _reach(name, home, known).items() if value}
    if not reach:
        return name
    return f"{name}@{launches.checksum(json.dumps(reach, sort_keys=True, default=str))}"


def name_of(provider: str) -> str:
    return provider.partition("@")[0]


def uses_sign_in(provider: str, home: str, known: Launch) -> bool:
    """Whether its requests go with the login that `codex login` made."""
    config = settings(home, known)
    name = name_of(provider) or config.get("model_provider") or "openai"
    in_variable = known.get("login", "").startswith("CODEX_")  # and not a proxy's password
    return not in_variable and _takes_openai_login(name, _table(config, name))


def address_and_key(name: str, home: str, known: Launch) -> tuple[object, object]:
    """Where the settings send that provider's requests, and what they say to pay with."""
    reach = _reach(name, home, known)
    address = launches.endpoint(str(reach["base_url"] or ""))
    paying = ("requires_openai_auth", "env_key", "experimental_bearer_token", "auth", "aws")
    return address, {part: reach[part] for part in paying if reach[part]}


def settings(home: str, known: Launch) -> Json:
    """The system's settings, the user's, a launch's profile and its `-c` flags, in that order."""
    flags = list(launch.FLAGS.parse(known.get("flags", ())))
    paths = [os.path.join(_SYSTEM, "config.toml")]
    if ("--ignore-user-config", []) not in flags:
        paths.append(os.path.join(home, "config.toml"))
    overrides = []
    for flag, values in flags:
        if flag in ("-p", "--profile") and values:
            paths.append(os.path.join(home, f"{values[0]}.config.toml"))
        elif flag in ("-c", "--config") and values:
            overrides.append(_override(values[0]))
    merged: dict[str, Any] = {}
    for layer in [*(_loaded(_text(path)) for path in paths), *overrides]:
        merged = _merge(merged, layer)
    return merged


def _reach(name: str, home: str, known: Launch) -> Json:
    config = settings(home, known)
    own, env, keys = _table(config, name), known.get("env", {}), known.get("keys", {})
    reach = {key: own.get(key) for key in _REACH}
    reach |= {variable: env.get(variable) for variable in _VARIABLES.get(name, ())}
    reach["key"] = keys.get(str(own.get("env_key")))
    if name == "openai":
        reach["base_url"] = config.get("openai_base_url")
    if _takes_openai_login(name, own):
        reach["service"] = config.get("chatgpt_base_url")
        reach["key"] = keys.get(known.get("login", "")) or known.get("login")
    return reach


def _takes_openai_login(name: str, own: Json) -> bool:
    has_own_login = own.get("env_key") or own.get("experimental_bearer_token")
    return name == "openai" or bool(own.get("requires_openai_auth") and not has_own_login)


def _table(config: Json, name: str) -> Json:
    return _part(_part(config, "model_providers"), name)


def _part(table: Json, key: str) -> Json:
    part = table.get(key)
    return part if isinstance(part, dict) else {}


def _names_variable(text: str) -> bool:
    return "env_key" in text or "env_http_headers" in text


def _all_files(home: str) -> Iterator[str]:
    """The system's, the user's and every profile's. A project cannot define a provider."""
    for folder in (_SYSTEM, home):
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            if name.endswith("config.toml"):
                yield _text(os.path.join(folder, name))


def _text(path: str) -> str:
    return files.read(path).decode("utf-8-sig", "replace")


def _loaded(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}  # Codex cannot read it either


def _override(text: str) -> dict[str, Any]:
    """`a.b=VALUE`, where Codex takes a value that is not TOML as a string."""
    key, _, written = text.partition("=")
    value = _loaded(f"value = {written}").get("value", written.strip().strip("\"'"))
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return dict(value)


def _merge(lower: Json, upper: Json) -> dict[str, Any]:
    merged = dict(lower)
    for key, value in upper.items():
        both_tables = isinstance(value, dict) and isinstance(lower.get(key), dict)
        merged[key] = _merge(lower[key], value) if both_tables else value
    return merged
