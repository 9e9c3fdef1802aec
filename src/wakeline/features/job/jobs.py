"""Jobs and conditions. Each has a keeper, and a wake for its result, that share its id."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from wakeline.core.model import EMPTY, Json
from wakeline.features.schedule.calendar import Every
from wakeline.store import clock
from wakeline.store.database import Database
from wakeline.store.table import Table
from wakeline.store.wakes import WAKES


class Job(NamedTuple):
    id: str
    session: int
    kind: Literal["job", "condition"]
    label: str
    command: Sequence[str]  # only shown; nothing is ever run from the store
    cwd: str
    log: str
    started_at: float
    deadline: float
    checkpoint_every: float | None = None
    checkpoints: int = 0
    next_at: float | None = None  # of its next checkpoint, or of a job's deadline
    stop: bool = False  # its processes are to be ended
    result: Json = EMPTY  # the keeper's, without the output
    ended_at: float | None = None


JOBS = Table("job", Job, "id", json=("command", "result"))
_SLACK = 60  # seconds; a clock that is set back by less repeats no checkpoint or deadline


def next_reminder(job: Job, now: float) -> float | None:
    """A condition's deadline is its keeper's affair, since it must have been checked by then."""
    if every := job.checkpoint_every:
        checkpoint = job.started_at + ((now - job.started_at + 0.001) // every + 1) * every
        if checkpoint < job.deadline:
            return checkpoint
    return job.deadline if job.kind == "job" else None


def running(db: Database, job_id: str) -> Job | None:
    return JOBS.first(db, "id = ? AND ended_at IS NULL", job_id)


def all_running(db: Database) -> list[Job]:
    return JOBS.select(db, "ended_at IS NULL")


def running_ids(db: Database) -> list[str]:
    return [name for (name,) in db.execute("SELECT id FROM job WHERE ended_at IS NULL")]


def any_running(db: Database) -> bool:
    return JOBS.has(db, "ended_at IS NULL")


def any_awaited(db: Database) -> bool:
    """Whether a session waits for the result of any."""
    where = "state = 'waiting' AND due_at IS NULL AND id IN (SELECT id FROM job)"
    return WAKES.has(db, where)


def to_be_stopped(db: Database) -> list[Job]:
    return JOBS.select(db, "ended_at IS NULL AND stop = 1")


def with_lost_keeper(db: Database) -> list[Job]:
    return JOBS.select(db, """result LIKE '{"lost"%'""")


def with_reminder_due(db: Database, now: float) -> list[Job]:
    return JOBS.select(db, "next_at <= ?", now)


def soonest_reminder(db: Database) -> float | None:
    [[at]] = db.execute("SELECT min(next_at) FROM job WHERE next_at IS NOT NULL")
    return None if at is None else float(at)


def starting_with(db: Database, prefix: str) -> list[Job]:
    """Those whose id, or that of one of their wakes, starts so."""
    starts = "substr(id, 1, length(?1)) = ?1"
    return JOBS.select(db, f"{starts} OR id IN (SELECT source FROM wake WHERE {starts})", prefix)


def latest(db: Database) -> Job | None:
    return JOBS.first(db, "1 ORDER BY started_at DESC")


def running_since(db: Database, session: int, since: float) -> list[Job]:
    """The session's jobs and conditions that ran at any time since then."""
    return JOBS.select(db, "session = ? AND (ended_at IS NULL OR ended_at >= ?)", session, since)


def latest_of(db: Database, session: int) -> Job | None:
    """The session's latest job, or if it has none, its latest condition."""
    return JOBS.first(db, "session = ? ORDER BY kind = 'job' DESC, started_at DESC", session)


def finished_with(db: Database, before: float) -> list[Job]:
    """Those that ended before then, and that no open wake tells of."""
    where = "ended_at < ? AND id NOT IN (SELECT source FROM wake WHERE ended_at IS NULL)"
    return JOBS.select(db, where, before)


def mend_times(db: Database, now: float) -> None:
    """After the clock was set back."""
    clock.mend_wakes(db, now, "due_at = :past", "due_at > :future AND kind IN ('job', 'condition')")
    soon = now + _SLACK
    # How long such a job has run is not known, so its time starts again.
    db.execute(
        "UPDATE job SET started_at = ?1, deadline = ?1 + (deadline - started_at),"
        " next_at = ?1 + (next_at - started_at) WHERE ended_at IS NULL AND started_at > ?2",
        (now, soon),
    )
    awaited = "ended_at IS NULL AND id IN (SELECT id FROM wake WHERE state = 'waiting')"
    for job in JOBS.select(db, f"{awaited} AND deadline > ?", soon):
        times = [job.deadline if job.kind == "job" else None, job.next_at]
        if job.checkpoint_every:
            checkpoint = Every(job.checkpoint_every, job.started_at).after(soon)
            times.append(checkpoint if checkpoint and checkpoint < job.deadline else None)
        JOBS.refresh(db, job, next_at=min(filter(None, times), default=None))
