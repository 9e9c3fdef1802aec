"""Codex's hooks, and the session behind a shell."""

from __future__ import annotations

import json
import os

from wakeline.hosts import launches
from wakeline.hosts.codex import NAME, default_home
from wakeline.system.outbox import Outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from wakeline.core.model import Json


def on_command(payload: Json) -> tuple[int, str, dict[str, Any] | None]:
    record = payload.get("transcript_path")
    if not record:  # an ephemeral session, which cannot be resumed
        return 0, "", None
    # In a subagent `session_id` is the root's, and only the rollout's name tells them apart.
    note = launches.note(home_of(record), thread_of(record), record)
    if note["id"] != payload["session_id"]:
        note["parent"] = payload["session_id"]
    elif payload["hook_event_name"] == "Stop":
        return 0, _unconfirmed(note["id"]), note
    elif payload["hook_event_name"] == "SessionStart":
        from wakeline.hosts.codex import launch

        if seen := launch.of_hook():
            note["launch"], note["headless"] = seen
    return 0, "", note


def on_tool(arguments: Json, meta: Json) -> str:
    """After each tool call: hand the running turn a delivery, if the daemon has prepared one."""
    record = arguments.get("transcript_path")
    message = record and Outbox(NAME, home_of(record), thread_of(record)).take()
    return with_context(message) if message else ""


def with_context(text: str) -> str:
    output = {"hookEventName": "PostToolUse", "additionalContext": text}
    return json.dumps({"hookSpecificOutput": output})


def _unconfirmed(thread: str) -> str:
    """Keep the turn from ending in a wait for something that never began.

    Nothing of the request is quoted, since any sandbox may have sent it.
    """
    from wakeline.system import requests

    if not (dropped := requests.drop_open(thread)):
        return ""
    reason = (
        f"wakeline: request {', '.join(digest[:12] for digest in dropped[:10])} was NOT carried "
        "out, because Codex did not show its line to wakeline. Run that wakeline command again, "
        "in a call of its own, without redirecting stderr."
    )
    return json.dumps({"decision": "block", "reason": reason})


def caller(env: Mapping[str, str]) -> tuple[str, str] | None:
    root = env.get("CODEX_SESSION_ID") or env.get("CODEX_THREAD_ID")
    return (default_home(env), root) if root else None


def sandboxed(env: Mapping[str, str]) -> bool:
    """With the network on, nothing marks the sandbox, so every shell of Codex's may be one."""
    return "CODEX_THREAD_ID" in env


def home_of(rollout: str) -> str:
    """An MCP server is not given CODEX_HOME, but a rollout's path begins with it."""
    folder = os.path.dirname(rollout)
    while folder != (home := os.path.dirname(folder)):
        if os.path.basename(folder) in ("sessions", "archived_sessions"):
            return os.path.realpath(home.removeprefix("\\\\?\\"))
        folder = home
    return default_home(os.environ)


def thread_of(rollout: str) -> str:
    """The id in `rollout-<time>-<id>.jsonl`."""
    return os.path.basename(rollout)[len("rollout-2000-01-01T00-00-00-") :][:36]
