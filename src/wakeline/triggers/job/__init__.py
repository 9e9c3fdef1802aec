"""A job's end, or a condition's, makes its wake due. Deadlines and checkpoints add others."""

import os
import shutil
from typing import Any

from wakeline.core.model import Wake
from wakeline.store import jobs, wakes
from wakeline.store.jobs import JOBS, Job
from wakeline.store.wakes import WAKES
from wakeline.system import files, keepers, requests
from wakeline.triggers.base import Context, Trigger
from wakeline.triggers.job import reports

SWEEP_EVERY = 15  # seconds between looks for lost keepers, which announce nothing


class Jobs(Trigger):
    kinds = ("job", "condition")

    def __init__(self) -> None:
        self._swept: float | None = None

    def tick(self, context: Context) -> float | None:
        db, now = context.db, context.now
        if not JOBS.first(db, "ended_at IS NULL"):
            return None
        names = keepers.take_announced()
        if self._swept != (slot := now // SWEEP_EVERY):
            self._swept = slot
            names = [name for (name,) in db.execute("SELECT id FROM job WHERE ended_at IS NULL")]
        for name in names:
            _collect(context, name)
        for job in JOBS.select(db, "next_at <= ?", now):
            if not _collect(context, job.id):
                _remind(context, job)
        if not WAKES.first(
            db, "state = 'waiting' AND due_at IS NULL AND id IN (SELECT id FROM job)"
        ):
            return None  # a job whose wake was cancelled starts a daemon when it ends
        [soonest] = db.execute("SELECT min(next_at) FROM job WHERE next_at IS NOT NULL").fetchone()
        sweep = (slot + 1) * SWEEP_EVERY
        return sweep if soonest is None else min(float(soonest), sweep)

    def on_cancel(self, context: Context, wake: Wake) -> None:
        if wake.id == wake.source:
            _withdraw_reminders(context, wake.source, "you cancelled it")
        elif job := jobs.running(context.db, wake.source):
            job = JOBS.update(context.db, job, checkpoint_every=None)
            JOBS.update(context.db, job, next_at=job.next_at and next_reminder(job, context.now))

    def on_settled(self, context: Context, wake: Wake) -> None:
        """Nobody waits for it any more. A job runs on, but checking a condition has no use."""
        if wake.id == wake.source and (job := jobs.running(context.db, wake.id)):
            JOBS.update(context.db, job, next_at=None, stop=job.stop or job.kind == "condition")

    def word(self, context: Context, wake: Wake) -> str:
        if wake.text:
            return wake.text
        return reports.reminder(JOBS.get(context.db, wake.source), wake.data, context.now)

    def details(self, context: Context, wake: Wake) -> dict[str, Any]:
        job = JOBS.first(context.db, "id = ?", wake.source)
        return reports.details(job, wake, context.now) if job else {}

    def prune(self, context: Context) -> None:
        old = "ended_at < ? AND id NOT IN (SELECT source FROM wake WHERE ended_at IS NULL)"
        for job in JOBS.select(context.db, old, context.now - context.settings.keep_jobs):
            try:
                files.remove(job.log)
            except OSError:
                pass  # in a --job-dir that is no longer ours to write
            shutil.rmtree(keepers.path(job.id), ignore_errors=True)
            JOBS.delete(context.db, "id = ?", job.id)
        requests.tidy()


def next_reminder(job: Job, now: float) -> float | None:
    """A condition's deadline is its keeper's affair, since it must have been checked by then."""
    if every := job.checkpoint_every:
        checkpoint = job.started_at + ((now - job.started_at + 0.001) // every + 1) * every
        if checkpoint < job.deadline:
            return checkpoint
    return job.deadline if job.kind == "job" else None


def _collect(context: Context, name: str) -> bool:
    """Take the result if the job has ended, and return whether it has."""
    if (phase := keepers.phase(name)) in keepers.LIVING:
        return False
    if not (job := jobs.running(context.db, name)):
        return True
    result = keepers.result(name)
    if not result and phase == "unstarted" and os.path.isdir(keepers.path(name)):
        result = {"error": "its keeper never ran"}
    elif not result:
        fate = "it was killed, or the machine restarted"
        if keepers.child_lives(name):
            fate = f"the command is still running; to end it: wakeline cancel --kill {name}"
        result = {"lost": fate, "output": reports.output_so_far(job)}
    output, ended_at = result.pop("output", ""), result.pop("ended_at", context.now)
    job = JOBS.update(context.db, job, result=result, ended_at=ended_at, next_at=None)
    _withdraw_reminders(context, name, "its result came first")
    if wake := WAKES.first(context.db, "id = ? AND ended_at IS NULL", name):
        text = reports.ending(job, output)
        wakes.change(context.db, wake, due_at=context.now, text=text, reason="")
    return True


def _remind(context: Context, job: Job) -> None:
    """Owe a checkpoint or the deadline, in place of an earlier one that has not gone."""
    now, overdue = context.now, context.now >= job.deadline
    job = JOBS.update(context.db, job, next_at=None if overdue else next_reminder(job, now))
    if overdue and job.kind == "condition":
        return
    _withdraw_reminders(context, job.id, "a later one took its place")
    job = JOBS.update(context.db, job, checkpoints=job.checkpoints + (not overdue))
    context.owe(
        job.session,
        job.kind,
        now,
        source=job.id,
        label=job.label,
        if_closed=WAKES.get(context.db, job.id).if_closed,
        data={"deadline": True} if overdue else {"checkpoint": job.checkpoints},
    )


def _withdraw_reminders(context: Context, job_id: str, reason: str) -> None:
    for wake in wakes.open_from(context.db, job_id):
        if wake.id != job_id:
            context.withdraw(wake, reason)


TRIGGER = Jobs()
