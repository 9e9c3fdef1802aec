"""Ceilings: `--max-tokens`, `--max-cost` and `tokens_per_day`, also while a round runs."""

from wakeline.features.api import Feature
from wakeline.features.ceiling.metering import Metering
from wakeline.features.ceiling.rule import WithinCeilings
from wakeline.features.ceiling.trigger import Allowances

FEATURE = Feature(trigger=Allowances, chores=(Metering,), rule=WithinCeilings)
