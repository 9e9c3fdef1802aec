"""Reading a Copilot CLI session's `events.jsonl`.

The rows are described by `schemas/session-events.schema.json` in Copilot's package. What they
say of the session's settings goes into its pins:

    model, effort   as last chosen
    agent           the custom agent's name, or "" if it was deselected
    mode            "interactive", "plan" or "autopilot"
    permissions     "manual", "assisted" or "allow-all"
    version         of the Copilot CLI that began the session
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, ClassVar

from wakeline.core import events
from wakeline.core.events import Event
from wakeline.core.model import Json, Session
from wakeline.core.text import one_line
from wakeline.core.wording import tokens_in
from wakeline.hosts.copilot import failures, record_file
from wakeline.hosts.kit import records
from wakeline.hosts.values import Observation

_HOOK_GUIDANCE = re.compile(r"Additional guidance from \w+ hooks:")
_QUESTION_TOOLS = {"ask_user": "a question", "exit_plan_mode": "a plan to approve"}
_PERMISSION = "a permission prompt"
_ABOUT_A_TOOL = ("commands", "write", "mcp")  # kinds of prompt; others are about a path or a URL
# The file has older words for a permission mode than the schema and a run's output have.
_PERMISSION_MODES = {"off": "manual", "auto": "assisted", "on": "allow-all"}
_SESSION_ID = re.compile(r"\(([0-9a-f-]{36})\)")


def observe(session: Session, skip: bool) -> Observation:
    """What has happened since the session's cursor. Nothing has, while there is no record."""
    path = record_file(session.home, session.id)
    if not os.path.exists(path):
        return Observation([], {})
    reader, taken_back = Record(session), list[Event]()
    with open(path, "rb") as file:
        if _lost_last_prompt(file, reader.state):
            reader.forget_turn()
            taken_back.append(events.TurnEnded(session.active_at, "interrupted"))
        seen = records.follow_in(file, reader, path, skip)
    return seen._replace(events=[*taken_back, *seen.events])


def waits_for(session: Session) -> str:
    """What the session has put to its user, as far as its record has been read, or ""."""
    return str(next(iter((session.cursor or {}).get("asking", {}).values()), ""))


def is_own(row: Json) -> bool:
    """Whether the row is the session's own. Its subagents write to the same file."""
    return not row.get("agentId")


def last_of(*kinds: str) -> records.Seed:
    """For finding the session's last row of one of these types."""
    names = "|".join(re.escape(kind) for kind in kinds)
    pattern = re.compile(rf'"type": ?"(?:{names})"'.encode())
    return pattern, lambda row: row["type"] in kinds and is_own(row)


def _lost_last_prompt(file: BinaryIO, state: Json) -> bool:
    """Whether the user took it back, by /rewind or by Esc before the model's first word.

    Copilot then replaces the file, and writes no row about it.
    """
    prompt, size = state.get("prompt"), file.seek(0, os.SEEK_END)
    if not prompt:
        return False
    if state["position"] <= size and records.mark(file, state["position"]) == state["mark"]:
        return False
    pattern = re.compile(re.escape(prompt.encode()))
    return not records.last_match(file, (pattern, lambda row: row["id"] == prompt), 0, size)


