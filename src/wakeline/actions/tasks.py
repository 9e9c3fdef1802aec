"""Finding, reporting, following and stopping tasks."""

import time
from collections.abc import Callable, Sequence

from wakeline.actions import access, callers, naming, resolver, status
from wakeline.core.decision import Facts
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.names import project
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.core.times import format_local, parse_rfc3339
from wakeline.features.api import Context
from wakeline.features.task import (
    journal,
    plan_progress,
    progress,
    shell_environment,
    steps,
    tasks,
    trees,
    wording,
)
from wakeline.features.task.rounds import Task, next_round
from wakeline.features.task.tasks import TASKS
from wakeline.store import database
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import git, hang_ups

EXIT_CODES = {"done": 0, "blocked": 3, "paused": 3, "exhausted": 4}  # all else is 1
STOP_SECONDS = 60


def is_running(db: Database, given: str | None) -> bool:
    return any(task.state == "running" for task in resolver.tasks_named(db, given)[:1])


def show(given: str | None) -> Result:
    with access.reading() as context:
        task = resolver.task(context.db, given)
    result = report(task.id)
    items = plan_progress.lines(result.data["plan"])
    answer = f"\nIts last answer:\n{result.data['answer']}" if result.data["answer"] else ""
    return result._replace(text="\n  ".join([result.text, *items]) + answer)


def stop(given: str | None, force: bool) -> Result:
    with access.changing() as context:
        task = resolver.task(context.db, given)
        if task.ended_at is not None:
            raise UserError("task_over", f"Task {task.id} is {task.state} already.")
        steps.stop(context, task._replace(stopping="now" if force else task.stopping or "after"))
    deadline = time.monotonic() + STOP_SECONDS
    with database.opened(read_only=True) as db:
        while force and is_running(db, task.id) and time.monotonic() < deadline:
            time.sleep(0.05)
        late = force and is_running(db, task.id)
    if late:
        message = f"Task {task.id} is being stopped, but its round has not ended yet."
        raise UserError("still_running", message, "Run: wakeline doctor")
    return report(task.id)


def follow(task_id: str, say: Callable[[str], None]) -> None:
    """Pass on the task's log, and what holds it back, until it halts."""
    position, held, pause = 0, "", 0.05
    with access.reading() as context:
        while True:
            running = is_running(context.db, task_id)
            text, position = journal.read(task_id, position)
            if text:
                say(text.rstrip("\n"))
            if not running:
                return
            if held != (held := held_back(context, task_id)) and held:
                say(f"Held back: {held}.")
            pause = 0.05 if text else min(pause * 1.2, 2)
            hang_ups.sleep(pause)


def held_back(context: Context, task_id: str) -> str:
    """What keeps a round that is due from starting, in words."""
    wake = WAKES.get(context.db, task_id)
    row = _row(context, wake)
    if row["rule"] in (None, "due", "not_due", "pending", "in_flight"):
        return ""
    return f"{row['reason']}{_until(row, context.now)}"


def report(task_id: str) -> Result:
    with access.reading() as context:
        task = TASKS.get(context.db, task_id)
        data = _described(context, context.facts(), task)
        short_id = naming.short_id(context.db, SESSIONS.get(context.db, task.session))
    return Result(data, "\n".join(_lines(data, short_id, context.now)))


def listing() -> Result:
    """Every task, ended ones too, oldest first."""
    with access.reading() as context:
        facts_of = context.facts()
        rows = [_described(context, facts_of, task) for task in tasks.every(context.db)]
    return Result({"tasks": rows}, render_list(rows, context.now))


def render_list(rows: list[status.Row], now: float) -> str:
    return "\n".join(line for row in rows for line in _in_brief(row, now)) or "There are no tasks."


def _described(context: Context, facts_of: Callable[[Session], Facts], task: Task) -> status.Row:
    session, wake = SESSIONS.get(context.db, task.session), WAKES.find(context.db, task.id)
    row: status.Row = {"reason": task.reason, "due_at": None}
    if wake:
        row = status.describe(context, wake, facts_of(session))
    # The daemon's own count, which stays, may be a moment behind.
    is_recent = task.ended_at is None or task.since > context.now - STOP_SECONDS
    if task.base and is_recent and not trees.counts_its_changes(task):
        task = task._replace(changes=git.changes(session.cwd, task.env, task.base))
    earlier = filter(None, (SESSIONS.find(context.db, key) for key in task.earlier_sessions))
    return {
        **progress.fields(task, session, context.now),
        "label": task.label,
        "host": session.host,
        "session_id": session.id,
        "session_ids": [each.id for each in (*earlier, session) if each.id],
        "cwd": session.cwd,
        "folder": task.folder if task.tree else session.cwd,  # in its user's own checkout
        "reason": row["reason"],
        "due_at": row["due_at"],
        "answer": wording.without_signal(journal.answer(task.id), task.code) or None,
    }


def _in_brief(data: status.Row, now: float) -> list[str]:
    parts = [data["label"], data["id"][:8], data["host"], project(data["folder"]), data["state"]]
    parts.append(data["branch"] if data["worktree"] or data["base"] else "")
    reason = one_line(data["reason"], 200) + _until(data, now)
    return ["  ".join(one_line(part) for part in parts if part), f"    {reason}"]


def outcome(task_id: str) -> Result:
    """`report`, with the exit code that says how the task has halted."""
    result = report(task_id)
    return result._replace(exit_code=EXIT_CODES.get(result.data["state"], 1))


def make_way(context: Context, session: Session) -> None:
    """For `attach`: the next round must not take the session before its user has it."""
    if task := tasks.of_session(context.db, session.key):
        steps.make_way(context, task)


def hurry(context: Context, named: Sequence[Wake]) -> None:
    """For `now`: a task stops waiting for its jobs, and is given this shell's environment."""
    for wake in named:
        task = tasks.of_session(context.db, wake.session) if wake.kind == "task" else None
        if task and task.id == wake.id and wake.state != "sending":
            if task.state == "running" and task.phase == "jobs":
                steps.take(context, task, next_round(task))
            if WAKES.get(context.db, task.id).due_at is not None and callers.may_start_programs():
                shell_environment.renew(context, TASKS.get(context.db, task.id))


def _row(context: Context, wake: Wake) -> status.Row:
    session = SESSIONS.get(context.db, wake.session)
    return status.describe(context, wake, context.facts()(session))


def _lines(data: status.Row, short_id: str, now: float) -> list[str]:
    name = " ".join(filter(None, ["Task", data["id"], data["label"]]))
    state = "out of budget" if data["state"] == "exhausted" else data["state"]
    details = [one_line(data["reason"], 600) + _until(data, now), *progress.lines(data)]
    if data["state"] not in ("queued", "running", "done", "stopped"):
        details.append(f"Go on: wakeline now {data['id']}    End it: wakeline cancel {data['id']}")
    where = f"{project(data['folder'])}, {data['host']} {short_id}".strip()
    return [f"{name} is {state} ({where})", *(f"  {line}" for line in details)]


def _until(row: status.Row, now: float) -> str:
    due = parse_rfc3339(row["due_at"]) if row["due_at"] else 0
    return f"; it goes on at {format_local(due, now)}" if due > now + 1 else ""
