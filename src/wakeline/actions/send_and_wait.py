"""`send --wait`: the answer of the turn that took a message.

The store says when something has happened. Only then is the session's record read.
"""

from collections.abc import Callable
from itertools import takewhile

from wakeline import hosts
from wakeline.actions import access, callers, messages, resolver, waiting
from wakeline.core import events
from wakeline.core.model import NEEDS_PERSON, Session
from wakeline.core.result import Result
from wakeline.core.text import plain
from wakeline.features.api import Context
from wakeline.features.continues import arming
from wakeline.features.continues.rule import CONTINUES
from wakeline.features.message.trigger import Message
from wakeline.features.task.trigger import LAST_WORD
from wakeline.store import history, sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

_FINISHED = events.TurnEnded(0, "ok").in_words()
_INTERRUPTED = events.TurnEnded(0, "interrupted").in_words()


class _Reader:
    """Follows a record from before the message was sent, through any limit or retry."""

    def __init__(self, session: Session) -> None:
        self._observer = hosts.observer(session.host)
        self._session = session._replace(**self._observer.observe(session, True).fields)
        self.received_at: float | None = None
        self.answer = ""
        self.ending: events.TurnEnded | None = None  # of the first turn since that finished well
        self.is_complete = False  # another turn has begun since

    def read_on(self, token: str | None) -> None:
        while True:
            seen = self._observer.observe(self._session, False)
            self._session = self._session._replace(**seen.fields)
            for event in seen.events:
                if not self.is_complete:
                    self._take(event, token)
            if not seen.more:
                return

    def _take(self, event: events.Event, token: str | None) -> None:
        if self.received_at is None:
            if isinstance(event, events.Received) and event.token == token:
                self.received_at = event.at
        elif isinstance(event, events.TurnStarted):
            self.is_complete = self.ending is not None
            self.answer = self.answer if self.is_complete else ""
        elif isinstance(event, events.Said):
            self.answer = event.text
        elif isinstance(event, events.TurnEnded) and event.outcome == "ok":
            self.ending = event


def send(
    message: Message,
    given: str | None,
    limit_ends: float | None,
    timeout: float | None,
    say: Callable[[str], None],
) -> Result:
    callers.require_right_to_speak_for_user("wait for an answer")
    messages.check_text(message.text)
    with access.reading() as context:
        session = sessions.root_of(context.db, resolver.session(context.db, given))
        callers.refuse_own_session(context.db, session.key)
    reader = _Reader(session)
    sent = messages.send(message._replace(by_user=not callers.agent()), session.id, limit_ends)
    state, reason, code = _follow(reader, sent.data["id"], timeout, say)
    if code:
        say(f"No answer to message {sent.data['id']}: {reason}.")
    answer = "" if code else plain(reader.answer)
    data = {**sent.data, "state": state, "reason": reason, "answer": None if code else answer}
    return Result(data, answer, code)


def _follow(
    reader: _Reader, wake_id: str, timeout: float | None, say: Callable[[str], None]
) -> tuple[str, str, int]:
    """The state, the reason and the exit code with which the wait ends."""
    read_at, told = None, ""
    for context in access.watching(timeout):
        wake = WAKES.get(context.db, wake_id)
        if wake.state != "delivered":
            stands = waiting.standing(context, wake)
            if stands.exit_code:
                return stands.state, stands.reason, stands.exit_code
            if context.now - wake.created_at > 3 and stands.reason != told:
                told = stands.reason
                say(f"Waiting: {told}.")
            continue
        session = SESSIONS.get(context.db, wake.session)
        is_settled = reader.ending is not None and abs(context.now - reader.ending.at) >= LAST_WORD
        if is_settled or read_at != session.stirred_at:
            read_at = session.stirred_at
            reader.read_on(wake.delivery)
        if is_settled or reader.is_complete:
            overtaken = _overtaken(context, session, reader.received_at or 0)
            return overtaken or ("answered", _FINISHED, 0)
        if not reader.ending and (stop := _stopped_for_good(context, session)):
            return stop
    return "waiting", "the timeout has passed, and nothing was cancelled", waiting.TIMED_OUT


def _overtaken(context: Context, session: Session, since: float) -> tuple[str, str, int] | None:
    """How the message's turn ended, if the turn that has finished well does not continue it."""
    entries = reversed(history.latest(context.db, -1, since, session.key))
    earlier = list(takewhile(lambda entry: entry.detail != _FINISHED, entries))
    cut_short = [entry.detail for entry in earlier if entry.what in ("ended", "stopped")]
    if _INTERRUPTED in cut_short:
        return "interrupted", _INTERRUPTED, waiting.NEEDS_YOU
    for entry in earlier:
        if entry.kind in CONTINUES and entry.what in NEEDS_PERSON:
            return entry.what, entry.detail, 1 if entry.what == "failed" else waiting.NEEDS_YOU
    was_to_go_on = any(
        context.kind_of(wake).carries_on and (wake.ended_at or context.now) >= since
        for wake in wakes.of_session(context.db, session.key)
    )
    return ("failed", cut_short[0], 1) if cut_short and not was_to_go_on else None


def _stopped_for_good(context: Context, session: Session) -> tuple[str, str, int] | None:
    is_working = session.in_turn or session.supervised or wakes.running(context.db, session.key)
    if is_working or session.outcome in ("", "ok"):
        return None
    continues = arming.owed(context, session)
    if any(wake.state not in NEEDS_PERSON for wake in continues):
        return None
    if session.outcome == "interrupted":
        return "interrupted", session.last_result, waiting.NEEDS_YOU
    if continues and continues[0].state != "failed":
        return "blocked", continues[0].reason, waiting.NEEDS_YOU
    return "failed", session.last_result, 1
