"""What Codex loads from a project, and the way into its sandbox."""

from collections.abc import Sequence

from wakeline.core.model import Session
from wakeline.hosts import api
from wakeline.hosts.codex import confinement

_OTHERS = ("hooks.json", "hooks", "agents", "skills")
# Where it looks for a project's plugins: see codex-rs/core-plugins/src/marketplace.rs.
_PLUGINS = (".agents/plugins", ".claude-plugin/marketplace.json", ".cursor-plugin/marketplace.json")


class CodexProject(api.Project):
    RULES = (".codex/config.toml", ".codex/rules")
    FILES = (*RULES, *(f".codex/{name}" for name in _OTHERS), *_PLUGINS, ".agents/skills")

    def sandbox(self, session: Session, program: Sequence[str]) -> list[str]:
        return confinement.of_session(session, program)


ROLE = CodexProject()
