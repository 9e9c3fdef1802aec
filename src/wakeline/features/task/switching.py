"""Handing a task to another of its hosts, when its own is limited for too long."""

import math

from wakeline import hosts
from wakeline.core.model import Session
from wakeline.core.times import format_local
from wakeline.features.api import Context
from wakeline.features.limit import holds
from wakeline.features.task import fresh_session, items, journal, relay, starting, steps
from wakeline.features.task.rounds import Step, Task
from wakeline.store import database, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES


def switch_if_limited(context: Context, task: Task) -> bool:
    """Call while the task's next round is due, or it is queued. Returns whether it has switched.

    Only a limit in a host's own record counts, since only that makes a hold.
    """
    if not task.relay:
        return False
    db, session = context.db, SESSIONS.get(context.db, task.session)
    # A session that is open may go on by itself, or have its user at work in the same folder.
    if session.presence != "closed" or wakes.running(db, session.key):
        return False
    now = context.now
    reset = _free_at(context, session, now)
    is_waiting = WAKES.get(db, task.id).state == "waiting" and database.is_enabled(db)
    if not is_waiting or reset - now <= task.relay["switch_after"]:
        return False
    others = [_on_account(context, task, each) for each in relay.listed(task.relay, session)[1:]]
    best = min(others, key=lambda other: _free_at(context, other, now))
    if _free_at(context, best, now) >= reset:
        return False
    until = f" until {format_local(reset, now)}" if reset < math.inf else ""
    titles = [hosts.info(each.host).title for each in (session, best)]
    reason = f"{titles[0]} is limited{until}, so {titles[1]} takes over"
    context.log(session.key, "switched", reason, WAKES.get(db, task.id))
    journal.write(context, task.id, f"{reason}.")
    task = fresh_session.move(context, _handing_over(task, session), best)
    if task.phase != "queued":
        steps.take_after_errands(context, task, "new_session", Step("go", reason))
    return True


def _handing_over(task: Task, session: Session) -> Task:
    kept = relay.leaving(task.relay, session, task.launch)
    if session.id:  # else this host has had no part in the work
        kept = {**relay.with_answer(kept, items.last_answer(task)), "handed_over_by": session.host}
    return task._replace(relay=kept)


def _on_account(context: Context, task: Task, session: Session) -> Session:
    if session.provider:
        return session
    likely = starting.on_likely_account(context, session._replace(cwd=task.folder))
    return likely._replace(cwd=session.cwd)


def _free_at(context: Context, session: Session, now: float) -> float:
    """When the session's account can work. It is now for all that have no limit."""
    known = holds.on(context.db, holds.account_of(session))
    ends = [hold.until or math.inf for hold in known if hold.applies_to(session)]
    return max([now, *ends])
