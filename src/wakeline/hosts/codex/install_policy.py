"""What keeps Codex from running wakeline's hooks or server, whatever `setup` writes.

Codex itself is asked, since requirements can also come from a workspace or a device profile.
"""

import json
import subprocess
from collections.abc import Iterator
from typing import Any

from wakeline.hosts.codex import rpc
from wakeline.hosts.kit.install_advice import NO_HOOKS, NO_TOOLS, NOTHING_LOADS, policy, value
from wakeline.hosts.kit.installing import Check, Target
from wakeline.system import batch

_REQUIREMENTS = "Codex's requirements (requirements.toml, or your workspace's)"
_NO_SERVER = f"{NO_TOOLS} Nor can it start a job from its sandbox."


def obstacles(connection: rpc.Server, target: Target, as_plugin: bool) -> list[Check]:
    """`as_plugin` says that wakeline came from a marketplace, and not from `setup`."""
    required = connection.call("configRequirements/read")["requirements"]
    settings = connection.call("config/read", {"cwd": str(target.project or target.home)})
    return [*_against_hooks(required, settings, as_plugin), *_against_server(target, settings)]


def lacks_server(found: list[Check]) -> bool:
    """Whether one of the `obstacles` keeps the MCP server off."""
    return any(_NO_SERVER in obstacle.message for obstacle in found)


def _against_hooks(required: Any, settings: Any, as_plugin: bool) -> Iterator[Check]:
    if value(required, "allowManagedHooksOnly"):
        yield policy(f"allow_managed_hooks_only in {_REQUIREMENTS}", NO_HOOKS, "turn it off")
    costs = {"hooks": NO_HOOKS, "codex_hooks": NO_HOOKS}
    if as_plugin:
        costs["plugins"] = NOTHING_LOADS
    for feature, cost in costs.items():
        key = f"features.{feature}"
        pinned = value(required, "featureRequirements", feature)
        if pinned is False:
            yield policy(f"{key} in {_REQUIREMENTS}", cost, "turn it on")
        elif pinned is None and value(settings, "config", "features", feature) is False:
            yield from _switched_off(settings, key, cost)


def _against_server(target: Target, settings: Any) -> Iterator[Check]:
    if value(settings, "config", "mcp_servers", "wakeline", "enabled") is False:
        yield from _switched_off(settings, "mcp_servers.wakeline.enabled", _NO_SERVER)
    elif reason := _why_the_server_is_disabled(target):
        yield policy(f"mcp_servers in {reason}", _NO_SERVER, "add wakeline's server to it")


def _switched_off(settings: Any, key: str, cost: str) -> Iterator[Check]:
    origin = value(settings, "origins", key, "name") or {}
    where = origin.get("file") or origin.get("dotCodexFolder") or "Codex's managed settings"
    if origin.get("type") in ("user", "project"):
        yield Check("policy", "fail", f"{key} is off in {where}. {cost}", "Set it to true.")
    else:
        yield policy(f"{key} in {where}", cost, "turn it on")


def _why_the_server_is_disabled(target: Target) -> str | None:
    """The app server does not tell of an allowlist of servers."""
    env = {**target.env, "CODEX_HOME": str(target.home)}
    command = batch.safe([target.binary or "codex", "mcp", "get", "wakeline", "--json"], env)
    try:
        done = subprocess.run(
            command,
            env=env,
            cwd=target.project or target.home,
            input=b"",
            capture_output=True,
            timeout=30,
        )
        reason: str | None = value(json.loads(done.stdout), "disabled_reason")
    except (OSError, subprocess.TimeoutExpired, ValueError):
        return None  # as when there is no such server, which another check reports
    return reason
