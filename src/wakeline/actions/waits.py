"""How long a session has spent waiting, and for what."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from wakeline.core.model import WENT_ON
from wakeline.features.api import Context
from wakeline.features.job import jobs
from wakeline.store import history, wakes

# Time in which several of these hold is counted once, for the first.
CAUSES = ("limit", "error", "job", "condition", "held")
HELD_AFTER = 30.0  # seconds from its time to its receipt, after which a wake counts as held
_LONGEST_LIMIT = 32 * 86400


class Wait(NamedTuple):
    cause: str
    start: float
    end: float


def by_cause(context: Context, session: int, since: float) -> dict[str, float]:
    """The seconds since then, for each of `CAUSES`."""
    found = [*_after_stops(context, session, since), *_for_wakes(context, session, since)]
    found = [wait._replace(start=max(wait.start, since)) for wait in found if wait.end > since]
    edges = sorted({edge for wait in found for edge in (wait.start, wait.end)})
    seconds = dict.fromkeys(CAUSES, 0.0)
    for start, end in pairwise(edges):
        causes = [wait.cause for wait in found if wait.start <= start and end <= wait.end]
        if causes:
            seconds[min(causes, key=CAUSES.index)] += end - start
    return {cause: round(total, 1) for cause, total in seconds.items()}


def _after_stops(context: Context, session: int, since: float) -> Iterator[Wait]:
    """From a turn that failed to the wake that carried on. A task's wakes are only in history."""
    carry_on = {name for name, kind in context.kinds.items() if kind.carries_on}
    stop: Wait | None = None
    for entry in reversed(history.latest(context.db, -1, since - _LONGEST_LIMIT, session)):
        went_on = entry.what == "delivered" or entry.detail == WENT_ON
        if entry.what == "stopped":
            stop = Wait("error", entry.at, context.now)
        elif entry.what == "limited":
            stop = Wait("limit", stop.start if stop else entry.at, context.now)
        elif stop and entry.kind in carry_on and went_on:
            yield stop._replace(end=entry.at)
            stop = None
        elif entry.what == "ended" or (entry.kind in carry_on and entry.what == "expired"):
            stop = None
    owed = (wake for wake in wakes.open_for(context.db, session) if wake.kind in carry_on)
    if stop and any(wake.state in ("waiting", "sending") and wake.due_at for wake in owed):
        yield stop


def _for_wakes(context: Context, session: int, since: float) -> Iterator[Wait]:
    for job in jobs.running_since(context.db, session, since):
        yield Wait(job.kind, job.started_at, job.ended_at or context.now)
    for wake in wakes.of_session(context.db, session):
        if wake.state == "delivered" and wake.due_at and wake.ended_at:
            due = max(wake.due_at, wake.created_at)
            if wake.ended_at - due >= HELD_AFTER:
                yield Wait("held", due, wake.ended_at)
