"""This repository as a Codex plugin marketplace."""

from pathlib import Path

from wakeline.hosts import api
from wakeline.hosts.codex import install, install_checks, install_hooks
from wakeline.hosts.kit import json_edit
from wakeline.hosts.kit.installing import DESCRIPTION, Target

_FOLDER = "plugins/codex"


class CodexPlugin(api.Plugin):
    def manifests(
        self,
    ) -> dict[str, str]:
        anywhere = Target("codex", Path(), None, {})
        hooks = install_hooks.handlers(anywhere)
        files = {
            ".codex-plugin/plugin.json": json_edit.dump(
                {"name": "wakeline", "description": DESCRIPTION}
            ),
            "hooks/hooks.json": install_hooks.add_to_json(None, hooks) or "",
            ".mcp.json": json_edit.dump({"mcpServers": {"wakeline": install.server(anywhere)}}),
        }
        files["skills/wakeline/SKILL.md"] = install.SKILL
        entry = {"name": "wakeline", "source": {"source": "local", "path": f"./{_FOLDER}"}}
        return {
            ".agents/plugins/marketplace.json": json_edit.dump(
                {"name": "wakeline", "plugins": [entry]}
            ),
            **{f"{_FOLDER}/{path}": text for path, text in files.items()},
        }

    def is_installed(self, target: Target) -> bool:
        return install_checks.has_plugin(target)


ROLE = CodexPlugin()
