"""The unlisted `hook` tool, which serves a host's hooks with no process to start."""

from __future__ import annotations

from wakeline import hosts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wakeline.core.model import Json


class HookTool:
    def __init__(self, host: str) -> None:
        self._hook = hosts.load(host, "hook")
        self.capabilities: Json = {}  # the experimental ones, for the reply to `initialize`

    def answer(self, arguments: Json, meta: Json) -> str:
        return str(self._hook.on_tool(arguments, meta))

    def close(self) -> None:
        """The server is about to exit, or to start itself again."""
