"""What a feature may implement, and what it is given.

A feature is a `Feature` value in its folder's `__init__.py`. It has any of these parts:

- a `Trigger`, which turns events into wakes and words them;
- `Chore`s, for work that is slow or that reaches outside the store;
- a `core.decision.Rule`, which holds wakes back.
"""

import logging
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from wakeline import hosts
from wakeline.core.decision import Facts, Rule
from wakeline.core.events import Event
from wakeline.core.model import Run, Session, State, Wake, WakeKind
from wakeline.core.settings import Settings
from wakeline.hosts.api import Observer, Summariser
from wakeline.store import database, history, wakes
from wakeline.store.database import Database
from wakeline.system.confinement import Walls

if TYPE_CHECKING:
    from wakeline.system.awake import Inhibitor
    from wakeline.system.notifications import Channel, Message

log = logging.getLogger("wakeline")  # the daemon's log

Done = Callable[[Any], None]  # gets slow work's result, or the exception that it raised


class Trigger:
    """Events in, wakes out. Its methods run inside a transaction, and must not block."""

    def on_event(self, context: "Context", session: Session, event: Event) -> None:
        """The session's record shows `event`. `session` already reflects it."""

    def on_run_end(self, context: "Context", session: Session, run: Run) -> None:
        """A headless run whose delivery was received has ended."""

    def on_settled(self, context: "Context", wake: Wake) -> None:
        """One of this trigger's wakes has ended, needs a person, or was revived by `now`."""

    def on_cancel(self, context: "Context", wake: Wake) -> None:
        """The user is cancelling the wake, and so whatever would make more like it."""

    def word(self, context: "Context", wake: Wake) -> str:
        """The wake's text, at the moment when it is sent."""
        return wake.text

    def typed(self, context: "Context", wake: Wake) -> str:
        """The end of that text, if the user wrote it. A host may expand what it mentions."""
        return ""

    def details(self, context: "Context", wake: Wake) -> dict[str, Any]:
        """More fields for the wake in `status --json`. `notes` are lines for people."""
        return {}

    def tick(self, context: "Context") -> float | None:
        """Called in every pass. A time keeps the daemon alive, and has it call again by then."""
        return None

    def shape_run(self, context: "Context", wake: Wake, run: Run) -> Run:
        """The headless run that is about to carry the wake, with any bounds of the wake's own."""
        return run

    def cost_left(self, context: "Context", session: Session) -> float | None:
        """The US dollars that a headless run of the session may cost, if there is a bound."""
        return None

    def on_clock_set_back(self, context: "Context") -> None:
        """Mend the times that a clock which was ahead has stored. See `store.clock`."""

    def prune(self, context: "Context") -> None:
        """Called now and then, to drop what is old."""

    def sessions_in_use(self, context: "Context") -> Iterable[int]:
        """The sessions that must not be forgotten, although they may be owed no wake."""
        return ()


class Chore:
    """Work that the daemon does beside sending."""

    next_at: float | None = None  # when it wants a pass, should the daemon still run then
    pending = False  # whether the daemon must stay for it
    folders: tuple[str, ...] = ()  # a change in one of these starts a pass

    def __init__(self, runtime: "Runtime") -> None:
        self.runtime, self.context, self.db = runtime, runtime.context, runtime.context.db

    def tick(self) -> None:
        """Called in every pass, inside a transaction. Slow work goes through `runtime.plan`."""

    def after_look(self, facts: Facts) -> None:
        """The daemon has read that session's record, and has sent what could go."""

    def close(self) -> None:
        """The daemon is about to exit."""


class Feature(NamedTuple):
    kinds: tuple[WakeKind, ...] = ()  # of the wakes that its trigger owns
    trigger: type[Trigger] | None = None
    chores: tuple[type[Chore], ...] = ()
    rule: Callable[["Context"], Rule] | None = None  # made anew for each look and each report


