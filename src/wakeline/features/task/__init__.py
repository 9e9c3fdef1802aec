"""Tasks: `supervise` wakes one session round after round, until its work has an end."""

from wakeline.core.model import WakeKind
from wakeline.features.api import Feature
from wakeline.features.task.chores import Upkeep
from wakeline.features.task.rule import BetweenRounds
from wakeline.features.task.trigger import Tasks

FEATURE = Feature(
    kinds=(WakeKind("task", carries_on=True, in_rounds=True),),
    trigger=Tasks,
    chores=(Upkeep,),
    rule=BetweenRounds,
)
