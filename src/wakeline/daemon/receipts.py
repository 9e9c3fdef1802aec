"""Settling a delivery: by its receipt, by proof that it was lost, or as doubtful."""

from wakeline.core import clients
from wakeline.core.backoff import LONGEST_RETRY
from wakeline.core.decision import QUEUE_PAUSED
from wakeline.core.model import Delivery, Session, State, Wake
from wakeline.daemon.runtime import Runtime
from wakeline.hosts.values import Fate, Presence
from wakeline.store import sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import DELIVERIES, RUNS

HEADLESS = "headless"  # the route of a delivery that a run carries
MAX_ATTEMPTS = 8
DAY_OF_ATTEMPTS = 150  # the pause between them grows to ten minutes
DOUBT_AFTER = 30.0  # seconds of an idle session with no receipt
_HOW = {HEADLESS: "resumed headless", clients.NEXT_PROMPT: "told with its program's prompt"}


def received(runtime: Runtime, session: Session, token: str) -> None:
    delivery = DELIVERIES.find(runtime.db, token)
    if not delivery or delivery.session != session.key or delivery.state in ("received", "lost"):
        return
    DELIVERIES.update(runtime.db, delivery, state="received")
    if run := RUNS.find(runtime.db, token):
        RUNS.update(runtime.db, run, received=True)
    how = _HOW.get(delivery.route, "woken where it was open")
    for wake in wakes.carried_by(runtime.db, delivery):
        if wake.state in ("sending", "unsure"):
            runtime.context.settle(wake, "delivered", f"the session was {how}")
    if delivery.state == "sending":
        runtime.world.clear_outbox(session)


def give_back(
    runtime: Runtime, delivery: Delivery, why: str, counts: bool = True, most: int = MAX_ATTEMPTS
) -> None:
    """The message is proven not to have reached the model, so its wakes wait again."""
    context = runtime.context
    for wake in _end(runtime, delivery, "lost"):
        # A continue's attempts include the earlier rounds, which did reach the host.
        tries = max(wake.attempts - (0 if wake.forced else wake.data.get("rounds", 0)), 1)
        if wake.cancelling or _is_superseded(runtime, wake):
            context.settle(wake, "cancelled", wake.reason or "the session stopped again")
        elif counts and tries >= most:
            context.settle(wake, "failed", f"{why} ({tries} attempts)")
        elif counts:
            delay = min(2 ** (tries - 1), 60 if tries <= MAX_ATTEMPTS else LONGEST_RETRY)
            context.settle(wake, "waiting", f"trying again: {why}", not_before=context.now + delay)
        else:
            attempts = max(wake.attempts - 1, 0)
            wakes.move(runtime.db, wake, "waiting", context.now, attempts=attempts)


def close(runtime: Runtime, delivery: Delivery, state: State, reason: str) -> None:
    for wake in _end(runtime, delivery, "unsure" if state == "unsure" else "lost"):
        runtime.context.settle(wake, "cancelled" if wake.cancelling else state, reason)


