"""`reply`: answering a task or a session that waits for its user's word."""

import time

from wakeline import hosts
from wakeline.actions import access, callers, looking, messages, more_work, resolver, status
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.result import Result
from wakeline.features.api import Context
from wakeline.features.message.trigger import Message, headline, owe
from wakeline.features.task import shell_environment, steps, tasks
from wakeline.features.task.rounds import Task, shown_state
from wakeline.store import sessions
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

WINDING_DOWN = 5.0  # seconds for which a host may still be busy after it has shown its question
_SEND_INSTEAD = "To tell it something all the same, use: wakeline send --session NAME TEXT"


def reply(given: str, text: str) -> Result:
    """Unlike `now`, it lifts no limit, overrides no budget and accepts no rights."""
    callers.require_right_to_speak_for_user("answer for the user")
    messages.check_text(text)
    message = Message(text, if_closed="resume", by_user=not callers.agent(), is_reply=True)
    access.catch_up()
    with access.reading() as context:
        finished = more_work.finished_task(context, given)
        if finished:
            session = SESSIONS.get(context.db, finished.session)
        else:
            session = sessions.root_of(context.db, resolver.session_named(context.db, given))
        _refuse_if_running(tasks.of_session(context.db, session.key))
    _refuse_unless_listening(session)
    if finished:
        return more_work.add(finished, text)
    with access.changing() as context:
        session = sessions.ensure(context.db, session) if session.id else session
        if task := tasks.of_session(context.db, session.key):
            wake = _answer_task(context, task, message)
        else:
            wake = owe(context, session, message)
        row = status.describe(context, wake, context.facts()(SESSIONS.get(context.db, session.key)))
    outlook = (
        "It goes on now." if row["rule"] == "due" else f"It has not gone yet: {row['reason']}."
    )
    data = {**messages.fields(wake, session), "task": task.id if task else None}
    return Result(data, f"Answered. {outlook}")


def _refuse_unless_listening(session: Session) -> None:
    deadline, session = time.monotonic() + WINDING_DOWN, looking.look(session)
    while session.presence == "busy" and time.monotonic() < deadline:
        time.sleep(0.25)
        session = looking.look(session)
    if session.presence == "gone":
        raise UserError("gone", f"It cannot be answered: {session.detail}.")
    if session.presence == "waiting":
        asks = hosts.observer(session.host).presence(session, True).asks
        why = "wakeline never answers an approval or a menu" if asks else "No answer can reach it"
        message = f"{why}. {session.detail}."
        raise UserError("needs_approval", message, "Answer it where the session is open.")
    if session.presence == "busy":  # not every host shows that it waits for an approval
        message = "The session is at work, or waits for an approval, which wakeline never answers."
        raise UserError("not_waiting", message, _SEND_INSTEAD)


def _refuse_if_running(task: Task | None) -> None:
    if task and shown_state(task) == "queued":
        message = "The task is queued, and has asked nothing."
        raise UserError(
            "not_waiting", message, f"To change its prompt: wakeline task edit {task.id}"
        )
    if task and task.state == "running":
        message = "The task is running, and waits for no answer."
        raise UserError("not_waiting", message, _SEND_INSTEAD)


def _answer_task(context: Context, task: Task, message: Message) -> Wake:
    wake = WAKES.get(context.db, task.id)
    _refuse_if_running(task)
    if not task.code:
        why = f"The task has not begun, so it has asked nothing: {task.reason}."
        raise UserError("not_waiting", why, f"Mend that, then run: wakeline now {task.id}")
    shell_environment.renew(context, task)
    return steps.answer(context, wake, headline(message), message.text, message.by_user)
