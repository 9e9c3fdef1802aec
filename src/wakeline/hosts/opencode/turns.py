"""The events in a session's messages.

OpenCode rewrites a row as its step goes on, so the same rows are read again at each look. Every
event has a key, by which the caller leaves out those that it has already passed on.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from wakeline.core import events, wording
from wakeline.core.events import Event, TurnEnded
from wakeline.core.model import Json, Session
from wakeline.core.text import one_line
from wakeline.hosts.kit import records
from wakeline.hosts.opencode import failures
from wakeline.hosts.opencode.database import Message, Part

# Esc and closing the terminal leave the same row. Only closing disposes of the plugin, at once.
CLOSING = 1000  # milliseconds
REJECTED = ("The user rejected permission", "The user dismissed")
_ANSWERS = ("text", "reasoning", "tool")

Keyed = tuple[str, Event]
Stop = Literal["interrupted", "died"]


class Turns:
    """`marks` are the plugin's: the last status of each type, and when it was disposed of."""

    def __init__(self, session: Session, marks: Json, now: float) -> None:
        self._session, self._marks, self._now = session, marks, now * 1000
        self._closed = session.presence == "closed"
        self.damaged = False

    def read(self, rows: Sequence[Message]) -> Iterator[tuple[Message, Keyed]]:
        prompts: list[Message] = []  # those that no request has carried yet
        for row in rows:
            try:
                if row.data is None:
                    raise ValueError("not a message")
                if row.data["role"] == "user":
                    prompts.append(row)
                elif row.data["role"] == "assistant":
                    found = list(self._step(row, row.data, prompts, row is rows[-1]))
                    for _, event in found:
                        records.instant(event.at)
                    yield from ((row, keyed) for keyed in found)
                    prompts = []
            except records.MISSHAPEN:
                self.damaged = True
        # Its process ended before the request, but every later request will carry it.
        if self._closed and (receipts := list(_receipts(prompts))):
            last = prompts[-1]
            yield last, (f"turn {last.id}", events.TurnStarted(last.created / 1000))
            yield from ((last, keyed) for keyed in receipts)

    def plugin_missed(self, prompted_at: int) -> bool:
        """Whether the prompt came after all that the plugin saw, so to an unknown process."""
        try:
            last_seen = max(map(self._mark, ("request", "busy", "retry", "idle")))
        except records.MISSHAPEN:
            return False  # damaged marks say as little as none
        return 0 < last_seen < prompted_at

    def _step(
        self, row: Message, data: Json, prompts: Sequence[Message], is_last: bool
    ) -> Iterator[Keyed]:
        asked_at, done = row.created / 1000, data["time"].get("completed")
        if not data.get("summary"):
            yield f"turn {data['parentID']}", events.TurnStarted(asked_at)
        yield from _receipts(prompts)
        retry = self._marks.get("retry")
        if retry and row.created <= retry["at"] <= (done or self._now):
            asked_at = retry["next"] / 1000
            yield from self._wait(row, retry, done)
            if self._mark("busy") < retry["at"] and not _has_result(data):
                return
        if _is_progress(row, data):
            yield f"progress {row.id}", events.Progress(asked_at)
        if not data.get("summary"):
            yield from _work(row.parts, asked_at)
        if done and (ending := self._ending(row, data, done, is_last)):
            yield f"end {row.id}", ending

    def _wait(self, row: Message, retry: Json, done: int | None) -> Iterator[Keyed]:
        """OpenCode's own wait before its next try, which it does not store."""
        at, key = retry["at"] / 1000, f"{row.id} {retry['at']}"
        limit = failures.of_wait(retry, self._session)
        went_on = self._mark("busy") >= retry["at"] or _has_result(row.data or {})
        stop = None if went_on else self._stop(done) if done else "died" if self._closed else None
        if limit and limit.source == failures.OWN_RETRY:
            yield f"limit {key}", TurnEnded(at, "failed", limit)
            yield f"waits {key}", events.HostContinues(at, armed=True)
            if went_on:
                yield f"goes on {key}", events.TurnStarted(retry["next"] / 1000)
            elif stop:
                by_user = stop == "interrupted"
                yield f"stop {key}", events.HostContinues((done or 0) / 1000 or at, False, by_user)
        elif stop == "died" and (cause := failures.of_dropped_wait(retry, self._session)):
            yield f"stop {key}", TurnEnded(at, "failed", cause)
        elif stop and done:
            yield f"stop {key}", TurnEnded(done / 1000, stop)

    def _ending(self, row: Message, data: Json, done: int, is_last: bool) -> Event | None:
        at, error = done / 1000, data.get("error")
        if error and error["name"] == "MessageAbortedError":
            return TurnEnded(at, stop) if (stop := self._stop(done, is_last)) else None
        if error:
            return TurnEnded(at, "failed", failures.of_error(error, at, self._session))
        if data.get("summary"):
            return events.Compacted(at) if data.get("finish") else None
        if _is_cut_short(row, data):
            return TurnEnded(at, "failed", failures.CUT_SHORT)
        if not (tools := [part for part in row.parts if part.type == "tool"]):
            return TurnEnded(at, "ok") if data.get("finish") not in (None, "unknown") else None
        # A rejected permission ends the turn, and only the status shows that.
        rejected = any((tool.error or "").startswith(REJECTED) for tool in tools)
        over = self._closed or self._mark("idle") >= row.created
        return TurnEnded(at, "ok") if rejected and is_last and over else None

    def _stop(self, done: int, is_last: bool = True) -> Stop | None:
        """Why a step was aborted, or None while it is too early to tell."""
        idle_at, disposed_at = self._mark("idle"), self._mark("disposed")
        stopped_at = idle_at if is_last and done < idle_at < disposed_at else done
        if abs(disposed_at - stopped_at) <= CLOSING:
            return "died"
        settled = self._closed or not is_last or self._now - done > 2 * CLOSING
        return "interrupted" if settled else None

    def _mark(self, name: str) -> int:
        return int(self._marks.get(name, {}).get("at", 0))


def _has_result(data: Json) -> bool:
    return bool(data.get("finish") or data.get("error"))


def _is_progress(row: Message, data: Json) -> bool:
    """Words that are still coming in are none yet, since the step may be cut off or fail."""
    if not data["time"].get("completed"):
        return any(part.type == "tool" and part.status != "pending" for part in row.parts)
    has_answer = any(part.type in _ANSWERS for part in row.parts)
    is_finished = data.get("finish") not in (None, "error")
    return (has_answer or is_finished) and not data.get("error") and not _is_cut_short(row, data)


def _is_cut_short(row: Message, data: Json) -> bool:
    """OpenCode ends the turn at the model's output limit, and records no error."""
    return data.get("finish") == "length" and all(part.type != "tool" for part in row.parts)


def _work(parts: Sequence[Part], at: float) -> Iterator[Keyed]:
    for part in parts:
        if part.type == "text" and part.ended and part.text and part.text.strip():
            yield f"said {part.id}", events.Said(at, part.text)
        elif part.type == "tool" and part.status != "pending":
            description = one_line(f"{part.tool} {part.input}")
            yield f"call {part.id}", events.ToolStarted(at, part.id, description)
            if part.status != "running":
                yield f"result {part.id}", events.ToolEnded(at, part.id)


def _receipts(prompts: Sequence[Message]) -> Iterator[Keyed]:
    for prompt in prompts:
        for token in wording.tokens_in(" ".join(part.text or "" for part in prompt.parts)):
            yield f"received {token}", events.Received(prompt.created / 1000, token)
