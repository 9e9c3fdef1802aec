"""Opening the store for one command."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wakeline import features, hosts
from wakeline.actions import callers
from wakeline.features.api import Context
from wakeline.ipc import doorbell
from wakeline.store import database, settings

LONGEST_PAUSE = 0.5


def ring() -> None:
    doorbell.ring(start=callers.may_start_programs())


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
        time.sleep(min(pause, left))
        pause = min(pause * 1.2, LONGEST_PAUSE)
