"""`wait`: blocking until a wake, a job or a task has ended. It reads only the store."""

from collections.abc import Sequence
from typing import NamedTuple

from wakeline.actions import access, callers, resolver, status, tasks
from wakeline.core.model import WENT_ON, Wake
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.features.api import Context
from wakeline.features.job import wording
from wakeline.features.job.jobs import JOBS, Job
from wakeline.features.message import follow_ups
from wakeline.features.queue import line
from wakeline.features.task.rounds import shown_state
from wakeline.features.task.tasks import TASKS
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

TIMED_OUT = 124  # as from timeout(1)
NEEDS_YOU, OUT_OF_TIME = tasks.EXIT_CODES["blocked"], tasks.EXIT_CODES["exhausted"]
_WAKE_CODES = {"delivered": 0, "blocked": NEEDS_YOU, "unsure": NEEDS_YOU}  # all else is 1


class Standing(NamedTuple):
    id: str
    kind: str
    state: str
    reason: str
    exit_code: int | None  # None while it goes on


def wait(given: str, timeout: float | None) -> Result:
    with access.reading() as context:
        awaited = _awaited(context, given)
    access.ring()  # as after a reboot with no service
    for context in access.watching(timeout):
        standings = [standing(context, wake) for wake in awaited]
        codes = [each.exit_code for each in standings]
        # What needs a person may hold the rest up for ever.
        if None not in codes or NEEDS_YOU in codes:
            return _result(standings, max(filter(None, codes), default=0))
    return _result(standings, TIMED_OUT)


def standing(context: Context, named: Wake) -> Standing:
    """Where the job or task behind a wake stands, or else the wake itself."""
    db = context.db
    if job := JOBS.find(db, named.source):
        return _of_job(job)
    task = TASKS.find(db, named.source)
    if task and task.state != "running":
        code = tasks.EXIT_CODES.get(task.state, 1)
        return Standing(task.id, "task", task.state, task.reason, code)
    if task and (leader := line.stuck_behind(db, task)):
        reason = f"it waits behind task {leader.id}, which needs you: {leader.reason}"
        return Standing(task.id, "task", "blocked", reason, NEEDS_YOU)
    if not (wake := WAKES.find(db, named.id)):
        return Standing(named.id, named.kind, "cancelled", "it is no longer in the store", 1)
    if ahead := follow_ups.stuck_behind(context, wake):
        reason = f"it waits behind {ahead.kind} {ahead.id}, which needs you: {ahead.reason}"
        return Standing(wake.id, wake.kind, "blocked", reason, NEEDS_YOU)
    if task or wake.state in ("waiting", "sending"):
        row = status.describe(context, wake, context.facts()(SESSIONS.get(db, wake.session)))
        state = shown_state(task) if task else wake.state
        return Standing(wake.id, wake.kind, state, row["reason"], None)
    code = 0 if wake.reason == WENT_ON else _WAKE_CODES.get(wake.state, 1)
    return Standing(wake.id, wake.kind, wake.state, wake.reason, code)


def _awaited(context: Context, given: str) -> list[Wake]:
    """A session's schedules never end, so they count only if nothing else is named."""
    named = resolver.wakes_named(context.db, given)
    if not named:
        raise resolver.nothing_to("wait for", named)
    named = [wake for wake in named if wake.kind != "schedule"] or named
    named = _of_ended_task(context, given, named) or named
    for wake in named:
        if wake.ended_at is None and not JOBS.find(context.db, wake.source):
            callers.refuse_own_session(context.db, wake.session)
    return list({wake.source or wake.id: wake for wake in named}.values())


def _of_ended_task(context: Context, given: str, named: list[Wake]) -> list[Wake]:
    """A script gets the same result for a label just before its task ends as just after.

    Only what was ordered for the session since then takes the task's place.
    """
    task = next(iter(resolver.tasks_labelled(context.db, given)), None)
    if not task or task.ended_at is None:
        return []
    later = [wake for wake in named if wake.kind != "schedule" and wake.created_at > task.ended_at]
    own = WAKES.find(context.db, task.id)
    return later or ([own] if own else [])


def _of_job(job: Job) -> Standing:
    if job.ended_at is None:
        return Standing(job.id, job.kind, "running", "it has no result yet", None)
    outcome, succeeded = job.result.get("outcome"), job.result.get("exit_code") == 0
    if outcome == "deadline":
        state, code = "exhausted", OUT_OF_TIME
    elif outcome == "met" or (succeeded and outcome in (None, "changed")):
        state, code = "done", 0
    else:
        state, code = "failed", 1
    return Standing(job.id, job.kind, state, wording.outcome(job), code)


def _result(standings: Sequence[Standing], exit_code: int) -> Result:
    lines = [
        one_line(f"{each.kind.capitalize()} {each.id} is {each.state}: {each.reason}", 600)
        for each in standings
    ]
    timed_out = exit_code == TIMED_OUT
    lines += ["The timeout has passed. Nothing was cancelled."] if timed_out else []
    data = {"awaited": [each._asdict() for each in standings], "timed_out": timed_out}
    return Result(data, "\n".join(lines), exit_code)
