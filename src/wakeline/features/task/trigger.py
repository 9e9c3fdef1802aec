"""A supervised task: one session, woken round after round until the task has an end."""

import shutil
from typing import Any

from wakeline.core import events, turns
from wakeline.core.events import Event
from wakeline.core.model import EMPTY, Run, Session, Wake
from wakeline.core.text import plain
from wakeline.core.turns import Turn
from wakeline.features.api import Context, Trigger
from wakeline.features.limit import holds
from wakeline.features.task import (
    briefing,
    journal,
    plan,
    progress,
    rounds,
    steps,
    switching,
    tasks,
    trees,
    wording,
)
from wakeline.features.task.rounds import Step, Task
from wakeline.features.task.tasks import TASKS
from wakeline.ipc import env_holders, keepers
from wakeline.store import wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import RUNS

LAST_WORD = 1.0  # seconds; a record can end a turn a moment before it shows the answer


class Tasks(Trigger):
    def on_event(self, context: Context, session: Session, event: Event) -> None:
        task = tasks.of_session(context.db, session.key) if session.supervised else None
        if not task or event.at < task.heed_from:
            return
        if isinstance(event, events.ToolStarted):
            journal.write(context, task.id, f"tool: {event.description}")
        elif isinstance(event, events.Said):
            journal.said(context, task.id, event.text)
        elif isinstance(event, events.Compacted):
            journal.write(context, task.id, "The context was compacted.")
        if not (run := wakes.running(context.db, session.key)):
            _in_open_session(context, task, session, event)
        elif not run.source:  # another wake has caused it, but it is the task's work
            limits = {"stall_after": task.stall_after, "tool_timeout": task.tool_timeout}
            RUNS.update(context.db, run, source=task.id, **{k: v for k, v in limits.items() if v})

    def on_run_end(self, context: Context, session: Session, run: Run) -> None:
        task = tasks.of_session(context.db, session.key)
        if not task or task.state != "running" or not task.code:
            return
        journal.said(context, task.id, run.answer)
        turn, signal = Turn.of(run), wording.signal_in(run.answer, task.code)
        if _only_dropped_a_further_turn(session, run):
            turn = turn._replace(outcome="ok")
        steps.turn_ended(context, task._replace(heed_from=context.now), turn, signal)

    def on_settled(self, context: Context, wake: Wake) -> None:
        task = TASKS.get(context.db, wake.source)
        if task.ended_at is not None:
            steps.close_wake(context, task)
        elif wake.state == "delivered":
            steps.delivered(context, task, wake)
        elif wake.state == "waiting":
            if task.state != "running":
                task = steps.revive(context, task)
                if plan.is_between_items(task.plan):
                    steps.take_up_plan(context, task, wake.text)
        elif task.state == "running" or wake.ended_at is not None:
            steps.halted_on_the_road(context, task, wake)

    def on_cancel(self, context: Context, wake: Wake) -> None:
        if (task := TASKS.get(context.db, wake.source)).ended_at is None:
            steps.cancel(context, task)

    def word(self, context: Context, wake: Wake) -> str:
        task, code = TASKS.get(context.db, wake.source), wake.data["code"]
        if task.code and wake.text:
            return wording.answered(task, code, wake.data.get("headline", ""), wake.text)
        if task.code:
            return wording.going_on(task, code)
        return wording.opening(task, code, briefing.whole(task, wake.text))

    def typed(self, context: Context, wake: Wake) -> str:
        task = TASKS.get(context.db, wake.source)
        if not task.code:
            return briefing.users_part(task, wake.text)
        return wake.text if wake.data.get("by_user") else ""

    def details(self, context: Context, wake: Wake) -> dict[str, Any]:
        if not (task := TASKS.find(context.db, wake.source)):
            return {}
        fields = progress.fields(task, SESSIONS.get(context.db, task.session), context.now)
        return {"task": fields, "notes": progress.lines(fields)}

    def shape_run(self, context: Context, wake: Wake, run: Run) -> Run:
        return run._replace(
            source=wake.source,
            stall_after=wake.data.get("stall_after") or run.stall_after,
            tool_timeout=wake.data.get("tool_timeout") or run.tool_timeout,
        )

    def on_clock_set_back(self, context: Context) -> None:
        tasks.mend_times(context.db, context.now)

    def tick(self, context: Context) -> float | None:
        times = [_attend(context, task) for task in tasks.running(context.db)]
        return min(filter(None, times), default=None)

    def prune(self, context: Context) -> None:
        old = context.now - context.settings.keep_jobs
        for name in env_holders.names():  # of a task that was refused, or lost with a damaged store
            if not tasks.uses_keeper(context.db, name):
                env_holders.dismiss(name)
                shutil.rmtree(keepers.path(name), ignore_errors=True)
        for task in tasks.finished_with(context.db, before=old):
            if not trees.has_worktree(task):
                shutil.rmtree(journal.folder(task.id), ignore_errors=True)
                TASKS.remove(context.db, task.id)

    def sessions_in_use(self, context: Context) -> list[int]:
        kept = tasks.with_tree(context.db)
        return [key for task in kept for key in (task.session, *task.earlier_sessions)]


