"""Noticing that a session with a held wake was reopened, in a host that fires no hook for it."""

from wakeline.daemon.chores import Chore

# Where the system reports no change in a folder, and for a lock file left by a crash.
POLL = 15.0
_HELD = (
    "SELECT DISTINCT host, home FROM session WHERE presence = 'closed' AND key IN"
    " (SELECT session FROM wake WHERE state = 'waiting' AND due_at <= ?"
    " AND if_closed IS NOT 'resume')"
)
_STIR = (
    "UPDATE session SET look_at = 0, stirred_at = ?"
    " WHERE id = ? AND id != '' AND host = ? AND home = ? AND presence = 'closed'"
    " AND problem = '' AND look_at IS NOT 0"
)


class Reopening(Chore):
    def tick(self) -> None:
        now, folders = self.context.now, []
        for host, home in self.db.execute(_HELD, (now,)).fetchall():
            observer = self.shift.world.observer(host)
            if folder := observer.watched(home):
                folders.append(folder)
                self.db.executemany(_STIR, [(now, i, host, home) for i in observer.opened(home)])
        self.folders = tuple(folders)
        self.next_at = (now // POLL + 1) * POLL if folders else None


CHORE = Reopening
