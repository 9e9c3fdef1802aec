"""The values that pass between an adapter and the rest. `api.py` has the roles that use them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from wakeline.core.events import Event
from wakeline.core.model import EMPTY, Json, Session, Whereabouts
from wakeline.core.wording import MAX_MESSAGE


class Presence(NamedTuple):
    # "open" is held by a process that does not say what it is doing, so the record decides.
    state: Whereabouts | Literal["open"]
    headless: bool = False  # no person, editor or long-lived program has it open
    detail: str = ""  # for "waiting" and "gone": what is wrong and what to do, in words
    via: str = ""  # the adapter's own note to `Actor.route`
    joinable: bool = False  # a second terminal would share the session, and not fork it
    pid: int = 0  # the process that has it open, if a wake has to go through that one
    asks: bool = False  # it is "waiting" at an approval or a menu, and not just out of reach


class Observation(NamedTuple):
    events: Sequence[Event]
    # Fields of `Session` that the record gives: cursor, record, cwd, pins, provider, account,
    # model, headless, launch, client, progress_at and warning.
    fields: Mapping[str, Any]
    parent: str | None = None  # the id of the session that this subagent works for
    more: bool = False  # the record has not been read to its end yet


class Route(NamedTuple):
    name: str
    patience: float  # seconds for a receipt from an idle session, before `Actor.recall` is asked
    mid_turn: bool = False  # it works only in a running turn, so being returned is no fault
    size: int = MAX_MESSAGE  # bytes of a message that reach the model whole


class Parcel(NamedTuple):
    token: str
    text: str
    after_limit: bool  # the host may have paused more than the turn
    after_error: bool = False  # the same, for a turn that failed
    max_cost: float | None = None  # in US dollars, for a host that can cap a headless run


class Command(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    cwd: str
    stdin: str = ""


# "returned": no process of the host has it or ever will, so it is safe to send again if the
# record shows no receipt. "pending": the host still has it. "removed": the user took it out.
Fate = Literal["returned", "pending", "removed", "unknown"]


# A flag that "denies" only takes rights away, and adds to an earlier one of its kind.
Effect = Literal["none", "denies", "may restrict"]


class Refused(Exception):
    """Nothing was sent. The wake is tried again, or is `blocked` or `failed`."""

    def __init__(self, state: Literal["waiting", "blocked", "failed"], reason: str) -> None:
        super().__init__(reason)
        self.state = state


class Owner(NamedTuple):
    """The session that called a tool. For a subagent's call, it is the root session."""

    host: str
    home: str
    id: str
    subagent: bool = False


class Sandbox(NamedTuple):
    argv: list[str]  # runs the command that follows it with the shell's rights; may be empty
    env: dict[str, str]  # for that command line itself: never the request's
    notes: list[str]  # what the job will lack


class Heading(NamedTuple):
    """A session as its host's own list shows it."""

    session: Session  # with its folder and record
    title: str  # one plain line, or "" if it has none
    last_active_at: float
    problem: str = ""  # why its record cannot be read


class Answer(NamedTuple):
    text: str = ""  # as the model wrote it, so it may hold anything
    at: float = 0


class Spending(NamedTuple):
    tokens: int = 0  # read and written, those from a cache included
    cost_usd: float | None = None  # None unless the host has recorded it
    gap: str = ""  # why the figures may be too low
    # What the host has added to its figure so far, even if that lags. None if it keeps none.
    recorded_cost: float | None = None
    cursor: Json = EMPTY  # for the next count, which then reads only what is new


class UnreadableRecord(Exception):
    """The message says why, in words that can follow a session's name."""
