"""Messages: the text that `send` and `reply` owe a session."""

from wakeline.core.model import WakeKind
from wakeline.features.api import Feature
from wakeline.features.message.follow_ups import OneTurnEach
from wakeline.features.message.trigger import Messages

FEATURE = Feature(kinds=(WakeKind("message"),), trigger=Messages, rule=OneTurnEach)
