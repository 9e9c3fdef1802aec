"""While an account is limited its wakes wait, and a host that continues by itself goes first."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from wakeline.core.decision import Facts, Rule, Verdict
from wakeline.core.model import Wake
from wakeline.features.api import Context
from wakeline.features.limit import holds
from wakeline.features.limit.holds import Account, Hold


class Limited(Rule):
    def __init__(self, holds_on: Callable[[Account], Sequence[Hold]]) -> None:
        self._holds_on = holds_on

    @classmethod
    def from_store(cls, context: Context) -> "Limited":
        return cls(cache(partial(holds.on, context.db)))

    def earliest(self, wake: Wake, facts: Facts) -> Verdict | None:
        session = facts.session
        known = self._holds_on(holds.account_of(session))
        bearing = [hold for hold in known if hold.applies_to(session, wake)]
        if not bearing:
            return None
        hold = max(bearing, key=lambda hold: hold.until or float("inf"))
        if hold.until is None:
            return Verdict("wait", "no_credit", f"the account needs you: {hold.message}")
        scope = f"the {hold.model} limit" if hold.model else "the usage limit"
        reason = f"waiting for {scope} to reset ({hold.source})"
        if session.presence == "waiting":
            reason += f"; {session.detail}"
        elif _host_goes_first(wake, facts):
            reason += "; the host will then continue by itself, or wakeline steps in"
        return Verdict("wait", "limited", reason, hold.until, hold.source, since=hold.seen_at)

    def once_reachable(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        until = due + facts.settings.stand_back
        if _host_goes_first(wake, facts) and facts.now < until:
            return Verdict("ride", "stand_back", "the host is about to continue by itself", until)
        return None


def _host_goes_first(wake: Wake, facts: Facts) -> bool:
    session = facts.session
    armed = session.host_continues and session.presence != "closed"
    return armed and wake.kind == "limit" and not wake.forced
