"""The sentences for the screen. The reasons in them are those that `status` gives."""

from wakeline import hosts
from wakeline.core.decision import Facts
from wakeline.core.model import Session, Wake
from wakeline.core.text import one_line
from wakeline.core.times import format_local
from wakeline.features.limit.trigger import GUESSED
from wakeline.features.presence.outlook import Outlook, outlook

REASON_WIDTH = 400


def of_waiting(wake: Wake, facts: Facts) -> str:
    session = facts.session
    if_open, if_closed = outlook(wake, facts, "idle"), outlook(wake, facts, "closed")
    if if_open.goes_at is None:
        line = will_not(session, if_open.verdict.reason)
        if if_closed.goes_at is not None and not session.obstacle:
            return f"{line} If you close it, it is resumed at {_when(if_closed, facts.now)}."
        return f"{line} {how_to_send(wake)}" if if_open.verdict.action == "blocked" else line
    when = _when(if_open, facts.now)
    if session.host_continues:
        line = f"{_host_goes_on(session)} If it does not, wakeline steps in after {when}."
    else:
        line = f"This session goes on at {when}. To stop that, run: wakeline cancel {wake.id}"
    obstacle = session.obstacle or (if_closed.verdict.reason if if_closed.goes_at is None else "")
    if obstacle:
        return f"Keep it open, since it could not be resumed: {_quoted(obstacle)}. {line}"
    return line


def will_not(session: Session, reason: str) -> str:
    if session.host_continues:
        return f"{_host_goes_on(session)} wakeline will not step in: {_quoted(reason)}."
    return f"This session will not go on by itself: {_quoted(reason)}."


def how_to_send(wake: Wake) -> str:
    return f"To let it go on, run: wakeline now {wake.id}"


def _host_goes_on(session: Session) -> str:
    """`wakeline cancel` would not stop the host, whereas the host's key stops both."""
    host = hosts.info(session.host)
    return f"{host.title} goes on by itself after the reset; to stop that, press {host.stop_key}."


def _when(expected: Outlook, now: float) -> str:
    assert expected.goes_at is not None
    time, verdict = format_local(expected.goes_at, now), expected.verdict
    if verdict.source == GUESSED:
        return f"{time} ({GUESSED})"
    # `decide` puts a budget that follows the limit behind these words.
    _, _, budget = verdict.reason.partition("; then ")
    if verdict.rule not in ("limited", "due", "not_due"):
        budget = verdict.reason
    return f"{time} ({budget})" if budget else time


def _quoted(reason: str) -> str:
    """A reason may hold a path, a branch's name or a host's error, so it is made plain text."""
    return one_line(reason, REASON_WIDTH).rstrip(".")
