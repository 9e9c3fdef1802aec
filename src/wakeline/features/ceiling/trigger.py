"""Telling a host that has a cap of its own how much a task has left to spend."""

from wakeline.core.model import Session
from wakeline.features.api import Context, Trigger
from wakeline.features.task import ceiling, daily_tokens, tasks


class Allowances(Trigger):
    def cost_left(self, context: Context, session: Session) -> float | None:
        task = tasks.of_session(context.db, session.key)
        most = ceiling.most_cost(task.ceiling) if task else None
        return most - ceiling.cost(task.ceiling) if task and most else None

    def on_clock_set_back(self, context: Context) -> None:
        daily_tokens.mend_times(context)
