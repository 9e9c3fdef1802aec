"""Ending the processes of a cancelled condition, or of a job that is to be killed."""

from functools import partial

from wakeline.daemon.chores import Chore
from wakeline.store.jobs import JOBS
from wakeline.system import keepers


class Stopping(Chore):
    def tick(self) -> None:
        now, soon = self.context.now, self.next_at
        doomed = JOBS.select(self.db, "ended_at IS NULL AND stop = 1")
        self.pending = bool(doomed)
        if soon is None or abs(soon - now) > 1 or now >= soon:
            # Again and again, since a keeper that is still starting has nothing to stop yet.
            self.next_at = now + 1 if doomed else None
            for job in doomed:
                self.shift.plan(f"stop {job.id}", partial(_stop, job.id))


def _stop(name: str) -> None:
    keepers.stop(name)
    keepers.announce(name)  # a keeper that is itself stopped cannot


CHORE = Stopping
