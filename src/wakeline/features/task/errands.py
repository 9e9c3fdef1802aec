"""Errands: slow work that comes before a task's session or after its round.

Each is one command, which a keeper runs with the environment and confinement of the task's shell.
While a task has errands left, its wake waits. One that halts the task is tried again when the
user has the task go on, and one that was lost, as in a reboot, is run again at once. So an errand
must be safe to repeat.
"""

from abc import ABC, abstractmethod
from typing import Any, Literal

from wakeline.features.api import Context
from wakeline.features.task.rounds import Step, Task

# "start" is before its first session, and "new_session" before any other. "round_end" is after
# each round, and before the task halts with a round cut short.
Moment = Literal["start", "new_session", "round_end"]


class Errand(ABC):
    name: str  # it is stored, so it never changes
    doing: str  # for `status`, such as "committing its work"
    saves_work: bool = False  # a stop waits for it

    @abstractmethod
    def is_needed(self, task: Task, moment: Moment) -> bool: ...

    @abstractmethod
    def spec(self, context: Context, task: Task) -> dict[str, Any]:
        """Its keeper's, with a `kind`, and the task's `env`."""

    @abstractmethod
    def finish(
        self, context: Context, task: Task, result: dict[str, Any]
    ) -> tuple[Task, Step | None]:
        """The task with the keeper's result, and the halt that follows if the errand failed."""
