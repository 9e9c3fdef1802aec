"""Reading a Codex rollout."""

import binascii
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from wakeline.core import events
from wakeline.core.events import Event, Failure, Quota, Window
from wakeline.core.model import Json
from wakeline.core.quotas import ROUNDED
from wakeline.core.text import one_line
from wakeline.core.wording import tokens_in
from wakeline.hosts.codex import failures, providers
from wakeline.hosts.kit import records
from wakeline.system import files

TURN_CONTEXT: records.Seed = (
    re.compile(rb'"type": ?"turn_context"'),
    lambda row: row["type"] == "turn_context",
)
RESERVE = "gpt-reserve"  # the hidden model that a terminal moves to by itself during a limit
_TURN_ROWS = ("task_started", "task_complete", "turn_aborted")
_TURN_ROW: records.Seed = (
    re.compile(rb'"type": ?"(?:task_started|task_complete|turn_aborted)"'),
    lambda row: row["payload"]["type"] in _TURN_ROWS,
)
_TURN_START: records.Seed = (
    re.compile(rb'"type": ?"task_started"'),
    lambda row: row["payload"]["type"] == "task_started",
)
_IN_TERMINALS = ("user", "queue", "wakeline")  # the triggers of the turns that an open session has
_PINS = (
    "model",
    "effort",
    "approval_policy",
    "approvals_reviewer",
    "sandbox_policy",
    "active_permission_profile",
)
# Codex's own words for a call that needed an approval. What a command prints never starts so.
_REFUSAL = re.compile(
    r"(?:Script error:\n)?(?:"
    r'(?P<commands>exec_command failed: [^"]*"Rejected\(\\"approval '
    r"|approval policy is \w+; reject)"
    r"|(?P<edits>approval request failed|patch rejected: ))"
)


def read_head(file: BinaryIO) -> Json:
    """The `session_meta` that a rollout starts with, or nothing if it cannot be read yet."""
    file.seek(0)
    try:
        row = json.loads(records.loadable(file.readline(records.MAX_ROW)))
        return records.shallow(dict(row["payload"])) if row["type"] == "session_meta" else {}
    except records.MISSHAPEN:
        return {}


def stopped_in_terminal(file: BinaryIO) -> bool:
    """Whether the last turn ended on an error, and was not one of `codex exec`."""
    size = file.seek(0, os.SEEK_END)
    first, last = (records.last_match(file, seed, 0, size) for seed in (_TURN_START, _TURN_ROW))
    if not first or not last:
        return False
    began, ended = (json.loads(line)["payload"] for _, line in (first, last))
    return bool(ended.get("error")) and _trigger(began) != "exec"


def _trigger(started: Json) -> object:
    return (started.get("turn_attribution") or {}).get("turn_trigger")


def parent_in(head: Json) -> str | None:
    """The thread that a subagent works for."""
    parent = head.get("session_id") if head.get("session_id") != head.get("id") else None
    parent = parent or head.get("parent_thread_id")
    return records.string(parent) if isinstance(parent, str) else None


