"""Installing into Copilot CLI: hooks, a skill, an MCP server and, if asked for, an extension."""

import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wakeline.hosts import api
from wakeline.hosts.copilot import NAME, install_checks
from wakeline.hosts.copilot.hook import UNHEARD
from wakeline.hosts.copilot.install_checks import EXTENSIONS_FLAG
from wakeline.hosts.copilot.observe import EXTENSION_FILE
from wakeline.hosts.kit import hook_lines, install_advice, installing, json_edit, skill
from wakeline.hosts.kit.installing import Check, Piece, Target, Unusable

SKILL = skill.text(
    shell="""\
- Both commands return at once, and the job outlives the session. If `wakeline status` says that
  this terminal cannot be woken while it is idle, tell the user.
""",
    schedules="""\
For a prompt at a time, or again and again, use the `wakeline-CronCreate` tool. `wakeline-CronList`
and `wakeline-CronDelete` show and remove those schedules.
""",
)
_SERVER = ("mcpServers", "wakeline")
_EXTENSIONS_MODE = ("extensions", "mode")
_LOAD_ONLY = "load_only"  # or the model gets tools to write and load extensions
_ON_BEFORE = "// You had turned extensions on yourself, so wakeline leaves that setting alone.\n"


class CopilotInstaller(api.Installer):
    TESTED = ("1.0.102", "1.0.102")
    EXTENSION = (
        "Copilot CLI can be woken in an idle terminal only through an extension, which it calls "
        "experimental. Without one, a wake waits for your next turn there or until you close it. "
        "Turning it on sets enabledFeatureFlags.EXTENSIONS in Copilot's settings: Copilot then "
        "also loads your other extensions and those of trusted projects, offers the model its "
        "canvas tools, and runs one more process of about 70 MB for each session."
    )

    def pieces(self, target: Target) -> dict[str, Piece]:
        folder = install_checks.folder(target)
        hooks = json_edit.dump({"version": 1, "hooks": _hooks(target)})
        found = {
            "hooks": installing.own_file(
                folder / "hooks" / "wakeline.json", hooks, " hook copilot"
            ),
            "MCP server": _server(target),
            "skill": installing.skill(folder / "skills" / "wakeline" / "SKILL.md", SKILL),
        }
        wanted = self.has_extension(target) if target.extension is None else target.extension
        return found | (self.extension_pieces(target) if wanted else {})

    def extension_pieces(self, target: Target) -> dict[str, Piece]:
        if target.project:  # only the user's own settings can turn extensions on
            return {}
        script = re.sub(
            r"(?m)^const HOOK = .*",
            lambda _: f"const HOOK = {json.dumps(target.command('hook', target.host))}",
            Path(__file__).with_name("extension.mjs").read_text("utf-8"),
        )
        path, settings = target.home / EXTENSION_FILE, target.home / "settings.json"
        installed = install_advice.text_of(path)
        is_on = install_advice.value(install_advice.json_in(settings), *EXTENSIONS_FLAG) is True
        if is_on and (not installed or _ON_BEFORE in installed):
            return {"extension": installing.own_file(path, script + _ON_BEFORE, "const HOOK =")}
        # Until the extension is there, nothing in the settings is wakeline's.
        turn_off = _turn_off if installed else lambda text, _original: text
        return {
            "extension": installing.own_file(path, script, "const HOOK ="),
            "settings": Piece(settings, _turn_on, turn_off, shared=True),
        }

    def has_extension(self, target: Target) -> bool:
        return (target.home / EXTENSION_FILE).exists()

    def activate(self, target: Target) -> list[Check]:
        return list(install_checks.obstacles(target))

    def checks(self, target: Target) -> Iterable[Check]:
        return install_checks.checks(target, self.has_extension(target))


ROLE = CopilotInstaller()


def _hooks(target: Target) -> dict[str, Any]:
    """With these names for its events, Copilot tells a hook which one it is for.

    There is none before a tool call, since one that fails there denies every tool.
    """
    always = hook_lines.posix(target)
    lines = dict.fromkeys(("SessionStart", "ErrorOccurred", "SessionEnd"), always)
    lines |= dict.fromkeys(("UserPromptSubmit", "Stop", "PostToolUse"), always)
    if target.state_dir:
        # A turn waits for Python only while a message lies ready. Otherwise a tool call starts
        # none, and the daemon is told of a turn's start and end in the background.
        messages = shlex.quote(f"{target.state_dir}/outbox/{NAME}-") + "*.message"
        if_ready = f'for file in {messages}; do if [ -e "$file" ]; then {always}; fi; done'
        unheard = f'printf %s "$given" | (export {UNHEARD}=1; {always})'
        in_background = f"given=$(cat); ({unheard}) >/dev/null 2>&1 &"
        lines |= dict.fromkeys(("UserPromptSubmit", "Stop"), f"{if_ready}; {in_background}")
        lines["PostToolUse"] = if_ready
    shared = {"type": "command", "powershell": hook_lines.powershell(target), "timeoutSec": 30}
    return {event: [{**shared, "bash": line}] for event, line in lines.items()}


def _server(target: Target) -> Piece:
    program, *arguments = target.command("mcp", "--host", target.host)
    own = {"command": program, "args": arguments}

    def add(text: str | None) -> str | None:
        entry = json_edit.get(text, _SERVER)
        if entry is None:
            return json_edit.put(text, _SERVER, {"type": "local", **own, "tools": ["*"]})
        if not _is_ours(entry):
            raise Unusable('has a server "wakeline" that starts another program')
        for key, value in own.items():  # the user's other keys stay
            text = json_edit.put(text, (*_SERVER, key), value)
        return text

    def remove(text: str, original: str | None) -> str | None:
        if not _is_ours(json_edit.get(text, _SERVER)):
            return text
        return json_edit.settle(json_edit.delete(text, _SERVER, original), original)

    return Piece(install_checks.servers_file(target), add, remove, shared=True)


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and hook_lines.is_program(entry.get("command"))


def _turn_on(text: str | None) -> str | None:
    """A user who has extensions on already keeps the mode that they have."""
    if json_edit.get(text, EXTENSIONS_FLAG) is True:
        return text
    is_on = json_edit.get(text, ("experimental",)) is True
    text = json_edit.put(text, EXTENSIONS_FLAG, True)
    if is_on or json_edit.get(text, _EXTENSIONS_MODE) is not None:
        return text
    return json_edit.put(text, _EXTENSIONS_MODE, _LOAD_ONLY)


def _turn_off(text: str, original: str | None) -> str | None:
    """Each value goes back to what it was, unless the user has changed it since."""
    for place, ours in ((_EXTENSIONS_MODE, _LOAD_ONLY), (EXTENSIONS_FLAG, True)):
        before = json_edit.get(original, place)
        if json_edit.get(text, place) != ours:
            continue
        if before is None:
            text = json_edit.delete(text, place, original)
        else:
            text = json_edit.put(text, place, before)
    return json_edit.settle(text, original)
