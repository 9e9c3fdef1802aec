"""A usage limit holds its account's wakes, and owes the stopped session a continue."""

from wakeline.core.backoff import MAX_ROUNDS, retry_delay, unknown_reset_delay
from wakeline.core.events import (
    Copied,
    Event,
    Failure,
    HostContinues,
    Progress,
    Quota,
    TurnEnded,
)
from wakeline.core.model import WENT_ON, Session, Wake
from wakeline.core.quotas import ROUNDED, full_until, reset_between
from wakeline.core.times import format_local
from wakeline.features.api import Context, Trigger
from wakeline.features.continues import arming
from wakeline.features.continues.rule import STALE_AFTER
from wakeline.features.limit import holds
from wakeline.features.limit.holds import Hold
from wakeline.features.limit.lifting import DISPUTED, FROM_QUOTA, ROOM, lift, on_quota
from wakeline.store import sessions

GUESSED = "no reset time is known, so this is a guess"


class Limit(Trigger):
    def on_event(self, context: Context, session: Session, event: Event) -> None:
        match event:
            case TurnEnded(at, failure=Failure(kind="limit" | "blocked") as failure):
                _limited(context, session, at, failure)
            case TurnEnded(at, "interrupted") | HostContinues(at, by_user=True):
                arming.cancel(context, session, at, "you interrupted the session")
            case Progress(at):
                arming.cancel(context, session, at, WENT_ON)
                began = min(at, session.turn_at)  # a turn from before a limit proves nothing
                for hold in holds.on(context.db, holds.account_of(session)):
                    if hold.applies_to(session) and hold.seen_at < began:
                        lift(context, hold, "a turn on the account succeeded", at)
            case Copied(at, origin):
                arming.leave_to_copy(context, session, origin, at)
            case Quota():
                on_quota(context, holds.account_of(session), event)

    def word(self, context: Context, wake: Wake) -> str:
        return f"The usage limit has reset.\n{context.settings.continue_prompt}"

    def typed(self, context: Context, wake: Wake) -> str:
        return context.settings.continue_prompt

    def on_clock_set_back(self, context: Context) -> None:
        holds.mend_times(context.db, context.now)


def _limited(context: Context, stopped: Session, at: float, failure: Failure) -> None:
    session = sessions.root_of(context.db, stopped)
    hold = _hold(context, stopped, at, failure, session.refusals)
    if context.now - at > STALE_AFTER:
        return
    known = [h for h in holds.on(context.db, holds.account_of(stopped)) if h.model == hold.model]
    if session.refusals and any(other.source == ROOM for other in known):
        # The reading was wrong. Another may give the seconds, but is not believed if it shows room.
        if hold.source == ROUNDED:
            hold = hold._replace(source=DISPUTED)
        else:
            hold = hold._replace(read_at=hold.until or 0)
    if all(other.seen_at <= at for other in known):
        holds.put(context.db, hold)
    if hold.until is not None:
        until = format_local(hold.until, context.now)
        context.log(session.key, "limited", f"until {until} ({hold.source})")
    if not arming.wanted(context, session, at):
        return
    data = {"stopped_at": at, "model": failure.model, "no_credit": hold.until is None}
    wake = arming.arm(context, session, "limit", at, data=data, attempts=session.refusals)
    if hold.until is None:
        context.settle(wake, "blocked", f"waiting will not help: {failure.message}")
    elif session.refusals >= MAX_ROUNDS:
        context.settle(wake, "failed", f"still limited after {session.refusals} resumes in a row")
    arming.replace_repeats(context, session)


def _hold(context: Context, session: Session, at: float, failure: Failure, refusals: int) -> Hold:
    until: float | None
    if failure.kind == "blocked":
        until, source = _known_reset(context, holds.account_of(session), at)
    elif failure.reset_at is None:
        until, source = at + unknown_reset_delay(refusals), GUESSED
    elif reset := _to_the_second(context, holds.account_of(session), at, failure):
        until, source = reset + context.settings.margin, FROM_QUOTA
    else:
        latest = failure.reset_at + failure.slack
        until, source = latest + context.settings.margin, failure.source
        if refusals and latest <= at:  # refused again, with a time that has passed
            until = max(until, at + retry_delay(30, refusals - 1, 0))
            source = "refused after the stated time, so this is a guess"
    return Hold(*holds.account_of(session), failure.model, at, until, source, failure.message)


def _to_the_second(
    context: Context, account: holds.Account, at: float, failure: Failure
) -> float | None:
    """The reset within the minute that the refusal names, if an earlier reading has one."""
    quota = holds.quota_of(context.db, account)
    if not quota or failure.source != ROUNDED or failure.model or failure.reset_at is None:
        return None
    return reset_between(quota, max(failure.reset_at, at), failure.reset_at + failure.slack)


def _known_reset(context: Context, account: holds.Account, at: float) -> tuple[float | None, str]:
    """Credits are spent only past a full window. If that will reset, waiting helps after all."""
    for hold in holds.on(context.db, account):
        if not hold.model and (hold.until or 0) > at and hold.source != GUESSED:
            return hold.until, hold.source
    quota = holds.quota_of(context.db, account)
    if quota and full_until(quota) > at:
        return full_until(quota) + context.settings.margin, FROM_QUOTA
    return None, "no reset will help"
