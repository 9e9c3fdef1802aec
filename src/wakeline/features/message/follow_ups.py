"""Follow-ups: messages that go one turn each, in order, for as long as the turns end well.

A follow-up heeds how a turn ended only from its `heed_from` on, so that neither an old Esc nor
one that its user has answered with `now` holds it.
"""

from functools import cache, partial
from typing import Any

from wakeline.core.decision import Facts, Rule, Verdict
from wakeline.core.model import NEEDS_PERSON, Session, Wake
from wakeline.features.api import Chore, Context
from wakeline.features.continues import arming
from wakeline.store import wakes

_INTERRUPTED = "you interrupted the turn before it, so it and the rest wait for you"


def is_one(wake: Wake) -> bool:
    return wake.kind == "message" and "heed_from" in wake.data


def marks(context: Context, session: Session) -> dict[str, Any]:
    """What makes a new message a follow-up. It also heeds a stop that is still to be continued."""
    return {"heed_from": 0 if arming.owed(context, session) else context.now}


def halt(context: Context, session: Session, at: float) -> None:
    """The user pressed Esc. A later turn of their own must not start the line again."""
    first = next((wake for wake in _line(context, session.key) if wake.state != "sending"), None)
    if first and first.state == "waiting" and first.data["heed_from"] <= at:
        context.settle(first, "blocked", _INTERRUPTED)


def release(context: Context, first: Wake) -> None:
    for wake in _line(context, first.session) if is_one(first) else ():
        wakes.change(context.db, wake, data={**wake.data, "heed_from": context.now, "halted": ""})


def keep_halted(context: Context, dropped: Wake) -> None:
    """To cancel the one that is blocked does not let the rest go."""
    if is_one(dropped) and dropped.state == "blocked":
        for wake in _line(context, dropped.session):
            wakes.change(context.db, wake, data={**wake.data, "halted": dropped.reason})


def stuck_behind(context: Context, wake: Wake) -> Wake | None:
    """The task or the earlier follow-up that holds it up until a person acts."""
    if not is_one(wake) or wake.state != "waiting":
        return None
    owed = wakes.open_as_made(context.db, wake.session)
    ahead = [other for other in owed if other.kind == "task"] + _line(context, wake.session)[:1]
    return next((other for other in ahead if other.state in NEEDS_PERSON), None)


def _line(context: Context, session: int) -> list[Wake]:
    return [wake for wake in wakes.open_as_made(context.db, session) if is_one(wake)]


class HeedRunningTurn(Chore):
    """An ending that leaves no row is dated at the turn's last sign of life.

    That may be before the follow-up was sent, so one that has seen the turn run heeds any ending.
    """

    def after_look(self, facts: Facts) -> None:
        session = facts.session
        if session.in_turn and session.detail != "ending":
            for wake in _line(self.context, session.key):
                if wake.data["heed_from"]:
                    wakes.change(self.db, wake, data={**wake.data, "heed_from": 0})


class OneTurnEach(Rule):
    """It is asked as `earliest`, which `now` does not skip, or `now` would merge them all."""

    def __init__(self, context: Context) -> None:
        self._owed = cache(partial(wakes.open_as_made, context.db))

    def earliest(self, wake: Wake, facts: Facts) -> Verdict | None:
        if not is_one(wake) or wake.state != "waiting":
            return None
        session, owed = facts.session, self._owed(wake.session)
        first = next((other for other in owed if is_one(other)), wake)
        if first.id != wake.id:
            return Verdict("wait", "in_line", "it waits for the follow-ups before it")
        if wake.data.get("halted"):
            return Verdict("blocked", "in_line", wake.data["halted"])
        if any(other.kind == "task" for other in owed):
            return Verdict("wait", "in_line", "it waits for the session's task to end")
        continues = [other for other in owed if facts.kind_of(other).after]
        goes_on = any(other.state not in NEEDS_PERSON for other in continues)
        if goes_on or facts.in_flight or session.in_turn or session.presence == "busy":
            return Verdict("wait", "in_line", "it waits for the turn before it to finish well")
        is_news = session.active_at > wake.data["heed_from"]
        if is_news and session.outcome not in ("", "ok"):
            reason = f"it and the rest wait for you, since before it {session.last_result}"
            return Verdict("blocked", "in_line", reason)
        return None
