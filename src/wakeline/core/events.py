"""What a host's record and a headless run's output say, in no host's terms."""

from typing import Literal, NamedTuple

PASSING = ("transient", "outage")
EXACT = "exact time from the session's record"
_ENDINGS = {
    "ok": "the turn finished",
    "interrupted": "you interrupted the turn",
    "stopped": "wakeline stopped the turn",
    "died": "the turn was cut off",
}


# "blocked" is the account's (credits, a cap); "sign_in" and "other" are the session's.
# Two kinds pass by themselves: a "transient" error cut a model's answer short, and in an
# "outage" no model was reached. "cap" is a bound that the user gave the host for one run.
FailureKind = Literal[
    "limit", "blocked", "transient", "outage", "context", "sign_in", "cap", "other"
]


class Failure(NamedTuple):
    kind: FailureKind
    message: str
    reset_at: float | None = None
    source: str = ""  # where `reset_at` came from, in words
    slack: float = 0  # how much later the true reset may be
    model: str = ""  # set for a limit on one model
    text: str = ""  # all that the record says of it, for the user's rules; never stored
    bare: bool = False  # a 4xx with no word from the model's service
    rule: str = ""  # the user's rule that applied, in words


class Window(NamedTuple):
    minutes: int
    percent: float
    resets_at: float | None


class Quota(NamedTuple):
    at: float
    provider: str
    account: str
    windows: tuple[Window, ...]
    allowed: bool | None = None  # whether the provider says that it would take a request


class TurnStarted(NamedTuple):
    at: float


class Received(NamedTuple):
    """A delivery's token stands in the record as input to the model."""

    at: float
    token: str


class Progress(NamedTuple):
    """The model answered a request that was made at `at`."""

    at: float


class TurnEnded(NamedTuple):
    """`interrupted` is the user's doing, `stopped` wakeline's, and `died` left no last row."""

    at: float
    outcome: Literal["ok", "failed", "interrupted", "stopped", "died"]
    failure: Failure | None = None

    def in_words(self) -> str:
        return (
            f"the turn failed: {self.failure.message}" if self.failure else _ENDINGS[self.outcome]
        )


class HostContinues(NamedTuple):
    """The host will, or no longer will, continue after the limit by itself."""

    at: float
    armed: bool
    by_user: bool = False


class Copied(NamedTuple):
    """The failure at `at` is in this record only because it began as a copy of another's."""

    at: float
    origin: str  # that session's id


class ToolStarted(NamedTuple):
    at: float
    call: str
    description: str


class ToolEnded(NamedTuple):
    at: float
    call: str


class Compacted(NamedTuple):
    at: float


class Said(NamedTuple):
    at: float
    text: str


# The rest come only from a headless run.


class Started(NamedTuple):
    at: float
    session_id: str


class Denied(NamedTuple):
    at: float
    tool: str
    by_rule: bool = False  # else a person could have approved it


class Resting(NamedTuple):
    """The host is waiting by design, so silence before `until` is no stall."""

    at: float
    until: float


class Offline(NamedTuple):
    """The host waits for the network, and would for ever."""

    at: float


class GoalOpen(NamedTuple):
    """A headless run has finished its one turn, and the session's goal asks for another."""

    at: float


Event = (
    TurnStarted
    | Received
    | Progress
    | TurnEnded
    | HostContinues
    | Copied
    | ToolStarted
    | ToolEnded
    | Compacted
    | Quota
    | Started
    | Said
    | Denied
    | Resting
    | Offline
    | GoalOpen
)
