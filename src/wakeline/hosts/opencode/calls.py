"""Whose MCP call this is, in OpenCode. Its sessions share one server, so the plugin tells."""

from __future__ import annotations

import os

from wakeline.hosts.opencode import default_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wakeline.core.model import Json

TOOL_NAMES: dict[str, str] = {}
ADDED_ARGUMENTS = ("wakeline_caller",)


def owner(added: Json, meta: Json) -> tuple[str, str, bool] | None:
    caller = added.get("wakeline_caller")
    if not isinstance(caller, dict) or not isinstance(root := caller.get("root"), str):
        return None
    return default_home(os.environ), root, caller.get("session") != root
