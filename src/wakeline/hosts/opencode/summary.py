"""An OpenCode session's title, last answer and spending, from its database."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.kit import records, summaries
from wakeline.hosts.opencode import NAME, database, observe, prices
from wakeline.hosts.values import Answer, Heading, Spending, UnreadableRecord

_UNTITLED = re.compile(r"(New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z")
_HEADINGS = "SELECT id, directory, substr(title, 1, 4000), time_updated FROM session"
_LAST_TEXT = """
    SELECT CAST(json_extract(p.data, '$.text') AS TEXT),
           coalesce(json_extract(m.data, '$.time.completed'), m.time_created)
    FROM message m CROSS JOIN part p ON p.message_id = m.id
    WHERE m.session_id = ?1 AND m.time_created >= ?2 AND json_valid(m.data) AND json_valid(p.data)
      AND json_extract(m.data, '$.role') = 'assistant'
      AND json_extract(m.data, '$.summary') IS NOT 1
      AND json_extract(p.data, '$.type') = 'text'
      AND trim(json_extract(p.data, '$.text'), char(9, 10, 13, 32)) != ''
    ORDER BY m.time_created DESC, m.id DESC, p.id DESC LIMIT 1
"""
_COUNTS = ("input", "output", "reasoning", "cache.read", "cache.write")
_TOKENS = " + ".join(f"coalesce(json_extract(data, '$.tokens.{name}'), 0)" for name in _COUNTS)
_FAMILY = """
    WITH RECURSIVE family(id, began) AS (
        SELECT id, time_created FROM session WHERE id = ?
        UNION SELECT s.id, s.time_created FROM session s JOIN family f ON s.parent_id = f.id
    )
    SELECT id, began FROM family
"""
_ANSWERS = f"""
    SELECT id, time_created, data IS NULL, {_TOKENS}, coalesce(json_extract(data, '$.cost'), 0)
    FROM (
        SELECT id, time_created, iif(json_valid(data), data, NULL) AS data FROM message
        WHERE session_id = ? AND time_created >= ?
    )
    WHERE data IS NULL OR json_extract(data, '$.role') = 'assistant' ORDER BY time_created
"""
_UNSETTLED = 3  # of a session's last answers, whose figures OpenCode may yet fill in


class OpenCodeSummariser(api.Summariser):
    def roots(self, home: str, since: float) -> Iterable[Heading]:
        path = observe.database_of(Session(NAME, home, ""))
        if not os.path.exists(path):
            return  # OpenCode has never run
        wanted = "parent_id IS NULL AND time_archived IS NULL AND time_updated >= ?"
        with _opened(path) as db:
            query = f"{_HEADINGS} WHERE {wanted} ORDER BY time_updated DESC"
            rows = db.execute(query, (since * 1000,)).fetchall()
        for session_id, *rest in rows:
            yield _heading(Session(NAME, home, session_id, record=path), *rest)

    def heading(self, session: Session) -> Heading:
        with _holding(session) as db:
            _, *rest = db.execute(f"{_HEADINGS} WHERE id = ?", (session.id,)).fetchone()
        return _heading(session, *rest)

    def answer(self, session: Session) -> Answer:
        with _holding(session) as db:
            since = database.start_of_tail(db, session.id, 1000)
            row = db.execute(_LAST_TEXT, (session.id, since)).fetchone()
            return Answer(row[0], records.epoch(row[1] / 1000) or 0) if row else Answer()

    def spending(self, session: Session, since: float, cursor: Json | None = None) -> Spending:
        cursor = cursor or {}
        tokens, cost, gap = cursor.get("tokens", 0), cursor.get("cost", 0), cursor.get("gap", "")
        places = dict(cursor.get("places", {}))
        with _holding(session) as db:
            for member, began in db.execute(_FAMILY, (session.id,)).fetchall():
                # A fork begins with copies of messages, which are older than the fork itself.
                start, counted = places.get(member) or (max(since * 1000, began), {})
                rows = db.execute(_ANSWERS, (member, start)).fetchall()
                figures = {}
                for answer, _, is_damaged, used, price in rows:
                    old_used, old_price = counted.get(answer, (0, 0))
                    used = max(records.count(used), old_used)
                    price = max(records.percent(price), old_price)
                    tokens, cost = tokens + (used - old_used), cost + (price - old_price)
                    figures[answer] = [used, price]
                    gap = summaries.PARTLY_DAMAGED if is_damaged else gap
                if rows:
                    start = rows[-_UNSETTLED:][0][1]
                    places[member] = [start, {r[0]: figures[r[0]] for r in rows if r[1] >= start}]
        cursor = {"tokens": tokens, "cost": cost, "gap": gap, "places": places}
        # OpenCode writes 0 for a model whose price it does not know.
        return Spending(tokens, cost or None, gap, cost or None, cursor)

    def lacks_cost(self, session: Session, program: Sequence[str]) -> str:
        return prices.lacking(session, program)


ROLE = OpenCodeSummariser()


def _heading(session: Session, folder: object, title: object, updated: object) -> Heading:
    if not isinstance(folder, str) or not isinstance(updated, int) or not 0 <= updated < 1e13:
        return Heading(session, "", 0, summaries.DAMAGED)
    shown = "" if _UNTITLED.fullmatch(str(title)) else summaries.title(title)
    return Heading(session._replace(cwd=folder), shown, updated / 1000)


@contextmanager
def _opened(path: str) -> Iterator[sqlite3.Connection]:
    try:
        with summaries.reading(), database.opened(path) as db:
            yield db
    except database.Unreadable as error:
        raise UnreadableRecord(str(error)) from error


@contextmanager
def _holding(session: Session) -> Iterator[sqlite3.Connection]:
    """The database, if it still has the session."""
    with _opened(observe.database_of(session)) as db:
        if not db.execute("SELECT 1 FROM session WHERE id = ?", (session.id,)).fetchone():
            raise UnreadableRecord(summaries.DELETED)
        yield db
