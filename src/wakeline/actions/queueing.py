"""Putting a task in the queue, and changing it while it waits there."""

import time
from typing import Any, Literal, NamedTuple

from wakeline.actions import access, callers, resets, resolver, tasks
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.core.times import format_local
from wakeline.features.api import Context
from wakeline.features.queue import line
from wakeline.features.task.rounds import Task, shown_state
from wakeline.features.task.tasks import TASKS
from wakeline.store import wakes
from wakeline.store.wakes import WAKES


class Queueing(NamedTuple):
    """`--queue`, `--at` and `--after`. Either of the last two implies the first."""

    wanted: bool = False
    at: float | Literal["reset"] | None = None
    after: str | None = None

    def applies(self) -> bool:
        return self.wanted or self.at is not None or self.after is not None


def leader(context: Context, given: str | None, label: str) -> Task | None:
    """The task that `--after` names. It must exist already, so no cycle can form."""
    if given is None:
        return None
    try:
        found = resolver.tasks_named(context.db, given)
    except UserError as error:
        if error.code == "ambiguous":
            raise
        found = []
    if not found and given == label:
        raise UserError("cycle", "A task cannot follow itself: that is a cycle.", "Drop --after.")
    if not found:
        hint = "Add that task first. See: wakeline task list"
        raise UserError("no_task", f"No task is called {one_line(given, 60)!r}.", hint)
    if label and label in _labels_ahead(context, found[0]):
        message = f"That would be a cycle: {one_line(given, 60)!r} itself waits for {label!r}."
        raise UserError("cycle", message, "Give this task another label.")
    return found[0]


def joins_at(queueing: Queueing, session: Session) -> float:
    """0 is at once."""
    if queueing.at == "reset":
        return resets.of_session(session.id).at if session.id else resets.of_new(session)
    now = time.time()
    if queueing.at is not None and queueing.at < now - 1:
        message = f"{format_local(queueing.at, now)} has passed."
        raise UserError("past_time", message, "Give a later time, or --queue.")
    return queueing.at or 0


def fields(now: float, at: float, follows: Task | None) -> dict[str, Any]:
    """Those of a queued `Task`."""
    place = None if follows else max(now, at)
    leader_id = follows.id if follows else ""
    return {"phase": "queued", "in_queue": True, "place": place, "follows": leader_id}


def edit(given: str, prompt: str) -> Result:
    callers.require_right_to_start_tasks()
    with access.changing() as context:
        task = _not_begun(context, given)
        wakes.change(context.db, WAKES.get(context.db, task.id), text=prompt)
    result = tasks.report(task.id)
    return result._replace(text=f"Task {task.label or task.id} has the new prompt.")


def prompt_of(given: str) -> str:
    callers.require_right_to_start_tasks()
    with access.reading() as context:
        return WAKES.get(context.db, _not_begun(context, given).id).text


def move(given: str, position: int) -> Result:
    """1 is the head of the queue. A position past its end is the end."""
    callers.require_right_to_start_tasks()
    with access.changing() as context:
        task, waiting = resolver.task(context.db, given), line.waiting(context.db)
        name = task.label or task.id
        if not (moved := [each for each in waiting if each.id == task.id]):
            joins_later = task.in_queue and task.place is None and task.state == "running"
            why = (
                "joins it when the task that it follows is done" if joins_later else "is not in it"
            )
            raise UserError("not_queued", f"Task {name} {why}.", "See: wakeline task list")
        others = [each for each in waiting if each.id != task.id]
        position = min(position, len(waiting))
        line.reorder(context.db, [*others[: position - 1], *moved, *others[position - 1 :]])
    text = f"Task {name} is number {position} of {len(waiting)} in the queue."
    return Result({"id": task.id, "position": position}, text)


def _not_begun(context: Context, given: str) -> Task:
    task = resolver.task(context.db, given)
    if task.phase != "queued" or task.ended_at is not None:
        state = shown_state(task)
        message = f"Task {task.label or task.id} is {state}; only a queued one can be edited."
        raise UserError("not_queued", message, "To tell it something, use: wakeline send")
    return task


def _labels_ahead(context: Context, task: Task) -> list[str]:
    """The labels of the unfinished tasks that it waits for, directly or not."""
    labels = []
    while task.place is None and (ahead := TASKS.find(context.db, task.follows)):
        labels.append(ahead.label)
        task = ahead
    return labels
