"""One pass of the daemon: take in what happened, send what may go, say when to come back."""

import math
from functools import partial
from typing import NamedTuple

from wakeline.core import clients
from wakeline.core.decision import Facts, Verdict, longest_wait
from wakeline.core.events import Progress, Received, TurnEnded
from wakeline.core.model import NEEDS_PERSON, Delivery, Session
from wakeline.core.text import one_line
from wakeline.daemon import branches, obstacles, receipts, runs, watching
from wakeline.daemon.courier import STARTING_SECONDS, Courier
from wakeline.daemon.runtime import Runtime
from wakeline.features.api import Trigger, log
from wakeline.hosts.kit.launches import checksum
from wakeline.hosts.values import Observation, Presence
from wakeline.store import clock, history, sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.system import checkouts, processes

BATCH = 25  # sessions in one transaction
SUSPENDED = "its host is suspended, as by Ctrl-Z; bring it back with: fg"
RETRY_PROBLEM = 60.0
PROBLEM_PATIENCE = 3600.0  # how long that goes on for a session that is owed nothing


class Look(NamedTuple):
    """What was read of a session, outside any transaction."""

    session: Session
    output: runs.Output | None = None
    presence: Presence = Presence("closed")
    seen: Observation = Observation([], {})
    problem: str = ""
    head: checkouts.Head | None = None


