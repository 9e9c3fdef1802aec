"""A Codex thread's title, last answer and tokens, from its rollouts. Codex records no cost."""

import functools
import glob
import io
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.codex import hook, observe, rollout, storage
from wakeline.hosts.kit import records, summaries, tallies
from wakeline.hosts.values import Answer, Heading, Spending, UnreadableRecord

_NAMES = "session_index.jsonl"  # a row for each title that was generated, and each /rename
_RELIST = 10  # seconds; an old subagent that is put to work again does not change its folder


class CodexSummariser(api.Summariser):
    def roots(self, home: str, since: float) -> Iterable[Heading]:
        return summaries.newest_first(observe.ROLE.recent(home, since), self._root)

    def heading(self, session: Session) -> Heading:
        with summaries.reading():
            paths = _rollouts(session)
            cwd = records.string(_head(paths[0]).get("cwd") or session.cwd)
            title = _name(session) or _first_prompt(paths[-1])
            at = summaries.written_at(paths[0])
        return Heading(session._replace(cwd=cwd, record=paths[0]), title, at)

    def answer(self, session: Session) -> Answer:
        with summaries.reading(), _whole(_rollouts(session)[0]) as file:
            rows = summaries.LastRows(file, b'"assistant"')
            for row in rows:
                if row.get("type") == "response_item" and row["payload"].get("role") == "assistant":
                    text = "".join(part.get("text", "") for part in row["payload"]["content"])
                    if text.strip():
                        return Answer(text, records.moment(row))
        if rows.gap:
            raise UnreadableRecord(rows.gap)
        return Answer()

    def spending(self, session: Session, since: float, cursor: Json | None = None) -> Spending:
        tally = _Tally(since, cursor or {})
        with summaries.reading():
            own = _rollouts(session)
            for path in reversed(own):
                tally.count(path, _whole)
            for path in _of_subagents(session, own[-1], since):
                with suppress(FileNotFoundError):  # Codex has packed or archived it meanwhile
                    tally.count(path, _whole)
        return Spending(tally.tokens, None, tally.gap, None, tally.cursor())

    def _root(self, session: Session) -> Heading | None:
        with summaries.reading():
            if not os.path.getsize(session.record):
                return None  # Codex has only just made it
            is_subagent = rollout.parent_in(_head(session.record))
        return None if is_subagent else self.heading(session)


ROLE = CodexSummariser()


def _rollouts(session: Session) -> list[str]:
    """The thread's files, newest first. It has one more for each rewind."""
    path = storage.current(session)
    if not path:
        raise UnreadableRecord(summaries.DELETED)
    if not storage.rewind_of(path):
        return [path]
    name = f"rollout-*-{glob.escape(session.id)}*"
    found = glob.glob(os.path.join(glob.escape(session.home), "sessions", "*", "*", "*", name))
    earlier = [other for other in found if other != path and other.endswith(storage.SUFFIXES)]
    return [path, *sorted(earlier, key=storage.rewind_of, reverse=True)]


@contextmanager
def _start(path: str) -> Iterator[BinaryIO]:
    """The rollout, of which only as much is unpacked as is read."""
    summaries.written_at(path)
    with open(path, "rb") as file:
        if not path.endswith(storage.PACKED):
            yield file
            return
        import zstandard  # type: ignore[import-not-found, unused-ignore]

        try:
            stream = zstandard.ZstdDecompressor().stream_reader(file)
            yield io.BufferedReader(stream)  # type: ignore[arg-type, type-var, unused-ignore]
        except zstandard.ZstdError as error:
            raise UnreadableRecord(summaries.DAMAGED) from error


@contextmanager
def _whole(path: str) -> Iterator[BinaryIO]:
    """The rollout, in a file that can be read from its end."""
    with _start(path) as file:
        if not path.endswith(storage.PACKED):
            yield file
            return
        unpacked = file.read(summaries.MOST + 1)
    if len(unpacked) > summaries.MOST:
        raise UnreadableRecord(summaries.TOO_LARGE)
    yield io.BytesIO(unpacked)


def _head(path: str) -> Json:
    with _start(path) as file:
        for row in summaries.first_rows(file, b'"session_meta"'):
            return dict(row["payload"])
    raise UnreadableRecord(summaries.DAMAGED)


def _name(session: Session) -> str:
    path = os.path.join(session.home, _NAMES)
    try:
        index = _index(path, summaries.written_at(path), os.path.getsize(path))
    except (OSError, UnreadableRecord):
        return ""
    found = index.rfind(f'"{session.id}"'.encode())
    if found < 0:
        return ""
    file = io.BytesIO(index)
    file.seek(index.rfind(b"\n", 0, found) + 1)
    rows = summaries.first_rows(io.BytesIO(file.readline()), b"thread_name")
    return summaries.title(next((row.get("thread_name") for row in rows), ""))


@functools.lru_cache(maxsize=1)
def _index(path: str, written_at: float, size: int) -> bytes:
    """The end of the file of names, which is read once for a whole list of threads."""
    with open(path, "rb") as file:
        file.seek(max(size - summaries.MOST, 0))
        return file.read(summaries.MOST)


def _first_prompt(path: str) -> str:
    with _start(path) as file:
        for row in summaries.first_rows(file, b'"UserMessage"', b'"user_message"'):
            payload = row["payload"]
            if payload.get("type") == "user_message":  # a thread in the older form of history
                return summaries.title(payload["message"])
            if payload.get("type") == "item_completed" and payload["item"]["type"] == "UserMessage":
                parts = payload["item"]["content"]
                return summaries.title(" ".join(part.get("text", "") for part in parts))
    return ""


class _Tally(tallies.Tally):
    WANTED = re.compile(b'"token_usage_record"')

    def use_in(self, row: Json, path: str) -> tallies.Use | None:
        """A fork or a subagent begins with copies of another thread's rows."""
        if row.get("type") != "token_usage_record":
            return None
        payload, thread = row["payload"], hook.thread_of(path)
        response = str(payload.get("response_id") or row["timestamp"])
        tokens = records.count(payload["usage"]["total_tokens"])
        is_copy = payload.get("thread_id", thread) != thread
        return tallies.Use(response, records.moment(row), tokens, is_copy)


def _of_subagents(session: Session, first: str, since: float) -> Iterator[str]:
    """Their rollouts lie in the folder of the day on which `first` was begun, or of a later one."""
    days = glob.glob(os.path.join(glob.escape(session.home), "sessions", "*", "*", "*"))
    for day in days:
        if day < os.path.dirname(first):
            continue
        for path in _written_in(day, os.stat(day).st_mtime_ns, since, time.time() // _RELIST):
            with suppress(UnreadableRecord), summaries.reading():  # it may be anybody's
                if _parent_of(path) == session.id:
                    yield path


@functools.lru_cache(maxsize=4096)
def _parent_of(path: str) -> str | None:
    return rollout.parent_in(_head(path))


@functools.lru_cache(maxsize=1024)
def _written_in(day: str, changed: int, since: float, period: float) -> list[str]:
    """A report asks this of the same folders for each of its sessions, and a task at each count."""
    return list(records.changed_since(day, since, 0, storage.SUFFIXES))
