"""Moving a task, and with it its wake, from one step to the next.

A task has one wake, under the task's own id. It is due when a round should begin, and is opened
again once that round is delivered, so `status` shows a live task at every moment.
"""

from wakeline.core.durations import format_duration
from wakeline.core.model import EMPTY, State, Wake
from wakeline.core.turns import Turn
from wakeline.features.api import Context
from wakeline.features.continues import arming
from wakeline.features.task import (
    ceiling,
    counting,
    errand_list,
    fresh_session,
    host_settings,
    items,
    journal,
    plan,
    relay,
    rounds,
    tasks,
    trees,
    wording,
)
from wakeline.features.task.errands import Moment
from wakeline.features.task.rounds import Halt, Scene, Step, Task
from wakeline.features.task.tasks import TASKS
from wakeline.store import sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import DELIVERIES, RUNS, WAKES


def open_wake(context: Context, task: Task, prompt: str, not_before: float = 0) -> Task:
    """Store a new task. Unless it is queued, it starts."""
    task = task._replace(since=context.now, heed_from=context.now)
    TASKS.insert(context.db, task)
    SESSIONS.update(context.db, SESSIONS.get(context.db, task.session), launch=task.launch)
    _take_charge(context, task)
    fields = {"id": task.id, "source": task.id, "label": task.label, "if_closed": "resume"}
    data = _round_data(context, task)
    if task.phase == "queued":
        data["in_queue"] = True  # until its first round is due
    due_at = max(context.now, not_before)
    reason = "it joins the queue then" if not_before else ""
    context.owe(task.session, "task", due_at, text=prompt, data=data, reason=reason, **fields)
    if task.phase != "queued":
        return start(context, task, "you started it")
    context.log(task.session, "queued", "you queued it", WAKES.get(context.db, task.id))
    journal.write(context, task.id, f"Task {task.id} was queued.")
    return task


def start(context: Context, task: Task, why: str) -> Task:
    context.log(task.session, "started", why, WAKES.get(context.db, task.id))
    journal.write(context, task.id, f"Task {task.id} was started.")
    host_settings.guard_the_queue(context, task)
    deadline = context.now + task.allowed if task.allowed else task.deadline
    task = task._replace(ceiling={**task.ceiling, "since": context.now})
    task = task._replace(phase="due", deadline=deadline, since=context.now, heed_from=context.now)
    task = fresh_session.keeping_prompt(task, WAKES.get(context.db, task.id).text)
    take_after_errands(context, task, "start", Step("go", note=task.note))
    return TASKS.get(context.db, task.id)


def take_after_errands(context: Context, task: Task, moment: Moment, step: Step) -> None:
    """Take the step once the task's errands, those that this moment adds too, are done."""
    errands = [*task.errands, *errand_list.needed(task, moment)]
    if not errands:
        return take(context, task, step)
    if step.action != "stay" or task.phase != "errand":
        task = task._replace(afterwards=step._asdict())
    task = _enter(context, task)._replace(phase="errand", errands=errands)
    _say_errand(context, tasks.save(context.db, task))


def errand_ended(context: Context, task: Task, halt: Step | None) -> None:
    """An errand that halts the task stays on its list."""
    if halt:
        return take(context, task, halt)
    task = task._replace(errands=task.errands[1:])
    if task.errands:
        return _say_errand(context, tasks.save(context.db, task))
    step = Step(**task.afterwards)
    if task.stopping and step.action in ("go", "jobs"):
        step = rounds.stop(task)
    take(context, task._replace(afterwards=EMPTY), step)


def _say_errand(context: Context, task: Task) -> None:
    doing = errand_list.current(task).doing
    journal.write(context, task.id, f"Now {doing}.")
    wakes.change(context.db, WAKES.get(context.db, task.id), reason=doing)


