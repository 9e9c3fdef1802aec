"""Sending a session's due wakes, as one message, by the route that its state allows."""

import re
from collections.abc import Sequence
from functools import partial

from wakeline.core import clients, wording
from wakeline.core.decision import Facts, Verdict, decide
from wakeline.core.model import Delivery, Run, Session, Wake
from wakeline.daemon import receipts
from wakeline.daemon.runtime import Runtime
from wakeline.hosts.kit import new_flags
from wakeline.hosts.values import Parcel, Presence, Refused
from wakeline.store import sessions, wakes
from wakeline.store.wakes import DELIVERIES, RUNS, WAKES

STARTING_SECONDS = 20  # after which a host that has not read its prompt stops holding a place
TOO_LONG = (
    "it is longer than the {size:,} bytes that can go with a program's prompt; send the path of a "
    "file instead, or once the program has ended, run: wakeline now {id}"
)


class Courier:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._in_line: dict[int, None] = {}  # sessions that wait for room to start their host

    def dispatch(self, facts: Facts, presence: Presence) -> list[Verdict]:
        """Act on the verdict for each waiting wake. Returns those of the wakes that wait on."""
        context, session = self._runtime.context, facts.session
        going, waiting = [], []
        for wake in wakes.open_for(context.db, session.key):
            if wake.state != "waiting" or WAKES.get(context.db, wake.id).state != "waiting":
                continue
            verdict = decide(wake, facts)
            if verdict.action in ("blocked", "failed", "expired"):
                context.settle(wake, verdict.action, verdict.reason)
                continue
            ahead = verdict.at if verdict.at and verdict.at > facts.now else None
            WAKES.refresh(context.db, wake, deferred_to=ahead or min(wake.deferred_to, facts.now))
            if verdict.rule in ("dialog", "moved") and wake.reason != verdict.reason:
                WAKES.update(context.db, wake, reason=verdict.reason)
                context.log(session.key, "attention", verdict.reason, wake)
            waiting.append(verdict)
            insists = verdict.rule == "closed" and wake.if_closed == "hold"
            if verdict.action in ("send", "ride") and not insists:
                going.append(wake)
        self.leave_line(session)
        if any(verdict.action == "send" for verdict in waiting):
            self._send(facts, presence, going)
        return waiting

    def is_in_line(self, session: Session) -> bool:
        return session.key in self._in_line

    def leave_line(self, session: Session) -> None:
        self._in_line.pop(session.key, None)

    def call_next(self) -> None:
        for key in list(self._in_line)[: self._room() if self._in_line else 0]:
            sessions.nudge(self._runtime.db, key)

    def _room(self) -> int:
        context = self._runtime.context
        starting = wakes.count_starting(context.db, context.now - STARTING_SECONDS)
        return max(context.settings.max_starting - starting, 0)

    def _send(self, facts: Facts, presence: Presence, going: list[Wake]) -> None:
        runtime, context, session = self._runtime, self._runtime.context, facts.session
        actor, program = runtime.world.actor(session.host), runtime.program(session)
        if clients.waits_for_prompt(session, facts.settings):
            route, size = clients.NEXT_PROMPT, actor.PROMPT_SIZE
        elif session.presence != "closed":
            if not (found := actor.route(session, presence)):
                return
            route, size = found.name, found.size
        elif self._room():
            route, size = receipts.HEADLESS, wording.MAX_MESSAGE
        else:
            self._in_line[session.key] = None
            return
        going.sort(key=lambda wake: not context.kind_of(wake).carries_on)
        texts = [self._word(wake, actor.EXPANDS) for wake in going]
        count = wording.how_many_fit(texts, size)
        if not count and route == clients.NEXT_PROMPT:
            context.settle(going[0], "blocked", TOO_LONG.format(size=size, id=going[0].id))
            return
        if not count and size < wording.MAX_MESSAGE:
            return  # it would be cut short, so it waits for the end of the turn and another route
        count = max(count, 1)
        token = wording.token(context.chance.getrandbits(64))
        stops = {context.kind_of(wake).after for wake in going}
        text = wording.compose(texts[:count], token)
        parcel = Parcel(token, text, after_limit="limit" in stops, after_error="error" in stops)
        delivery = Delivery(token, session.key, route, context.now)
        DELIVERIES.insert(runtime.db, delivery)
        for wake in going[:count]:
            attempts = wake.attempts + 1
            wakes.move(runtime.db, wake, "sending", context.now, delivery=token, attempts=attempts)
        if route == receipts.HEADLESS:
            self._resume(session, delivery, parcel, going[:count], program)
        elif route == clients.NEXT_PROMPT:
            leave = partial(runtime.world.leave_for_prompt, session, text)
            runtime.plan(token, leave, partial(self._sent, delivery))
        else:
            runtime.plan(
                token,
                lambda: actor.deliver(session, route, parcel, program),
                lambda outcome: self._sent(delivery, outcome),
            )

    def _word(self, wake: Wake, expands: re.Pattern[str] | None) -> str:
        """The wake's text, in which the host acts on nothing but what its user has typed."""
        context = self._runtime.context
        trigger = context.owner(wake)
        text, typed = trigger.word(context, wake), trigger.typed(context, wake)
        return wording.inert(text.removesuffix(typed), expands) + typed

    def _resume(
        self,
        session: Session,
        delivery: Delivery,
        parcel: Parcel,
        going: Sequence[Wake],
        program: Sequence[str],
    ) -> None:
        runtime, settings, now = self._runtime, self._runtime.context.settings, delivery.started_at
        actor = runtime.world.actor(session.host)
        compact_first = session.context_full and not actor.COMPACTS_ON_RESUME
        run = Run(
            delivery.token,
            session.key,
            "compact" if compact_first else "turn",
            started_at=now,
            stall_after=settings.stall_after,
            tool_timeout=settings.tool_timeout,
            looked_at=now,
            sign_at=now,
        )
        for wake in going:
            run = runtime.context.owner(wake).shape_run(runtime.context, wake, run)
        RUNS.insert(runtime.db, run)

        session = new_flags.settled(session, settings)
        left = (trigger.cost_left(runtime.context, session) for trigger in runtime.context.triggers)
        parcel = parcel._replace(max_cost=min(filter(None, left), default=None))

        def start() -> None:
            if compact_first:
                command = actor.compact(session, program)
            else:
                command = actor.resume(session, parcel, program)
            runtime.world.start_run(run.name, command, (session.launch or {}).get("limits"))

        runtime.plan(run.name, start, lambda outcome: self._sent(delivery, outcome))

    def _sent(self, delivery: Delivery, outcome: Exception | None) -> None:
        """After any other exception the message may have gone, so the record must tell."""
        runtime = self._runtime
        if DELIVERIES.get(runtime.db, delivery.token).state != "sending":
            return
        if outcome is None:
            DELIVERIES.update(runtime.db, delivery, accepted=True)
        elif isinstance(outcome, Refused):
            RUNS.remove(runtime.db, delivery.token)
            if outcome.state == "waiting":
                receipts.give_back(runtime, delivery, str(outcome))
            else:
                receipts.close(runtime, delivery, outcome.state, str(outcome))
        elif run := RUNS.find(runtime.db, delivery.token):
            RUNS.update(runtime.db, run, message=f"the host could not be started: {outcome}")
