"""What Copilot CLI loads from a project, and whether its sandbox, which has no way in, is on."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wakeline.core.model import Session
from wakeline.hosts import api
from wakeline.hosts.copilot import record_file
from wakeline.hosts.kit import launches
from wakeline.hosts.kit.install_advice import json_in, value
from wakeline.hosts.values import Refused

_SETTINGS = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
_MANAGED_SETTINGS = Path("/etc/github-copilot/managed-settings.json")
_RAN_IN_SANDBOX = re.compile(rb'"sandboxApplied": ?"true"|"sandboxed": ?true')


class CopilotProject(api.Project):
    # It takes hooks, agents, skills and commands from Claude Code's files as well as its own.
    RULES = (
        *_SETTINGS,
        *(".github/hooks", ".github/agents", ".github/allowed_models.txt"),
        *(".claude/settings.json", ".claude/settings.local.json", ".claude/agents"),
    )
    FILES = (
        *RULES,
        *(".mcp.json", ".github/mcp.json", ".github/lsp.json"),
        *(".github/extensions", ".github/skills"),
        *(".claude/skills", ".claude/commands", ".agents/skills"),
    )
    FLAGS_FOR_FILES = ("--additional-mcp-config", "--plugin-dir", "--extension-sdk-path")

    def sandbox(self, session: Session, program: Sequence[str]) -> list[str]:
        if "--sandbox" in launches.of_home(session)["flags"]:
            raise Refused("blocked", "--sandbox turns Copilot CLI's sandbox on")
        for path in _settings_files(session):
            if value(json_in(path), "sandbox", "enabled"):
                raise Refused("blocked", f"{path} turns Copilot CLI's sandbox on")
        if session.id and _has_had_sandbox(session):
            raise Refused("blocked", "the session has run with Copilot CLI's sandbox on")
        return super().sandbox(session, program)


ROLE = CopilotProject()


def _settings_files(session: Session) -> Iterator[Path]:
    yield from (_MANAGED_SETTINGS, Path(session.home, "settings.json"))
    for folder in (Path(session.cwd), *Path(session.cwd).parents):
        yield from (folder / name for name in _SETTINGS)


def _has_had_sandbox(session: Session) -> bool:
    """Whatever the settings say by now, the record shows each command that ran in one."""
    try:
        with open(record_file(session.home, session.id), "rb") as rows:
            return any(_RAN_IN_SANDBOX.search(line) for line in rows)
    except OSError:
        raise Refused("blocked", "its record does not show whether it has a sandbox") from None
