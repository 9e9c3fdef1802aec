"""A Copilot CLI session's title, last answer and tokens."""

import os
import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.copilot import NAME, RECORDS_FOLDER, record, record_file
from wakeline.hosts.kit import records, summaries, tallies
from wakeline.hosts.values import Answer, Heading, Spending, UnreadableRecord

_LAST_WORDS = {"assistant.message": "content", "session.task_complete": "summary"}


class CopilotSummariser(api.Summariser):
    def roots(self, home: str, since: float) -> Iterable[Heading]:
        """A subagent has no record of its own."""
        paths = records.changed_since(
            os.path.join(home, RECORDS_FOLDER), since, 1, ("events.jsonl",)
        )
        sessions = (Session(NAME, home, Path(path).parent.name, record=path) for path in paths)
        return summaries.newest_first(sessions, self.heading)

    def heading(self, session: Session) -> Heading:
        path = record_file(session.home, session.id)
        with summaries.reading(), _open(path) as file:
            early = list(summaries.first_rows(file, b'"session.start"', b'"user.message"'))
            if not early:
                raise UnreadableRecord(summaries.DAMAGED)
            cwd = session.cwd or records.string(early[0]["data"].get("context", {}).get("cwd", ""))
            title = _listed_title(session) or _first_prompt(early)
            return Heading(
                session._replace(cwd=cwd, record=path), title, summaries.written_at(path)
            )

    def answer(self, session: Session) -> Answer:
        with summaries.reading(), _open(record_file(session.home, session.id)) as file:
            rows = summaries.LastRows(file, *(f'"{kind}"'.encode() for kind in _LAST_WORDS))
            for row in rows:
                if row.get("type") in _LAST_WORDS and record.is_own(row):
                    words = row["data"].get(_LAST_WORDS[row["type"]]) or ""
                    if words.strip():
                        return Answer(words, records.moment(row))
        if rows.gap:
            raise UnreadableRecord(rows.gap)
        return Answer()

    def spending(self, session: Session, since: float, cursor: Json | None = None) -> Spending:
        tally = _Tally(session.id, since, cursor or {})
        with summaries.reading():
            tally.count(record_file(session.home, session.id), _open)
        return Spending(tally.tokens, gap=tally.gap, cursor=tally.cursor())

    def lacks_cost(self, session: Session, program: Sequence[str]) -> str:
        return "it records no cost in dollars"


ROLE = CopilotSummariser()


def _open(path: str) -> BinaryIO:
    summaries.written_at(path)
    return open(path, "rb")


def _listed_title(session: Session) -> str:
    """The name in Copilot's index of sessions, which /rename changes."""
    index = Path(session.home, "session-store.db")
    try:
        with closing(sqlite3.connect(f"{index.as_uri()}?mode=ro", uri=True, timeout=1)) as db:
            row = db.execute("SELECT summary FROM sessions WHERE id = ?", (session.id,)).fetchone()
    except sqlite3.Error:
        return ""
    return summaries.title(row[0]) if row else ""


def _first_prompt(rows: list[Json]) -> str:
    """A message with a `source` is Copilot's own."""
    prompts = (row["data"] for row in rows if row["type"] == "user.message" and record.is_own(row))
    return summaries.title(next((data["content"] for data in prompts if "source" not in data), ""))


class _Tally(tallies.Tally):
    """Each request has a row, a subagent's too. Its input includes what came from a cache."""

    WANTED = re.compile(rb'"session\.usage_record"')

    def __init__(self, session_id: str, since: float, cursor: Json) -> None:
        super().__init__(since, cursor)
        self._session_id = session_id

    def use_in(self, row: Json, path: str) -> tallies.Use | None:
        if row.get("type") != "session.usage_record":
            return None
        usage = row["data"]["usage"]
        used = sum(records.count(usage.get(name) or 0) for name in ("inputTokens", "outputTokens"))
        # A fork begins with the rows of the session that it was made from.
        source = (usage.get("accounting") or {}).get("sourceSessionId", self._session_id)
        is_copy = record.is_own(row) and source != self._session_id
        return tallies.Use(str(row["id"]), records.moment(row), used, is_copy)