def turn_ended(context: Context, task: Task, turn: Turn, signal: str) -> None:
    task = counting.count(context, task)
    session = SESSIONS.get(context.db, task.session)
    first_retry = min(rounds.FIRST_RETRY, context.settings.retry_delay)
    jobs = any(wake.due_at is None for wake in jobs_of(context, task))
    outage = session.outages, session.outage_since
    scene = Scene(context.now, jobs, *outage, first_retry, context.chance.random(), signal)
    after, step = rounds.after_turn(task._replace(turn=EMPTY, untidy=True), turn, scene)
    for tool, times in turn.denied.items():
        journal.write(context, task.id, f"denied: {tool} ({times}x)")
    if turn.stop_detail:
        journal.write(context, task.id, f"The turn was stopped: {turn.stop_detail}.")
    if after.rounds > task.rounds:
        journal.write(context, task.id, f"Round {after.rounds} ended.")
    if after.restarts != task.restarts:
        wake = WAKES.get(context.db, task.id)
        context.log(task.session, "restarted", step.reason, wake)
    at_ceiling = turn.stopped_for == ceiling.STOPPED_FOR or ceiling.excess(task.ceiling)
    goes_on = step.action == "stay" or (step.action == "go" and not at_ceiling)
    if goes_on and after.rounds == task.rounds and task.phase != "errand":
        take(context, after, step)  # the round goes on
    else:
        take_after_errands(context, after, "round_end", step)
    if turn.failure == "sign_in" and (wake := WAKES.get(context.db, task.id)).state == "blocked":
        wakes.change(context.db, wake, data={**wake.data, "signed_out_at": session.turn_ended_at})


def take(context: Context, task: Task, step: Step) -> None:
    if step.action in ("go", "jobs") and (excess := ceiling.excess(task.ceiling)):
        step = Step("exhausted", excess, step.note)
    match step.action:
        case "stay":
            tasks.save(context.db, task)
        case "go":
            _make_due(context, task, step)
        case "jobs" | "check" as phase:
            journal.write(context, task.id, f"Now {step.reason}.")
            task = tasks.save(context.db, _enter(context, task)._replace(phase=phase))
            wakes.change(context.db, WAKES.get(context.db, task.id), reason=step.reason)
        case halt if task.plan and (halt == "done" or step.is_impasse):
            _after_item(context, *items.ended(context, task, step))
        case halt:
            _halt(context, task._replace(note=step.note or task.note), halt, step.reason)


def take_up_plan(context: Context, task: Task, reply: str) -> None:
    """A task that had halted between two items goes on, with its parked items too."""
    _begin_item(context, task._replace(plan=plan.taken_up_again(task.plan, reply)))


def _after_item(context: Context, task: Task, step: Step) -> None:
    match step.action:
        case "go" | "jobs" | "check" | "stay":
            _begin_item(context, task)
        case halt:
            _halt(context, task._replace(note=step.note or task.note), halt, step.reason)


def _begin_item(context: Context, task: Task) -> None:
    task, step = items.begin_next(context, task)
    take_after_errands(context, task, "new_session", step)


def stop(context: Context, task: Task) -> None:
    """Act on `task.stopping`. Until a round under way has ended, the task only remembers it."""
    db, task = context.db, tasks.save(context.db, task)
    run = wakes.running(db, task.session) if task.state == "running" else None
    if task.stopping == "after":
        busy = run or task.phase in ("round", "check") or WAKES.get(db, task.id).state == "sending"
        if busy and task.state == "running":
            return
    is_live, has_worked = task.state == "running", task.code or task.earlier_sessions
    if run:
        _end_run(context, task)
    elif is_live and task.phase == "errand" and errand_list.current(task).saves_work:
        return
    elif is_live and task.phase in ("due", "round", "jobs") and has_worked:
        take_after_errands(context, task, "round_end", rounds.stop(task))
    else:
        take(context, task, rounds.stop(task))


