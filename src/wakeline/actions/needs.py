"""What a session needs from its user, and the commands that give it."""

from collections.abc import Iterator
from typing import NamedTuple

from wakeline.actions import status
from wakeline.core.events import TurnEnded
from wakeline.core.model import NEEDS_PERSON, WENT_ON, Session, Wake
from wakeline.core.questions import closing_question
from wakeline.core.text import one_line
from wakeline.features.api import Context
from wakeline.features.continues.rule import left_alone
from wakeline.features.task import journal, plan, rounds, tasks, wording
from wakeline.hosts.values import Answer
from wakeline.store import history, wakes

_FINISHED = TurnEnded(0, "ok").in_words()
_SEND_OR_DROP = (("Send it", "now {name}"), ("Drop it", "cancel {name}"))
_REPLY = (("Answer", 'reply {name} "..."'),)
# The rules by which a wake waits until a person has done something, and what they can do.
_REMEDIES = {
    "closed": (("Send it", "now {name}"), ("Open it", "attach {name}")),
    "client": _SEND_OR_DROP,
    "moved": _SEND_OR_DROP,
    "no_credit": _SEND_OR_DROP,
    "open": _SEND_OR_DROP,
    "disabled": (("Let it go", "enable"),),
    "unreadable": (("Drop it", "cancel {name}"),),
    "gone": (("Drop it", "cancel {name}"),),
}


class Need(NamedTuple):
    why: str
    remedies: tuple[tuple[str, str], ...] = ()  # what each does, and its words after `wakeline`
    question: str = ""
    wake: str = ""  # the id to use, where the session's name would reach other wakes too


def of_session(context: Context, session: Session, state: str, answer: Answer) -> list[Need]:
    """The most pressing comes first. `state` is where the session is now."""
    owed = wakes.open_for(context.db, session.key)
    found = list(_of_wakes(context, session, owed, answer))
    is_held_up = (session.woken and session.in_turn) or any(_is_due(context, w) for w in owed)
    if state == "waiting" and is_held_up:
        what = session.detail or "it waits for an approval"
        return [Need(f"{what}; only its own screen can take your answer"), *found]
    goes_on = any(context.kind_of(wake).carries_on or _is_due(context, wake) for wake in owed)
    if state in ("closed", "idle") and not session.in_turn and not goes_on:
        found += _of_last_turn(context, session, answer)
    return found


def may_need_user(context: Context, wake: Wake, session: Session) -> bool:
    """Whether an open wake is a reason to look at its session, by the store alone."""
    is_behind_dialog = session.presence == "waiting" and _is_due(context, wake)
    return is_behind_dialog or _of_wake(context, session, wake) is not None


def _is_due(context: Context, wake: Wake) -> bool:
    is_owed = wake.state in ("waiting", "sending")
    return is_owed and wake.due_at is not None and wake.due_at <= context.now


def _of_wakes(
    context: Context, session: Session, owed: list[Wake], answer: Answer
) -> Iterator[Need]:
    task = tasks.of_session(context.db, session.key)
    asks = task is not None and task.state == "blocked" and task.reason == rounds.ASKS
    if task and asks:
        # A job or a message may have had a turn since.
        asked = wording.without_signal(journal.answer(task.id), task.code).strip() or answer.text
        yield Need("it asks", _REPLY, closing_question(asked) or asked)
    elif task and task.state == "blocked" and plan.is_between_items(task.plan):
        asks = True
        yield Need("its plan has parked items", _REPLY, plan.questions(task.plan))
    alike: dict[Need, list[Wake]] = {}
    for wake in owed:
        need = None if asks and wake.kind == "task" else _of_wake(context, session, wake)
        if need:
            alike.setdefault(need, []).append(wake)
    for need, group in alike.items():
        if len(group) == len(owed):
            yield need
        else:
            yield from (need._replace(wake=wake.id) for wake in group)


def _of_wake(context: Context, session: Session, wake: Wake) -> Need | None:
    row = status.describe(context, wake, context.facts()(session))
    what = "its task" if wake.kind == "task" else f"its {wake.kind} wake"
    reason = one_line(row["reason"], 600)
    if wake.state == "unsure":
        remedies = (("Look", "attach {name}"), ("Send it again", "now {name}"))
        return Need(f"{what} may not have arrived: {reason}", remedies)
    if wake.state in NEEDS_PERSON and session.presence == "gone":
        return Need(f"{what} has failed: {reason}", _REMEDIES["gone"])
    if wake.state in NEEDS_PERSON and wake.kind == "task":
        remedies = (("Go on", "now {name}"), ("End it", "cancel {name}"))
        return Need(f"its task has halted: {reason}", remedies)
    if wake.state in NEEDS_PERSON:
        verb = "has failed" if wake.state == "failed" else "is blocked"
        return Need(f"{what} {verb}: {reason}", _SEND_OR_DROP)
    if row["rule"] in _REMEDIES and _is_due(context, wake):
        return Need(f"{what} is held: {reason}", _REMEDIES[row["rule"]])
    if row["obstacle"] and session.presence == "closed":
        return Need(f"it cannot be resumed: {row['obstacle']}", (("Open it", "attach {name}"),))
    return None


def _of_last_turn(context: Context, session: Session, answer: Answer) -> Iterator[Need]:
    task = tasks.newest_of(context.db, session.key)
    if task and task.ended_at and task.ended_at >= session.turn_at:
        return  # the task is over, so a parting question is only politeness
    left = tasks.that_left(context.db, session.key)
    if left and left.since >= session.turn_at:
        return  # the task has gone on in another session
    if session.last_result == _FINISHED:
        question = closing_question(answer.text) if answer.at >= session.turn_at else ""
        if question and (session.woken or _went_on_by_itself(context, session)):
            yield Need("it asks", _REPLY, question)
    elif _is_left_stopped(context, session):
        remedies = (("Go on", 'reply {name} "Go on."'), ("Open it", "attach {name}"))
        yield Need(f"it is not continued: {session.last_result}", remedies)


def _went_on_by_itself(context: Context, session: Session) -> bool:
    """Whether its last turn took the place of a continue, so that nobody may have seen it."""
    entries = history.latest(context.db, -1, session.turn_at, session.key)
    return any(entry.detail == WENT_ON for entry in entries)


def _is_left_stopped(context: Context, session: Session) -> bool:
    """Whether its last turn failed, and its user has not chosen to leave it at that."""
    if left_alone(session, context.settings) and not session.woken:
        return False
    db, key, since = context.db, session.key, session.turn_at
    return history.has(db, key, "stopped", since) and not history.has(db, key, "cancelled", since)
