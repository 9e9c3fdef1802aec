"""Jobs and conditions. Each has a keeper, and a wake for its result, that share its id."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from wakeline.core.model import EMPTY, Json
from wakeline.store.database import Database
from wakeline.store.table import Table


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


def running(db: Database, job_id: str) -> Job | None:
    return JOBS.first(db, "id = ? AND ended_at IS NULL", job_id)
