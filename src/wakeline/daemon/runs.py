"""Following a headless run to its end."""

import json
from typing import Any, NamedTuple

from wakeline.core import events
from wakeline.core.events import Event, TurnEnded
from wakeline.core.model import Run, Session
from wakeline.core.text import one_line
from wakeline.daemon import receipts, watchdog, watching
from wakeline.daemon.runtime import Runtime
from wakeline.hosts.kit.records import MISSHAPEN
from wakeline.hosts.values import Presence
from wakeline.store import sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import RUNS

# A host can fail to start for a passing cause, such as a lock on its own database, and its words
# do not tell that from a bad flag. So it is tried again, but a person soon hears of it.
MAX_STARTS = 4


class Output(NamedTuple):
    events: list[Event]
    position: int
    result: dict[str, Any] | None  # set once the run has ended and all its output is read
    goal_open: bool = False


def read(runtime: Runtime, session: Session, run: Run) -> Output:
    """Call before the session's record is read, so that an ended run's record is complete."""
    result = None if run.name in runtime.working else runtime.world.run_result(run.name)
    lines, position = runtime.world.run_output(run.name, run.position)
    actor = runtime.world.actor(session.host)
    found: list[Event] = []
    for line in lines:
        try:
            found += actor.read_output(json.loads(line), runtime.context.now)
        except MISSHAPEN:
            continue  # a wrapper's own output, or a row of a newer host
    if result is None or (lines and runtime.world.run_output(run.name, position)[0]):
        return Output(found, position, None)
    return Output(found, position, result, actor.left_goal_open(session, run.started_at))


def take_in(runtime: Runtime, session: Session, run: Run, output: Output) -> None:
    context = runtime.context
    run = watchdog.allow_for_sleep(context, run)
    if output.position != run.position:
        # A host that only says that it has no network gets nowhere, unless a suspend explains it.
        offline = not run.slept and any(isinstance(e, events.Offline) for e in output.events)
        sign_at = run.sign_at if offline else max(run.sign_at, context.now)
        run = RUNS.update(runtime.db, run, position=output.position, sign_at=sign_at)
    for event in output.events:
        run = watchdog.note(context, run, event)
        if isinstance(event, events.Started) and not session.id:
            # Until now its account was a guess. From here on its record tells.
            session = SESSIONS.update(runtime.db, session, provider="", account="")
            session = sessions.bind(runtime.db, session, event.session_id)


def attend(runtime: Runtime, session: Session, presence: Presence, output: Output) -> Session:
    run = wakes.running(runtime.db, session.key)
    assert run
    if output.result is not None:
        return _finish(runtime, session, run, output.result, output.goal_open)
    reopened = presence.state in ("idle", "busy", "waiting") and not presence.headless
    why = ("reopened", "you reopened the session") if reopened else None
    if not run.stopped_for and (why := why or watchdog.complaint(run, runtime.context.now)):
        run = RUNS.update(runtime.db, run, stopped_for=why[0], stop_detail=why[1])
        cause = why[1].partition(" (")[0]  # history names no tool call
        runtime.context.log(session.key, "killed", f"the headless run was stopped: {cause}")
    if run.stopped_for:
        runtime.plan(f"stop {run.name}", lambda: runtime.world.stop_run(run.name))
    return session


def _finish(
    runtime: Runtime, session: Session, run: Run, result: dict[str, Any], goal_open: bool
) -> Session:
    context = runtime.context
    if session.in_turn and run.stopped_for != "reopened":
        ending = TurnEnded(context.now, "stopped" if run.stopped_for else "died")
        session = watching.apply(context, session, ending)
    run = RUNS.get(runtime.db, run.name)
    if run.stopped_for == "stall" and run.message == watchdog.NO_NETWORK:
        run = RUNS.update(runtime.db, run, failure="outage")  # it would have waited for ever
        since, outages = session.outage_since or run.started_at, session.outages + 1
        session = SESSIONS.update(runtime.db, session, outage_since=since, outages=outages)
    lines = [line for line in result.get("said", "").splitlines() if line.strip()]
    said = one_line(" ".join(lines[-6:]), 400)
    run = RUNS.update(
        runtime.db,
        run,
        ended_at=context.now,
        exit_code=result.get("exit_code"),
        message=run.message or result.get("error") or (said if result.get("exit_code") else ""),
    )
    if run.purpose == "compact":
        _after_compaction(runtime, session, run)
    elif run.received:
        finished = (run.outcome, run.exit_code, run.stopped_for) == ("ok", 0, "")
        if goal_open and finished and run.progressed:
            # First: a feature may let go of the session when it hears of the run's end.
            watching.apply(context, session, events.GoalOpen(context.now))
        for trigger in context.triggers:
            trigger.on_run_end(context, SESSIONS.get(runtime.db, session.key), run)
    else:
        _never_received(runtime, session, run, "error" in result)
    RUNS.update(runtime.db, run, answer="", tools={})
    return SESSIONS.get(runtime.db, session.key)


def _after_compaction(runtime: Runtime, session: Session, run: Run) -> None:
    if run.compacted:
        runtime.context.log(session.key, "compacted", "the full context was compacted")
    if not (delivery := wakes.in_flight(runtime.db, session.key)):
        return
    # It exits 0 even when it fails.
    if run.compacted or run.failure in ("limit", "blocked"):
        receipts.give_back(runtime, delivery, "", counts=False)
    elif run.failure == "outage":
        receipts.give_back(runtime, delivery, run.message, most=receipts.DAY_OF_ATTEMPTS)
    elif run.failure == "transient" or run.exit_code is None or run.stopped_for:
        receipts.give_back(runtime, delivery, "the context could not be compacted")
    else:
        reason = "the context is full and could not be compacted; shorten it by hand"
        receipts.close(runtime, delivery, "blocked", f"{reason}: wakeline attach {session.id}")


def _never_received(runtime: Runtime, session: Session, run: Run, unstartable: bool) -> None:
    if not (delivery := wakes.in_flight(runtime.db, session.key)):
        return
    if unstartable:
        receipts.close(runtime, delivery, "failed", f"the host could not be started: {run.message}")
    elif run.answer or run.progressed or run.exit_code == 0:
        receipts.close(runtime, delivery, "unsure", "the host ran, but its record shows no receipt")
    elif run.failure in ("limit", "blocked"):
        receipts.give_back(runtime, delivery, "", counts=False)
    elif run.failure == "outage":
        receipts.give_back(runtime, delivery, run.message, most=receipts.DAY_OF_ATTEMPTS)
    elif (
        run.exit_code is None
        or run.stopped_for
        or run.failure == "transient"
        or session.presence not in ("closed", "gone")  # somebody else got to the session first
    ):
        receipts.give_back(
            runtime, delivery, run.message or "the run ended before it read the wake"
        )
    else:
        reason = f"the host exited with code {run.exit_code} before it read the wake"
        reason += f": {run.message}" if run.message else ""
        if session.id:
            receipts.give_back(runtime, delivery, reason, most=MAX_STARTS)
        else:  # no record to prove it: a wrapper may have hidden the new session's id
            receipts.close(runtime, delivery, "failed", reason)
