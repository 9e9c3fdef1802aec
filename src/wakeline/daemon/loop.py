"""The daemon's life: take the lock, pass and sleep while anything is owed, let go."""

import os
import sqlite3
import time
from contextlib import closing

from wakeline import features, hosts
from wakeline.core.errors import UserError
from wakeline.daemon import intake
from wakeline.daemon.engine import Engine
from wakeline.daemon.runtime import Runtime
from wakeline.daemon.world import World
from wakeline.features.api import log
from wakeline.ipc import calm, doorbell, inbox, takeover
from wakeline.ipc.waiter import Waiter
from wakeline.store import database, history, sessions, settings
from wakeline.store.database import Database
from wakeline.system import files, installation, locks, paths

RETRY_STORE = 5.0
GIVE_UP_AFTER = 3600.0  # of a store that cannot be written; the next hook starts a new daemon
FAILURE_COUNTS_FOR = 86400.0  # for so long, a good turn may end a warning or a limit
CACHE_KIB = 8192  # holds the rows of some 2,500 waiting sessions, so a poll leaves the disk alone


class Daemon:
    def __init__(self) -> None:
        self._lock: int | None = None
        self._failing_since: float | None = None  # on the monotonic clock

    def take_lock(self, patience: float) -> bool:
        paths.folder()
        self._lock = locks.acquire(doorbell.lock_file(), patience)
        if self._lock is None and takeover.is_due() and (claim := takeover.claim()) is not None:
            doorbell.signal(doorbell.address())
            self._lock = locks.acquire(doorbell.lock_file(), takeover.PATIENCE)
            os.close(claim)
        if self._lock is not None:
            takeover.publish()
        doorbell.started()
        return self._lock is not None

    def serve(self) -> None:
        """Returns, without the lock, when nothing is owed or this code has been replaced."""
        waiter = Waiter()
        while self._is_current():
            try:
                files.write(paths.state("daemon.pid"), str(os.getpid()).encode())
                with closing(database.connect()) as db:
                    self._serve_store(db, waiter)
                break
            except UserError as error:  # a newer store
                log.error("%s", error)
                break
            except (sqlite3.Error, OSError) as error:
                if database.is_damage(error):
                    _replace_store(error)
                    continue
                log.warning("trying again after: %r", error)
                self._failing_since = self._failing_since or time.monotonic()
                if time.monotonic() - self._failing_since > GIVE_UP_AFTER:
                    raise
                waiter.wait(time.time() + RETRY_STORE)
        self._let_go()

    def _serve_store(self, db: Database, waiter: Waiter) -> None:
        database.set_cache(db, CACHE_KIB)
        stamp = settings.stamp()
        context = features.context(db, settings.load(hosts.NAMES, remember=True))
        runtime = Runtime(context, World(waiter.interrupt))
        engine = Engine(runtime)
        try:
            while self._is_current():
                if stamp != (stamp := settings.stamp()):
                    context.settings = settings.load(hosts.NAMES, remember=True)
                    runtime.commit(lambda: sessions.nudge_owed(db))
                version = database.changes_by_others(db)
                calm.end()  # first, so that no crash leaves it standing beside a new wake
                intake.take_notes(runtime)
                deadline = engine.step()
                if sessions.all_are_at_rest(db, failed_since=context.now - FAILURE_COUNTS_FOR):
                    calm.begin()
                self._failing_since = None
                if deadline is not None:
                    waiter.wait(
                        deadline, [path for chore in engine.chores for path in chore.folders]
                    )
                    continue
                # A writer commits and then looks at the lock, so after letting go, look again.
                self._let_go()
                if (
                    version == database.changes_by_others(db)
                    and not inbox.pending()
                    and not waiter.was_rung()
                ):
                    return
                if not self.take_lock(patience=0.2):
                    return
        finally:
            # What is under way must end before this daemon's successor looks at what came of it.
            for _ in runtime.working:
                runtime.world.finished.get()
            for chore in engine.chores:
                chore.close()

    def _is_current(self) -> bool:
        """False once the code is replaced, the state folder is deleted, or another takes over."""
        try:
            same = self._lock is not None and os.path.samestat(
                os.fstat(self._lock), os.stat(doorbell.lock_file())
            )
        except OSError:
            return False
        return same and not installation.changed() and not takeover.is_claimed()

    def _let_go(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def _replace_store(error: BaseException) -> None:
    kept = database.set_aside(time.time())
    log.error("the store was damaged (%s), and is kept as %s", error, kept)
    with closing(database.connect()) as db:
        detail = f"the store was damaged and was set aside as {kept}; arm jobs and schedules again"
        history.add(db, time.time(), None, "attention", detail)
