"""Messages: the text that `send` and `reply` owe a session."""

from wakeline.core.model import WakeKind
from wakeline.features.api import Feature
from wakeline.features.message.follow_ups import HeedRunningTurn, OneTurnEach
from wakeline.features.message.trigger import Messages

FEATURE = Feature(
    kinds=(WakeKind("message"),), trigger=Messages, chores=(HeedRunningTurn,), rule=OneTurnEach
)
