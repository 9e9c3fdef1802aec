"""Reading a Claude Code transcript."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from wakeline.core import events
from wakeline.core.events import Event
from wakeline.core.model import Json
from wakeline.core.text import one_line
from wakeline.core.wording import tokens_in
from wakeline.hosts.claude import clients, failures, payer
from wakeline.hosts.kit import records

_LAST_STOPS = ("end_turn", "stop_sequence", "refusal")


def _model_in(row: Json) -> str | None:
    if row.get("isSidechain"):
        return None
    if row["type"] == "attachment" and row["attachment"]["type"] == "model":
        return str(row["attachment"]["identity"]["modelId"])
    if row["type"] == "assistant" and row["message"]["model"] != "<synthetic>":
        return str(row.get("requestedModel") or row["message"]["model"])
    return None


def is_prompt(row: Json) -> bool:
    return row.get("type") == "user" and ("promptSource" in row or "permissionMode" in row)


def _is_asked(row: Json) -> bool:
    """Whether it is the prompt of a person or a program, rather than wakeline's or the host's."""
    if not is_prompt(row) or row.get("isSidechain"):
        return False
    # A host that is too old to name its entrypoint does not name a prompt's source either.
    is_from_outside = row.get("promptSource") in ("typed", "sdk") or "entrypoint" not in row
    return is_from_outside and not tokens_in(_text(_blocks(row["message"]["content"])))


_LAST_ASKED = (re.compile(rb'"promptSource"'), _is_asked)


class Transcript(records.Reader):
    SEEDS = (
        (re.compile(rb'"type": ?"(?:assistant|model)"'), _model_in),
        (re.compile(rb'"type": ?"assistant"'), lambda row: row["type"] == "assistant"),
        (re.compile(rb'"permissionMode"'), is_prompt),
        _LAST_ASKED,
        (re.compile(rb'"type": ?"session-owner"'), lambda row: row["type"] == "session-owner"),
    )

    ended_at = math.inf  # a later prompt is known not to be of the process in the session's launch

    def catch_up_on_client(self, path: str) -> None:
        """Look once for the client in the rows that an earlier release has read."""
        if self.state.get("client_sought"):
            return
        self.state["client_sought"] = True
        if self.state.get("position") and self._lacks_word_on_client():
            with open(path, "rb") as file:
                found = records.last_match(file, _LAST_ASKED, 0, file.seek(0, 2))
            if found:
                self._take_client(json.loads(found[1]))

    def feed(self, row: Json) -> Iterable[Event]:
        kind = row.get("type")
        if row.get("isSidechain"):
            return []
        if kind in ("user", "permission-mode") and "permissionMode" in row:
            self.pin(mode=str(row["permissionMode"]))
        if kind == "session-owner":
            self.pin(owner=records.string(payer.owner_in(row)))
        if kind not in ("user", "assistant", "attachment", "system"):
            return []
        if not self.current("cwd"):
            self.fields["cwd"] = records.string(str(row.get("cwd", "")))
        if self.session.launch is None and "entrypoint" in row and not self.current("client"):
            self.fields["headless"] = row["entrypoint"].startswith("sdk")
        model = _model_in(row)
        # A reply names the model without the suffix, such as [1m], that the user chose.
        if model and (kind == "attachment" or self._pinned_model() != model):
            self.pin(model=model)
            self.fields["model"] = failures.family(model)
        return list(getattr(self, f"_{kind}")(row, records.moment(row)))

    def _pinned_model(self) -> str:
        return str(self.current("pins").get("model", "").partition("[")[0])

    def _user(self, row: Json, at: float) -> Iterator[Event]:
        self.state["asked"] = at
        blocks = _blocks(row["message"]["content"])
        for block in blocks:
            if block["type"] == "tool_result":
                yield events.ToolEnded(at, str(block["tool_use_id"]))
        if is_prompt(row):
            yield events.TurnStarted(at)
            if _is_asked(row):
                self._doubt_launch(at)
                if self._lacks_word_on_client():
                    self._take_client(row)
            yield from (events.Received(at, token) for token in tokens_in(_text(blocks)))
        elif _text(blocks).startswith("[Request interrupted by user"):
            yield events.TurnEnded(at, "interrupted")

    def _doubt_launch(self, at: float) -> None:
        """A prompt after the recorded process has ended came by a launch that fired no hook."""
        process = (self.session.launch or {}).get("process")
        is_new = at > self.session.active_at  # a transcript that was rewritten is read again
        if is_new and process and (self.state.get("ended") == process or at > self.ended_at):
            self.fields.update(launch=None, client=None)

    def _lacks_word_on_client(self) -> bool:
        """Whether no hook has said who drives the session, and no task has taken it over."""
        known = self.current("launch") or {}
        return not (known.get("client_known") or "chosen" in known or self.session.supervised)

    def _take_client(self, prompt: Json) -> None:
        entrypoint, known = str(prompt.get("entrypoint", "cli")), self.current("launch")
        if known and entrypoint.startswith("sdk") and not self.session.headless:
            return  # a terminal has opened it since, or its editor is known already
        client, before = clients.of_entrypoint(entrypoint, known), self.current("client")
        if client and before and client["name"] == before["name"]:
            return  # which may have its user's consent
        if client or before:
            self.fields.update(client=client, headless=clients.is_headless(entrypoint, client))

    def _attachment(self, row: Json, at: float) -> Iterator[Event]:
        attachment, text = row["attachment"], ""
        if attachment["type"] == "queued_command":
            text = _text(_blocks(attachment["prompt"]))
        elif attachment["type"] == "hook_success" and attachment["hookEvent"] == "UserPromptSubmit":
            text = attachment["content"]
        yield from (events.Received(at, token) for token in tokens_in(text))

    def _assistant(self, row: Json, at: float) -> Iterator[Event]:
        message = row["message"]
        if effort := row.get("effort") or row.get("perTurnEffort"):
            self.pin(effort=str(effort))
        if row.get("isApiErrorMessage"):
            text = _text(_blocks(message["content"]))
            yield events.TurnEnded(at, "failed", failures.of_row(row, text, at, self.session))
            # `/branch` marks the rows that it copies, and `--fork-session` leaves the old id.
            origin = (row.get("forkedFrom") or {}).get("sessionId") or row.get("session_id")
            if origin not in (None, self.session.id):
                yield events.Copied(at, records.string(origin))
        elif message["model"] != "<synthetic>":
            if _is_usable(message):
                yield events.Progress(self.state.get("asked", at))
            for block in _blocks(message["content"]):
                if block["type"] == "tool_use":
                    given = json.dumps(block.get("input"), ensure_ascii=False)[:400]
                    yield events.ToolStarted(
                        at, str(block["id"]), one_line(f"{block['name']} {given}")
                    )
            if said := _text(_blocks(message["content"])):
                yield events.Said(at, said)
            if message.get("stop_reason") in _LAST_STOPS:
                yield events.TurnEnded(at, "ok")

    def _system(self, row: Json, at: float) -> Iterator[Event]:
        if row.get("subtype") == "compact_boundary":
            yield events.Compacted(at)
        elif row.get("subtype") == "informational":  # these rows differ only in their words
            if row["content"].startswith("wakeline: "):  # the mod's notice, which may quote a label
                return
            if "continue automatically" in row["content"]:
                yield events.HostContinues(at, armed=True)
            elif row["content"].startswith("Automatic continue cancelled"):
                by_user = "/rate-limit-options" in row["content"] and row.get("level") == "notice"
                yield events.HostContinues(at, armed=False, by_user=by_user)


def _is_usable(message: Json) -> bool:
    """An answer that was cut off, or lacks the call that it announces, is no progress."""
    has_call = any(block["type"] == "tool_use" for block in _blocks(message["content"]))
    return has_call or message.get("stop_reason") not in ("max_tokens", "tool_use")


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _text(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")
