"""A Claude Code session's title, last answer and spending, from its transcript."""

import glob
import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.claude import observe, transcript
from wakeline.hosts.kit import records, summaries, tallies
from wakeline.hosts.values import Answer, Heading, Spending, UnreadableRecord

# The rows that hold a title, and its field. One that the user chose wins over a generated one.
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle"}
_TITLE_MARKS = tuple(f'"{kind}"'.encode() for kind in _TITLES)
_COUNTS = ("input", "output", "cache_creation_input", "cache_read_input")


class ClaudeSummariser(api.Summariser):
    def roots(self, home: str, since: float) -> Iterable[Heading]:
        return summaries.newest_first(observe.ROLE.recent(home, since), self._root)

    def heading(self, session: Session) -> Heading:
        with summaries.reading():
            path = _path(session)
            at = summaries.written_at(path)
            with open(path, "rb") as file:
                early = list(summaries.first_rows(file, b'"user"', b'"cwd"', *_TITLE_MARKS))
                last = summaries.LastRows(file, *_TITLE_MARKS, most=summaries.HEAD)
                title = _title([*last, *reversed(early)]) or _first_prompt(early)
            if not early and last.gap:
                raise UnreadableRecord(last.gap)
            cwd = next((records.string(row["cwd"]) for row in early if "cwd" in row), session.cwd)
        return Heading(session._replace(cwd=cwd, record=path), title, at)

    def answer(self, session: Session) -> Answer:
        with summaries.reading(), _open(_path(session)) as file:
            rows = summaries.LastRows(file, b'"assistant"')
            for row in rows:
                if _is_reply(row) and not row.get("isSidechain") and _text(row).strip():
                    return Answer(_text(row), records.moment(row))
        if rows.gap:
            raise UnreadableRecord(rows.gap)
        return Answer()

    def spending(self, session: Session, since: float, cursor: Json | None = None) -> Spending:
        with summaries.reading():
            path = _path(session)
            tally = _Tally(session._replace(record=path), since, cursor or {})
            tally.count(path, _open)
            folder = glob.escape(os.path.join(path.removesuffix(".jsonl"), "subagents"))
            for other in glob.glob(os.path.join(folder, "**", "agent-*.jsonl"), recursive=True):
                if summaries.written_at(other) >= since:
                    tally.count(other, _open)
        return tally.spending()

    def lacks_cost(self, session: Session, program: Sequence[str]) -> str:
        return ""

    def _root(self, session: Session) -> Heading | None:
        """A transcript with no folder has had no prompt."""
        heading = self.heading(session)
        return heading if heading.session.cwd else None


ROLE = ClaudeSummariser()


def _path(session: Session) -> str:
    if os.path.exists(session.record):
        return session.record
    for found in observe.ROLE.find(session.home, session.id):
        if found.record:
            return found.record
    raise UnreadableRecord(summaries.DELETED)


def _open(path: str) -> BinaryIO:
    summaries.written_at(path)
    return open(path, "rb")


def _title(newest_first: list[Json]) -> str:
    """Claude Code writes its titles again as a transcript grows, to keep them near the end."""
    for kind, field in _TITLES.items():
        latest = next((row.get(field) for row in newest_first if row.get("type") == kind), "")
        if summaries.title(latest):
            return summaries.title(latest)
    return ""


def _first_prompt(rows: list[Json]) -> str:
    """What Claude Code itself puts into a prompt, such as a slash command, is in tags."""
    prompts = (_text(row) for row in rows if transcript.is_prompt(row) and not row.get("isMeta"))
    return summaries.title(next((text for text in prompts if not text.startswith("<")), ""))


def _is_reply(row: Json) -> bool:
    """Errors are written down as answers of a model called <synthetic>."""
    return row.get("type") == "assistant" and row["message"]["model"] != "<synthetic>"


def _text(row: Json) -> str:
    content = row["message"]["content"]
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")


class _Tally(tallies.Tally):
    """A reply has a row for each of its blocks, and the last has the final count.

    The cost is a running total, subagents included, which a process writes as it ends. So a
    period's is exact only if a total stands before its first reply, and another after its last.
    """

    WANTED = re.compile(b'"assistant"|"cost-state"')

    def __init__(self, session: Session, since: float, cursor: Json) -> None:
        super().__init__(since, cursor)
        self._session = session
        self._total: float = cursor.get("total", 0)
        self._total_before: float = cursor.get("total_before", 0)
        self._is_exact_at_start: bool = cursor.get("is_exact_at_start", True)
        self._is_exact_at_end: bool = cursor.get("is_exact_at_end", False)

    def use_in(self, row: Json, path: str) -> tallies.Use | None:
        if not _is_reply(row):
            return None
        usage, at = row["message"].get("usage") or {}, records.moment(row)
        used = sum(records.count(usage.get(f"{name}_tokens") or 0) for name in _COUNTS)
        return tallies.Use(str(row["message"]["id"]), at, used, _is_copy(row, self._session))

    def begin(self, file: BinaryIO, path: str, position: int) -> None:
        if position and path == self._session.record:
            seed = (re.compile(b'"cost-state"'), _total_in)
            found = records.last_match(file, seed, max(position - summaries.MOST, 0), position)
            self._total = self._total_before = _total_in(json.loads(found[1])) if found else 0
            self._is_exact_at_start = False

    def note(self, row: Json, path: str, use: tallies.Use | None) -> None:
        if path != self._session.record:
            return
        if use:
            self._is_exact_at_end = False
        elif row.get("type") == "cost-state":
            total = _total_in(row)
            if not self.tokens:
                self._total_before, self._is_exact_at_start = total, True
            elif total < self._total:  # a process has begun again from nothing
                self._total_before -= self._total
            self._total, self._is_exact_at_end = total, True

    def spending(self) -> Spending:
        cursor = self.cursor() | {
            "total": self._total,
            "total_before": self._total_before,
            "is_exact_at_start": self._is_exact_at_start,
            "is_exact_at_end": self._is_exact_at_end,
        }
        cost = self._total - self._total_before
        is_exact = self._is_exact_at_start and self._is_exact_at_end and not self.gap
        return Spending(self.tokens, cost if is_exact else None, self.gap, cost, cursor)


def _total_in(row: Json) -> float:
    return records.percent(row["totalCostUSD"]) if row.get("type") == "cost-state" else 0


def _is_copy(row: Json, session: Session) -> bool:
    """A fork begins with the rows of the session that it was made from."""
    origin = (row.get("forkedFrom") or {}).get("sessionId") or row.get("session_id")
    return origin not in (None, session.id) and not row.get("isSidechain")
