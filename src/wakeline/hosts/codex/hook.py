"""Codex's hooks, and the session behind a shell."""

from __future__ import annotations

import json
import os
import time

from wakeline.hosts import api
from wakeline.hosts.codex import NAME, default_home, witness
from wakeline.hosts.kit import launches
from wakeline.ipc import inbox, notices
from wakeline.ipc.outbox import Outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from wakeline.core.model import Json

REQUEST_MARK = "wakeline-request:"  # starts the line that a sandboxed `wakeline` prints
# Codex cuts the middle out of a hook's text of more bytes: see codex-rs/hooks/src/output_spill.rs.
CONTEXT_SIZE = 10_000
_OF_A_TURN = ("UserPromptSubmit", "Stop")


class CodexHooks(api.Hooks):
    def on_command(self, payload: Json) -> tuple[int, str, dict[str, Any] | None]:
        record = payload.get("transcript_path")
        if not record:  # an ephemeral session, which cannot be resumed
            return 0, "", None
        # In a subagent `session_id` is the root's, and only the rollout's name tells them apart.
        note = launches.note(home_of(record), thread_of(record), record)
        if note["id"] != payload["session_id"]:
            return 0, "", note | {"parent": payload["session_id"]}
        event = payload["hook_event_name"]
        if event != "SessionEnd":
            note["haste"] = inbox.SOON
        if event != "SessionStart":
            witness.seen(note["home"], note["id"], ended=event == "SessionEnd")
        if event in _OF_A_TURN and not payload.get("report_only"):
            return 0, _answer_turn(event, note["home"], note["id"]), note
        if event == "SessionStart":
            note |= _start(note["home"], record, payload.get("source"))
            if not note.get("headless"):
                note["stirs_others"] = True  # its terminal may have left another thread for it
                if payload.get("source") == "fork":
                    note["leaves"] = _forked_from(record)
            # The server may be off, or too late for the prompt: Codex 0.162 does not wait for it.
            if payload.get("source") == "resume":
                return 0, _waiting_message(event, note["home"], note["id"]), note
        return 0, "", note

    def on_tool(self, arguments: Json, meta: Json) -> str:
        event, record = arguments.get("event"), arguments.get("transcript_path")
        if not record:
            return ""
        home, thread = home_of(record), thread_of(record)
        if event not in _OF_A_TURN:
            return _after_tool_call(home, thread, str(arguments.get("output")))
        if thread != arguments["session_id"]:
            return ""
        witness.seen(home, thread, ended=False)
        return _answer_turn(event, home, thread)

    def caller(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        root = env.get("CODEX_SESSION_ID") or env.get("CODEX_THREAD_ID")
        return (default_home(env), root) if root else None

    def sandboxed(self, env: Mapping[str, str]) -> bool:
        """With the network on, nothing marks the sandbox, so every shell of Codex's may be one."""
        return "CODEX_THREAD_ID" in env


ROLE = CodexHooks()


def with_context(text: str, event: str = "PostToolUse", shown: str = "") -> str:
    """A hook's answer, with `text` for the model and `shown` for the screen alone."""
    output = {"hookEventName": event, "additionalContext": text}
    return json.dumps({"hookSpecificOutput": output} | ({"systemMessage": shown} if shown else {}))


def _after_tool_call(home: str, thread: str, output: str) -> str:
    """Hand the running turn a delivery, if the daemon has one ready."""
    if REQUEST_MARK in output:
        return ""  # the answer to that request needs the room, so the delivery takes the next call
    message = Outbox(NAME, home, thread).take()
    # Codex does not show a hook's context, as it does the prompt of any other route.
    return with_context(message, shown=message.partition("\n")[0]) if message else ""


def _answer_turn(event: str, home: str, thread: str) -> str:
    if event == "Stop":
        return _unconfirmed(thread)
    return _waiting_message(event, home, thread) or _notice(home, thread)


def _waiting_message(event: str, home: str, thread: str) -> str:
    message = Outbox(NAME, home, thread, for_prompt=True).take()
    return with_context(message, event) if message else ""


def _notice(home: str, thread: str) -> str:
    """Codex shows no hook's message when a turn fails, so the line waits for the next prompt."""
    line = notices.current(Outbox(NAME, home, thread))
    return json.dumps({"systemMessage": f"wakeline: {line}"}) if line else ""


def _start(home: str, record: str, source: object) -> dict[str, Any]:
    """What the note says of how this Codex was started, and by whom."""
    from wakeline.hosts.codex import clients, launch, logins

    if not (seen := launch.of_hook()):
        return {}
    known, is_exec = seen
    client = clients.of_hook(home, record, is_new=source not in ("resume", "compact"))
    # A new time of beginning tells the daemon that Codex has read its settings anew.
    known |= {"signed_in": logins.in_file(home), "began": time.time(), "client_known": True}
    witness.started(home, thread_of(record), launch.ancestor_pid())
    headless = client["is_program"] if client else is_exec
    return {"launch": known, "client": client, "headless": headless}


def _forked_from(record: str) -> str:
    """The stopped thread whose work goes on in this fork, or ""."""
    from wakeline.hosts.codex import rollout, storage

    with open(record, "rb") as file:
        origin = str(rollout.read_head(file).get("forked_from_id") or "")
    for path in storage.find(home_of(record), origin) if origin else ():
        with storage.opened(path) as file:
            if rollout.stopped_in_terminal(file):
                return origin
    return ""


def _unconfirmed(thread: str) -> str:
    """Keep the turn from ending in a wait for something that never began.

    Nothing of the request is quoted, since any sandbox may have sent it.
    """
    from wakeline.ipc import requests

    if not (dropped := requests.drop_open(thread)):
        return ""
    reason = (
        f"wakeline: request {', '.join(digest[:12] for digest in dropped[:10])} was NOT carried "
        "out, because Codex did not show its line to wakeline. Run that wakeline command again, "
        "in a call of its own, without redirecting stderr."
    )
    return json.dumps({"decision": "block", "reason": reason})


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
