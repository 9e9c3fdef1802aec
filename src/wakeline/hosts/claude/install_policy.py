"""What an administrator's managed settings keep wakeline from doing in Claude Code."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wakeline.hosts.kit.install_advice import NO_HOOKS, NO_TOOLS, NOTHING_LOADS, json_in, policy
from wakeline.hosts.kit.installing import Check, Target

SERVER = "plugin:wakeline:wakeline"
TOOLS = "mcp__plugin_wakeline_wakeline"
_SKILLS_FOLDER = {"source": "skills-dir"}  # stands for plugins such as the one of `setup`
_ASKS = "The agent has to ask before it uses wakeline's tools, and a headless one cannot use them."


def _folder() -> Path:
    windows = Path(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "ClaudeCode")
    places = {"darwin": Path("/Library/Application Support/ClaudeCode"), "win32": windows}
    return places.get(sys.platform, Path("/etc/claude-code"))


def layers(home: Path) -> dict[Path, dict[str, Any]]:
    """The managed settings, the strongest first. The first is the copy of the organisation's."""
    drop_ins = sorted(_folder().glob("managed-settings.d/[!.]*.json"), reverse=True)
    paths = [home / "remote-settings.json", *drop_ins, _folder() / "managed-settings.json"]
    return {path: json_in(path) for path in paths}


class _Managed:
    """The layers as one: the strongest sets a value, and lists and tables are joined."""

    def __init__(self, target: Target) -> None:
        self._layers = layers(target.home)

    def values(self, key: str) -> list[Any]:
        return [settings[key] for settings in self._layers.values() if key in settings]

    def is_on(self, key: str) -> bool:
        return self.values(key)[:1] == [True]

    def items(self, key: str) -> list[Any]:
        return [item for value in self.values(key) if isinstance(value, list) for item in value]

    def table(self, key: str) -> dict[str, Any]:
        tables = [value for value in reversed(self.values(key)) if isinstance(value, dict)]
        return {name: value for table in tables for name, value in table.items()}

    def finding(self, key: str, cost: str, remedy: str) -> Check:
        paths = [str(path) for path, settings in self._layers.items() if key in settings]
        return policy(f"{key} in {' and '.join(paths)}", cost, remedy)


def obstacles(target: Target, as_plugin: bool) -> Iterator[Check]:
    """`as_plugin` says that wakeline came from a marketplace, and not from `setup`."""
    managed = _Managed(target)
    entries = managed.table("enabledPlugins")
    ours = {name: is_on for name, is_on in entries.items() if name.startswith("wakeline@")}
    is_forced_on = any(is_on for name, is_on in ours.items() if name != "wakeline@skills-dir")
    if ours and not is_forced_on:  # any entry of that name keeps the copy of `setup` from loading
        yield managed.finding("enabledPlugins", NOTHING_LOADS, f"remove {', '.join(ours)}")
    if managed.is_on("disableAllHooks"):
        yield managed.finding("disableAllHooks", NO_HOOKS, "turn it off")
    if managed.is_on("allowManagedHooksOnly") and not is_forced_on:
        remedy = "turn it off, or to require wakeline's marketplace plugin in enabledPlugins"
        yield managed.finding("allowManagedHooksOnly", NO_HOOKS, remedy)
    if not as_plugin and not is_forced_on:
        yield from _against_the_skills_folder(managed)
    yield from _against_the_tools(managed, target, as_plugin or is_forced_on)


def _against_the_skills_folder(managed: _Managed) -> Iterator[Check]:
    key = "strictKnownMarketplaces"
    if managed.values(key) and _SKILLS_FOLDER not in managed.items(key):
        yield managed.finding(key, NOTHING_LOADS, 'add the source "skills-dir" to it')
    key = "blockedMarketplaces"
    if _SKILLS_FOLDER in managed.items(key):
        yield managed.finding(key, NOTHING_LOADS, 'take the source "skills-dir" out of it')
    key = "strictPluginOnlyCustomization"
    if managed.is_on(key) or managed.items(key):  # whichever parts it lists
        yield managed.finding(key, NOTHING_LOADS, "allow wakeline as a marketplace plugin")


def _against_the_tools(managed: _Managed, target: Target, as_plugin: bool) -> Iterator[Check]:
    caller = Target(target.host, target.home, None, {}) if as_plugin else target
    command = caller.command("mcp", "--host", target.host)
    by_command = {"serverCommand": command}
    # An allowlist cannot name a plugin's server: its names may hold no colon.
    key = "allowedMcpServers"
    if managed.values(key) and by_command not in managed.items(key):
        yield managed.finding(key, NO_TOOLS, f"add a serverCommand of {command}")
    key = "deniedMcpServers"
    if any(entry in (by_command, {"serverName": SERVER}) for entry in managed.items(key)):
        yield managed.finding(key, NO_TOOLS, "take wakeline's server out of it")
    only_servers = _folder() / "managed-mcp.json"
    if os.path.exists(only_servers):
        yield policy(str(only_servers), NO_TOOLS, "use allowedMcpServers in its place")
    key = "allowManagedPermissionRulesOnly"
    rules = [
        table.get("allow") for table in managed.values("permissions") if isinstance(table, dict)
    ]
    if managed.is_on(key) and not any(TOOLS in str(allowed) for allowed in rules):
        yield managed.finding(key, _ASKS, f"allow {TOOLS}")._replace(status="warn")
