"""Holding back the wakes that would spend more, or at other hours, than the settings allow."""

from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from functools import cache, partial

from wakeline.core.decision import Facts, Rule, Verdict, longest_wait
from wakeline.core.durations import format_duration
from wakeline.core.events import Window
from wakeline.core.model import Session, Wake
from wakeline.core.times import YEAR_3000
from wakeline.features.api import Context
from wakeline.features.limit import holds
from wakeline.store import wakes


class Budgets(Rule):
    def __init__(
        self,
        weekly_of: Callable[[holds.Account], Window | None],
        resumes_today: Callable[[Session], int],
        zone: tzinfo | None = None,  # None is the system's
    ) -> None:
        self._weekly_of, self._resumes_today, self._zone = weekly_of, resumes_today, zone
        self.is_foreseen = True

    @classmethod
    def from_store(cls, context: Context) -> "Budgets":
        db, now, settings = context.db, context.now, context.settings
        rule = cls(cache(partial(holds.weekly, db)), lambda s: wakes.count_resumes(db, s.key, now))
        rule.is_foreseen = bool(settings.max_wait or settings.reserve or settings.active_hours)
        return rule

    def once_due(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        return _max_wait(wake, facts) or self._reserve(facts) or self._active_hours(facts)

    def once_reachable(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        if facts.session.presence != "closed" or facts.kind_of(wake).in_rounds:
            return None
        resumes = self._resumes_today(facts.session)
        if resumes < facts.settings.resumes_per_day:
            return None
        reason = f"resumes_per_day: it was resumed {resumes} times in 24 hours"
        return Verdict("blocked", "resumes_per_day", reason)

    def _reserve(self, facts: Facts) -> Verdict | None:
        reserve, hours = facts.settings.reserve, facts.settings.active_hours
        weekly = self._weekly_of(holds.account_of(facts.session)) if reserve else None
        if not reserve or not weekly or weekly.percent < 100 - reserve:
            return None
        if not weekly.resets_at or weekly.resets_at <= facts.now:
            return None
        reason = f"reserve: {weekly.percent:g}% of the week is used, and {reserve}% is kept for you"
        opens = _next_active(weekly.resets_at, hours, self._zone) if hours else weekly.resets_at
        return Verdict("wait", "reserve", reason, opens)

    def _active_hours(self, facts: Facts) -> Verdict | None:
        hours = facts.settings.active_hours
        opens = _next_active(facts.now, hours, self._zone) if hours else facts.now
        if not hours or opens <= facts.now:
            return None
        span = "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in hours)
        return Verdict("wait", "active_hours", f"active_hours: wakes go only {span}", opens)


def _max_wait(wake: Wake, facts: Facts) -> Verdict | None:
    """A continue has waited until now. Another wake has waited only while a limit held it."""
    if not facts.settings.max_wait:
        return None
    limit = longest_wait(wake, facts)
    free_at = facts.now if facts.kind_of(wake).after else (limit and limit.at) or 0
    began = wake.due_at or facts.now
    if limit and wake.data.get("in_queue"):  # until the limit came, it waited for its turn
        began = max(began, limit.since)
    waited = free_at - began
    if waited <= facts.settings.max_wait:
        return None
    reason = f"max_wait: a wait of {format_duration(waited)} needs your word"
    return Verdict("blocked", "max_wait", reason)


def _next_active(now: float, hours: tuple[int, int], zone: tzinfo | None) -> float:
    if now >= YEAR_3000:  # there may be no local time for it
        return now
    start, end = hours
    local = datetime.fromtimestamp(now, zone)
    minute = local.hour * 60 + local.minute
    if start <= minute < end or (start > end and not end <= minute < start):
        return now
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    opening = midnight + timedelta(days=minute >= start, minutes=start)
    # When the clocks go back, an opening comes twice, and the first may have passed.
    return next(at for fold in (0, 1) if (at := opening.replace(fold=fold).timestamp()) > now)
