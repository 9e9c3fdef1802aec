"""What a host adapter tells the MCP server."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from wakeline.core.model import Json


class Owner(NamedTuple):
    """The session that called a tool. For a subagent's call, it is the root session."""

    host: str
    home: str
    id: str
    subagent: bool = False


class Calls(Protocol):
    """`calls.py`: every session's server loads it, so it must be quick to import."""

    TOOL_NAMES: Mapping[str, str]  # the tools that go by another name in this host
    ADDED_ARGUMENTS: tuple[str, ...]  # set by the host itself, over whatever the model wrote

    def owner(self, added: Json, meta: Json) -> tuple[str, str, bool] | None:
        """The home and id of the root session behind a call, and whether a subagent made it."""
