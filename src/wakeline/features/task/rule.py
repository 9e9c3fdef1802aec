"""A task's wake waits for as long as the task is busy with something other than a round.

A session that a task has left is not resumed beside it.
"""

from wakeline.core.decision import Facts, Rule, Verdict, decide
from wakeline.core.model import Wake
from wakeline.features.api import Context
from wakeline.features.task import errand_list, fresh_session, tasks
from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS
from wakeline.store.database import Database
from wakeline.store.wakes import WAKES

_NEVER_STARTED = "its task has ended before it started the session"


class BetweenRounds(Rule):
    def __init__(self, context: Context) -> None:
        self._db = context.db

    def earliest(self, wake: Wake, facts: Facts) -> Verdict | None:
        if wake.state == "waiting" and not facts.session.id:
            # It would start the session without the task's prompt, or before the folder is fit.
            owner = tasks.of_session(self._db, wake.session)
            if not owner:
                return Verdict("expired", "left", _NEVER_STARTED)
            if wake.kind != "task" and not _is_going_too(self._db, owner, facts):
                return Verdict("wait", "pending", "its task has yet to start the session")
        is_waiting = (wake.kind, wake.state) == ("task", "waiting")
        task = TASKS.find(self._db, wake.source) if is_waiting else None
        if not task or task.phase in ("queued", "due"):
            return None
        reason = errand_list.current(task).doing if task.phase == "errand" else wake.reason
        return Verdict("wait", "pending", reason)

    def once_due(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        """Such a wake was armed after the task had left, as by a job that the agent had begun."""
        is_unasked = wake.kind not in ("task", "message") and facts.session.presence == "closed"
        task = tasks.that_left(self._db, wake.session) if is_unasked else None
        is_of_that_task = task and (task.ended_at is None or wake.created_at <= task.ended_at)
        if is_of_that_task and not facts.session.supervised:
            return Verdict("expired", "left", fresh_session.LEFT)
        return None


def _is_going_too(db: Database, task: Task, facts: Facts) -> bool:
    own = WAKES.get(db, task.id)
    return own.state == "waiting" and decide(own, facts).action == "send"
