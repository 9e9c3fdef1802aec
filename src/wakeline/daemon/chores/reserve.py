"""Keeping the reading fresh that `reserve` goes by, and saying when a wake went without one."""

from wakeline.daemon.chores import Chore, quota
from wakeline.daemon.shift import Shift
from wakeline.store import holds
from wakeline.store.facts import reserve_doubt
from wakeline.store.sessions import SESSIONS

EVERY = 1800.0
_OWED = (
    "SELECT host, home, provider, account, max(key), max(state = 'sending' AND NOT forced)"
    " FROM wake JOIN session ON key = session"
    " WHERE state IN ('waiting', 'sending') GROUP BY host, home, provider, account"
)


class Reserve(Chore):
    def __init__(self, shift: Shift) -> None:
        super().__init__(shift)
        self._read: dict[holds.Account, float] = {}  # the half hour in which each was last done
        self._said: dict[holds.Account, float] = {}

    def tick(self) -> None:
        now, self.next_at = self.context.now, None
        if not self.context.settings.reserve:
            return
        period = now // EVERY
        for host, home, provider, name, key, going in self.db.execute(_OWED).fetchall():
            account, self.next_at = holds.Account(host, home, provider, name), (period + 1) * EVERY
            unsaid = going and self._said.get(account) != period
            if unsaid and (doubt := reserve_doubt(self.db, account, now)):
                self._said[account] = period
                self.context.log(None, "unmetered", doubt)
            if provider and self._read.get(account) != period:
                self._read[account] = period
                quota.ask(self.shift, SESSIONS.get(self.db, key))


CHORE = Reserve
