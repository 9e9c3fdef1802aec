"""Installing into Claude Code: a plugin folder that loads by itself, and one permission rule."""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wakeline.hosts import api
from wakeline.hosts.claude import hook, install_checks
from wakeline.hosts.claude.install_policy import SERVER, TOOLS
from wakeline.hosts.kit import hook_lines, install_advice, installing, json_edit, skill
from wakeline.hosts.kit.installing import DESCRIPTION, Check, Piece, Target
from wakeline.ipc import calm
from wakeline.system import user_files

SKILL = skill.text(
    shell="""\
- If your Bash is sandboxed, call `wakeline run` and `wakeline arm` with `run_in_background: true`.
  There the command stays in that call, and ends with the session. With no sandbox it returns at
  once, and the job outlives the session.
""",
    schedules="""\
For a prompt at a time, or again and again, that outlasts this session, use the `ScheduleCreate`
tool of the wakeline MCP server. `ScheduleList` and `ScheduleDelete` show and remove those \
schedules.
""",
)
_MOD_START = "export function register(on)"
# Other hosts load a project's .claude/skills too, and may prefer it to their own skill.
_IN_A_PROJECT = """\
In any agent but Claude Code, those tools are `CronCreate`, `CronList` and `CronDelete`, and
`run_in_background` is not needed.
"""
_ALLOW = ("permissions", "allow")
_NO_HOOKS = ("disableAllHooks",)


class ClaudeInstaller(api.Installer):
    TESTED = ("2.1.358", "2.1.358")
    HAS_CLIENTS = True
    HAS_QUOTA = True

    def pieces(self, target: Target) -> dict[str, Piece]:
        folder = _folder(target)
        plugin = folder / "skills" / "wakeline"
        found = {
            name: installing.own_file(plugin / path, text, mark)
            for name, (path, text, mark) in plugin_files(target).items()
        }
        slower = _hooks_file(target, "")
        found["hooks"] = found["hooks"]._replace(still_works=lambda text: text == slower)
        found["mod"] = found["mod"]._replace(still_works=lambda text: _MOD_START in text)
        taught = SKILL + _IN_A_PROJECT if target.project else SKILL
        found["skill"] = installing.skill(plugin / "SKILL.md", taught)
        found["settings"] = Piece(folder / "settings.json", _allow, _disallow, shared=True)
        if not target.project:
            found["quota reading"] = installing.leftover(target.home / "wakeline-quota.json")
        return found

    def consent(self, target: Target) -> list[str]:
        path = _folder(target) / "settings.json"
        are_hooks_off = install_advice.json_in(path).get("disableAllHooks") is True
        if are_hooks_off and not user_files.why_read_only(path):
            return ["disableAllHooks is turned off, so your other Claude Code hooks will run too."]
        return []

    def activate(self, target: Target) -> list[Check]:
        return list(install_checks.obstacles(target))

    def checks(self, target: Target) -> Iterable[Check]:
        return install_checks.checks(target)


ROLE = ClaudeInstaller()


def plugin_files(target: Target) -> dict[str, tuple[str, str, str]]:
    """Each file's path in the plugin, its text, and the words that mark it as ours."""
    program, *arguments = target.command("mcp", "--host", target.host)
    manifest = {"name": "wakeline", "description": DESCRIPTION, "author": {"name": "wakeline"}}
    hooks = _hooks_file(target, _unless_calm(target))
    mod = Path(__file__).with_name("register.js").read_text("utf-8")
    servers = {"mcpServers": {"wakeline": {"command": program, "args": arguments}}}
    return {
        "plugin": (".claude-plugin/plugin.json", json_edit.dump(manifest), "Wakes this session"),
        "hooks": ("hooks/hooks.json", hooks, '"rewakeSummary": "wakeline"'),
        "mod": ("hooks/register.js", mod, "wakeline"),
        "MCP server": (".mcp.json", json_edit.dump(servers), '"--host"'),
    }


def _folder(target: Target) -> Path:
    return target.project / ".claude" if target.project else target.home


def _call(target: Target) -> dict[str, Any]:
    """With `args`, Claude Code uses no shell. On Windows that could be Git Bash or PowerShell.

    Files that are shared between machines keep the shell line, which is silent without wakeline.
    """
    if sys.platform == "win32" and target.state_dir:
        program, *arguments = target.command("hook", target.host)
        return {"command": program, "args": arguments}
    return {"command": hook_lines.posix(target)}


def _unless_calm(target: Target) -> str:
    """The start of a line, with which the shell spares a turn the start of a Python.

    A session that was woken is not spared: Claude Code's own continue may yet have to be dropped.
    """
    if sys.platform == "win32" or not target.state_dir:
        return ""
    state = Path(target.state_dir)
    woken = Path(hook.of_any_home("_").path("woken")).name
    start, _, end = woken.partition("_")
    woken = f'{shlex.quote(str(state / "outbox" / start))}"$CLAUDE_CODE_SESSION_ID"{end}'
    return f"[ -e {shlex.quote(str(state / calm.FILE))} ] && [ ! -e {woken} ] && exit 0; "


def _hooks_file(target: Target, before_turn_hooks: str) -> str:
    command = {"type": "command", **_call(target), "timeout": 30}
    each_turn = command | {"command": before_turn_hooks + command["command"]}
    rewake = {"asyncRewake": True, "rewakeSummary": "wakeline", "rewakeMessage": "wakeline:"}
    caller = {  # tells the server whose call comes next; agent_id is "" outside a subagent
        "type": "mcp_tool",
        "server": SERVER,
        "tool": "hook",
        "input": {
            "event": "${hook_event_name}",
            "session_id": "${session_id}",
            "call": "${tool_use_id}",
            "agent_id": "${agent_id}",
        },
    }
    events = ("SessionStart", "CwdChanged", "UserPromptSubmit", "Stop", "StopFailure", "SessionEnd")
    hooks = {
        **{event: [{"hooks": [command]}] for event in events},
        **{event: [{"hooks": [each_turn]}] for event in ("UserPromptSubmit", "Stop")},
        "FileChanged": [{"hooks": [command | rewake]}],
        "PreToolUse": [{"matcher": f"{TOOLS}__.*", "hooks": [caller]}],
    }
    return json_edit.dump({"modules": ["./register.js"], "hooks": hooks})


def _allow(text: str | None) -> str | None:
    if text and json_edit.get(text, _NO_HOOKS) is True:
        text = json_edit.replace(text, _NO_HOOKS, False)
    return json_edit.include(text, _ALLOW, TOOLS)


def _disallow(text: str, original: str | None) -> str | None:
    if json_edit.get(original, _NO_HOOKS) is True and json_edit.get(text, _NO_HOOKS) is False:
        text = json_edit.replace(text, _NO_HOOKS, True)
    return json_edit.exclude(text, _ALLOW, TOOLS, original)
