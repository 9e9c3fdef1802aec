"""At the start: find the sessions that stopped while no daemon ran and no hook told of it."""

from functools import partial

from wakeline import hosts
from wakeline.core.decision import STALE_AFTER
from wakeline.core.model import Session
from wakeline.daemon.chores import Chore
from wakeline.store import sessions
from wakeline.store.database import get_meta, set_meta
from wakeline.system import homes


class Sweep(Chore):
    _begun = False

    def tick(self) -> None:
        if self._begun:
            return
        self._begun, now = True, self.context.now
        places = {(home.host, home.path) for home in homes.known()}
        places |= set(self.db.execute("SELECT DISTINCT host, home FROM session"))
        for host, home in sorted(places):
            if host in hosts.NAMES:
                self._sweep(host, home, now)

    def _sweep(self, host: str, home: str, now: float) -> None:
        mark = f"swept {host} {home}"
        since = max(min(get_meta(self.db, mark, 0), now) - 2, now - STALE_AFTER)
        observer = self.shift.world.observer(host)

        def store(found: list[Session] | Exception) -> None:
            if not isinstance(found, Exception):
                for session in found:
                    self.shift.attempt(partial(self._store, session))
                set_meta(self.db, mark, now)

        self.shift.plan(mark, lambda: list(observer.recent(home, since)), store)

    def _store(self, session: Session) -> None:
        sessions.nudge(self.db, sessions.ensure(self.db, session).key)


CHORE = Sweep
