"""Each account's limits and its latest quota reading."""

import json
from typing import NamedTuple

from wakeline.core.events import Quota, Window
from wakeline.core.holds import applies
from wakeline.core.model import Session, Wake
from wakeline.store import clock, sessions
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS
from wakeline.store.table import Table


class Hold(NamedTuple):
    """An account's limit. The row stays after the reset, to overrule older records."""

    host: str
    home: str
    provider: str
    account: str
    model: str  # "" for a limit on all models
    seen_at: float
    until: float | None  # the reset plus the margin; None if no reset will help
    source: str  # where the time came from, in words
    message: str = ""
    read_at: float = 0  # when the quota was last asked for

    def applies_to(self, session: Session, wake: Wake | None = None) -> bool:
        """Whether it holds a session of its account, or that wake of the session."""
        return applies(self.model, session.model, wake.data.get("model") if wake else None)


HOLDS = Table("hold", Hold, "rowid")
_ACCOUNT = "host = ? AND home = ? AND provider = ? AND account = ?"
WEEK_MINUTES = 7 * 24 * 60


class Account(NamedTuple):
    host: str
    home: str
    provider: str
    account: str


def account_of(owner: Session | Hold) -> Account:
    return Account(owner.host, owner.home, owner.provider, owner.account)


def on(db: Database, account: Account) -> list[Hold]:
    return HOLDS.select(db, _ACCOUNT, *account)


def in_force(db: Database, now: float) -> list[Hold]:
    return HOLDS.select(db, "until IS NULL OR until > ?", now)


def resetting_in(db: Database, host: str, home: str, now: float) -> list[Hold]:
    return HOLDS.select(db, "host = ? AND home = ? AND until > ?", host, home, now)


def out_of_credit_in(db: Database, host: str, home: str, since: float) -> list[Hold]:
    where = "host = ? AND home = ? AND until IS NULL AND seen_at >= ?"
    return HOLDS.select(db, where, host, home, since)


def put(db: Database, hold: Hold) -> None:
    HOLDS.insert(db, hold, replace=True)
    sessions.nudge_owed(db, "host = ? AND home = ?", hold.host, hold.home)


def save_quota(db: Database, account: Account, quota: Quota) -> None:
    before = weekly(db, account)
    db.execute(
        "INSERT INTO quota VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (host, home, provider, account)"
        " DO UPDATE SET at = excluded.at, windows = excluded.windows"
        " WHERE excluded.at > at OR (excluded.at = at AND excluded.windows != windows)",
        (*account, quota.at, json.dumps(quota.windows)),
    )
    after = weekly(db, account)
    if before and (not after or after.percent < before.percent):  # may free what `reserve` holds
        sessions.nudge_owed(db, _ACCOUNT, *account)


def quota_of(db: Database, account: Account) -> Quota | None:
    return _quotas(db, _ACCOUNT, *account).get(account)


def quotas(db: Database) -> dict[Account, Quota]:
    return _quotas(db, "1")


def _quotas(db: Database, where: str, *values: object) -> dict[Account, Quota]:
    rows = db.execute(f"SELECT * FROM quota WHERE {where}", values)
    return {
        Account(host, home, provider, account): Quota(
            at, provider, account, tuple(Window(*window) for window in json.loads(windows))
        )
        for host, home, provider, account, at, windows in rows
    }


def weekly(db: Database, account: Account) -> Window | None:
    where = f"{_ACCOUNT} OR (host = ? AND home = ? AND ? = '')"
    readings = _quotas(db, where, *account, *account[:3]).values()
    windows = [w for quota in readings for w in quota.windows if w.minutes >= WEEK_MINUTES]
    return max(windows, key=lambda window: window.percent, default=None)


def accounts_in_use(db: Database) -> set[Account]:
    query = "SELECT DISTINCT host, home, provider, account FROM session"
    return {Account(*row) for row in db.execute(query)}


def accounts_owed(db: Database) -> list[tuple[Account, int, bool]]:
    """Each account that a wake waits on, one of its sessions, and whether a wake goes unforced."""
    rows = db.execute(
        "SELECT host, home, provider, account, max(key), max(state = 'sending' AND NOT forced)"
        " FROM wake JOIN session ON key = session"
        " WHERE state IN ('waiting', 'sending') GROUP BY host, home, provider, account"
    )
    return [(Account(*account), key, bool(going)) for *account, key, going in rows]


def sessions_on(db: Database, account: Account) -> list[Session]:
    return SESSIONS.select(db, _ACCOUNT, *account)


def latest_session_on(db: Database, account: Account) -> Session | None:
    return SESSIONS.first(db, f"{_ACCOUNT} AND parent IS NULL ORDER BY active_at DESC", *account)


def session_on_model(db: Database, hold: Hold) -> Session | None:
    return SESSIONS.first(db, f"{_ACCOUNT} AND model = ?", *account_of(hold), hold.model)


def latest_session_on_model(db: Database, hold: Hold) -> Session | None:
    where = f"{_ACCOUNT} AND model = ? AND parent IS NULL ORDER BY active_at DESC"
    return SESSIONS.first(db, where, *account_of(hold), hold.model)


def session_waiting_for(db: Database, hold: Hold) -> Session | None:
    """One of the account's that is owed a wake, and if possible is on the limited model."""
    owed = "key IN (SELECT session FROM wake WHERE state IN ('waiting', 'blocked'))"
    where = f"{_ACCOUNT} AND {owed} ORDER BY model = ? DESC"
    return SESSIONS.first(db, where, *account_of(hold), hold.model)


def mend_times(db: Database, now: float) -> None:
    """After the clock was set back."""
    lifted = "until = seen_at AND until > ?1"
    db.execute(f"UPDATE hold SET until = ?2 WHERE {lifted}", (now + 1, now - 300))
    # To a clock that is over a week ahead, a service's own reset time has passed. So a later
    # one was counted from that clock, as for "try again in 2 hours".
    db.execute(
        "UPDATE hold SET until = ?1 + (until - seen_at) WHERE until > seen_at AND seen_at > ?2",
        (now, now + WEEK_MINUTES * 60),
    )
    clock.mend_stamps(db, now, "hold", "seen_at")
    clock.mend_stamps(db, now, "quota", "at")
