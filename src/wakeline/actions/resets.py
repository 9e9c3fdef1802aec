"""When `--at reset` is."""

from typing import NamedTuple

from wakeline import hosts
from wakeline.actions import access, resolver, usage
from wakeline.core.errors import UserError
from wakeline.core.events import Quota, TurnEnded, TurnStarted
from wakeline.core.model import Session
from wakeline.core.times import parse_rfc3339
from wakeline.features.api import Context
from wakeline.features.limit import holds
from wakeline.store import sessions

_GIVE_A_TIME = "Give a time instead, such as: --at 03:00"


class Reset(NamedTuple):
    at: float
    ends_limit: bool  # so a hold keeps the account's wakes until then, or until it is lifted


def of_session(given: str | None) -> Reset:
    """The end of its account's limit, else the next reset of the account's shortest window."""
    with access.reading() as context:
        session = sessions.root_of(context.db, resolver.session(context.db, given))
        seen = hosts.observer(session.host).observe(session, True)
        session = session._replace(**seen.fields)
        if limit := _of_limit(context, session):
            return limit
        margin = context.settings.margin
        # The daemon may not have read the last turn yet.
        turns = [event for event in seen.events if isinstance(event, TurnStarted | TurnEnded)]
        failure = turns[-1].failure if turns and isinstance(turns[-1], TurnEnded) else None
        if failure and failure.kind == "limit" and (failure.reset_at or 0) > context.now:
            return Reset((failure.reset_at or 0) + failure.slack + margin, ends_limit=False)
        recorded = [event for event in seen.events if isinstance(event, Quota)]
        asked = usage.ask(session, context.settings.commands.get(session.host, ()))
        resets_at = _of_shortest_window(context, session, [*recorded[-1:], *filter(None, [asked])])
    return Reset(resets_at + margin, ends_limit=False)


def of_new(session: Session) -> float:
    """The same for a session that has not started, whose account is taken to be its home's."""
    with access.reading() as context:
        limits = holds.resetting_in(context.db, session.host, session.home, context.now)
        if until := max((hold.until or 0 for hold in limits if not hold.model), default=0):
            return until
        quota = usage.read(session, context.settings.commands.get(session.host, ()))
        if quota:
            session = session._replace(provider=quota.provider, account=quota.account)
        readings = [quota] if quota else []
        return _of_shortest_window(context, session, readings) + context.settings.margin


def _of_limit(context: Context, session: Session) -> Reset | None:
    known = holds.on(context.db, holds.account_of(session))
    ends = [hold.until for hold in known if hold.applies_to(session)]
    if None in ends:
        message = "The account is out of credit, which no reset will mend."
        raise UserError("no_reset", message, "Add credit or raise its cap.")
    until = max(filter(None, ends), default=0)
    return Reset(until, ends_limit=True) if until > context.now else None


def _of_shortest_window(context: Context, session: Session, readings: list[Quota]) -> float:
    fresh = {
        holds.Account(session.host, session.home, quota.provider, quota.account): quota
        for quota in sorted(readings, key=lambda quota: quota.at)
        if quota.windows
    }
    account = usage.of_account(context.db, holds.account_of(session), context.now, fresh)
    timed = [window for window in (account or {}).get("windows", ()) if window["minutes"]]
    shortest = min(timed, key=lambda window: window["minutes"], default=None)
    if not shortest or not shortest["resets_at"]:
        title = hosts.info(session.host).title
        message = f"{title} has given no reading of this account's quota, so no reset is known."
        raise UserError("no_reset", message, _GIVE_A_TIME)
    if shortest["has_reset"]:
        message = f"The {shortest['name']} window has reset since it was last read."
        raise UserError("no_reset", f"{message} The next reset is not known.", _GIVE_A_TIME)
    return parse_rfc3339(shortest["resets_at"])
