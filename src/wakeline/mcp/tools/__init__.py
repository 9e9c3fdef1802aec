"""The tools that the model is offered. Each public module here has a tuple `TOOLS`.

Every session's server imports these modules to list them, so each imports what it needs to do
its work inside its functions.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from wakeline.core.model import Json
    from wakeline.hosts.values import Owner


class Tool:
    """`run` gets the caller and the checked arguments, and returns the reply or a `UserError`.

    `fields` are JSON Schema properties of type string, integer or boolean, each with `examples`.
    `advice` goes into the server's instructions, with `{ToolName}` for a tool's name in the host.

    Some hosts send the whole listing with every request. So it is terse, and the examples are kept
    for the errors.
    """

    def __init__(
        self,
        name: str,
        description: str,
        run: Callable[[Owner, Json], dict[str, Any]],
        annotations: Json,
        fields: Mapping[str, Json] | None = None,
        required: tuple[str, ...] = (),
        advice: str = "",
    ) -> None:
        self.name, self.description, self.run = name, description, run
        self.annotations, self.advice = annotations, advice
        self.fields, self.required = fields or {}, required

    def listing(self, name: str) -> dict[str, Any]:
        fields = {
            field: {key: value for key, value in about.items() if key != "examples" and value}
            for field, about in self.fields.items()
        }
        schema = {"type": "object", "properties": fields, "additionalProperties": False}
        return {
            "name": name,
            "description": self.description,
            "inputSchema": {**schema, "required": self.required} if self.required else schema,
            "annotations": {"openWorldHint": False, **self.annotations},
        }


def every() -> list[Tool]:
    entries = sorted(name.removesuffix(".py") for name in os.listdir(os.path.dirname(__file__)))
    found: list[Tool] = []
    for module in (f"{__name__}.{name}" for name in entries if name[0].isalpha()):
        __import__(module)
        found += sys.modules[module].TOOLS
    return found


def instructions(named: Mapping[str, Tool]) -> str:
    """All that a model sees of the server until it looks for a tool."""
    names = {tool.name: name for name, tool in named.items()}
    return " ".join(tool.advice.format_map(names) for tool in named.values() if tool.advice)
