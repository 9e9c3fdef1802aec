"""Why a session will or will not be woken, and how a message reads."""

import os
from datetime import tzinfo

from wakeline import hosts
from wakeline.actions import _lookup, status
from wakeline.core.decision import left_alone
from wakeline.core.events import TurnEnded, TurnStarted
from wakeline.core.model import Session
from wakeline.core.names import project
from wakeline.core.reading import read_message
from wakeline.core.result import Result
from wakeline.core.times import format_local, rfc3339
from wakeline.hosts.protocols import Parcel, Refused
from wakeline.store import sessions, wakes
from wakeline.store.facts import FactFinder
from wakeline.store.sessions import SESSIONS
from wakeline.triggers.base import Context

_MEANINGS = {
    "limit": "a usage limit: the session would go on after the reset",
    "blocked": "something that waiting does not fix: you would be told",
    "transient": "a passing error: the turn would be retried",
    "context": "a full context",
    "other": "no limit and no passing error: nothing would be armed",
}


def message(text: str, at: float, zone: tzinfo) -> Result:
    reading = read_message(text, at, zone)
    reset_at = reading.reset_at
    when = f" It resets {format_local(reset_at, at, zone)}." if reset_at else ""
    data = {"kind": reading.kind, "reset_at": rfc3339(reset_at) if reset_at else None}
    return Result(data, f"This reads as {_MEANINGS[reading.kind]}.{when}")


def session(given: str | None) -> Result:
    with _lookup.reading() as context:
        db = context.db
        latest = None if given or _lookup.caller() else _latest(context)
        known = sessions.root_of(db, latest or _lookup.session_named(db, given))
        fresh = _look(known)
        facts = FactFinder(db, context.settings, context.now).about(fresh)
        rows = [status.describe(context, wake, facts) for wake in wakes.open_for(db, fresh.key)]
        outlook = _outlook(context, fresh, bool(rows))
    where = f"{fresh.presence} ({fresh.detail})" if " " in fresh.detail else fresh.presence
    lines = [f"{project(fresh.cwd)}  {fresh.host} {fresh.id} is {where}."]
    lines += [f"Last result: {fresh.last_result}"] if fresh.last_result else []
    lines += [line for row in rows for line in status.render_wake(row, facts.now)]
    data = {
        "host": fresh.host,
        "session_id": fresh.id,
        "cwd": fresh.cwd,
        "state": fresh.presence,
        "headless": fresh.headless,
        "last_result": fresh.last_result or None,
        "wakes": rows,
        "outlook": outlook,
    }
    return Result(data, "\n".join(lines + outlook))


def _latest(context: Context) -> Session | None:
    where = "cwd = ? AND parent IS NULL AND id != '' ORDER BY active_at DESC"
    return SESSIONS.first(context.db, where, os.getcwd())


def _look(session: Session) -> Session:
    """The session as its host shows it at this moment. Nothing is stored."""
    if not session.id:
        return session
    observer = hosts.load(session.host, "observe")
    presence = observer.presence(session, True)
    seen = observer.observe(session, True)
    session = session._replace(**seen.fields)
    for event in seen.events:
        if isinstance(event, (TurnStarted, TurnEnded)):
            session = session._replace(in_turn=isinstance(event, TurnStarted))
        if isinstance(event, TurnEnded):
            session = session._replace(last_result=event.in_words())
    if presence.state == "open":
        return session._replace(presence="busy" if session.in_turn else "idle", detail="")
    return session._replace(presence=presence.state, detail=presence.detail)


def _outlook(context: Context, session: Session, owed: bool) -> list[str]:
    lines = [] if owed else ["Nothing is owed to it, so it will not be woken."]
    lines += [f"Note: {note}." for note in (session.problem, session.warning) if note]
    if why := left_alone(session, context.settings):
        return [*lines, f"A limit will not wake it: {why}."]
    if session.presence == "gone":
        return lines
    if session.launch is None:
        lines.append("Note: its start was not seen, so only what its record shows is known.")
    program = context.settings.commands.get(session.host, ())
    try:
        hosts.load(session.host, "act").resume(session, Parcel("", "", False), program)
    except Refused as refusal:
        return [*lines, f"Once closed, it cannot be resumed: {refusal}."]
    return [*lines, "After a limit it is woken, whether it is open or closed."]
