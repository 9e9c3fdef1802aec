"""A queued task's wake waits for the task that it follows, and then for a place."""

from functools import cached_property

from wakeline.core.decision import Facts, Rule, Verdict
from wakeline.core.model import Wake
from wakeline.features.api import Context
from wakeline.features.queue import line
from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS

FOR_A_PLACE = "queue"  # the rule of a wake that nothing else holds


class InLine(Rule):
    def __init__(self, context: Context) -> None:
        self._db = context.db

    def earliest(self, wake: Wake, facts: Facts) -> Verdict | None:
        if not (task := self._without_place(wake)):
            return None
        if wake.forced:
            return Verdict("wait", "pending", "it is about to start")
        if task.place is not None:
            return None
        leader = TASKS.find(self._db, task.follows)
        name = leader.label if leader and leader.label else task.follows
        return Verdict("wait", "follows", f"it joins the queue when task {name} is done")

    def once_reachable(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        if not self._without_place(wake):
            return None
        ahead = self._ranks.get(wake.id, 0)
        rank = f"{ahead} ahead of it" if ahead else "it is first"
        reason = f"it waits for a free place ({rank}; max_tasks is {facts.settings.max_tasks})"
        return Verdict("wait", FOR_A_PLACE, reason)

    def _without_place(self, wake: Wake) -> Task | None:
        is_waiting = (wake.kind, wake.state) == ("task", "waiting")
        task = TASKS.find(self._db, wake.source) if is_waiting else None
        return task if task and task.in_queue and not task.has_place else None

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {name: rank for rank, (name, _) in enumerate(line.waiting(self._db))}
