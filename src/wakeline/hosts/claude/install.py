"""Installing into Claude Code: a plugin folder that loads by itself, and one permission rule."""

from pathlib import Path
from typing import Any

from wakeline.hosts import hook_lines, installing, json_edit
from wakeline.hosts.installing import Check, Piece, Target

PROGRAM = "claude"
TESTED = ("2.1.358", "2.1.358")

TOOLS = "mcp__plugin_wakeline_wakeline"
_SKILL = Path(__file__).with_name("SKILL.md")
_ALLOW = ("permissions", "allow")
_NO_HOOKS = ("disableAllHooks",)


def pieces(target: Target) -> dict[str, Piece]:
    folder = target.project / ".claude" if target.project else target.home
    plugin = folder / "skills" / "wakeline"
    found = {
        name: installing.own_file(plugin / path, text, mark)
        for name, (path, text, mark) in _plugin_files(target).items()
    }
    if _SKILL.exists():
        found["skill"] = installing.skill(plugin / "SKILL.md", _SKILL.read_text("utf-8"))
    found["settings"] = Piece(folder / "settings.json", _allow, _disallow, shared=True)
    if not target.project:
        found["quota reading"] = installing.leftover(target.home / "wakeline-quota.json")
    return found


def consent(target: Target) -> list[str]:
    return []


def activate(target: Target) -> list[str]:
    return []


def checks(target: Target) -> list[Check]:
    return []


def _plugin_files(target: Target) -> dict[str, tuple[str, str, str]]:
    """Each file's path in the plugin, its text, and the words that mark it as ours."""
    program, *arguments = target.command("mcp", "--host", target.host)
    description = "Wakes this session after a usage limit, a job, a condition or a schedule"
    manifest = {"name": "wakeline", "description": description, "author": {"name": "wakeline"}}
    servers = {"mcpServers": {"wakeline": {"command": program, "args": arguments}}}
    return {
        "plugin": (".claude-plugin/plugin.json", json_edit.dump(manifest), "Wakes this session"),
        "hooks": ("hooks/hooks.json", json_edit.dump({"hooks": _hooks(target)}), "hook claude"),
        "MCP server": (".mcp.json", json_edit.dump(servers), '"--host"'),
    }


def _hooks(target: Target) -> dict[str, Any]:
    command = {"type": "command", "command": hook_lines.posix(target), "timeout": 30}
    rewake = {"asyncRewake": True, "rewakeSummary": "wakeline", "rewakeMessage": "wakeline:"}
    caller = {
        "type": "mcp_tool",
        "server": "plugin:wakeline:wakeline",
        "tool": "hook",
        "input": {
            "event": "${hook_event_name}",
            "session_id": "${session_id}",
            "call": "${tool_use_id}",
            "agent_id": "${agent_id}",
        },
    }
    events = ("SessionStart", "CwdChanged", "UserPromptSubmit", "Stop", "StopFailure", "SessionEnd")
    return {
        **{event: [{"hooks": [command]}] for event in events},
        "FileChanged": [{"hooks": [command | rewake]}],
        "PreToolUse": [{"matcher": f"{TOOLS}__.*", "hooks": [caller]}],
    }


def _allow(text: str | None) -> str | None:
    if text and json_edit.get(text, _NO_HOOKS) is True:
        text = json_edit.replace(text, _NO_HOOKS, False)
    rules = json_edit.get(text, _ALLOW)
    if isinstance(rules, list) and TOOLS in rules:
        return text
    return json_edit.append(text, _ALLOW, TOOLS)


def _disallow(text: str, original: str | None) -> str | None:
    if json_edit.get(original, _NO_HOOKS) is True and json_edit.get(text, _NO_HOOKS) is False:
        text = json_edit.replace(text, _NO_HOOKS, True)
    rules = json_edit.get(text, _ALLOW)
    if not isinstance(rules, list) or TOOLS not in rules:
        return text
    text = json_edit.delete(text, (*_ALLOW, rules.index(TOOLS)), original)
    return json_edit.settle(text, original)