class Record(records.Reader):
    """A turn is made of steps: one request to the model each, and the tools that it calls.

    Copilot records where a step begins and ends, and calls that a turn. No row ends a real turn
    that goes well: it is over after a step whose answer called no tool.
    """

    SEEDS = (
        last_of("session.start"),
        last_of("session.resume"),
        last_of("session.context_changed"),
        last_of("session.model_change"),
        last_of("session.mode_changed"),
        last_of("session.permissions_changed"),
        last_of("subagent.selected", "subagent.deselected"),
        last_of("user.message"),
        last_of("assistant.message"),
    )

    def feed(self, row: Json) -> Iterable[Event]:
        kind = row.get("type", "")
        if kind.startswith("permission."):  # a subagent's prompt is on the same screen
            self._note_permission(kind, row["data"], records.moment(row))
        if not is_own(row):
            return []
        if kind in self._SETTINGS:
            self._SETTINGS[kind](self, row["data"])
        if kind == "user.message":
            self.state["prompt"] = records.string(row["id"])
        if kind not in self._HAPPENINGS:
            return []
        return list(self._HAPPENINGS[kind](self, row["data"], records.moment(row)))

    def forget_turn(self) -> None:
        self._leave_turn()
        self.state.pop("prompt", None)

    def _leave_turn(self) -> None:
        for key in ("in_turn", "step", "asking", "paused", "provider_said", "worked", "cut"):
            self.state.pop(key, None)

    def _start(self, data: Json) -> None:
        self.pin(version=_text(data, "copilotVersion"))
        self._choose_model(_text(data, "selectedModel"), data)
        self._move(data.get("context") or {})

    def _change_model(self, data: Json) -> None:
        self._choose_model(_text(data, "newModel"), data)

    def _choose_model(self, model: str | None, data: Json) -> None:
        self.pin(model=model, effort=_text(data, "reasoningEffort"))
        if model:
            self.fields["model"] = model

    def _move(self, context: Json) -> None:
        if context.get("cwd"):
            self.fields["cwd"] = records.string(context["cwd"])

    def _change_mode(self, data: Json) -> None:
        self.pin(mode=records.string(data["newMode"]))

    def _change_permissions(self, data: Json) -> None:
        mode = data.get("mode") or data["allowAllPermissionMode"]
        self.pin(permissions=records.string(_PERMISSION_MODES.get(mode, mode)))

    def _choose_agent(self, data: Json) -> None:
        self.pin(agent=_text(data, "agentName") or "")

    def _note_usage(self, data: Json) -> None:
        usage = data["usage"]
        if usage.get("interactionType") != "conversation-compaction":  # which runs beside a turn
            self.state["cut"] = usage.get("finishReason") == "length"

    def _note_hook(self, data: Json) -> None:
        """Only what an error's hook is given has the code from a user's own provider."""
        if data["hookType"] == "errorOccurred":
            self.state["provider_said"] = records.string(data["input"]["error"]["message"])[:2000]

    def _note_permission(self, kind: str, data: Json, at: float) -> None:
        if kind == "permission.requested" and not data.get("resolvedByHook"):
            self._ask(data["requestId"], _PERMISSION)
            if (data.get("promptRequest") or {}).get("kind") in _ABOUT_A_TOOL:
                self.state["asked_for_tool_at"] = at
        elif kind == "permission.completed":
            self._stop_asking(data["requestId"])

    def _ask(self, key: str, what: str) -> None:
        self.state["asking"] = {**self.state.get("asking", {}), records.string(key): what}

    def _stop_asking(self, key: str) -> None:
        asking = self.state.get("asking", {})
        self.state["asking"] = {other: what for other, what in asking.items() if other != key}

    def _resumed(self, data: Json, at: float) -> Iterator[Event]:
        self.state["resumed_at"] = at
        if self.state.get("in_turn") and not data.get("alreadyInUse"):
            self._leave_turn()
            yield events.TurnEnded(at, "died")

    def _informed(self, data: Json, at: float) -> Iterator[Event]:
        if data.get("infoType") == "rate_limit_pause":
            # Copilot will send its queue at the reset. The limit's own row comes next.
            self.state["paused"] = True
        elif data.get("infoType") == "fork" and "failed_at" in self.state:
            # A fork begins with a copy of every row. Its own notice ends with both ids.
            named = _SESSION_ID.findall(data["message"])
            if len(named) > 1 and named[-1] == self.session.id:
                yield events.Copied(self.state["failed_at"], named[-2])

    def _prompted(self, data: Json, at: float) -> Iterator[Event]:
        if not (data.get("delivery") == "steering" and self.state.get("in_turn")):
            yield self._begin_turn(at)
        given = data.get("transformedContent") or data["content"]
        yield from (events.Received(at, token) for token in tokens_in(given))

    def _begin_turn(self, at: float) -> Event:
        self._leave_turn()
        self.state["in_turn"] = True
        self.state.pop("failed_at", None)
        return events.TurnStarted(at)

    def _step_began(self, data: Json, at: float) -> Iterator[Event]:
        if not self.state.get("in_turn"):  # as when a background command ends
            yield self._begin_turn(at)
        self.state.pop("provider_said", None)
        self.state.update(asked=at, step="asked")

    def _answered(self, data: Json, at: float) -> Iterator[Event]:
        """One answer can take several rows. A turn's first may not be empty: an error follows."""
        calls, words = data.get("toolRequests"), data.get("content")
        if not (calls or words or self.state.get("worked")):
            return
        if self.state.get("step") not in ("answered", "calling"):
            self.state.update(step="answered", worked=True)
            if calls or not self.state.get("cut"):
                yield events.Progress(self.state.get("asked", at))
        if calls:
            self.state["step"] = "calling"
        if words:
            yield events.Said(at, records.string(words))

    def _step_ended(self, data: Json, at: float) -> Iterator[Event]:
        if self.state.pop("step", "") == "answered":
            yield self._end_turn(at, failures.CUT_SHORT if self.state.get("cut") else None)

    def _end_turn(self, at: float, failure: events.Failure | None) -> Event:
        self._leave_turn()
        if failure:
            self.state["failed_at"] = at
        return events.TurnEnded(at, "failed" if failure else "ok", failure)

    def _task_completed(self, data: Json, at: float) -> Iterator[Event]:
        """In autopilot mode the last step calls a tool, which is given the last words."""
        if data.get("success") is not False or data.get("outcome") == "blocked":
            self.state["step"] = "answered"
            if data.get("summary"):
                yield events.Said(at, records.string(data["summary"]))

    def _tool_started(self, data: Json, at: float) -> Iterator[Event]:
        call, name = records.string(data["toolCallId"]), data["toolName"]
        if name in _QUESTION_TOOLS:
            self._ask(call, _QUESTION_TOOLS[name])
        given = json.dumps(data.get("arguments"), ensure_ascii=False)[:400]
        yield events.ToolStarted(at, call, one_line(f"{name} {given}"))

    def _tool_ended(self, data: Json, at: float) -> Iterator[Event]:
        call = records.string(data["toolCallId"])
        self._stop_asking(call)
        yield events.ToolEnded(at, call)
        # The tool's own output may quote a token, so only what hooks have added counts.
        output = (data.get("result") or {}).get("content", "")
        for guidance in _HOOK_GUIDANCE.split(output, maxsplit=1)[1:]:
            yield from (events.Received(at, token) for token in tokens_in(guidance))

    def _failed(self, data: Json, at: float) -> Iterator[Event]:
        session = self.session._replace(model=self.current("model"))
        request = failures.Request(self.state.get("asked", at), self.state.get("provider_said", ""))
        failure, paused = failures.of_error(data, at, session, request), self.state.get("paused")
        yield self._end_turn(at, failure)
        if paused:
            yield events.HostContinues(at, armed=True)

    def _aborted(self, data: Json, at: float) -> Iterator[Event]:
        """Ctrl-C and SIGTERM have one reason, but only after a key does the step end first."""
        if data.get("reason") == "autopilot_credit_limit":
            yield self._end_turn(at, failures.OUT_OF_SESSION_CREDITS)
            return
        by_signal = data.get("reason") == "user_initiated" and "step" in self.state
        self._leave_turn()
        yield events.TurnEnded(at, "died" if by_signal else "interrupted")

    def _compacted(self, data: Json, at: float) -> Iterator[Event]:
        if data.get("success"):
            yield events.Compacted(at)

    _SETTINGS: ClassVar[dict[str, Callable[["Record", Json], None]]] = {
        "session.start": _start,
        "session.resume": _start,
        "session.context_changed": _move,
        "session.model_change": _change_model,
        "session.mode_changed": _change_mode,
        "session.permissions_changed": _change_permissions,
        "subagent.selected": _choose_agent,
        "subagent.deselected": _choose_agent,
        "session.usage_record": _note_usage,
        "hook.start": _note_hook,
    }
    _HAPPENINGS: ClassVar[dict[str, Callable[["Record", Json, float], Iterator[Event]]]] = {
        "session.resume": _resumed,
        "session.info": _informed,
        "user.message": _prompted,
        "assistant.turn_start": _step_began,
        "assistant.message": _answered,
        "assistant.turn_end": _step_ended,
        "session.task_complete": _task_completed,
        "tool.execution_start": _tool_started,
        "tool.execution_complete": _tool_ended,
        "session.error": _failed,
        "abort": _aborted,
        "session.compaction_complete": _compacted,
    }


def _text(data: Json, key: str) -> str | None:
    return records.string(data[key]) if data.get(key) else None
