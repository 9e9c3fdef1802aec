"""Gathering from the store what `core.decision.decide` needs."""

from collections.abc import Iterable

from wakeline.core.decision import Facts
from wakeline.core.durations import format_duration
from wakeline.core.events import Window
from wakeline.core.model import Hold, Session
from wakeline.core.settings import Settings
from wakeline.store import holds
from wakeline.store.database import Database, is_enabled
from wakeline.store.table import Table
from wakeline.store.wakes import RUNS

STALE_READING = 3600.0
RESUMES_COUNT_FOR = 86400  # seconds, towards `resumes_per_day`
_RESUMES = "started_at > ? AND source = '' AND purpose = 'turn'"
_BULKY = {"launch": "NULL AS launch", "cursor": "NULL AS cursor", "pins": "'{}' AS pins"}
_COLUMNS = ", ".join(_BULKY.get(field, field) for field in Session._fields)
# For reports: sessions without what only an adapter reads, which is most of the cost of a row.
BRIEF_SESSIONS = Table(f"(SELECT {_COLUMNS} FROM session)", Session, "key", json=("pins",))


class FactFinder:
    """A snapshot for one transaction or one report, however many sessions it covers."""

    def __init__(self, db: Database, settings: Settings, now: float) -> None:
        self._db, self._settings, self._now = db, settings, now
        self.enabled = is_enabled(db)
        self._accounts: dict[holds.Account, tuple[list[Hold], Window | None]] = {}
        self._in_flight = {
            key
            for (key,) in db.execute(
                "SELECT session FROM delivery WHERE state = 'sending'"
                " UNION SELECT session FROM run WHERE ended_at IS NULL"
            )
        }

    def about(self, session: Session) -> Facts:
        where, since = f"session = ? AND {_RESUMES}", self._now - RESUMES_COUNT_FOR
        return self._facts(session, RUNS.count(self._db, where, session.key, since))

    def about_all(self, sessions: Iterable[Session]) -> dict[int, Facts]:
        """`about`, by session key, without a query for each."""
        query = f"SELECT session, count(*) FROM run WHERE {_RESUMES} GROUP BY session"
        resumes = dict(self._db.execute(query, (self._now - RESUMES_COUNT_FOR,)))
        return {s.key: self._facts(s, resumes.get(s.key, 0)) for s in sessions}

    def _facts(self, session: Session, resumes: int) -> Facts:
        account = holds.account_of(session)
        if account not in self._accounts:
            self._accounts[account] = holds.on(self._db, account), holds.weekly(self._db, account)
        return Facts(
            self._now,
            self._settings,
            self.enabled,
            session,
            *self._accounts[account],
            resumes_today=resumes,
            in_flight=session.key in self._in_flight,
        )


def reserve_doubt(db: Database, account: holds.Account, now: float) -> str:
    """Why `reserve` cannot be trusted for the account, or "" if it can."""
    weekly = holds.weekly(db, account)
    if not weekly or (weekly.resets_at or 0) <= now:
        return f"reserve holds nothing on {account.host}: there is no reading of this week's use"
    readings = holds.quotas(db, "host = ? AND home = ?", account.host, account.home).values()
    age = now - max(reading.at for reading in readings if weekly in reading.windows)
    if age > STALE_READING:
        return f"reserve goes by a reading of {account.host} that is {format_duration(age)} old"
    return ""
