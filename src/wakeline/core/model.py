"""What the store holds. Instants are epoch seconds."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from wakeline.core.launch import Client, Launch

Json = Mapping[str, Any]
EMPTY: Json = MappingProxyType({})

State = Literal[
    "waiting", "sending", "delivered", "cancelled", "expired", "failed", "blocked", "unsure"
]
IfClosed = Literal["resume", "hold"]
# "waiting" is for a person. "gone" is archived or deleted.
Whereabouts = Literal["closed", "idle", "busy", "waiting", "gone"]

NEEDS_PERSON = ("failed", "blocked", "unsure")
OPEN = ("waiting", "sending", *NEEDS_PERSON)
# Why a continue was cancelled that its host, or its user, has made needless.
WENT_ON = "the session went on without it"

MOVES: Mapping[State, tuple[State, ...]] = {
    "waiting": ("sending", "cancelled", "expired", "failed", "blocked"),
    "sending": ("delivered", "waiting", "cancelled", "failed", "blocked", "unsure"),
    "failed": ("waiting", "cancelled"),
    "blocked": ("waiting", "cancelled"),
    "unsure": ("waiting", "cancelled", "delivered"),  # a receipt can come late
    "delivered": (),
    "cancelled": (),
    "expired": (),
}


class Session(NamedTuple):
    host: str
    home: str
    id: str  # "" until the host has started a session that a task asked for
    key: int = 0
    parent: int | None = None  # a subagent's root session
    cwd: str = ""
    record: str = ""  # where the host keeps its account of the session
    launch: Launch | None = None  # None if its start was not seen
    client: Client | None = None  # None if a terminal or a shell last ran it
    headless: bool = False  # how its user last ran it
    ignored: bool = False  # started with WAKELINE_IGNORE
    supervised: bool = False  # a task recovers it, so it gets no continue
    # From the host's record:
    cursor: Json | None = None
    pins: Json = EMPTY  # what a resume must restore; the adapter's own
    provider: str = ""
    account: str = ""
    model: str = ""  # as the host's limits name it
    in_turn: bool = False
    woken: bool = False  # the latest turn began with, or took in, a delivery
    host_continues: bool = False  # the host means to continue after the limit by itself
    context_full: bool = False
    turn_at: float = 0  # when the latest turn began
    turn_ended_at: float = 0
    progress_at: float = 0  # when the last request that the model answered was made
    active_at: float = 0  # the last event of any kind
    refusals: int = 0  # woken turns in a row that met a limit
    retries: int = 0  # woken turns in a row that failed otherwise
    outages: int = 0  # woken turns in a row that reached no model, which count as neither
    outage_since: float = 0  # when the first turn of the present outage failed
    opening: str = ""  # a checksum of its branch and first prompt, if a limit refused that
    outcome: str = ""  # of its last turn: see `events.TurnEnded`
    last_result: str = ""  # the same, in words
    problem: str = ""  # why the record cannot be read
    warning: str = ""  # what was skipped in it
    # From the last look:
    presence: Whereabouts = "closed"
    detail: str = ""
    obstacle: str = ""  # why it could not be resumed, while a wake waits that would resume it
    branch: str = ""  # what git had checked out in its folder when it last worked
    moved_to: str = ""  # what is checked out now, if that is something else
    moved_at: float = 0  # and since when
    attach_until: float = 0  # a person is about to open it, so nothing resumes it before then
    stirred_at: float = 0  # the last hook, event, change of presence or new problem
    look_at: float | None = 0  # a hint only: everything is worked out afresh at each look


class WakeKind(NamedTuple):
    """What the daemon needs to know about one kind of a feature's wakes."""

    name: str
    # It only asks the session to carry on with its own work. So it waits for a running turn to
    # end and for the session's own branch, and it comes first in a merged message.
    carries_on: bool = False
    # For a continue, which nobody asked for: what had stopped the session. A session is owed one
    # continue at most.
    after: Literal["", "limit", "error"] = ""
    in_rounds: bool = False  # it is sent again and again, within bounds that its user has set


class Wake(NamedTuple):
    id: str
    session: int
    kind: str  # the name of a `WakeKind`
    created_at: float
    due_at: float | None  # None while the job or condition behind it has no result
    text: str = ""  # its first line says what happened; dropped once the wake has ended
    state: State = "waiting"
    reason: str = ""  # why it is in that state, or what it waits for while not yet due
    source: str = ""  # the id of its job, schedule or task
    label: str = ""
    if_closed: IfClosed | None = None  # None: resume only a session that was headless
    expires_at: float | None = None
    data: Json = EMPTY  # the trigger's own
    forced: bool = False  # by `wakeline now`
    cancelling: bool = False  # cancel it if its delivery can still be taken back
    attempts: int = 0
    not_before: float = 0  # after a delivery was lost
    deferred_to: float = 0  # when the last verdict expected it to go, so not overdue until then
    delivery: str | None = None
    ended_at: float | None = None


class Delivery(NamedTuple):
    token: str
    session: int
    route: str
    started_at: float
    state: Literal["sending", "received", "lost", "unsure"] = "sending"
    accepted: bool = False  # the host said that it has the message
    checked_at: float = 0  # the last attempt to take it back


class Run(NamedTuple):
    """A headless run of a host, started by wakeline."""

    name: str  # its keeper's, and the token of the delivery that it carries
    session: int
    purpose: Literal["turn", "compact"]
    started_at: float
    stall_after: float
    tool_timeout: float
    source: str = ""  # the task that it is a round of
    position: int = 0  # in its output
    looked_at: float = 0
    sign_at: float = 0  # the last sign of life
    tools: Json = EMPTY  # running calls: id -> [description, since]
    slept: bool = False  # the machine was suspended since the last progress
    stopped_for: str = ""  # "stall", "tool", "reopened" or "user"; written before the kill
    stop_detail: str = ""
    received: bool = False
    progressed: bool = False
    compacted: bool = False
    tool_calls: int = 0
    tokens: int = 0  # no longer filled in, but the store requires it
    denied: Json = EMPTY  # tool -> times
    unapproved: int = 0  # how many of those a person could have allowed
    cap: str = ""  # the user's own bound on a run, if the host stopped at it
    answer: str = ""  # the last thing that the model said; dropped when the run ends
    outcome: str = ""  # of its last turn: see `events.TurnEnded`
    failure: str = ""  # see `events.Failure.kind`
    message: str = ""  # the host's words for the failure
    exit_code: int | None = None
    ended_at: float | None = None


class Entry(NamedTuple):
    """A line of history. It never holds a prompt or output."""

    at: float
    session: int | None
    what: str
    detail: str
    kind: str = ""
    wake: str = ""
    id: int = 0