class Rollout(records.Reader):
    SEEDS = (
        TURN_CONTEXT,
        (re.compile(rb'"type": ?"(?:thread_settings_applied|turn_context)"'), bool),
        _TURN_START,
        _TURN_ROW,
    )
    delivering = False  # whether a message of wakeline's is on its way to the session

    def feed(self, row: Json) -> Iterable[Event]:
        if row.get("ordinal", 0) < self.state.get("own_from", 0):
            return []  # a subagent's rollout begins with a copy of its parent's
        match row.get("type"):
            case "turn_context":
                self._context(row["payload"])
            case "compacted":
                return [events.Compacted(records.moment(row))]
            case "event_msg":
                return list(self._event(row["payload"], records.moment(row)))
            case "response_item":
                return list(self._item(row["payload"], records.moment(row)))
        return []

    def use_provider(self, name: str) -> None:
        """Work out what the name stands for, once for each launch, since settings change later."""
        known = self.session.launch or {}
        basis = _mark([name, *(known.get(part) for part in ("flags", "env", "began"))])
        # A session that an earlier release has stored stays with the holds that it has.
        earlier = self.state.get("provider_basis", basis)
        self.state["provider_basis"] = basis
        if basis != earlier or providers.name_of(self.current("provider")) != name:
            self.fields["provider"] = providers.identify(name, self.session.home, known)

    def _context(self, context: Json) -> None:
        before = self.current("pins")
        pins = {name: context[name] for name in _PINS if context.get(name) is not None}
        pins["mode"] = (context.get("collaboration_mode") or {}).get("mode")
        pins["roots"] = context.get("workspace_roots") or self.current("pins").get("roots", [])
        cwd, model = (records.string(str(context[name])) for name in ("cwd", "model"))
        self.fields.update(pins=records.shallow(pins), cwd=cwd, model=model)
        self.state["rights"] = _mark(context.get("permission_profile"))
        self._keep_own_model(before)

    def _settings(self, settings: Json) -> None:
        """What the user has chosen since the last turn began, as with /permissions or /model."""
        before, collaboration = self.current("pins"), settings.get("collaboration_mode") or {}
        self.pin(
            **{name: settings.get(name) for name in _PINS},
            mode=collaboration.get("mode"),
            roots=settings.get("runtime_workspace_roots"),
        )
        self.pin(effort=(collaboration.get("settings") or {}).get("reasoning_effort"))
        self.fields["model"] = records.string(str(self.current("pins").get("model", "")))
        self._keep_own_model(before)
        if provider := settings.get("model_provider_id"):
            self.use_provider(records.string(provider))
        if not settings.get("active_permission_profile"):
            rights = self.state.get("rights")
            self.pin(changed=rights not in (None, _mark(settings.get("permission_profile"))))

    def _keep_own_model(self, before: Json) -> None:
        """While the thread is on the reserve, pin the model and effort that its user chose."""
        pins = dict(self.current("pins"))
        if pins.get("model") == RESERVE:
            noted = os.path.join(self.session.home, "tui-luna-reserve", f"{self.session.id}.json")
            note = files.read_json(noted)
            own = note if isinstance(note, dict) and note.get("model") else before
            model = records.string(str(own.get("model", RESERVE)))
            pins.update(model=model, effort=own.get("effort"), on_reserve=True)
            self.fields["model"] = model
        else:
            pins.pop("on_reserve", None)
        self.fields["pins"] = records.shallow(pins)

    def _past_hooks(self) -> None:
        """The turn has got so far that any hook which reports its process has run."""
        if turn := self.state.pop("new_turn", None):
            self.state["to_vouch_for"] = turn["at"]

    def _own_turn(self) -> None:
        """A headless run of wakeline's repeats the launch, whether or not its hooks can write."""
        if not self.state.get("new_turn", {}).get("in_terminal"):
            self.state.pop("new_turn", None)

    def _progress(self, at: float) -> Iterator[Event]:
        self._past_hooks()
        if not self.current("pins").get("on_reserve"):
            yield events.Progress(self.state.get("asked", at))
        elif "refused" in self.state:
            # The session has gone on since its refusal, but the account's limit is not over.
            yield events.Progress(self.state["refused"])

    def _event(self, payload: Json, at: float) -> Iterator[Event]:
        match payload.get("type"):
            case "task_started":
                self.state.update(asked=at, limits=None, typed=_trigger(payload) == "user")
                self.state.pop("interrupted", None)
                if _trigger(payload) == "exec" and self.current("provider"):
                    self.state["provider_basis"] = None  # a new process has read the settings anew
                    self.use_provider(providers.name_of(self.current("provider")))
                self.state["new_turn"] = {
                    "at": at,
                    "in_terminal": _trigger(payload) in _IN_TERMINALS,
                }
                yield events.TurnStarted(at)
            case "item_completed" if payload["item"].get("type") == "UserMessage":
                self._past_hooks()
            case "thread_settings_applied":
                self._settings(payload["thread_settings"])
            case "token_count" if limits := payload.get("rate_limits"):
                windows = _windows(limits)
                self.state["limits"] = records.shallow(limits)
                if windows and not _for_one_model(limits):
                    yield Quota(at, self.current("provider"), self.current("account"), windows)
            case "task_complete" if error := payload.get("error"):
                if self.delivering:  # a compaction can fail before the prompt is recorded
                    self._own_turn()
                self._past_hooks()
                self.state["refused"] = at
                yield events.TurnEnded(at, "failed", self._failure(error, at))
            case "task_complete":
                yield events.TurnEnded(at, "ok")
            case "turn_aborted":
                self.state["interrupted"] = True
                yield events.TurnEnded(at, "interrupted")

    def _item(self, item: Json, at: float) -> Iterator[Event]:
        kind = item.get("type", "")
        if kind == "message" and item["role"] != "assistant":
            self.state["asked"] = at
            for part in item["content"]:
                for token in tokens_in(part.get("text", "")):
                    self._own_turn()
                    yield events.Received(at, token)
        elif kind.endswith("_output"):
            self.state["asked"] = at
            yield events.ToolEnded(at, str(item.get("call_id")))
            if what := _refused(item.get("output")):
                yield events.Denied(at, what)
        elif kind in ("message", "reasoning") or kind.endswith("_call"):
            yield from self._progress(at)
            if kind == "message":
                yield events.Said(at, "".join(part.get("text", "") for part in item["content"]))
            elif kind in ("function_call", "custom_tool_call"):
                given = item.get("arguments") or item.get("input") or ""
                description = one_line(f"{item['name']} {given[:400]}")
                yield events.ToolStarted(at, str(item["call_id"]), description)

    def _failure(self, error: Json, at: float) -> Failure:
        said = failures.of_error(error, at, self.session)
        return (
            self._limit(said, at) if error.get("codex_error_info") == failures.USAGE_LIMIT else said
        )

    def _limit(self, said: Failure, at: float) -> Failure:
        limits = self.state.get("limits") or {}
        if self.current("pins").get("on_reserve"):  # what the session waits for is the account
            return said._replace(kind="limit", source=ROUNDED)
        one_model = _for_one_model(limits) or "usage limit for " in said.message
        said = said._replace(model=self.current("model") if one_model else "")
        if _for_one_model(limits):
            self.state["model_limit"] = {said.model: records.string(str(limits["limit_id"]))}
        resets = [w.resets_at for w in _windows(limits) if w.percent >= 100 and w.resets_at]
        if resets and (max(resets) > at - 300 or said.reset_at is None):  # else it is stale
            return said._replace(kind="limit", reset_at=max(resets), source=events.EXACT, slack=0)
        spent = str(limits.get("rate_limit_reached_type")).startswith("workspace_")
        if said.reset_at is None and (spent or said.kind == "blocked"):
            return Failure("blocked", said.message, text=said.text)
        return said._replace(kind="limit", source=ROUNDED)


def _refused(output: object) -> str | None:
    """What the call was not allowed. The output of `exec` shows few refusals, and as failures."""
    match output:
        case str(text) | [{"text": str()}, *_, {"text": str(text)}]:
            return found.lastgroup if (found := _REFUSAL.match(text)) else None
    return None


def _mark(value: object) -> int:
    return binascii.crc32(json.dumps(value, sort_keys=True).encode())


def _for_one_model(limits: Json) -> bool:
    """A refusal by the account's limit names a tier, such as `premium`, and has no windows.

    A model's limit has a name and windows of its own, and an id such as `codex_bengalfox`.
    """
    limit_id = limits.get("limit_id")
    if limit_id in (None, "codex", "premium"):
        return False
    described = limits.get("limit_name") or limits.get("primary") or limits.get("secondary")
    return bool(described) or str(limit_id).startswith("codex_")


def _windows(limits: Json) -> tuple[Window, ...]:
    return tuple(
        Window(
            records.count(window.get("window_minutes") or 0),
            records.percent(window["used_percent"]),
            records.epoch(window.get("resets_at")),
        )
        for window in (limits.get("primary"), limits.get("secondary"))
        if window
    )
