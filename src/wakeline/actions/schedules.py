"""Making, listing, pausing and removing schedules, for the MCP tools and the command line."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any

from wakeline.actions import access, callers, cancelling, naming, resolver
from wakeline.core.errors import UserError
from wakeline.core.model import NEEDS_PERSON, Session, Wake
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.core.times import format_local, rfc3339, zone
from wakeline.features.api import Context
from wakeline.features.schedule import changes, schedules, wording
from wakeline.features.schedule.definition import Request, Schedule, Spelling, plan
from wakeline.store import database, sessions, wakes
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS

IF_CLOSED = {
    "hold": "the run waits until you reopen it (--if-closed resume would resume it)",
    "resume": "it is resumed headless, with the rights that it had",
}


def add(request: Request, spelling: Spelling, owner: Session, by_user: bool = False) -> Result:
    with _changing() as context:
        db, now = context.db, context.now
        owner = resolver.stored_root(db, owner)
        planned = plan(request, now, spelling)._replace(by_user=by_user and not callers.agent())
        schedule = changes.add(context, planned, owner)
    with database.opened(read_only=True) as db:
        whose = f"{naming.name(db, owner)} ({owner.host} {naming.short_id(db, owner)})"
    coming, summary = schedule.coming(3), wording.summary(schedule, now)
    lines = [
        f"Added schedule {schedule.id} to {whose}: {summary}.",
        "Next:",
        *(f"  {_on_clock(at, schedule.zone)}" for at in coming),
        f"If the session is closed then, {IF_CLOSED[schedule.if_closed]}.",
    ]
    data = {**_job(schedule, owner, [], now), "times": [rfc3339(at) for at in coming]}
    return Result(data, "\n".join(lines))


def listing(owner: Session | None) -> Result:
    """The schedules of one session, or with none of all."""
    with access.reading() as context, database.snapshot(context.db):
        db, now = context.db, context.now
        found = schedules.unexpired(db, now, _key(db, owner))
        owners = {key: SESSIONS.get(db, key) for key in {s.session for s in found}}
        jobs = [_job(s, owners[s.session], wakes.open_from(db, s.id), now) for s in found]
        headings = {key: naming.heading_of(db, session) for key, session in owners.items()}
    lines: list[str] = []
    for schedule, job in zip(found, jobs, strict=True):
        lines += _render(schedule, headings[schedule.session], job, now)
    return Result({"jobs": jobs}, "\n".join(lines) or "There are no schedules.")


def remove(given: str, owner: Session | None, exact: bool = False) -> Result:
    """Returns once no run can be sent any more. A `note` says if one could not be taken back."""
    with _changing() as context:
        schedule = _named(context, given, owner, exact)
        withdrawn = changes.remove(context, schedule)
    return _confirmed(withdrawn, {"id": schedule.id, "deleted": True}, "Removed")


def pause(given: str, owner: Session | None) -> Result:
    with _changing() as context:
        schedule = _named(context, given, owner)
        withdrawn = changes.pause(context, schedule)
    return _confirmed(withdrawn, {"id": schedule.id, "paused": True}, "Paused")


def resume(given: str, owner: Session | None) -> Result:
    with _changing() as context:
        schedule = _named(context, given, owner)
        tick = changes.resume(context, schedule)
    data = {"id": schedule.id, "paused": False, "next_run_at": rfc3339(tick)}
    return Result(data, f"Schedule {schedule.id} goes on. Next: {_on_clock(tick, schedule.zone)}")


def preview(request: Request, spelling: Spelling, start: float, count: int) -> Result:
    times = plan(request, start, spelling).coming(count)
    text = "\n".join(_on_clock(at, request.zone) for at in times)
    return Result({"times": [rfc3339(at) for at in times], "timezone": request.zone}, text)


def scope(given: str | None) -> Session | None:
    """The session that a command is about. An agent's shell reaches no schedules but its own."""
    if given is None and not callers.agent():
        return None
    with database.opened(read_only=True) as db:
        named = sessions.root_of(db, resolver.session(db, given))
        callers.require_own_schedules(db, named)
    return named


def local_zone_name() -> str:
    import tzlocal

    try:
        return str(zone(str(tzlocal.reload_localzone())))  # an MCP server runs for days
    except (LookupError, ValueError, UserError) as error:
        hint = "Name a zone, such as Europe/Berlin."
        raise UserError("unknown_zone", "The local time zone has no IANA name.", hint) from error


def _changing() -> AbstractContextManager[Context]:
    callers.require_store("change schedules", "Use the tools of wakeline's MCP server instead.")
    return access.changing()


def _key(db: Database, owner: Session | None) -> int | None:
    return None if owner is None else (sessions.find(db, *owner[:3]) or owner).key


def _named(context: Context, given: str, owner: Session | None, exact: bool = False) -> Schedule:
    return resolver.schedule(context.db, context.now, given, _key(context.db, owner), exact)


def _confirmed(withdrawn: Sequence[Wake], data: dict[str, Any], done: str) -> Result:
    text = f"{done} schedule {data['id']}."
    if cancelling.confirm_cancelled(withdrawn).data["too_late"]:
        note = "One run had already been sent, and could not be taken back."
        return Result({**data, "note": note}, f"{text} {note}")
    return Result(data, text)


def _job(schedule: Schedule, owner: Session, owed: Sequence[Wake], now: float) -> dict[str, Any]:
    stuck = next((wake for wake in owed if wake.state in NEEDS_PERSON), None)
    next_at = changes.resumes_at(schedule, now) if schedule.paused else schedule.next_at
    when_set = {
        "name": schedule.name,
        "cron": schedule.cron,
        "every_seconds": schedule.every if schedule.every % 1 else int(schedule.every),
        "expires_at": schedule.expires_at and rfc3339(schedule.expires_at),
        "max_runs": schedule.max_runs,
        "runs": schedule.runs,
        "paused": schedule.paused,
        "stopped": stuck and not schedule.retry_at and stuck.reason,
    }
    return {
        "id": schedule.id,
        "session_id": owner.id,
        "prompt": schedule.prompt,
        "timezone": schedule.zone,
        "recurring": schedule.recurring,
        "created_at": rfc3339(schedule.created_at),
        "next_run_at": rfc3339(schedule.retry_at or next_at),
        "if_closed": schedule.if_closed,
        **{name: value for name, value in when_set.items() if value},
    }


def _render(schedule: Schedule, owner: str, job: dict[str, Any], now: float) -> list[str]:
    next_at = schedule.retry_at or schedule.next_at
    state = f"{'next' if next_at > now else 'due since'} {format_local(next_at, now)}"
    if "stopped" in job:
        state = f"stopped: {one_line(job['stopped'])}"
    head = [schedule.id[:8], one_line(schedule.name, 60), "paused" if schedule.paused else state]
    return [
        "  ".join(filter(None, head)),
        f"    {wording.summary(schedule, now)}, if closed: {schedule.if_closed}",
        f"    {owner}",
        f"    > {one_line(schedule.prompt, 90)}",
    ]


def _on_clock(at: float, zone_name: str) -> str:
    try:
        return datetime.fromtimestamp(at, zone(zone_name)).strftime("%a %Y-%m-%d %H:%M:%S %Z")
    except (OverflowError, ValueError, OSError):  # outside the years that the system has
        return rfc3339(at)
