"""The tool with which an agent sees its own wakes and its account's quota."""

from __future__ import annotations

from wakeline.mcp.tools import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wakeline.core.model import Json
    from wakeline.hosts.values import Owner


def _status(owner: Owner, arguments: Json) -> dict[str, Any]:
    from wakeline.actions import agent_status

    return agent_status.for_agent(owner.host, owner.home, owner.id)


TOOLS = (
    Tool(
        "WakeStatus",
        "This session's pending wakes and the account's quota. Do not poll.",
        _status,
        {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True},
        advice="{WakeStatus} shows wakes and quota.",
    ),
)
