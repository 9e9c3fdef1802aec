"""What OpenCode loads from a project. It has no sandbox."""

import re

from wakeline.hosts import api

_SETTINGS = ("opencode.json", "opencode.jsonc")
_WITH_PERMISSIONS = ("agent", "agents", "mode", "modes")
_WITH_CODE = ("plugin", "plugins", "tool", "tools", "command", "commands", "skill", "skills")
_OPENING = re.compile(rb'\A\s*\{(\n  "\$schema": "https://opencode\.ai/config\.json",)?')


class OpenCodeProject(api.Project):
    RULES = (*_SETTINGS, *(f".opencode/{name}" for name in (*_SETTINGS, *_WITH_PERMISSIONS)))
    FILES = (
        *RULES,
        *(f".opencode/{name}" for name in _WITH_CODE),
        ".claude/skills",
        ".agents/skills",
    )

    def essence(self, content: bytes) -> bytes:
        """It writes a `$schema` into settings that have none."""
        return _OPENING.sub(b"{", content)


ROLE = OpenCodeProject()