class Tracer:
    """Asks a host what became of a delivery that has no receipt."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._fates: dict[str, Fate] = {}

    def trace(self, session: Session, presence: Presence, delivery: Delivery, held: bool) -> None:
        """`held` says that the delivery would not be sent now. The record has just been read."""
        runtime, now = self._runtime, self._runtime.context.now
        if delivery.route == HEADLESS or delivery.token in runtime.working:
            return
        if delivery.route == clients.NEXT_PROMPT:
            _trace_beside_prompt(runtime, session, delivery, held)
            return
        actor = runtime.world.actor(session.host)
        route = actor.ROUTES[delivery.route]
        idle_for = now - max(delivery.started_at, session.stirred_at)
        overdue = session.presence == "idle" and idle_for >= route.patience
        interval = max(route.patience / 2, 1)
        if held and presence.detail == QUEUE_PAUSED:
            presence = presence._replace(detail="")  # so that it is taken back all the same
        elif presence.detail == QUEUE_PAUSED:  # it stays there, unless its user removes it
            interval = min(max(interval, idle_for / 4), LONGEST_RETRY)
        # The answer came before this reading of the record, so no receipt can lie between them.
        fate = self._fates.pop(delivery.token, None)
        if fate == "returned":
            why = "the open session did not take the wake; if this goes on, restart it"
            give_back(runtime, delivery, why, counts=overdue and not route.mid_turn)
        elif fate == "removed" and overdue:
            close(runtime, delivery, "cancelled", "you removed it from the session's queue")
        elif fate == "unknown" and overdue and idle_for >= DOUBT_AFTER:
            close(runtime, delivery, "unsure", "the host took it, but its record shows no receipt")
        elif abs(now - delivery.checked_at) >= interval and (
            held or overdue or session.presence in ("closed", "gone")
        ):
            DELIVERIES.update(runtime.db, delivery, checked_at=now)
            # What a host has only just been given may not show anywhere yet.
            early = presence.state == "idle" and not overdue
            seen = presence._replace(state="busy") if early else presence
            program = runtime.program(session)
            runtime.plan(
                delivery.token,
                lambda: actor.recall(session, delivery, seen, program),
                lambda answer: self._hear(delivery, answer),
            )

    def _hear(self, delivery: Delivery, answer: Fate | Exception) -> None:
        sessions.nudge(self._runtime.db, delivery.session)
        if DELIVERIES.get(self._runtime.db, delivery.token).state != "sending":
            return
        if not isinstance(answer, Exception):
            self._fates[delivery.token] = answer
        elif self._runtime.context.now - delivery.started_at > 10 * DOUBT_AFTER:
            close(self._runtime, delivery, "unsure", f"the host cannot say if it has it: {answer}")


def _trace_beside_prompt(
    runtime: Runtime, session: Session, delivery: Delivery, held: bool
) -> None:
    """The message lies ready for as long as it takes, unless it should now go otherwise."""
    context, world = runtime.context, runtime.world
    is_outdated = held or not clients.waits_for_prompt(session, context.settings)
    has_company = any(
        wake.state == "waiting" and delivery.started_at < _due_since(wake) <= context.now
        for wake in wakes.open_for(runtime.db, session.key)
    )
    is_out_of_reach = session.presence in ("gone", "waiting")
    if world.lies_ready(session) and not (is_outdated or has_company or is_out_of_reach):
        return
    if world.withdraw_from_prompt(session, delivery.token):
        give_back(runtime, delivery, "", counts=False)
        return
    # A hook has taken it. The time is counted from when that was first seen.
    if not delivery.checked_at:
        DELIVERIES.update(runtime.db, delivery, checked_at=context.now)
    elif not session.in_turn and context.now - delivery.checked_at >= DOUBT_AFTER:
        if session.presence == "closed":  # so its record is complete
            give_back(runtime, delivery, "the program's prompt did not reach the model")
        else:
            close(runtime, delivery, "unsure", "the host took it, but its record shows no receipt")


def _due_since(wake: Wake) -> float:
    return 0 if wake.due_at is None else max(wake.created_at, wake.due_at, wake.deferred_to)


def revive_for_client(runtime: Runtime, session: Session) -> None:
    """What could not go by a resume can go through the client that has opened the session."""
    for wake in wakes.open_for(runtime.db, session.key):
        tried = DELIVERIES.find(runtime.db, wake.delivery) if wake.state == "blocked" else None
        if tried and (tried.route, tried.state) == (HEADLESS, "lost"):
            runtime.context.settle(wake, "waiting", "its client has reopened it", delivery=None)


def _end(runtime: Runtime, delivery: Delivery, state: str) -> list[Wake]:
    DELIVERIES.update(runtime.db, delivery, state=state)
    runtime.world.clear_outbox(SESSIONS.get(runtime.db, delivery.session))
    return [wake for wake in wakes.carried_by(runtime.db, delivery) if wake.state == "sending"]


def _is_superseded(runtime: Runtime, wake: Wake) -> bool:
    """Whether it is a continue, and its session is owed a newer one."""
    kind_of = runtime.context.kind_of
    others = wakes.open_for(runtime.db, wake.session) if kind_of(wake).after else []
    return any(kind_of(other).after and other.state == "waiting" for other in others)
