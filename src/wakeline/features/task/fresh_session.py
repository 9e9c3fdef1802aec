"""Having a task go on in a fresh session, so that the one that it leaves is never resumed."""

from wakeline.core.model import EMPTY, Session
from wakeline.features.api import Context
from wakeline.features.schedule import schedules
from wakeline.features.schedule.schedules import SCHEDULES
from wakeline.features.task import journal, plan, relay, tasks, wording
from wakeline.features.task.rounds import Task
from wakeline.ipc import env_holders
from wakeline.store import sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

LEFT = "its task has gone on in another session"
_TAKEN_OVER = ("host", "home", "cwd", "provider", "account", "model")


def move(context: Context, task: Task, like: Session) -> Task:
    """`like` gives the new session its host, launch and folder, and its likely account."""
    db, old = context.db, SESSIONS.get(context.db, task.session)
    launch = (like.launch or {}).copy()
    launch["env"] = {**launch["env"], env_holders.VARIABLE: task.env_holder}
    fields = {name: getattr(like, name) for name in _TAKEN_OVER}
    fields |= {"launch": launch, "headless": True, "supervised": True}
    if old.id:
        new = sessions.ensure(db, Session(id="", **fields))
        task = task._replace(earlier_sessions=[*task.earlier_sessions, old.key])
    else:  # no host has started it, so there is nothing to leave
        new = SESSIONS.update(db, old, **fields)
    journal.replace_answer(task.id, wording.without_signal(journal.answer(task.id), task.code))
    task = task._replace(session=new.key, launch=launch, code="", note="", attached=False)
    task = task._replace(turn=EMPTY, heed_from=context.now, tool_calls=0, denied=EMPTY)
    task = tasks.save(db, task._replace(idle_rounds=0, failures=0, setbacks=0))
    _move_wake(context, task)
    if old.id:
        _leave(context, old, new)
    return task


def keeping_prompt(task: Task, prompt: str) -> Task:
    """A wake forgets its text once that has arrived, but each fresh session needs the prompt."""
    if task.plan:
        return task._replace(plan={**task.plan, "prompt": prompt})
    return task._replace(relay=task.relay and {**task.relay, "prompt": prompt})


def without_texts(task: Task) -> Task:
    """For a task that has ended. The items' titles stay with its log, to be listed."""
    if "text" in task.plan:
        journal.keep_titles(task.id, [item["title"] for item in task.plan["items"]])
    return task._replace(plan=plan.without_texts(task.plan), relay=relay.without_texts(task.relay))


def _move_wake(context: Context, task: Task) -> None:
    wake = WAKES.get(context.db, task.id)
    prompt = (task.plan or task.relay).get("prompt", wake.text)
    anew = {"state": "waiting", "delivery": None, "attempts": 0, "not_before": 0, "deferred_to": 0}
    data = {name: value for name, value in wake.data.items() if name not in ("headline", "by_user")}
    wakes.change(context.db, wake, session=task.session, text=prompt, data=data, **anew)
    sessions.nudge(context.db, task.session)


def _leave(context: Context, old: Session, new: Session) -> None:
    """What people have sent goes along with the task. What the agent had armed is dropped."""
    db = context.db
    SESSIONS.update(db, old, supervised=False)
    for schedule in schedules.unexpired(db, context.now, old.key):
        SCHEDULES.remove(db, schedule.id)
    for wake in wakes.open_for(db, old.key):
        if (wake.kind, wake.state) == ("message", "waiting"):
            wakes.change(db, wake, session=new.key, deferred_to=0)
        elif WAKES.get(db, wake.id).ended_at is None:  # a job's reminders go with the job's wake
            context.owner(wake).on_cancel(context, wake)
            context.withdraw(wake, LEFT)
