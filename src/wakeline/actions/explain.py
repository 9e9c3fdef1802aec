"""Why a session will or will not be woken, and how a message reads."""

import os
from datetime import tzinfo

from wakeline import hosts
from wakeline.actions import access, capture, looking, naming, resolver, status
from wakeline.core.events import Failure, Progress, TurnEnded, TurnStarted
from wakeline.core.model import Session
from wakeline.core.result import Result
from wakeline.core.settings import Settings
from wakeline.core.text import one_line
from wakeline.core.times import format_local, rfc3339
from wakeline.features.api import Context
from wakeline.features.continues.rule import left_alone
from wakeline.hosts.kit import failures, new_flags
from wakeline.store import sessions, settings, wakes

_MEANINGS = {
    "limit": "a usage limit: the session would go on after the reset",
    "blocked": "something that waiting does not fix: you would be told",
    "sign_in": "a sign-in error, which waiting does not fix: you would be told",
    "transient": "a passing error: the turn would be retried",
    "outage": "a passing error that reached no model: the turn would be retried for up to a day",
    "context": "a full context",
    "other": "no limit and no passing error: nothing would be armed",
}
_IN_JSON = {"sign_in": "blocked", "outage": "transient"}  # it has fewer kinds
_IF_WORKING = "That holds if the session had been working; otherwise it is a wrong setting."
_UNPLACED = (
    "wakeline cannot place that error, so it does not continue the turn. "
    "An [[error_rules]] setting can say what it means, and --capture FILE helps to report it."
)


def message(text: str, at: float, zone: tzinfo, host: str = "") -> Result:
    rules = settings.load(hosts.NAMES).error_rules
    failure = failures.by_rules(failures.read(text, at, zone), at, zone, host, rules)
    sentences = [f"This reads as {_MEANINGS[failure.kind]}."]
    if failure.reset_at:
        sentences.append(f"It resets {format_local(failure.reset_at, at, zone)}.")
    if failure.bare:
        sentences.append(_IF_WORKING)
    if failure.rule:
        sentences.append(f"Your {failure.rule} applied.")
    return Result(_reading(failure), " ".join(sentences))


def _reading(failure: Failure) -> dict[str, str | None]:
    reading = {
        "kind": _IN_JSON.get(failure.kind, failure.kind),
        "reset_at": rfc3339(failure.reset_at) if failure.reset_at else None,
    }
    return {**reading, "rule": failure.rule} if failure.rule else reading


def session(given: str | None, capture_to: str | None = None) -> Result:
    access.catch_up()
    with access.reading() as context:
        db = context.db
        known = sessions.root_of(db, resolver.session_or_latest(db, given))
        fresh = looking.look(known)
        fresh, ending = _last_ending(fresh, context.settings)
        facts = context.facts()(fresh)
        rows = [status.describe(context, wake, facts) for wake in wakes.open_for(db, fresh.key)]
        settled = new_flags.settled(fresh, context.settings)
        outlook = _outlook(context, settled, bool(rows))
        name, short_id = naming.name(db, fresh), naming.short_id(db, fresh)
    flag_rules = (settled.launch or {}).get("rules", [])
    where = f"{fresh.presence} ({fresh.detail})" if " " in fresh.detail else fresh.presence
    lines = [f"{naming.heading(name, fresh.host, short_id, fresh.cwd)} is {where}."]
    lines += [f"Last result: {fresh.last_result}"] if fresh.last_result else []
    lines += [f"Its whole id is {one_line(fresh.id)}."] if fresh.id != short_id else []
    failure = ending.failure if ending else None
    if failure and failure.rule:
        lines.append(f"By your {failure.rule}, that is {_MEANINGS[failure.kind]}.")
    elif failure and failure.kind == "other":
        lines.append(_UNPLACED)
    lines += [line for row in rows for line in status.render_wake(row, facts.now)]
    lines += [f"At a resume, {rule}." for rule in flag_rules]
    data = {
        "host": fresh.host,
        "session_id": fresh.id,
        "name": name,
        "cwd": fresh.cwd,
        "state": fresh.presence,
        "headless": fresh.headless,
        "last_result": fresh.last_result or None,
        "wakes": rows,
        "outlook": outlook,
        "error": {**_reading(failure), "message": failure.message} if failure else None,
        "flag_rules": flag_rules,
    }
    if capture_to is not None:
        capture.write(capture_to, fresh, ending)
        data["capture"] = os.path.abspath(capture_to)
        outlook = [*outlook, f"Wrote {capture_to}. Read it before you post it."]
    return Result(data, "\n".join(lines + outlook))


def _last_ending(session: Session, rules: Settings) -> tuple[Session, TurnEnded | None]:
    """How the latest turn ended, read again from the record with the settings of this moment."""
    if not session.id:
        return session, None
    unread = session._replace(cursor=None, provider="")
    seen = hosts.observer(session.host).observe(unread, True)
    worked_at = max(session.progress_at, seen.fields.get("progress_at", 0))
    ending = None
    for event in seen.events:
        if isinstance(event, Progress):
            worked_at = event.at
        elif isinstance(event, (TurnStarted, TurnEnded)):
            ending = event if isinstance(event, TurnEnded) else None
    session = session._replace(progress_at=worked_at)
    if ending and ending.failure:
        failure = failures.reconsider(ending.failure, ending.at, session, rules)
        ending = ending._replace(failure=failure)
        session = session._replace(last_result=ending.in_words())
    return session, ending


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
    if obstacle := hosts.actor(session.host).obstacle(session, program):
        return [*lines, f"Once closed, it cannot be resumed: {obstacle}."]
    return [*lines, "After a limit it is woken, whether it is open or closed."]
