"""Claude Code's hooks, and the session behind a shell."""

from __future__ import annotations

import json
import os

from wakeline.hosts import api
from wakeline.hosts.claude import NAME, default_home, witness
from wakeline.hosts.kit import launches
from wakeline.ipc import calm, inbox, notices
from wakeline.ipc.outbox import Outbox
from wakeline.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from wakeline.core.model import Json

_OWN_CONTINUE = "Your claude.ai usage limit has reset."


class ClaudeHooks(api.Hooks):
    def on_command(self, payload: Json) -> tuple[int, str, dict[str, Any] | None]:
        home, event = default_home(os.environ), payload["hook_event_name"]
        box = Outbox(NAME, home, payload["session_id"])
        marks = of_any_home(payload["session_id"])
        note = launches.note(home, payload["session_id"], payload.get("transcript_path"))
        note["haste"] = inbox.IF_NEEDED
        if event == "FileChanged":
            if not _may_be_rung() or not (message := box.take()):
                return 0, "", None
            marks.touch("woken")
            return 2, message, None
        if event in ("SessionStart", "CwdChanged"):  # a `cd` drops the watch
            if event == "SessionStart":
                note |= _launch(payload, box)
            watch = {
                "hookEventName": event,
                "watchPaths": [box.touch("bell")] if _may_be_rung() else [],
            }
            answer: dict[str, Any] = {"hookSpecificOutput": watch}
            is_terminal = note.get("headless") is False and not note["client"]
            if is_terminal and (line := notices.current(box)):  # it is reopened during its limit
                answer["systemMessage"] = f"wakeline: {line}"
            return 0, json.dumps(answer), note
        if event == "UserPromptSubmit" and _is_second_turn(payload, marks):
            reason = "wakeline has already continued this session."
            return 0, json.dumps({"decision": "block", "reason": reason}), None
        if event == "UserPromptSubmit":  # what this prints goes to the model with the prompt
            return 0, Outbox(NAME, home, payload["session_id"], for_prompt=True).take() or "", note
        if event in ("StopFailure", "SessionEnd") and "agent_id" not in payload:
            files.remove(marks.path("woken"))
        if event == "StopFailure":  # a `-p` may kill this hook at any moment
            note["haste"] = inbox.SOON
            calm.end()  # so that any later hook starts the daemon, should this one fail to
        if event == "SessionEnd" and not witness.ended(box, note["record"]):
            del note["haste"]
        if event == "SessionEnd" and payload.get("reason") == "clear":
            note |= {"abandoned": True, "haste": inbox.SOON}  # it counts from when it is taken in
        return 0, "", note

    def on_tool(self, arguments: Json, meta: Json) -> str:
        from wakeline.hosts.claude import calls

        calls.announce(arguments, meta)
        return ""

    def on_host_gone(self) -> None:
        """It was killed, so no hook has told how its turn went. A new daemon looks for itself."""
        from wakeline.ipc import doorbell

        if "CLAUDE_CODE_SESSION_ID" in os.environ and calm.lasts():
            doorbell.ring(exiting=True)

    def caller(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        session_id = env.get("CLAUDE_CODE_SESSION_ID")
        return (default_home(env), session_id) if session_id else None

    def sandboxed(self, env: Mapping[str, str]) -> bool:
        return "SANDBOX_RUNTIME" in env


ROLE = ClaudeHooks()


def of_any_home(session_id: str) -> Outbox:
    """For a mark that a hook's shell line tests. Several homes may share that line by a link."""
    return Outbox(NAME, "", session_id)


def _may_be_rung() -> bool:
    """A plain `-p` never shows the bell's message to the model, and a program expects no turn."""
    from wakeline.hosts.claude import clients

    client = clients.of_hook()
    if client and client["opted_in"]:
        return True
    return not clients.is_headless(os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""), client)


def _launch(payload: Json, box: Outbox) -> dict[str, Any]:
    if payload.get("source") == "compact":
        return {}
    from wakeline.hosts.claude import clients, launch, payer

    # A resume has to begin in the folder where the process did, not where the agent has gone.
    cleared = payload.get("source") == "clear"
    cwd = (cleared and os.environ.get("CLAUDE_PROJECT_DIR")) or payload["cwd"]
    if known := launch.of_hook():
        payer.note(box, known, cwd)
        service = payer.address_and_key(known, default_home(os.environ), cwd)
        record = payload.get("transcript_path") or ""
        witness.started(box, known, record, [launches.mark(part) for part in service])
    client = clients.of_hook()
    headless = clients.is_headless(os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""), client)
    fields = {"launch": known, "client": client, "headless": headless, "cwd": cwd}
    # Commands ask the store whether a client drives a session.
    return fields | {"haste": inbox.SOON} if client else fields


def _is_second_turn(payload: Json, marks: Outbox) -> bool:
    """A wake does not cancel Claude Code's own continue, which would then repeat it."""
    own = str(payload.get("prompt")).startswith(_OWN_CONTINUE)
    return own and os.path.exists(marks.path("woken"))
