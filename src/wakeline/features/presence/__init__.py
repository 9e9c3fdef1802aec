"""Presence: a terminal that a limit has stopped says whether it will go on, and when."""

from wakeline.features.api import Feature
from wakeline.features.presence.chore import Presence

FEATURE = Feature(chores=(Presence,))
