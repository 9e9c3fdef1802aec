"""The order of the queue, as the tasks' table has it."""

from typing import NamedTuple

from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS
from wakeline.store.database import Database
from wakeline.store.table import Table
from wakeline.store.wakes import WAKES


class Place(NamedTuple):
    """As much of a task as its order needs, so that a long queue is quick to read."""

    id: str
    place: float


PLACES = Table("task", Place, "id")
_LIVE = "in_queue AND state = 'running'"
_LEADER_IS = "(SELECT state FROM task leader WHERE leader.id = task.follows)"


def is_empty(db: Database) -> bool:
    return not TASKS.has(db, "in_queue AND ended_at IS NULL")


def waiting(db: Database) -> list[Place]:
    """The tasks that have joined the queue and wait there, in order."""
    return PLACES.select(db, f"{_LIVE} AND NOT has_place AND place NOT NULL ORDER BY place, rowid")


def reorder(db: Database, line: list[Place]) -> None:
    """Hand the same places out again, in this order."""
    last = 0.0
    for task, place in zip(line, sorted(task.place for task in line), strict=True):
        last = max(place, last + 0.001)
        PLACES.update(db, task, place=last)


def candidates(db: Database, now: float, only_forced: bool) -> list[str]:
    """Of those, the ones that are not known to be held, or that list another host.

    What `now` has forced comes first.
    """
    query = (
        "SELECT task.id FROM task JOIN wake USING (id) WHERE in_queue AND task.state = 'running'"
        " AND NOT has_place AND wake.state = 'waiting' AND (forced OR NOT ?1 AND place NOT NULL"
        " AND due_at <= ?2 AND (deferred_to <= ?2 OR relay != '{}'))"
        " ORDER BY forced DESC, place, task.rowid"
    )
    return [name for (name,) in db.execute(query, (only_forced, now))]


def free_to_join(db: Database) -> list[Task]:
    """Those that follow a task which is now done, even if it had failed before."""
    where = f"in_queue AND place IS NULL AND ended_at IS NULL AND {_LEADER_IS} = 'done'"
    return TASKS.select(db, f"{where} ORDER BY rowid")


def left_behind(db: Database) -> list[Task]:
    """Those that follow a task which has failed, was stopped or is gone."""
    lost = f"coalesce({_LEADER_IS}, 'stopped') IN ('failed', 'exhausted', 'stopped')"
    unforced = "NOT (SELECT forced FROM wake WHERE id = task.id)"
    return TASKS.select(db, f"{_LIVE} AND place IS NULL AND {lost} AND {unforced}")


def stuck_behind(db: Database, task: Task) -> Task | None:
    """The task that it follows, directly or not, if that waits for its user."""
    if WAKES.get(db, task.id).forced:
        return None
    while task.place is None and (leader := TASKS.find(db, task.follows)):
        if leader.state in ("blocked", "paused"):
            return leader
        task = leader
    return None


def out_of_time(db: Database, now: float) -> list[Task]:
    return TASKS.select(db, f"{_LIVE} AND phase = 'queued' AND deadline <= ?", now)


def next_deadline(db: Database) -> float | None:
    [[at]] = db.execute(f"SELECT min(deadline) FROM task WHERE {_LIVE} AND phase = 'queued'")
    return None if at is None else float(at)


def goes_on(db: Database) -> bool:
    """Whether any task of the queue will work again without its user."""
    leads = "follows IN (SELECT id FROM task WHERE state = 'running' AND NOT in_queue)"
    return TASKS.has(db, f"{_LIVE} AND (place NOT NULL OR {leads})")


def states_since(db: Database, since: float) -> dict[str, int]:
    query = "SELECT state, count(*) FROM task WHERE in_queue AND since >= ? GROUP BY state"
    return dict(db.execute(query, (since,)))
