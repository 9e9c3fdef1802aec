"""Keeping the machine from sleeping through a wake."""

from wakeline.features.api import Feature
from wakeline.features.keep_awake.chore import Awake
from wakeline.features.keep_awake.distribution import Distribution

FEATURE = Feature(chores=(Awake, Distribution))
