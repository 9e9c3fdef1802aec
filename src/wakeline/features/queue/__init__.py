"""The queue: tasks that wait for a free place, for a time, or for another task to be done."""

from wakeline.features.api import Feature
from wakeline.features.queue.admitting import Admitting
from wakeline.features.queue.rule import InLine

FEATURE = Feature(chores=(Admitting,), rule=InLine)
