"""The errands, in the order in which they are run."""

from wakeline.features.task import gate, hand_over, host_settings, trees
from wakeline.features.task.errands import Errand, Moment
from wakeline.features.task.rounds import Task

ERRANDS: tuple[Errand, ...] = (
    trees.MakeWorktree(),
    host_settings.Compare(),
    gate.Prepare(),
    host_settings.ComparePrepared(),
    trees.Commit(),
    hand_over.HandOver(),
)


def needed(task: Task, moment: Moment) -> list[str]:
    return [errand.name for errand in ERRANDS if errand.is_needed(task, moment)]


def current(task: Task) -> Errand:
    return next(errand for errand in ERRANDS if errand.name == task.errands[0])
