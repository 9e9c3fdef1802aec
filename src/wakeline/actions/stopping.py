"""`cancel`, with what it means for the jobs behind the wakes."""

import time
from concurrent.futures import ThreadPoolExecutor

from wakeline.actions import _lookup, schedules, steer
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.result import Result
from wakeline.store import sessions, wakes
from wakeline.store.database import Database
from wakeline.store.jobs import JOBS, Job
from wakeline.store.schedules import unexpired
from wakeline.store.wakes import WAKES
from wakeline.system import keepers
from wakeline.triggers.base import Context

_PATIENCE = 10.0
_OPEN_BY_ID = "ended_at IS NULL AND instr(id, ?) = 1"


def cancel(given: str | None, everything: bool, kill: bool, only: Session | None = None) -> Result:
    """`only` is the session that asked from a sandbox, and the one whose wakes it may cancel."""
    if given and not only and (paused := _paused_schedule(given)):
        removed = schedules.remove(paused, schedules.scope(None))
        data = {"cancelled": [paused], "too_late": [], "killed": [], "still_running": []}
        return Result(data, removed.text)
    with _lookup.changing() as context:
        named, running = select(context, given, everything, kill, only)
        if not only:
            steer.spare_schedules(context, named)
        for wake in named:
            steer.withdraw(context, wake)
        for job in running if kill else ():
            JOBS.update(context.db, job, stop=True)
        doomed = [job for job in running if JOBS.get(context.db, job.id).stop]
    with ThreadPoolExecutor(16) as pool:
        ended = dict(zip((job.id for job in doomed), pool.map(_stop, doomed), strict=True))
    result = steer.confirm_cancelled(named)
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
    given = None if everything else given or (only or _lookup.session(db, None)).id
    alive = JOBS.select(db, "ended_at IS NULL")
    doomed = _to_kill(db, given, alive) if kill else []
    try:
        named = steer.to_cancel(context, given, everything)
    except UserError as error:
        if not doomed or error.code == "ambiguous":
            raise
        named = []
    ids = {wake.source if kill else wake.id for wake in named}
    concerned = {job.id: job for job in [*doomed, *(job for job in alive if job.id in ids)]}
    named += [wake for job_id in concerned for wake in wakes.open_from(db, job_id)]
    owners = {wake.session for wake in named} | {job.session for job in doomed}
    if only and owners - {only.key}:
        message = "A sandboxed shell can only cancel its own session's wakes."
        raise UserError("other_session", message, "Ask the user to run it in their own terminal.")
    return list({wake.id: wake for wake in named}.values()), list(concerned.values())


def _paused_schedule(given: str) -> str | None:
    """The one that `given` alone names. It has no open wake to be found by."""
    with _lookup.reading() as context:
        db = context.db
        found = unexpired(db, context.now, None, given) if _lookup.is_id(given) else []
        if len(found) != 1 or not found[0].paused:
            return None
        if sessions.starting_with(db, given) or WAKES.first(db, _OPEN_BY_ID, given):
            raise UserError("ambiguous", f"{given!r} fits several things.", "Give more of the id.")
        return found[0].id


def _to_kill(db: Database, given: str | None, alive: list[Job]) -> list[Job]:
    """Also the jobs that no open wake leads to: cancelled ones, and those whose keeper is lost."""
    lost = JOBS.select(db, """result LIKE '{"lost"%'""")
    found = [*alive, *(job for job in lost if keepers.child_lives(job.id))]
    if given is None or not _lookup.is_id(given):
        return found if given is None else []
    owners = [owner.key for owner in sessions.starting_with(db, given)]
    by_id = [job for job in found if job.id.startswith(given)]
    if len(owners) + len(by_id) > 1:
        raise UserError("ambiguous", f"{given!r} fits several things.", "Give more of the id.")
    return by_id or [job for job in found if job.session in owners]


def _stop(job: Job) -> bool:
    """From a sandbox no process outside can be seen, and it is the daemon that ends it."""
    until = time.monotonic() + _PATIENCE
    while keepers.lives(job.id) or keepers.child_lives(job.id):
        if time.monotonic() > until:
            return False
        keepers.stop(job.id)
        time.sleep(0.02)
    return True
