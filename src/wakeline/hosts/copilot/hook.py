"""Copilot CLI's hooks, what its extension tells `wakeline hook`, and the session behind a shell."""

from __future__ import annotations

import json
import os
import time

from wakeline.hosts import api
from wakeline.hosts.copilot import (
    NAME,
    PID_VARIABLE,
    RECORDS_FOLDER,
    SESSION_VARIABLE,
    default_home,
    record_file,
    registry,
)
from wakeline.hosts.kit import launches
from wakeline.ipc import inbox
from wakeline.ipc.outbox import Outbox
from wakeline.system import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from wakeline.core.model import Json

UNHEARD = "WAKELINE_HOOK_UNHEARD"  # set for a hook in the background, whose answer nobody reads
_RECENT = 4 * 2**20  # bytes of a record in which a running subagent is looked for


class CopilotHooks(api.Hooks):
    def on_command(self, payload: Json) -> tuple[int, str, dict[str, Any] | None]:
        home, event = default_home(os.environ), payload["hook_event_name"]
        if PID_VARIABLE not in os.environ:  # VS Code's own agent reads these hooks too
            return 0, "", None
        session_id = payload["session_id"]
        if payload.get("agent_id"):  # a subagent's, whose root hears of it by itself
            return 0, "", None
        box, record = Outbox(NAME, home, session_id), record_file(home, session_id)
        note = launches.note(home, session_id, record)
        if event != "SessionEnd":
            note["haste"] = inbox.SOON
        if event == "ExtensionJoined":
            registry.note_extension(box, payload["pid"])
            return 0, box.path(""), note if os.path.exists(record) else None
        if event == "SessionStart":
            from wakeline.hosts.copilot import launch

            note |= launch.of_hook(payload["cwd"]) | {"cwd": payload["cwd"]}
            paths.folder("outbox")
            files.write_json(box.path("started"), time.time())
        if event == "SessionEnd" and payload.get("reason") == "user_exit":
            paths.folder("outbox")
            files.write_json(box.path("left"), [registry.own_copilot(), time.time()])
        if event == "UserPromptSubmit":
            return 0, _as_context(Outbox(NAME, home, session_id, for_prompt=True)), note
        if event == "PostToolUse":
            answer = _as_context(box)
            return 0, answer, note if answer else None
        if event == "Stop" and (message := _take(box)):
            return 0, json.dumps({"decision": "block", "reason": message}), note
        return 0, "", note

    def caller(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        if not (session_id := env.get(SESSION_VARIABLE)):
            return None
        home = default_home(env)
        if os.path.exists(record_file(home, session_id)):
            return home, session_id
        return home, _root_of(home, session_id, registry.own_copilot())


ROLE = CopilotHooks()


def _take(box: Outbox) -> str | None:
    return None if UNHEARD in os.environ else box.take()


def _as_context(box: Outbox) -> str:
    message = _take(box)
    return json.dumps({"additionalContext": message}) if message else ""


def _root_of(home: str, subagent: str, pid: int) -> str:
    """The id in a subagent's shell names no stored session, but its root's record mentions it."""
    import glob

    pattern = os.path.join(glob.escape(home), RECORDS_FOLDER, "*", f"inuse.{pid}.hold")
    held = [os.path.basename(os.path.dirname(path)) for path in glob.glob(pattern)]
    if len(held) > 1:
        held = [root for root in held if subagent in files.tail(record_file(home, root), _RECENT)]
    return held[0] if held else subagent
