"""A provider's options in OpenCode's settings, and the variables that they name as `{env:NAME}`."""

import os
import re
from collections.abc import Iterator, Mapping

from wakeline.hosts.kit import json_edit
from wakeline.hosts.kit.installing import Unusable
from wakeline.hosts.opencode import default_home
from wakeline.system import environment, files

_FILES = ("config.json", "opencode.json", "opencode.jsonc")


def needs(env: Mapping[str, str], cwd: str) -> dict[str, dict[str, bool]]:
    """For each provider, its variables and whether each is a credential."""
    found: dict[str, dict[str, bool]] = {}
    for text in _settings(env, cwd):
        try:
            providers = json_edit.load(text).get("provider", {}) if "{env:" in text else {}
        except Unusable:
            continue
        for name, provider in providers.items() if isinstance(providers, dict) else ():
            found.setdefault(name, {}).update(_references(provider, ""))
    return found


def options(name: str, env: Mapping[str, str], cwd: str) -> Iterator[Mapping[str, object]]:
    """The options that each of the settings gives the provider."""
    for text in _settings(env, cwd):
        try:
            yield dict(json_edit.load(text)["provider"][name]["options"])
        except (Unusable, LookupError, TypeError, ValueError):
            continue


def _references(value: object, field: str) -> Iterator[tuple[str, bool]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _references(item, key)
    elif isinstance(value, str):
        for variable in re.findall(r"\{env:([^}]+)\}", value):
            yield variable, environment.is_secret(field)


def _settings(env: Mapping[str, str], cwd: str) -> Iterator[str]:
    folders = [default_home(env), *filter(None, [env.get("OPENCODE_CONFIG_DIR")])]
    while cwd and cwd not in folders:
        folders += [cwd, os.path.join(cwd, ".opencode")]
        cwd = os.path.dirname(cwd)
    paths = [os.path.join(folder, name) for folder in folders for name in _FILES]
    for path in filter(os.path.isfile, [*paths, env.get("OPENCODE_CONFIG", "")]):
        yield files.read(path).decode("utf-8-sig", "replace")
    yield env.get("OPENCODE_CONFIG_CONTENT", "")