class Engine:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.chores = [chore(runtime) for f in runtime.context.features for chore in f.chores]
        self._context, self._db = runtime.context, runtime.db
        self._courier, self._tracer = Courier(runtime), receipts.Tracer(runtime)
        self._last_pass: float | None = None

    def step(self) -> float | None:
        """Returns when the next pass is needed, or None if nothing is owed or under way."""
        runtime, now = self._runtime, self._context.now
        if self._last_pass is None or now < self._last_pass - 1:
            runtime.commit(self._distrust_hints)
        self._last_pass = now
        runtime.collect()
        deadlines: list[float | None] = []
        runtime.commit(partial(self._tick, deadlines))
        due = sessions.next_to_look_at(self._db, now, BATCH)
        if looks := [self._look(session) for session in due]:
            runtime.commit(partial(self._attend_all, looks))
            deadlines.append(now)  # triggers and chores get to see what came of it
        deadlines.append(sessions.soonest_look(self._db))
        waiting = wakes.any_owed(self._db)
        needed = waiting or runtime.working or any(chore.pending for chore in self.chores)
        if not needed and all(deadline is None for deadline in deadlines):
            return None
        deadlines += [chore.next_at for chore in self.chores]
        return min((at for at in deadlines if at is not None), default=math.inf)

    def _distrust_hints(self) -> None:
        """At the start, and when the clock has gone back."""
        now = self._context.now
        clock.mend_due_times(self._db, now)
        for trigger in self._context.triggers:
            trigger.on_clock_set_back(self._context)
        clock.mend_the_rest(self._db, now)
        sessions.look_again(self._db, now + STARTING_SECONDS, obstacles.OUTSIDE)

    def _tick(self, deadlines: list[float | None]) -> None:
        def run(trigger: Trigger) -> None:
            deadlines.append(trigger.tick(self._context))

        for trigger in self._context.triggers:
            if self._runtime.attempt(partial(run, trigger)):
                deadlines.append(self._context.now + RETRY_PROBLEM)
        for chore in self.chores:
            if self._runtime.attempt(chore.tick):
                chore.next_at, chore.pending = self._context.now + RETRY_PROBLEM, False

    def _look(self, session: Session) -> Look:
        if obstacles.is_outside(session, self._runtime.world.walls):
            return Look(session, problem=obstacles.OUTSIDE)
        run = wakes.running(self._db, session.key)
        try:
            output = runs.read(self._runtime, session, run) if run else None
            if not session.id:
                return Look(session, output)
            observer = self._runtime.world.observer(session.host)
            unattended = session.woken and session.in_turn and not run  # it may ask for approval
            closely = unattended or wakes.any_with_a_time(self._db, session.key)
            # Presence first: the record of a session that was seen closed is complete.
            presence = observer.presence(session, closely)
            if presence.pid and processes.is_suspended(presence.pid):
                presence = presence._replace(state="waiting", detail=SUSPENDED)
            head = checkouts.head(session.cwd)
            placed = session._replace(presence="closed" if presence.state == "closed" else "idle")
            seen = observer.observe(placed, skip=not wakes.in_flight(self._db, session.key))
            if seen.fields.get("cwd", session.cwd) != session.cwd:
                head = checkouts.head(seen.fields["cwd"])
            return Look(
                session, output, presence, self._with_opening(session, seen, head), head=head
            )
        except Exception as error:
            log.warning("cannot read %s %s: %r", session.host, session.id, error)
            return Look(session, problem=one_line(f"the session cannot be read: {error}", 600))

    def _with_opening(
        self, session: Session, seen: Observation, head: checkouts.Head | None
    ) -> Observation:
        """Mark a session whose first request met a limit, so that a repeat of it can be known."""
        answered = session.progress_at or any(isinstance(e, Progress) for e in seen.events)
        failed = [e.at for e in seen.events if isinstance(e, TurnEnded) and e.failure]
        if answered or not failed:
            return seen
        session = session._replace(**seen.fields)
        prompt = self._runtime.world.observer(session.host).opening(session)
        branch = checkouts.name_at(session.cwd, head, failed[0]) if head else ""
        opening = checksum(f"{branch} {prompt}") if prompt else ""
        return seen._replace(fields={**seen.fields, "opening": opening})

    def _attend_all(self, looks: list[Look]) -> None:
        # All records first: one session's limit holds back the others' wakes.
        for step in (self._take_in, self._act):
            for index, look in enumerate(looks):
                if not look.problem and (error := self._runtime.attempt(partial(step, look))):
                    problem = f"wakeline failed on this session: {error!r}; see daemon.log"
                    looks[index] = look._replace(problem=problem)
        for look in looks:
            if look.problem:
                self._put_off(look.session, look.problem)
        self._courier.call_next()

    def _put_off(self, session: Session, problem: str) -> None:
        """Even a session that is owed nothing is tried again: it may have met a limit, or hang."""
        now = self._context.now
        since = session.stirred_at if session.problem else now
        owed = any(w.state not in NEEDS_PERSON for w in wakes.open_for(self._db, session.key))
        outside = problem == obstacles.OUTSIDE  # which lasts for as long as this daemon does
        running = wakes.running(self._db, session.key)
        again = not outside and (owed or running or now - since < PROBLEM_PATIENCE)
        lasts = outside or now - since >= RETRY_PROBLEM
        if owed and lasts and not history.has(self._db, session.key, "attention", since):
            self._context.log(session.key, "attention", problem)
        look_at = _on_grid(now, RETRY_PROBLEM) if again else None
        SESSIONS.update(self._db, session, problem=problem, stirred_at=since, look_at=look_at)
        self._courier.leave_line(session)

    def _take_in(self, look: Look) -> None:
        if not (session := SESSIONS.find(self._db, look.session.key)):
            return
        if look.output and (run := wakes.running(self._db, session.key)):
            runs.take_in(self._runtime, session, run, look.output)
            session = SESSIONS.get(self._db, session.key)
        for event in look.seen.events:
            if isinstance(event, Received):
                receipts.received(self._runtime, session, event.token)
                session = SESSIONS.get(self._db, session.key)
        session = watching.take_in(self._context, session, look.seen)
        if not look.seen.more:
            starting = look.presence.state == "gone" and look.output and look.output.result is None
            watching.place(
                self._context, session, Presence("closed") if starting else look.presence
            )

    def _act(self, look: Look) -> None:
        if not (session := SESSIONS.find(self._db, look.session.key)):
            return
        if look.seen.more or session.id != look.session.id:
            SESSIONS.update(self._db, session, look_at=0)
            return
        if look.output:
            session = runs.attend(self._runtime, session, look.presence, look.output)
        presence = look.presence._replace(state=session.presence)
        if delivery := wakes.in_flight(self._db, session.key):
            self._tracer.trace(session, presence, delivery, self._is_held(session, delivery))
        is_open = session.presence in ("idle", "busy") and not presence.headless
        if is_open and session.client and not clients.is_program(session):
            receipts.revive_for_client(self._runtime, session)
        session = branches.follow_checkout(
            self._runtime, SESSIONS.get(self._db, session.key), look.head
        )
        session = obstacles.foresee(self._runtime, session)
        SESSIONS.update(self._db, session, look_at=None)
        facts = self._facts(session)
        verdicts = self._courier.dispatch(facts, presence)
        for chore in self.chores:
            chore.after_look(facts)
        nudged = sessions.has_look_planned(self._db, session.key)
        SESSIONS.update(
            self._db, session, look_at=0 if nudged else self._next_look(session, verdicts)
        )

    def _facts(self, session: Session) -> Facts:
        return self._context.facts()(session)

    def _is_held(self, session: Session, delivery: Delivery) -> bool:
        facts, carried = self._facts(session), wakes.carried_by(self._db, delivery)
        waits = filter(None, (longest_wait(wake, facts) for wake in carried))
        postponed = any((wait.at or math.inf) > facts.now for wait in waits)
        expired = any((wake.expires_at or math.inf) <= facts.now for wake in carried)
        # A feature may settle its wake even while that is on its way.
        unwanted = any(wake.cancelling or wake.state != "sending" for wake in carried)
        return postponed or not facts.enabled or expired or unwanted

    def _next_look(self, session: Session, verdicts: list[Verdict]) -> float | None:
        now = self._context.now
        times = [verdict.at for verdict in verdicts if verdict.at and verdict.at > now]
        for wake in wakes.open_for(self._db, session.key):
            on_its_way = wake.state == "sending" and (wake.expires_at or 0) > now
            if wake.expires_at and (wake.state == "waiting" or on_its_way):
                times.append(wake.expires_at)
        quiet, is_open = now - session.stirred_at, session.presence not in ("closed", "gone")
        moved = any(verdict.rule == "moved" for verdict in verdicts)  # its branch may come back
        delivery = wakes.in_flight(self._db, session.key)
        if delivery and not _awaits_hook(delivery, session):
            times.append(_on_grid(now, _pace(now - max(delivery.started_at, session.stirred_at))))
        elif wakes.running(self._db, session.key):
            times.append(_on_grid(now, min(_pace(quiet), 2)))
        elif self._courier.is_in_line(session):
            times.append(_on_grid(now, STARTING_SECONDS))
        elif quiet < watching.SETTLE or moved or (is_open and _needs_watching(session, verdicts)):
            times.append(_on_grid(now, _pace(quiet)))
        return min(times, default=None)


def _awaits_hook(delivery: Delivery, session: Session) -> bool:
    """Whether nothing can become of the delivery until a hook reports a prompt.

    An open session does not count: its program may be killed, which fires no hook.
    """
    lies_ready = delivery.route == clients.NEXT_PROMPT and not delivery.checked_at
    return lies_ready and session.presence == "closed"


def _needs_watching(session: Session, verdicts: list[Verdict]) -> bool:
    """Whether an open session may change in a way that fires no hook, and that matters."""
    if session.in_turn or session.presence == "busy":
        return True
    if session.host_continues and verdicts:  # Esc on the host's own countdown
        return True
    unsent = any(verdict.action == "send" and verdict.rule == "due" for verdict in verdicts)
    return unsent or any(verdict.watch for verdict in verdicts)


def _pace(quiet: float) -> float:
    """Seconds between looks at a session that last stirred `quiet` seconds ago."""
    return 0.25 if quiet < watching.SETTLE else 1 if quiet < 30 else 5 if quiet < 300 else 15


def _on_grid(now: float, pace: float) -> float:
    """Sessions share their looks, so that a thousand cost no more wake-ups than one."""
    return (now // pace + 1) * pace
