"""Keeping the state folder from growing."""

import os
import shutil

from wakeline.daemon.chores import Chore
from wakeline.store import history
from wakeline.store.database import get_meta, set_meta
from wakeline.store.facts import RESUMES_COUNT_FOR
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import DELIVERIES, RUNS, WAKES
from wakeline.system import files, keepers, paths

EVERY = 3600.0
KEEP_SESSIONS = 90 * 86400  # a closed session cannot be resumed without its recorded launch


class Pruning(Chore):
    def tick(self) -> None:
        context, db, now = self.context, self.db, self.context.now
        if abs(now - get_meta(db, "pruned", 0)) < EVERY:
            return
        set_meta(db, "pruned", now)
        history.trim(db, context.settings.history_rows)
        for trigger in context.triggers:
            trigger.prune(context)
        old = now - context.settings.keep_jobs
        WAKES.delete(db, "ended_at < ?", old)
        DELIVERIES.delete(db, "started_at < ? AND state IN ('received', 'lost')", old)
        folders = [keepers.path(run.name) for run in RUNS.select(db, "ended_at < ?", old)]
        RUNS.delete(db, "ended_at < ?", min(old, now - RESUMES_COUNT_FOR))
        owners = "SELECT session FROM wake UNION SELECT session FROM schedule"  # paused ones too
        unused = f"key NOT IN ({owners}) AND look_at IS NULL"
        SESSIONS.delete(db, f"max(stirred_at, active_at) < ? AND {unused}", now - KEEP_SESSIONS)
        self.shift.plan("pruning", lambda: _remove(folders, now - KEEP_SESSIONS))


def _remove(folders: list[str], before: float) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    with os.scandir(paths.folder("outbox")) as entries:
        for entry in entries:
            if entry.stat().st_mtime < before:
                files.remove(entry.path)


CHORE = Pruning
