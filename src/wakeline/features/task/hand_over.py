"""The errand that reads the diff for a host that takes a task over."""

from typing import Any

from wakeline.features.api import Context
from wakeline.features.task.errands import Errand, Moment
from wakeline.features.task.rounds import Step, Task
from wakeline.store.sessions import SESSIONS


class HandOver(Errand):
    name = "hand_over"
    doing = "reading the diff for the hand-over"

    def is_needed(self, task: Task, moment: Moment) -> bool:
        return moment == "new_session" and "handed_over_by" in task.relay and bool(task.base)

    def spec(self, context: Context, task: Task) -> dict[str, Any]:
        folder = SESSIONS.get(context.db, task.session).cwd
        where = {"tree": dict(task.tree), "cwd": folder, "base": task.base}
        return {"kind": "hand_over", "env": task.env, **where}

    def finish(
        self, context: Context, task: Task, result: dict[str, Any]
    ) -> tuple[Task, Step | None]:
        """With no diff the next agent still has the files, so this never halts the task."""
        return task._replace(relay={**task.relay, "diff": result.get("diff", "")}), None
