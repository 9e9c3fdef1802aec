"""What is owed, and why it has not gone."""

import os
from collections.abc import Iterable
from typing import Any

from wakeline import __version__
from wakeline.actions import _lookup
from wakeline.core.decision import Facts, decide, hold_on
from wakeline.core.durations import format_duration
from wakeline.core.model import NEEDS_PERSON, Session, Wake
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.core.times import format_local, parse_rfc3339, rfc3339
from wakeline.store.facts import FactFinder
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import IS_OPEN, WAKES
from wakeline.system import doorbell, inbox, paths
from wakeline.triggers.base import Context

Row = dict[str, Any]


def status(show_all: bool = False, session: str | None = None) -> Result:
    with _lookup.reading() as context:
        only = _lookup.session(context.db, session).key if session else None
        data = snapshot(context, show_all, only)
    owed = any(row["state"] in ("waiting", "sending") for row in data["wakes"])
    if not data["daemon"]["running"] and (owed or inbox.pending()):
        _lookup.ring()  # as after a reboot with no service
    return Result(data, "")


def snapshot(context: Context, show_all: bool = False, session: int | None = None) -> Row:
    """The value of `status --json`. It reads the store and asks no host."""
    db, where = context.db, "1" if show_all else IS_OPEN
    where += "" if session is None else f" AND session = {session:d}"
    db.execute("BEGIN")
    try:
        finder = FactFinder(db, context.settings, context.now)
        owners = SESSIONS.select(db, f"key IN (SELECT session FROM wake WHERE {where})")
        facts = {owner.key: finder.about(owner) for owner in owners}
        found = WAKES.select(db, f"{where} ORDER BY created_at")
        rows = [describe(context, wake, facts[wake.session]) for wake in found]
        problems = [*context.settings.problems, *_session_problems(context)]
    finally:
        db.execute("COMMIT")
    pid = doorbell.daemon_pid()
    return {
        "version": __version__,
        "enabled": finder.enabled,
        "daemon": {"running": pid is not None, "pid": pid or None},
        "state_dir": paths.state_dir(),
        "wakes": rows,
        "problems": problems,
    }


def describe(context: Context, wake: Wake, facts: Facts) -> Row:
    session, reason, due_at, rule = facts.session, wake.reason, wake.due_at, None
    if wake.state == "waiting":
        _, rule, reason, due_at = decide(wake, facts)
    elif wake.state == "sending":
        reason = "sent; waiting for the host's record to show it"
    elif wake.state in NEEDS_PERSON:
        due_at = None
    hold = hold_on(wake, facts) if rule == "limited" else None
    return {
        "id": wake.id,
        "kind": wake.kind,
        "host": session.host,
        "session_id": session.id,
        "state": wake.state,
        "due_at": rfc3339(due_at) if due_at else None,
        "reason": reason,
        "rule": rule,
        "label": wake.label,
        "source": wake.source or None,
        "cwd": session.cwd,
        "session_state": session.presence,
        "reset_source": hold.source if hold else None,
        "attempts": wake.attempts,
        "last_result": session.last_result or None,
        **context.owner(wake).details(context, wake),
    }


def render(data: Row, now: float) -> str:
    """`snapshot`, for a person."""
    daemon = f"running (pid {data['daemon']['pid']})" if data["daemon"]["running"] else "idle"
    switch = "enabled" if data["enabled"] else "DISABLED, so nothing is sent"
    lines = [f"wakeline is {switch}; the daemon is {daemon}."]
    lines += [f"Problem: {one_line(problem, 600)}" for problem in data["problems"]]
    by_session: dict[tuple[str, str, str], list[Row]] = {}
    for row in data["wakes"]:
        by_session.setdefault((row["cwd"], row["host"], row["session_id"]), []).append(row)
    for (cwd, host, session_id), rows in by_session.items():
        where = f"{host} {session_id or '(not started)'}, {rows[0]['session_state']}"
        lines += ["", f"{project(cwd)}  {where}"]
        lines += [line for row in rows for line in render_wake(row, now)]
        if rows[0]["last_result"]:
            lines.append(f"  Last result: {one_line(rows[0]['last_result'], 120)}")
    return "\n".join(lines if by_session else [*lines, "Nothing is waiting."])


def render_wake(row: Row, now: float) -> Iterable[str]:
    parts = [row["id"], row["kind"], one_line(row["label"], 40), row["state"]]
    if row["due_at"] and row["state"] == "waiting":
        due = parse_rfc3339(row["due_at"])
        left = f"in {format_duration(round(due - now))}" if due > now + 0.5 else "due"
        parts.append(f"{left} ({format_local(due, now)})")
    if row["attempts"]:
        parts.append(f"attempts: {row['attempts']}")
    yield "  " + "  ".join(filter(None, parts))
    for line in (row["reason"], *row.get("notes", ())):
        yield f"      {one_line(line, 600)}"
    if row["state"] in NEEDS_PERSON:
        yield f"      Send it: wakeline now {row['id']}    Dismiss it: wakeline cancel {row['id']}"


def project(cwd: str) -> str:
    return one_line(os.path.basename(cwd.rstrip("/\\")) or cwd or "?", 40)


def _session_problems(context: Context) -> Iterable[str]:
    where = "(problem != '' OR warning != '') AND stirred_at > ? ORDER BY stirred_at DESC LIMIT 10"
    troubled: list[Session] = SESSIONS.select(context.db, where, context.now - 86400)
    return (f"{s.host} {s.id}: {s.problem or s.warning}" for s in troubled)
