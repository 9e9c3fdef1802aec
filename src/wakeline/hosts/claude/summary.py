"""A Claude Code session's title, last answer and spending, from its transcript."""

import glob
import os
from collections.abc import Iterable
from typing import BinaryIO

from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.claude import observe, transcript
from wakeline.hosts.kit import records, summaries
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

    def spending(self, session: Session, since: float) -> Spending:
        with summaries.reading():
            path = _path(session)
            own = _spending_in(path, session, since)
            folder = glob.escape(os.path.join(path.removesuffix(".jsonl"), "subagents"))
            others = [
                _spending_in(other, session, since)
                for other in glob.glob(os.path.join(folder, "**", "agent-*.jsonl"), recursive=True)
                if summaries.written_at(other) >= since
            ]
        # The cost in the session's own transcript covers its subagents.
        return own._replace(
            tokens=sum(part.tokens for part in (own, *others)),
            gap=max(part.gap for part in (own, *others)),
        )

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


def _spending_in(path: str, session: Session, since: float) -> Spending:
    """A reply has a row for each of its blocks, and the last has the final count.

    The cost is a running total, which a process writes as it ends. So the cost of a period is
    known only if a total stands between its replies and the earlier ones, and another after them.
    """
    tokens: dict[str, int] = {}
    total_after: float | None = None
    total_before: float | None = 0.0
    with _open(path) as file:
        rows = summaries.LastRows(file, b'"assistant"', b'"cost-state"')
        passed: float | None = None  # a total that stands before every reply counted so far
        for row in rows:
            if row.get("type") == "cost-state":
                passed = records.percent(row["totalCostUSD"])
                if not tokens and total_after is None:
                    total_after = passed
            elif _is_reply(row):
                if records.moment(row) < since or _is_copy(row, session):
                    total_before = passed
                    break
                usage = row["message"].get("usage") or {}
                used = sum(records.count(usage.get(f"{name}_tokens") or 0) for name in _COUNTS)
                tokens.setdefault(row["message"]["id"], used)
                passed = None
    if total_after is None or total_before is None or total_after < total_before or rows.gap:
        return Spending(sum(tokens.values()), None, rows.gap)
    return Spending(sum(tokens.values()), total_after - total_before)


def _is_copy(row: Json, session: Session) -> bool:
    """A fork begins with the rows of the session that it was made from."""
    origin = (row.get("forkedFrom") or {}).get("sessionId") or row.get("session_id")
    return origin not in (None, session.id) and not row.get("isSidechain")
