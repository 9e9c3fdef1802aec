"""What `doctor` looks for in Copilot CLI's settings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wakeline.hosts.kit import install_advice
from wakeline.hosts.kit.install_advice import NO_HOOKS, NO_TOOLS
from wakeline.hosts.kit.installing import Check, Target

EXTENSIONS_FLAG = ("enabledFeatureFlags", "EXTENSIONS")
_RIVALS = ("unsnooze",)
_NOT_WOKEN = "An idle terminal is not woken: a wake waits for its next turn or its close."
_UNSEEN = "A terminal that picks an old session from a list goes unseen until its first prompt."


def folder(target: Target) -> Path:
    return target.project / ".github" if target.project else target.home


def servers_file(target: Target) -> Path:
    return folder(target) / ("mcp.json" if target.project else "mcp-config.json")


def checks(target: Target, has_extension: bool) -> Iterator[Check]:
    yield from list(obstacles(target)) or [Check("switches", "ok", "Nothing turns wakeline off.")]
    if not target.project:
        yield _idle_terminals(target, has_extension)
    for path, settings in _settings(target).items():
        plugins = settings.get("enabledPlugins")
        for name in plugins if isinstance(plugins, dict) else ():
            if name.startswith("wakeline@") and install_advice.value(plugins, name):
                message = f"{path} loads {name}, which is wakeline's plugin for Claude Code."
                yield Check("plugins", "warn", message, f"Run: copilot plugin uninstall {name}")
    hooks = {path: install_advice.text_of(path) for path in folder(target).glob("hooks/*.json")}
    yield install_advice.rivals(_RIVALS, hooks)


def obstacles(target: Target) -> Iterator[Check]:
    """What keeps Copilot from running wakeline's hooks or its server."""
    for path, settings in _settings(target).items():
        if settings.get("disableAllHooks") is True:
            yield Check("switches", "fail", f"{path} has disableAllHooks. {NO_HOOKS}", "Remove it.")
        if _lists_wakeline(settings.get("disabledMcpServers")):
            message = f"{path} has wakeline among its disabledMcpServers. {NO_TOOLS} {_UNSEEN}"
            yield Check("switches", "fail", message, "Take it off that list.")


def _idle_terminals(target: Target, has_extension: bool) -> Check:
    if not has_extension:
        return Check("idle terminals", "warn", _NOT_WOKEN, "To change that: {setup} --extension")
    path = target.home / "settings.json"
    extensions = install_advice.json_in(path).get("extensions")
    is_left_out = _lists_wakeline(install_advice.value(extensions, "disabledExtensions"))
    if is_left_out or install_advice.value(extensions, "mode") == "disabled":
        message = f"{path} turns wakeline's extension off. {_NOT_WOKEN}"
        return Check("idle terminals", "warn", message, "Turn it on with /extensions in Copilot.")
    return Check("idle terminals", "ok", "The extension wakes them.")


def _lists_wakeline(names: object) -> bool:
    """An extension's name follows its source, as in user:wakeline."""
    return isinstance(names, list) and any(str(n).split(":")[-1] == "wakeline" for n in names)


def _settings(target: Target) -> dict[Path, dict[str, Any]]:
    paths = [target.home / "settings.json"]
    if target.project:
        names = ("settings.json", "settings.local.json")
        paths += [folder(target) / "copilot" / name for name in names]
    return {path: install_advice.json_in(path) for path in paths}