def make_way(context: Context, task: Task) -> None:
    """A person is at the session, so the next round does not come at once."""
    wake = WAKES.get(context.db, task.id)
    if wake.state == "waiting" and wake.due_at is not None:
        due_at = max(wake.due_at, context.now + rounds.PERSONS_TIME)
        wakes.change(context.db, wake, due_at=due_at, reason="you are at the session")
    elif task.state == "running":
        TASKS.update(context.db, task, attached=True)


def cancel(context: Context, task: Task) -> None:
    if task.state == "running":
        _end_run(context, task)
    _record_halt(context, task, "stopped", "you cancelled it")


def delivered(context: Context, task: Task, wake: Wake) -> None:
    sent_at = DELIVERIES.get(context.db, wake.delivery).started_at
    if task.state != "running":  # it was unsure, and its receipt came late
        task = revive(context, task)
    task = task._replace(waited=task.waited + max(sent_at - task.since, 0), since=context.now)
    if task.relay and task.code:  # a limit may end this round before the agent has said a word
        task = task._replace(relay=relay.with_answer(task.relay, items.last_answer(task)))
    tasks.save(context.db, task._replace(phase="round", code=wake.data["code"], note=""))
    last = rounds.last_round(task)
    number = f"{task.rounds + 1} of {last}" if last else task.rounds + 1
    journal.write(context, task.id, f"Round {number} is running.")
    journal.forget_answer(task.id)
    fresh = Wake(wake.id, wake.session, "task", wake.created_at, None, source=task.id)
    fresh = fresh._replace(reason=f"round {number} is running", label=task.label)
    WAKES.insert(context.db, fresh._replace(if_closed="resume"), replace=True)


def revive(context: Context, task: Task) -> Task:
    now = context.now
    task = rounds.revived(task, now)._replace(state="running", reason="", turn=EMPTY)
    if task.phase != "queued":
        task = task._replace(phase="errand" if task.errands else "due")
    task = tasks.save(context.db, task._replace(since=now, heed_from=now))
    SESSIONS.update(context.db, SESSIONS.get(context.db, task.session), outages=0, outage_since=0)
    _take_charge(context, task)
    journal.write(context, task.id, "The task goes on.")
    return task


def answer(context: Context, wake: Wake, headline: str, text: str, by_user: bool) -> Wake:
    """Have a halted task go on, with `text` at the end of its next round."""
    task = TASKS.get(context.db, wake.source)
    task = TASKS.refresh(context.db, task, relay=relay.with_reply(task.relay, text))
    if wake.text:  # an earlier answer has not reached it
        text, by_user = f"{wake.text}\n\n{text}", by_user and wake.data.get("by_user", False)
    data = {**wake.data, "headline": headline, "by_user": by_user}
    fields = {"due_at": context.now, "attempts": 0, "not_before": 0, "cancelling": False}
    session = SESSIONS.get(context.db, wake.session)
    SESSIONS.update(context.db, session, refusals=0, retries=0)
    if task.errands:  # whatever was to follow them, the answer is to be heard
        TASKS.update(context.db, task, afterwards=Step("go", "you answered it")._asdict())
    if ceiling.excess(task.ceiling):  # the answer is kept until its user grants more
        return wakes.change(context.db, wake, text=text, data=data)
    return context.settle(wake, "waiting", "you answered it", text=text, data=data, **fields)


def halted_on_the_road(context: Context, task: Task, wake: Wake) -> None:
    """The wake could not be delivered, or was cancelled."""
    if task.stopping in ("now", "after") and wake.ended_at is None:
        return take(context, task, rounds.stop(task))  # nobody is needed for a task that is to stop
    if wake.state == "failed" and (missing := trees.what_is_missing(task)):
        wake = wakes.change(context.db, wake, state="blocked", reason=missing)
    halts: dict[State, Halt] = {"failed": "failed", "blocked": "blocked", "unsure": "blocked"}
    _record_halt(context, task, halts.get(wake.state, "stopped"), wake.reason)


