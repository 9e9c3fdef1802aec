"""What Claude Code loads from a project, and whether its sandbox, which has no way in, is on."""

import re
from collections.abc import Sequence
from pathlib import Path

from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.claude import install_policy, launch, payer
from wakeline.hosts.kit import launches
from wakeline.hosts.kit.install_advice import value
from wakeline.hosts.values import Refused

_TOLD_OF_SANDBOX = re.compile(rb'"attachment":\s*\{"type":\s*"sandbox_instructions"')
_FOLDERS = ("hooks", "plugins", "skills", "commands", "agents", "workflows", "rules")


class ClaudeProject(api.Project):
    RULES = (".claude/settings.json", ".claude/settings.local.json")
    FILES = (*RULES, ".mcp.json", *(f".claude/{name}" for name in _FOLDERS))
    FLAGS_FOR_FILES = ("--settings", "--mcp-config", "--plugin-dir", "--plugin-dir-no-mcp")

    def sandbox(self, session: Session, program: Sequence[str]) -> list[str]:
        known = launches.of_home(session)
        # Which folder's settings count depends on the version, so any that turns it on will do.
        for folder in (Path(session.cwd), *_repository_of(Path(session.cwd))):
            if cause := _confinement(known, session.home, str(folder)):
                raise Refused("blocked", cause)
        if session.id and _has_had_sandbox(session):
            raise Refused("blocked", "the session has run with Claude Code's sandbox on")
        return super().sandbox(session, program)


ROLE = ClaudeProject()


def _has_had_sandbox(session: Session) -> bool:
    """Whatever the settings say by now, the transcript shows that the model was told of one."""
    try:
        with open(session.record, "rb") as transcript:
            return any(_TOLD_OF_SANDBOX.search(line) for line in transcript)
    except OSError:
        raise Refused("blocked", "its record does not show whether it has a sandbox") from None


def _repository_of(folder: Path) -> list[Path]:
    return [above for above in folder.parents if (above / ".git").exists()][:1]


def _confinement(known: Launch, home: str, cwd: str) -> str:
    """What confines the commands of a session in that folder, or ""."""
    managed = install_policy.layers(Path(home)).values()
    layers: list[Json] = [*managed, *payer.settings(known, home, cwd)]
    switches = (value(layer, "sandbox", "enabled") for layer in layers)
    if next((switch for switch in switches if isinstance(switch, bool)), False):
        return "Claude Code's sandbox is on"
    for flag, values in launch.FLAGS.parse(known["flags"]):
        if flag == "--managed-settings" and "sandbox" in "".join(values):
            return f"{flag} may turn Claude Code's sandbox on"
    for name in launch.ROLE.RESTRICTING_VARIABLES:
        given = [known["env"].get(name), *(value(layer, "env", name) for layer in layers)]
        if any(setting not in (None, "", "0", "false") for setting in given):
            return f"{name} may put Claude Code's commands in a sandbox"
    return ""
