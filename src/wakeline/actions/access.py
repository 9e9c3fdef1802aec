"""Opening the store for one command."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wakeline import features, hosts
from wakeline.actions import callers
from wakeline.features.api import Context
from wakeline.ipc import doorbell, inbox
from wakeline.store import database, sessions, settings
from wakeline.system import hang_ups, traces

LONGEST_PAUSE = 0.5
CATCH_UP_SECONDS = 20


def ring() -> None:
    doorbell.ring(start=callers.may_start_programs())


def catch_up() -> None:
    """Before a session's launch is read from the store: hooks' notes may still wait with it."""
    notes = set(inbox.pending())
    if not notes or not callers.may_start_programs():
        return
    ring()
    for context in watching(CATCH_UP_SECONDS):
        if notes.isdisjoint(inbox.pending()) and sessions.soonest_look(context.db) != 0:
            return
        if traces.OTHER_START in traces.failures():
            return


@contextmanager
def reading() -> Iterator[Context]:
    with database.opened(read_only=True) as db:
        yield features.context(db, settings.load(hosts.NAMES))


@contextmanager
def changing() -> Iterator[Context]:
    """One transaction, after which the daemon is rung."""
    callers.require_store()
    with database.opened() as db, database.transaction(db):
        yield features.context(db, settings.load(hosts.NAMES))
    ring()


def watching(timeout: float | None = None) -> Iterator[Context]:
    """The store as it is, again and again, until the timeout. No host is asked."""
    began, pause = time.monotonic(), 0.05
    while True:
        with reading() as context:
            yield context
        left = math.inf if timeout is None else began + timeout - time.monotonic()
        if left <= 0:
            return
        hang_ups.sleep(min(pause, left))
        pause = min(pause * 1.2, LONGEST_PAUSE)
