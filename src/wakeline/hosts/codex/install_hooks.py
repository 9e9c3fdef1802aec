"""wakeline's Codex hooks, and how they enter and leave `hooks.json` or `config.toml`."""

import sys
from collections.abc import Iterator
from typing import Any

from wakeline.hosts.kit import hook_lines, json_edit, toml_edit
from wakeline.hosts.kit.installing import Target

# A missing field fails an mcp_tool hook, so only fields that every version sends are named.
_TURN_INPUT = {
    "event": "${hook_event_name}",
    "session_id": "${session_id}",
    "transcript_path": "${transcript_path}",
}
_TOOL_INPUT = {
    **_TURN_INPUT,
    "tool": "${tool_name}",
    "call": "${tool_use_id}",
    "output": "${tool_response}",
}

Position = tuple[str, int, int]  # event, group, handler
Handlers = dict[str, list[dict[str, Any]]]  # by event


def handlers(target: Target) -> Handlers:
    """A turn waits only for the server, which is running already.

    The daemon is told by a command in the background, which works without the server too.
    """
    report = _command(target, hook_lines.REPORT_ONLY) | {"timeout": 30, "async": True}
    each_turn = [report, _tool(_TURN_INPUT)]
    return earlier_handlers(target) | {"UserPromptSubmit": each_turn, "Stop": each_turn}


def earlier_handlers(target: Target) -> Handlers:
    """What earlier releases wrote. It works, but each turn waits for two commands."""
    command = _command(target)
    events = ("SessionStart", "UserPromptSubmit", "Stop", "SubagentStart")
    return {
        **{event: [{**command, "timeout": 30}] for event in events},
        "SessionEnd": [{**command, "timeout": 3}],  # the most that Codex allows there
        "PostToolUse": [_tool(_TOOL_INPUT)],
    }


def _command(target: Target, *options: str) -> dict[str, Any]:
    command = {"type": "command", "command": hook_lines.posix(target, *options)}
    if sys.platform == "win32" or not target.state_dir:
        command["commandWindows"] = hook_lines.powershell(target, *options)
    return command


def _tool(fields: dict[str, str]) -> dict[str, Any]:
    call = {"server": "wakeline", "tool": "hook", "input": fields}
    return {"type": "mcp_tool", **call, "timeout": 30}


def is_ours(handler: dict[str, Any]) -> bool:
    """Takes a handler as it is written in a file, or as `hooks/list` reports it."""
    if (handler.get("server"), handler.get("tool")) == ("wakeline", "hook"):
        return True
    return hook_lines.is_ours(handler.get("command"), "codex")


def walk(events: object) -> Iterator[tuple[Position, dict[str, Any]]]:
    """Every handler in a file's `hooks` table. What has another shape is not ours to judge."""
    for event, groups in events.items() if isinstance(events, dict) else ():
        for g, group in enumerate(groups if isinstance(groups, list) else ()):
            members = group.get("hooks") if isinstance(group, dict) else None
            for h, handler in enumerate(members if isinstance(members, list) else ()):
                if isinstance(handler, dict):
                    yield (event, g, h), handler


def ours(events: object) -> dict[Position, dict[str, Any]]:
    return {position: handler for position, handler in walk(events) if is_ours(handler)}


def add_to_json(text: str | None, wanted: Handlers) -> str | None:
    """Trust goes by position, so ours are renewed where they stand or else added last."""
    present = ours(json_edit.get(text, ("hooks",)))
    for event, of_event in wanted.items():
        places = [position for position in present if position[0] == event]
        for index, handler in enumerate(of_event):
            if text is None or index >= len(places):
                text = json_edit.append(text, ("hooks", event), {"hooks": [handler]})
            elif present[places[index]] != handler:
                _, g, h = places[index]
                text = json_edit.replace(text, ("hooks", event, g, "hooks", h), handler)
    return text


def remove_from_json(text: str, original: str | None) -> str | None:
    found = ours(json_edit.get(text, ("hooks",)))
    for event, g, h in reversed(found):
        group = ("hooks", event, g)
        alone = len(json_edit.get(text, (*group, "hooks"))) == 1
        text = json_edit.delete(text, group if alone else (*group, "hooks", h), original)
    return json_edit.settle(text, original) if found else text


def add_to_toml(text: str, wanted: Handlers) -> str:
    present: Handlers = {}
    for (event, _, _), handler in ours(toml_edit.get(text, ("hooks",))).items():
        present.setdefault(event, []).append(handler)
    if present == wanted:
        return text
    text = remove_from_toml(text)
    for event, of_event in wanted.items():
        for handler in of_event:
            text = toml_edit.append(text, ("hooks", event), {"hooks": [handler]}, many=True)
    return text


def remove_from_toml(text: str) -> str:
    def is_our_group(table: toml_edit.Table) -> bool:
        members = [handler for _, handler in walk({"": [table.body]})]
        return table.place[0] == "hooks" and bool(members) and all(map(is_ours, members))

    text = toml_edit.drop(text, is_our_group)
    for event, g, _ in reversed(ours(toml_edit.get(text, ("hooks",)))):
        if len(toml_edit.get(text, ("hooks", event))[g]["hooks"]) == 1:  # a group written inline
            text = toml_edit.delete(text, ("hooks", event), g)
    return text
