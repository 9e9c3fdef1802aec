"""The OpenCode adapter. A home is OpenCode's config folder."""

from __future__ import annotations

import os

from wakeline.hosts.api import HostInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

NAME = "opencode"
# BUN_JSC_ are the options of its JavaScript engine.
ENV_PREFIXES = ("OPENCODE_", "BUN_JSC_", "NPM_CONFIG_OFFLINE", "NPM_CONFIG_REGISTRY")
SESSION_VARIABLE = "WAKELINE_OPENCODE_SESSION"  # the plugin sets it for the agent's shell


def default_home(env: Mapping[str, str]) -> str:
    return os.path.realpath(_folder(env, "XDG_CONFIG_HOME", ".config"))


def database_file(env: Mapping[str, str]) -> str:
    """Where an OpenCode with this environment keeps its sessions."""
    data = _folder(env, "XDG_DATA_HOME", ".local", "share")
    return os.path.join(data, env.get("OPENCODE_DB") or "opencode.db")


def _folder(env: Mapping[str, str], variable: str, *usual: str) -> str:
    """OpenCode follows the XDG layout on every system."""
    user = env.get("HOME") or os.path.expanduser("~")
    return os.path.join(env.get(variable) or os.path.join(user, *usual), "opencode")


INFO = HostInfo(NAME, "OpenCode", ENV_PREFIXES, default_home, stop_key="Esc twice")
