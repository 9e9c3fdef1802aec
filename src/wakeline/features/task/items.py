"""Going through a plan: what follows the end of one item, and the start of the next."""

from wakeline.features.api import Context
from wakeline.features.task import fresh_session, journal, plan, relay, rounds, wording
from wakeline.features.task.rounds import Step, Task
from wakeline.store.sessions import SESSIONS


def ended(context: Context, task: Task, step: Step) -> tuple[Task, Step]:
    """The item is done, or at an impasse. "go" is for the next item; all else halts the task."""
    if step.action != "done" and not task.plan["keep_going"]:
        return task, step._replace(action="blocked") if step.action == "failed" else step
    number, said = task.plan["current"] + 1, last_answer(task)
    if step.action == "done":
        task = task._replace(plan=plan.ticked(task.plan, said))
        journal.write(context, task.id, f"Item {number} is ticked: {step.reason}.")
    else:
        why = "it needs you" if step.reason == rounds.ASKS else step.reason
        task = task._replace(plan=plan.parked(task.plan, why, said))
        journal.write(context, task.id, f"Item {number} is parked: {why}.")
    if plan.having(task.plan, "open"):
        return task, rounds.stop(task) if task.stopping else Step("go")
    if not (parked := plan.having(task.plan, "parked")):
        return task, Step("done", "every item of its plan is done")
    if task.stopping:
        return task, rounds.stop(task)
    numbers = ", ".join(str(index + 1) for index in parked)
    which = f"item {numbers} is" if len(parked) == 1 else f"items {numbers} are"
    return task, Step("blocked", f"{which} parked for you; see: wakeline task show {task.id}")


def begin_next(context: Context, task: Task) -> tuple[Task, Step]:
    """Give the next open item a fresh session, and rounds of its own."""
    task = task._replace(plan=plan.at_next_item(task.plan), rounds_before=task.rounds)
    task = task._replace(relay=relay.without_hand_over(task.relay))
    last = SESSIONS.get(context.db, task.session)
    task = fresh_session.move(context, task, last._replace(launch=task.launch))
    which = f"item {task.plan['current'] + 1} of {len(task.plan['items'])}"
    journal.write(context, task.id, f"A fresh session takes {which}.")
    return task, Step("go", f"{which} is next")


def last_answer(task: Task) -> str:
    return wording.without_signal(journal.answer(task.id), task.code)
