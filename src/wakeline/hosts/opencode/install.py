"""Installing into OpenCode: a plugin that loads by itself, its part for the screen, and a skill."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from wakeline.hosts import api
from wakeline.hosts.kit import installing, json_edit, skill
from wakeline.hosts.kit.installing import Check, Piece, Target
from wakeline.hosts.opencode import install_checks

SKILL = skill.text(
    shell="""\
- Both commands return at once, and the job outlives the session. The message comes only once
  your turn has ended.
""",
    schedules="""\
For a prompt at a time, or again and again, use the `wakeline_CronCreate` tool. `wakeline_CronList`
and `wakeline_CronDelete` show and remove those schedules.
""",
)
SCREEN = "./wakeline/screen.js"  # not in plugins/, where every file is loaded into the server
_PLUGINS = ("plugin",)


class OpenCodeInstaller(api.Installer):
    TESTED = ("1.19.5", "1.19.5")

    def pieces(self, target: Target) -> dict[str, Piece]:
        folder = install_checks.folder(target)
        return {
            "plugin": _piece(folder / "plugins" / "wakeline.js", "plugin.js", target),
            "screen plugin": _piece(folder / SCREEN, "screen.js", target),
            "terminal settings": Piece(folder / "tui.json", _list, _unlist, shared=True),
            "skill": installing.skill(folder / "skills" / "wakeline" / "SKILL.md", SKILL),
        }

    def activate(self, target: Target) -> list[Check]:
        findings = list(install_checks.obstacles(target))
        if not install_checks.starts_offline(target):
            findings.append(Check("offline start", "warn", install_checks.SLOW_START))
        return findings

    def checks(self, target: Target) -> Iterable[Check]:
        return install_checks.checks(target)


ROLE = OpenCodeInstaller()


def _piece(path: Path, name: str, target: Target) -> Piece:
    """An earlier release's script works for as long as it calls this installation."""
    line = f"const HOOK = {json.dumps(target.command('hook', target.host))}"
    piece = installing.own_file(path, _script(name, target), "const HOOK =")
    return piece._replace(still_works=lambda text: line in text)


def _script(name: str, target: Target) -> str:
    commands = {
        "HOOK": target.command("hook", target.host),
        "SERVER": target.command("mcp", "--host", target.host),
    }
    return re.sub(
        r"(?m)^const (HOOK|SERVER) = .*",
        lambda line: f"const {line[1]} = {json.dumps(commands[line[1]])}",
        Path(__file__).with_name(name).read_text("utf-8"),
    )


def _list(text: str | None) -> str | None:
    return json_edit.include(text, _PLUGINS, SCREEN)


def _unlist(text: str, original: str | None) -> str | None:
    return json_edit.exclude(text, _PLUGINS, SCREEN, original)