class Context:
    """The store, the clock and the settings, and the one way to settle a wake."""

    def __init__(
        self,
        db: Database,
        clock: Callable[[], float],
        settings: Settings,
        features: Sequence[Feature],
        chance: random.Random | None = None,
    ) -> None:
        self.db, self.settings, self.features = db, settings, features
        self.kinds = {kind.name: kind for feature in features for kind in feature.kinds}
        self.triggers: list[Trigger] = []
        self._owners: dict[str, Trigger] = {}
        for feature in features:
            if feature.trigger:
                self.triggers.append(feature.trigger())
                self._owners |= {kind.name: self.triggers[-1] for kind in feature.kinds}
        self.chance = chance or random.Random()
        self.summariser: Callable[[str], Summariser] = hosts.summariser  # a simulation has its own
        self._clock = clock

    @property
    def now(self) -> float:
        return self._clock()

    def new_id(self) -> str:
        return f"{self.chance.getrandbits(48):012x}"

    def owner(self, wake: Wake) -> Trigger:
        return self._owners.get(wake.kind) or Trigger()

    def kind_of(self, wake: Wake) -> WakeKind:
        return self.kinds.get(wake.kind) or WakeKind(wake.kind)

    def facts(self) -> Callable[[Session], Facts]:
        """What `decide` needs for any session, for as long as the store does not change."""
        now, enabled = self.now, database.is_enabled(self.db)
        in_flight = wakes.sessions_in_flight(self.db)
        rules = [feature.rule(self) for feature in self.features if feature.rule]
        return lambda session: Facts(
            now, self.settings, enabled, session, session.key in in_flight, rules, self.kinds
        )

    def owe(self, session: int, kind: str, due_at: float | None, **fields: Any) -> Wake:
        """Make a wake. `fields` are those of `Wake`."""
        fields = {"id": self.new_id(), **fields}
        wake = Wake(session=session, kind=kind, created_at=self.now, due_at=due_at, **fields)
        return wakes.add(self.db, wake)

    def settle(self, wake: Wake, state: State, reason: str, **fields: Any) -> Wake:
        wake = wakes.move(self.db, wake, state, self.now, reason=reason, **fields)
        self.log(wake.session, state, reason, wake)
        self.owner(wake).on_settled(self, wake)
        return wake

    def withdraw(self, wake: Wake, reason: str) -> Wake:
        """Cancel an open wake. One that is on its way is cancelled if it can be taken back."""
        if wakes.WAKES.get(self.db, wake.id).state == "sending":
            return wakes.change(self.db, wake, cancelling=True, reason=reason)
        return self.settle(wake, "cancelled", reason)

    def log(self, session: int | None, what: str, detail: str, wake: Wake | None = None) -> None:
        history.add(self.db, self.now, session, what, detail, wake)


class Runtime(Protocol):
    """The daemon, as a chore sees it. `daemon/runtime.py` describes each member."""

    context: Context
    working: set[str]

    @property
    def world(self) -> "World": ...
    def program(self, session: Session) -> Sequence[str]: ...
    def plan(self, label: str, work: Callable[[], Any], done: Done = ...) -> None: ...
    def attempt(self, change: Callable[[], None]) -> Exception | None: ...


class World(Protocol):
    """What a chore may do outside the store. `daemon/world.py` implements it."""

    def observer(self, host: str) -> Observer: ...
    def start_keeper(self, name: str, spec: dict[str, Any]) -> None: ...
    def run_result(self, name: str) -> dict[str, Any] | None: ...
    def discard(self, name: str) -> None: ...
    def walls_around(self, env: Mapping[str, str]) -> Walls: ...
    def git_base(self, folder: str, env: Mapping[str, str]) -> str: ...
    def git_changes(self, folder: str, env: Mapping[str, str], since: str) -> dict[str, Any]: ...
    def show(self, session: Session, line: str, until: float) -> None: ...
    def inhibit_sleep(self) -> "Inhibitor": ...
    def hold_distribution(self) -> "Inhibitor": ...
    def notify(self, channel: "Channel", message: "Message") -> str: ...