def _only_dropped_a_further_turn(session: Session, run: Run) -> bool:
    """A host whose session has a goal finishes the turn, begins another by itself, and exits."""
    dropped = run.outcome == "died" and session.progress_at < session.turn_at
    return dropped and run.progressed and run.exit_code == 0


def _in_open_session(context: Context, task: Task, session: Session, event: Event) -> None:
    """With no headless run to sum a turn up, its events do."""
    match event:
        case events.TurnEnded(outcome="interrupted") | events.HostContinues(by_user=True):
            steps.take(context, task, Step("paused", "you interrupted the session"))
            return
        case events.TurnEnded() if not session.woken:
            steps.make_way(context, task)
        case events.Denied():
            return  # a person is there to approve
    turn, signal = (Turn(), "") if isinstance(event, events.TurnStarted) else _stored_turn(task)
    if isinstance(event, events.Said):
        signal = wording.signal_in(plain(event.text), task.code)
    elif isinstance(event, events.ToolStarted):
        signal = ""
    # The agent's words and commands are not stored.
    turn = turns.turn_after(turn, event, context.now)._replace(answer="", tools=EMPTY)
    fields = {**turn._asdict(), "signal": signal}
    TASKS.refresh(context.db, task, turn={name: value for name, value in fields.items() if value})


def _stored_turn(task: Task) -> tuple[Turn, str]:
    fields = dict(task.turn)
    signal = fields.pop("signal", "")
    return Turn(**fields), signal


def _attend(context: Context, task: Task) -> float | None:
    """Take the step that no event announces. Returns when to look again."""
    db, now = context.db, context.now
    session = SESSIONS.get(db, task.session)
    if task.deadline and now >= task.deadline and task.stopping in ("", "after"):
        task = task._replace(stopping="deadline")
    at_rest = not session.in_turn and not wakes.running(db, session.key)
    if at_rest and task.code and (task.phase == "round" or task.turn.get("outcome")):
        if 0 <= now - session.stirred_at < LAST_WORD:
            return session.stirred_at + LAST_WORD
        steps.turn_ended(context, task, *_stored_turn(task))
        return now
    if task.stopping:
        steps.stop(context, task)
        return None
    if task.phase == "jobs":
        _after_jobs(context, task)
    elif task.phase == "due" and at_rest:
        if switching.switch_if_limited(context, task):
            return now
        _heed_credits(context, task, session)
    return task.deadline


def _heed_credits(context: Context, task: Task, session: Session) -> None:
    """Another session may be the one to find that the account has no credit left."""
    for hold in holds.on(context.db, holds.account_of(session)):
        if hold.until is None and hold.applies_to(session):
            reason = rounds.REMEDIES["blocked"].format(hold.message)
            return steps.take(context, task, Step("blocked", reason))


def _after_jobs(context: Context, task: Task) -> None:
    """The next round goes along with a result, or alone if nothing is left to wait for."""
    jobs = steps.jobs_of(context, task)
    ready = any(wake.due_at is not None and wake.if_closed != "hold" for wake in jobs)
    if ready or all(wake.due_at is not None for wake in jobs):
        steps.take(context, task, rounds.next_round(task))