def close_wake(context: Context, task: Task) -> None:
    """Leave the wake of a task that is over as `status --all` should show it."""
    state = "delivered" if task.state == "done" else "cancelled"
    fields = {"reason": task.reason, "text": "", "due_at": None, "ended_at": context.now}
    wakes.change(context.db, WAKES.get(context.db, task.id), state=state, **fields)


def jobs_of(context: Context, task: Task) -> list[Wake]:
    owed = wakes.open_for(context.db, task.session)
    return [wake for wake in owed if wake.kind in ("job", "condition") and wake.state == "waiting"]


def _make_due(context: Context, task: Task, step: Step) -> None:
    delay = max(step.delay, rounds.PERSONS_TIME if task.attached else 0)
    wake = WAKES.get(context.db, task.id)
    task = _enter(context, task)._replace(phase="due", note=step.note, attached=False)
    tasks.save(context.db, task)
    if step.note or delay:
        when = f"in {format_duration(round(delay))}" if delay >= 1 else "as soon as it may"
        journal.write(context, task.id, f"The task goes on {when}: {step.reason}.")
    if wake.state == "waiting":
        of_reply = {name: wake.data[name] for name in ("headline", "by_user") if name in wake.data}
        fields = {"reason": step.reason, "data": {**of_reply, **_round_data(context, task)}}
        wakes.change(context.db, wake, due_at=context.now + delay, **fields)


def _halt(context: Context, task: Task, state: Halt, reason: str) -> None:
    db, wake = context.db, WAKES.get(context.db, task.id)
    news = task.note.removeprefix(wording.ASKED_TO_GO_ON).strip()
    task = task._replace(note=f"{wording.ASKED_TO_GO_ON}\n{news}".strip())
    task = _record_halt(context, task, state, reason)
    if task.ended_at is None:
        data = wake.data or _round_data(context, task)
        shown: State = "failed" if state in ("failed", "exhausted") else "blocked"
        due_at = wake.due_at if task.phase == "queued" else context.now  # `--at` still holds
        context.settle(wake, shown, reason, due_at=due_at, data=data)
        return
    context.log(task.session, "task_done" if state == "done" else "cancelled", reason, wake)
    if wake.state == "sending":
        context.withdraw(wake, reason)
    else:
        close_wake(context, task)
    sessions.nudge(db, task.session)


def _record_halt(context: Context, task: Task, state: Halt, reason: str) -> Task:
    task = counting.count(context, task)
    task = _enter(context, task)._replace(state=state, reason=reason, stopping="", untidy=True)
    task = task._replace(has_place=False)
    if state in ("done", "stopped"):
        task = fresh_session.without_texts(task)._replace(ended_at=context.now, note="")
    SESSIONS.update(context.db, SESSIONS.get(context.db, task.session), supervised=False)
    journal.write(context, task.id, f"{state.capitalize()}: {reason}.")
    return tasks.save(context.db, task)


def _enter(context: Context, task: Task) -> Task:
    """Close the account of the present phase."""
    return task._replace(waited=rounds.waited(task, context.now), since=context.now)


def _end_run(context: Context, task: Task) -> None:
    run = wakes.running(context.db, task.session)
    if run and run.stopped_for != "user":
        why = "the deadline has passed" if task.stopping == "deadline" else "you stopped the task"
        RUNS.update(context.db, run, stopped_for="user", stop_detail=why)
        sessions.nudge(context.db, task.session)


def _take_charge(context: Context, task: Task) -> None:
    session = SESSIONS.get(context.db, task.session)
    SESSIONS.update(context.db, session, supervised=True)
    for wake in arming.owed(context, session):
        context.withdraw(wake, "a task has taken the session over")


def _round_data(context: Context, task: Task) -> dict[str, object]:
    code = f"{context.chance.getrandbits(32):08x}"
    return {"code": code, "stall_after": task.stall_after, "tool_timeout": task.tool_timeout}
