"""Keeping a WSL distribution up while a wake is owed or a headless run works."""

import time

from wakeline.features.api import Chore
from wakeline.store import wakes
from wakeline.store.database import Database, get_meta, is_enabled, set_meta
from wakeline.system import awake, wsl

# Windows waits 15 s, so there is time to replace a holder that has ended with its terminal.
CHECK_EVERY = 4.0
MOST_FAILURES = 2  # in a row, before the user is told
RETRY = 600.0
_FAILED = "wsl_not_held"


def problem(db: Database) -> str:
    """For `status`: why the wakes that are owed may be late, or ""."""
    if not (get_meta(db, _FAILED, False) and wakes.any_owed(db)):
        return ""
    return (
        "wsl.exe could not keep this distribution up, so wakes stop soon after its last terminal "
        f"closes; {wsl.REMEDY}"
    )


class Distribution(Chore):
    _holder: awake.Inhibitor | None = None
    _failures = 0
    _since = 0.0  # when the last holder was started, on the monotonic clock

    def tick(self) -> None:
        self.next_at = None
        if not wsl.is_inside():
            return
        if wakes.any_running(self.db) or (is_enabled(self.db) and wakes.any_owed(self.db)):
            self._hold()
        else:
            self.close()

    def close(self) -> None:
        if self._holder:
            self._holder.release()
        self._holder = None

    def _hold(self) -> None:
        age = time.monotonic() - self._since
        if self._holder and self._holder.problem():
            self._failures += 1
            self.close()
        elif self._holder and age >= CHECK_EVERY:
            self._failures = 0
        has_failed = self._failures >= MOST_FAILURES
        if not self._holder and (not has_failed or age >= RETRY):
            self._holder, self._since = self.runtime.world.hold_distribution(), time.monotonic()
        if has_failed != get_meta(self.db, _FAILED, False):
            set_meta(self.db, _FAILED, has_failed)
        self.next_at = self.context.now + (CHECK_EVERY if self._holder else RETRY - age)
