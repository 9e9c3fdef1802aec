"""Asking a host for the quota of a limited account, which may time the limit or lift it."""

import math

from wakeline.core.events import EXACT, Quota
from wakeline.core.model import Hold, Session
from wakeline.daemon.chores import Chore
from wakeline.daemon.shift import Shift
from wakeline.store import holds
from wakeline.store.sessions import SESSIONS
from wakeline.triggers import limit

EVERY = 1800.0
_OWED = "key IN (SELECT session FROM wake WHERE state IN ('waiting', 'blocked'))"


class QuotaReading(Chore):
    def tick(self) -> None:
        now, times = self.context.now, []
        for hold in holds.in_force(self.db, now):
            due = (hold.read_at or (hold.seen_at if hold.source == EXACT else 0)) + EVERY
            # Near the reset a reading gains nothing, and could cut the margin short.
            if hold.model or (hold.until or math.inf) < max(due, now) + 60:
                continue
            if due > now:
                times.append(due)
            else:
                self._read(hold)
                times.append(now + EVERY)
        self.next_at = min(times, default=None)

    def _read(self, hold: Hold) -> None:
        account = holds.account_of(hold)
        if not (session := SESSIONS.first(self.db, f"{holds.ACCOUNT} AND {_OWED}", *account)):
            return
        holds.HOLDS.insert(self.db, hold._replace(read_at=self.context.now), replace=True)
        ask(self.shift, session)


def ask(shift: Shift, session: Session) -> None:
    """Have the quota of the session's account read, beside the loop."""
    account = holds.account_of(session)
    observer, program = shift.world.observer(session.host), shift.program(session)

    def store(quota: Quota | Exception | None) -> None:
        # The user may have signed in to another account, whose quota says nothing of this one.
        if not isinstance(quota, Quota) or quota.provider != account.provider:
            return
        if quota.account == account.account or not (quota.account and account.account):
            limit.on_quota(shift.context, account, quota)

    shift.plan(f"quota {account}", lambda: observer.quota(session, program), store)


CHORE = QuotaReading
