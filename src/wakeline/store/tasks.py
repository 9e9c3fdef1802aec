"""Supervised tasks."""

from wakeline.core.tasks import Task
from wakeline.store.database import Database
from wakeline.store.table import Table

TASKS = Table("task", Task, "id", json=("env", "launch", "turn", "denied", "restarts", "changes"))


def of_session(db: Database, session: int) -> Task | None:
    """The session's task, unless it is done or stopped."""
    return TASKS.first(db, "session = ? AND ended_at IS NULL", session)


def running(db: Database) -> list[Task]:
    return TASKS.select(db, "state = 'running'")


def save(db: Database, task: Task) -> Task:
    """Write what differs from the stored row."""
    return TASKS.refresh(db, TASKS.get(db, task.id), **task._asdict())
