"""What Codex loads from a project, and the way into its sandbox."""

from collections.abc import Sequence

from wakeline.core.model import Session
from wakeline.hosts import api
from wakeline.hosts.codex import confinement

_OTHERS = ("hooks.json", "hooks", "agents", "skills")


class CodexProject(api.Project):
    RULES = (".codex/config.toml", ".codex/rules")
    FILES = (*RULES, *(f".codex/{name}" for name in _OTHERS), ".agents/plugins", ".agents/skills")

    def sandbox(self, session: Session, program: Sequence[str]) -> list[str]:
        return confinement.of_session(session, program)


ROLE = CodexProject()
