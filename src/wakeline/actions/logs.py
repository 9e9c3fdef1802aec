"""Finding and reading the log of a job, a condition or a task."""

import os
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from wakeline.actions import callers, resolver, tasks
from wakeline.core.errors import UserError
from wakeline.features.job import jobs
from wakeline.features.task import journal
from wakeline.ipc import keepers
from wakeline.store import database
from wakeline.system import hang_ups

_STEP = 65536


class Log(NamedTuple):
    path: str
    is_growing: Callable[[], bool]


def find(given: str | None, session: str | None) -> Log:
    """The log that `given` names, else the session's latest, else this folder's task's or any."""
    with database.opened(read_only=True) as db:
        owner = None
        if given is None and (session is not None or callers.agent()):
            owner = resolver.session(db, session)
        name = (owner.id or session) if owner else given
        job = jobs.latest_of(db, owner.key) if owner else resolver.job(db, name or "")
        if not job and (found := resolver.tasks_named(db, name)):
            return Log(journal.path(found[0].id), lambda: _task_runs(found[0].id))
        if name is None:
            job = jobs.latest(db)
    if not job:
        unknown = f"No job or task has an id or a name like {given!r}."
        what = "No job has a log." if given is None else unknown
        raise UserError("no_log", what, "See: wakeline status --all")
    return Log(job.log, lambda: keepers.lives(job.id))


def _task_runs(task_id: str) -> bool:
    with database.opened(read_only=True) as db:
        return tasks.is_running(db, task_id)


def read(log: Log, lines: int | None, follow: bool) -> Iterator[bytes]:
    """The log, or its last `lines`. With `follow`, also what is added until it is complete."""
    with open(log.path, "rb", buffering=0) as file:
        file.seek(0 if lines is None else _start_of_last(file, lines))
        while True:
            growing = follow and log.is_growing()
            if os.fstat(file.fileno()).st_size < file.tell():  # its middle was dropped
                file.seek(_start_of_last(file, 10))
            while data := file.read(_STEP):
                yield data
            if not growing:
                return
            hang_ups.sleep(0.2)


def _start_of_last(file: IO[bytes], lines: int) -> int:
    size = file.seek(0, os.SEEK_END)
    end = size - 1  # a last line break starts no line
    while lines and end > 0:
        start = file.seek(max(0, end - _STEP))
        block = file.read(end - start)
        if (count := block.count(b"\n")) >= lines:
            return start + len(block.rsplit(b"\n", lines)[0]) + 1
        lines, end = lines - count, start
    return 0 if lines else size
