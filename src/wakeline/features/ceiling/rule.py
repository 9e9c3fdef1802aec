"""A task that may spend no more gets no wake, not even from its agent's own job or schedule."""

from functools import cached_property

from wakeline.core.decision import Facts, Rule, Verdict
from wakeline.core.model import Wake
from wakeline.features.api import Context
from wakeline.features.task import ceiling, daily_tokens, tasks


class WithinCeilings(Rule):
    def __init__(self, context: Context) -> None:
        self._context = context

    def earliest(self, wake: Wake, facts: Facts) -> Verdict | None:
        """Here, since `wakeline now` cannot skip it."""
        db = self._context.db
        task = tasks.with_ceiling(db, wake.session)
        if task and ceiling.excess(task.ceiling):
            reason = f"task {task.id} is out of budget; to grant more: wakeline now {task.id}"
            return Verdict("wait", "ceiling", reason)
        return (
            self._for_the_day if self._for_the_day and tasks.of_session(db, wake.session) else None
        )

    @cached_property
    def _for_the_day(self) -> Verdict | None:
        until = daily_tokens.held_until(self._context)
        if not until:
            return None
        used = f"{daily_tokens.total(self._context):,} of {self._context.settings.tokens_per_day:,}"
        reason = f"tokens_per_day: tasks have used {used} tokens in 24 hours"
        return Verdict("wait", "tokens_per_day", reason, until)
