"""A turn that an outage, a broken answer or a hang has cut short is continued, with backoff.

A turn that ended in any other way than well is not, and its user is told so.
"""

from wakeline.core import clients
from wakeline.core.backoff import LONGEST_OUTAGE, MAX_ROUNDS, retry_delay
from wakeline.core.events import Event, Failure, GoalOpen, Progress, TurnEnded
from wakeline.core.model import Run, Session, Wake
from wakeline.features.api import Context, Trigger
from wakeline.features.continues import arming
from wakeline.features.continues.rule import left_alone
from wakeline.features.retry import signing_in
from wakeline.store import wakes
from wakeline.store.sessions import SESSIONS

LEFT_AFTER = 120.0  # seconds of a turn, after which its user may no longer be watching
_GO_ON = "The last turn failed, and the user has asked for it to go on."
_UNAPPROVED = (
    "every tool call of the resumed turn was denied, as nobody was there to approve it; "
    "allow them in the host's settings, or go on yourself with: wakeline attach"
)


class Retry(Trigger):
    def on_event(self, context: Context, session: Session, event: Event) -> None:
        match event:
            case TurnEnded(at, failure=Failure("transient" | "outage", message)):
                _retry(context, session, at, "The last turn ended on a temporary error.", message)
            case TurnEnded(at, failure=Failure("context", message)) if _ours(context, session):
                _retry(context, session, at, "The context was full.", message)
            case TurnEnded(at, failure=Failure("sign_in" | "other" | "context") as failure):
                _not_retried(context, session, at, failure)
            case Progress(at):
                signing_in.after_good_turn(context, session, at)
            case GoalOpen():  # the host exited before its record showed the further turn
                _further_turn(context, session)

    def on_run_end(self, context: Context, session: Session, run: Run) -> None:
        if run.cap:
            _needs_person(context, session, context.now, f"the resumed turn stopped at {run.cap}")
        elif run.unapproved and run.outcome == "ok" and sum(run.denied.values()) >= run.tool_calls:
            _needs_person(context, session, context.now, f"{_UNAPPROVED} {session.id}")
        elif (
            run.exit_code == 0 and run.outcome == "died" and run.progressed and not run.stopped_for
        ):
            # No failure: the host began a further turn by itself, and then ended the run.
            _further_turn(context, session)
        elif run.stopped_for in ("stall", "tool"):
            _after_run(context, session, run, f"The last turn was stopped: {run.stop_detail}.")
        elif not run.stopped_for and run.outcome in ("", "died"):
            _after_run(context, session, run, "The last turn was cut off before it ended.")

    def word(self, context: Context, wake: Wake) -> str:
        return f"{wake.text}\n{context.settings.continue_prompt}"

    def typed(self, context: Context, wake: Wake) -> str:
        return context.settings.continue_prompt


def _ours(context: Context, session: Session) -> bool:
    return wakes.running(context.db, session.key) is not None


def _further_turn(context: Context, session: Session) -> None:
    if arming.wanted(context, session, now := context.now):
        text = "The last run ended after one turn, with the session's goal still open."
        arming.arm(context, session, "retry", now, text=text, data={"stopped_at": now})


def _after_run(context: Context, session: Session, run: Run, headline: str) -> None:
    if run.failure != "outage":
        session = SESSIONS.update(context.db, session, retries=session.retries + 1)
    cause = run.message or f"the run ended early ({run.stopped_for or 'crash'})"
    _retry(context, session, context.now, headline, cause)


def _retry(context: Context, session: Session, at: float, headline: str, cause: str) -> None:
    if session.parent or not context.settings.retry or not arming.wanted(context, session, at):
        return
    failures = session.retries + session.outages
    delay = retry_delay(context.settings.retry_delay, failures, context.chance.random())
    wake = arming.arm(
        context,
        session,
        "retry",
        at + delay,
        text=headline,
        reason=f"backing off after: {cause}",
        data={"stopped_at": at},
        attempts=failures,
    )
    if session.retries >= MAX_ROUNDS:
        context.settle(wake, "failed", f"{session.retries} turns in a row failed: {cause}")
    elif session.outage_since and at - session.outage_since >= LONGEST_OUTAGE:
        context.settle(wake, "failed", f"no model has answered for a day: {cause}")
    arming.replace_repeats(context, session)


def _not_retried(context: Context, session: Session, at: float, failure: Failure) -> None:
    if session.parent or not arming.wanted(context, session, at):
        return
    if session.woken:
        more = {"signed_out_at": at} if failure.kind == "sign_in" else {}
        _needs_person(context, session, at, f"the woken turn failed: {failure.message}", **more)
        return
    what = {"sign_in": "a sign-in error", "context": "a full context"}.get(
        failure.kind, "an error that wakeline cannot place"
    )
    warning = f"its last turn ended on {what}, and is not continued: {failure.message}"
    SESSIONS.update(context.db, session, warning=warning)
    if session.headless or at - session.turn_at >= LEFT_AFTER:
        context.log(session.key, "unplaced", f"its turn ended on {what}")


def _needs_person(context: Context, session: Session, at: float, why: str, **data: float) -> None:
    """Nobody was there to see it, so it stays in `status` until someone has."""
    if arming.wanted(context, session, at):
        wake = arming.arm(
            context, session, "retry", at, text=_GO_ON, data={"stopped_at": at, **data}
        )
        context.settle(wake, "blocked", why)
    elif clients.keeps_own_limits(session, context.settings):
        return
    elif not session.supervised and left_alone(session, context.settings):
        context.log(session.key, "attention", why)  # its user had asked for that wake
