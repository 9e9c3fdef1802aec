"""Bringing a task's tokens and cost up to date with its sessions' records."""

from wakeline.features.api import Context
from wakeline.features.task import ceiling, daily_tokens, journal
from wakeline.features.task.ceiling import Spent
from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS
from wakeline.hosts.values import UnreadableRecord
from wakeline.store.sessions import SESSIONS


def count(context: Context, task: Task) -> Task:
    """Read what is new in the records. The count is stored, and the task is returned with it."""
    if task.phase == "queued":
        return task
    own = ceiling.of(task.ceiling)
    spent, cursors = dict(own.get("spent", {})), dict(own.get("cursors", {}))
    for key in dict.fromkeys([*task.earlier_sessions, task.session]):
        name, is_left = str(key), key != task.session
        session = SESSIONS.find(context.db, key)
        if not session or not session.id or (name in spent and name not in cursors):
            continue
        cursor, since = cursors.get(name, {}), own.get("since", task.created_at)
        try:
            found = context.summariser(session.host).spending(session, since, cursor)
        except UnreadableRecord:
            continue  # it may not be written yet; a look at the session tells of any other cause
        if found.gap and found.gap != cursor.get("gap"):
            journal.write(context, task.id, f"The count of tokens may be too low: {found.gap}.")
        spent[name] = Spent(tokens=found.tokens, cost=found.recorded_cost)
        cursors[name] = found.cursor
        if is_left:  # what its user does there from now on is not the task's
            del cursors[name]
    if not spent:
        return task
    column = {**own, "spent": spent, "cursors": cursors}
    tokens = ceiling.tokens(column)
    if tokens > task.tokens:
        daily_tokens.add(context, tokens - task.tokens)
    TASKS.refresh(context.db, TASKS.get(context.db, task.id), ceiling=column, tokens=tokens)
    return task._replace(ceiling=column, tokens=tokens)


def close(context: Context, task: Task) -> None:
    """Count a task that is over for the last time."""
    own = ceiling.of(count(context, task).ceiling)
    own.pop("cursors", None)
    TASKS.update(context.db, task, ceiling=own)
