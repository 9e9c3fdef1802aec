"""What OpenCode loads from a project. It has no sandbox."""

import json
import re

from wakeline.hosts import api

_SETTINGS = ("opencode.json", "opencode.jsonc")
_WITH_PERMISSIONS = ("agent", "agents", "mode", "modes")
_WITH_CODE = ("plugin", "plugins", "tool", "tools", "command", "commands", "skill", "skills")
_OWN_PACKAGE = "@opencode-ai/plugin"
_OPENING = re.compile(rb'\A\s*\{(\n  "\$schema": "https://opencode\.ai/config\.json",)?')


class OpenCodeProject(api.Project):
    RULES = (*_SETTINGS, *(f".opencode/{name}" for name in (*_SETTINGS, *_WITH_PERMISSIONS)))
    FILES = (
        *RULES,
        *(f".opencode/{name}" for name in _WITH_CODE),
        ".opencode/package.json",
        ".opencode/.npmrc",
        ".claude/skills",
        ".agents/skills",
    )

    def essence(self, name: str, content: bytes) -> bytes:
        """It writes a `$schema` into settings that have none, and adds a package of its own."""
        if name == "package.json":
            return _without_own_package(content)
        return _OPENING.sub(b"{", content)


def _without_own_package(content: bytes) -> bytes:
    try:
        manifest = json.loads(content)
        packages = manifest.pop("dependencies", {})
        if re.fullmatch(r"[\^~]?\d+\.\d+\.\d+", packages.get(_OWN_PACKAGE, "")):
            del packages[_OWN_PACKAGE]
    except (ValueError, TypeError, AttributeError, RecursionError):
        return content
    rest = [manifest, packages]
    return json.dumps(rest, sort_keys=True).encode() if any(rest) else b""


ROLE = OpenCodeProject()
