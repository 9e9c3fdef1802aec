"""Gathering from the store what `core.decision.decide` needs."""

from wakeline.core.decision import Facts
from wakeline.core.events import Window
from wakeline.core.model import Hold, Session
from wakeline.core.settings import Settings
from wakeline.store import holds
from wakeline.store.database import Database, get_meta
from wakeline.store.wakes import RUNS


class FactFinder:
    """A snapshot for one transaction or one report, however many sessions it covers."""

    def __init__(self, db: Database, settings: Settings, now: float) -> None:
        self._db, self._settings, self._now = db, settings, now
        self.enabled = bool(get_meta(db, "enabled", True))
        self._accounts: dict[holds.Account, tuple[list[Hold], Window | None]] = {}
        self._in_flight = {
            key
            for (key,) in db.execute(
                "SELECT session FROM delivery WHERE state = 'sending'"
                " UNION SELECT session FROM run WHERE ended_at IS NULL"
            )
        }

    def about(self, session: Session) -> Facts:
        account = holds.account_of(session)
        if account not in self._accounts:
            self._accounts[account] = holds.on(self._db, account), holds.weekly(self._db, account)
        where = "session = ? AND started_at > ? AND source = '' AND purpose = 'turn'"
        return Facts(
            self._now,
            self._settings,
            self.enabled,
            session,
            *self._accounts[account],
            resumes_today=RUNS.count(self._db, where, session.key, self._now - 86400),
            in_flight=session.key in self._in_flight,
        )
