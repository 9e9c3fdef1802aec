"""`cancel`: taking wakes back, and what that means for the jobs behind them."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from wakeline.actions import access, callers, naming, resolver, schedules
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.features.api import Context
from wakeline.features.job import jobs
from wakeline.features.job.jobs import JOBS, Job
from wakeline.features.schedule.schedules import SCHEDULES
from wakeline.ipc import keepers
from wakeline.store import database, wakes
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

_PATIENCE = 10.0
RECALL_SECONDS = 10


def cancel(given: str | None, everything: bool, kill: bool, only: Session | None = None) -> Result:
    """`only` is the session that asked from a sandbox, and the one whose wakes it may cancel."""
    given = given and resolver.settled(given)
    if given and not only and (paused := _paused_schedule(given)):
        removed = schedules.remove(paused, schedules.scope(None))
        data = {"cancelled": [paused], "too_late": [], "killed": [], "still_running": []}
        return Result(data, removed.text)
    with access.changing() as context:
        named, running = select(context, given, everything, kill, only)
        if not only:
            callers.spare_others_schedules(context.db, named)
        for wake in named:
            withdraw(context, wake)
        for job in running if kill else ():
            JOBS.update(context.db, job, stop=True)
        doomed = [job for job in running if JOBS.get(context.db, job.id).stop]
    with ThreadPoolExecutor(16) as pool:
        ended = dict(zip((job.id for job in doomed), pool.map(_stop, doomed), strict=True))
    result = confirm_cancelled(named)
    lines = [result.text] if named or not running else []
    left = [job for job in running if job.id not in ended]
    lines += [
        f"Job {job.id} is still running. To end it: wakeline cancel --kill {job.id}" for job in left
    ]
    killed = [job.id for job in doomed if job.kind == "job" and ended[job.id]]
    lines += [f"Killed job {job_id}." for job_id in killed]
    stuck = [job_id for job_id, done in ended.items() if not done]
    lines += [f"{job_id} has not ended yet; wakeline goes on trying." for job_id in stuck]
    data = {**result.data, "killed": killed, "still_running": [job.id for job in left] + stuck}
    return Result(data, "\n".join(lines), 1 if stuck else result.exit_code)


def select(
    context: Context, given: str | None, everything: bool, kill: bool, only: Session | None
) -> tuple[list[Wake], list[Job]]:
    """The wakes to cancel, and the running jobs that this concerns."""
    db = context.db
    given = None if everything else given or (only or resolver.session(db, None)).id
    alive = jobs.all_running(db)
    doomed = _to_kill(db, given, alive) if kill else []
    try:
        named = _wakes_to_cancel(context, given, everything)
    except UserError as error:
        if not doomed or error.code == "ambiguous":
            raise
        named = []
    ids = {wake.source if kill else wake.id for wake in named}
    concerned = {job.id: job for job in [*doomed, *(job for job in alive if job.id in ids)]}
    named += [wake for job_id in concerned for wake in wakes.open_from(db, job_id)]
    owners = {wake.session for wake in named} | {job.session for job in doomed}
    if only:
        callers.require_own_wakes(only, owners)
    return list({wake.id: wake for wake in named}.values()), list(concerned.values())


def _paused_schedule(given: str) -> str | None:
    with access.reading() as context:
        found = resolver.paused_schedule(context.db, context.now, given)
    return found.id if found else None


def _to_kill(db: Database, given: str | None, alive: list[Job]) -> list[Job]:
    """Also the jobs that no open wake leads to: cancelled ones, and those whose keeper is lost."""
    found = [*alive, *(job for job in jobs.with_lost_keeper(db) if keepers.child_lives(job.id))]
    return found if given is None else resolver.jobs_among(db, given, found)


def _wakes_to_cancel(context: Context, given: str | None, everything: bool) -> list[Wake]:
    if everything:
        return wakes.listed(context.db)
    named = resolver.wakes_named(context.db, given or resolver.session(context.db, None).id)
    if named and (kept := SCHEDULES.find(context.db, named[0].source)) and named[0].ended_at:
        hint = f"To remove its schedule: wakeline schedule remove {kept.id}"
        raise UserError("not_waiting", f"Nothing to cancel: {named[0].id} has ended.", hint)
    if not any(wake.ended_at is None or wake.state == "cancelled" for wake in named):
        raise resolver.nothing_to("cancel", named)
    return named


def withdraw(context: Context, wake: Wake) -> None:
    wake = WAKES.get(context.db, wake.id)
    if wake.ended_at is None:
        context.owner(wake).on_cancel(context, wake)
    if (wake := WAKES.get(context.db, wake.id)).ended_at is None:
        context.withdraw(wake, "you cancelled it")


def confirm_cancelled(named: Sequence[Wake]) -> Result:
    """Call after the commit. Only the daemon can take back a wake that is on its way."""
    deadline = time.monotonic() + RECALL_SECONDS
    with database.opened(read_only=True) as db:
        while True:
            after = [WAKES.get(db, wake.id) for wake in named]
            if all(wake.state != "sending" for wake in after) or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        keys = {wake.session for wake in after}
        owners = {key: naming.name(db, SESSIONS.get(db, key)) for key in keys}
    done = [wake for wake in after if wake.state == "cancelled"]
    late = [wake for wake in after if wake.state != "cancelled"]
    lines = [
        " ".join(["Cancelled", w.kind, w.id, *one_line(w.label).split(), f"({owners[w.session]})."])
        for w in done
    ]
    lines += [f"Too late for {w.kind} {w.id}: the session already has it." for w in late]
    data = {"cancelled": [wake.id for wake in done], "too_late": [wake.id for wake in late]}
    return Result(data, "\n".join(lines) or "Nothing was waiting.", 1 if late else 0)


def _stop(job: Job) -> bool:
    """From a sandbox no process outside can be seen, and it is the daemon that ends it."""
    until = time.monotonic() + _PATIENCE
    while keepers.lives(job.id) or keepers.child_lives(job.id):
        if time.monotonic() > until:
            return False
        keepers.stop(job.id)
        time.sleep(0.02)
    return True
