"""A task's wake waits for as long as the task is busy with something other than a round."""

from wakeline.core.decision import Facts, Rule, Verdict
from wakeline.core.model import Wake
from wakeline.features.api import Context
from wakeline.features.task import errand_list
from wakeline.features.task.tasks import TASKS


class BetweenRounds(Rule):
    def __init__(self, context: Context) -> None:
        self._db = context.db

    def earliest(self, wake: Wake, facts: Facts) -> Verdict | None:
        is_waiting = (wake.kind, wake.state) == ("task", "waiting")
        task = TASKS.find(self._db, wake.source) if is_waiting else None
        if not task or task.phase in ("queued", "due"):
            return None
        reason = errand_list.current(task).doing if task.phase == "errand" else wake.reason
        return Verdict("wait", "pending", reason)
