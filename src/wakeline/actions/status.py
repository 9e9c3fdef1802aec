"""What is owed, and why it has not gone."""

from collections.abc import Iterable
from typing import Any

from wakeline import __version__
from wakeline.actions import access, naming, problems, resolver
from wakeline.core import clients
from wakeline.core.decision import QUEUE_PAUSED, Facts, decide, with_next_prompt, would_resume
from wakeline.core.durations import format_duration
from wakeline.core.model import NEEDS_PERSON, OPEN, Session, Wake
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.core.times import format_local, parse_rfc3339, rfc3339
from wakeline.features.api import Context
from wakeline.ipc import doorbell, inbox, takeover
from wakeline.store import database, sessions, wakes
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import paths

Row = dict[str, Any]

MOST_SESSIONS, MOST_WAKES = 20, 5  # shown to a person, and of one session
TITLES_IN_JSON = 50  # reading a thousand would take three times as long as all the rest
_FOR_PERSON = ("dialog", "no_credit", "moved", "client")  # the rules that only a person can satisfy


def status(
    show_all: bool = False, session: str | None = None, titles: int | None = TITLES_IN_JSON
) -> Result:
    """`titles` is for how many of the most urgent sessions one is read. None is for all."""
    with access.reading() as context:
        only = None if session is None else resolver.session(context.db, session).key
        data = snapshot(context, show_all, only)
        add_titles(context, data["wakes"], titles)
    owed = any(row["state"] in ("waiting", "sending") for row in data["wakes"])
    running = data["daemon"]["running"]
    if (running and takeover.is_due()) or (not running and (owed or inbox.pending())):
        access.ring()  # as after a reboot with no service
    return Result(data, "")


def snapshot(context: Context, show_all: bool = False, session: int | None = None) -> Row:
    """The value of `status --json`, but that no wake's session is named by its title yet."""
    with database.snapshot(context.db):
        enabled, facts_of = database.is_enabled(context.db), context.facts()
        found = wakes.listed(context.db, show_all, session)
        owners = sessions.brief(context.db, {wake.session for wake in found})
        facts = {key: facts_of(owner) for key, owner in owners.items()}
        named = {key: naming.fields(context.db, owner) for key, owner in owners.items()}
        rows = [describe(context, w, facts[w.session]) | named[w.session] for w in found]
        owed = (owners[wake.session] for wake in found if wake.state == "waiting")
        warnings = problems.problems(context, owed)
        due = _next_due(rows, context.now) if enabled else None
        sleep_warning = problems.sleep_warning(context, due)
    pid = doorbell.daemon_pid()
    return {
        "version": __version__,
        "enabled": enabled,
        "daemon": {"running": pid is not None, "pid": pid or None},
        "state_dir": paths.state_dir(),
        "wakes": rows,
        "next_due_at": rfc3339(due) if due else None,
        "sleep_warning": sleep_warning,
        "problems": warnings,
    }


def add_titles(context: Context, every: list[Row], most: int | None) -> None:
    """Name the most urgent sessions as a person knows them, which takes reading their records."""
    db = context.db
    for rows in by_session(every, context.now)[:most]:
        if session := session_behind(db, rows[0]["id"]):
            name = naming.name(db, session)
            for row in rows:
                row["name"] = name


def session_behind(db: Database, wake_id: str) -> Session | None:
    """A wake's session, unless the store has just dropped it."""
    wake = WAKES.find(db, wake_id)
    return SESSIONS.find(db, wake.session) if wake else None


def describe(context: Context, wake: Wake, facts: Facts) -> Row:
    session, reason, due_at = facts.session, wake.reason, wake.due_at
    rule, source = None, ""
    if wake.state == "waiting":
        _, rule, reason, due_at, source, *_ = decide(wake, facts)
    elif wake.state == "sending" and clients.waits_for_prompt(session, facts.settings):
        rule, reason = "next_prompt", with_next_prompt(wake, session)
    elif wake.state == "sending" and session.detail == QUEUE_PAUSED:
        rule, reason = "queue_paused", f"it is queued, but {QUEUE_PAUSED}"
    elif wake.state == "sending":
        reason = "sent; waiting for the host's record to show it"
    elif wake.state in NEEDS_PERSON:
        due_at = None
    foreseen = wake.state == "waiting" and would_resume(wake, session)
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
        "reset_source": source if rule == "limited" else None,
        "attempts": wake.attempts,
        "obstacle": (foreseen and session.obstacle) or None,
        "last_result": session.last_result or None,
        **context.owner(wake).details(context, wake),
    }


def by_session(rows: Iterable[Row], now: float) -> list[list[Row]]:
    """Each session's wakes. What needs a person comes first, and then what goes next."""
    present = rfc3339(now)

    def urgency(row: Row) -> tuple[bool, bool, bool, str]:
        due = row["due_at"] or ""
        calm = row["state"] not in NEEDS_PERSON and row["rule"] not in _FOR_PERSON
        calm = calm and not row["obstacle"]
        return calm, row["state"] not in OPEN, due < present and row["state"] != "sending", due

    groups: dict[tuple[str | None, ...], list[Row]] = {}
    for row in sorted(rows, key=urgency):
        session = (row.get("machine"), row["host"], row["session_id"] or row["id"], row["cwd"])
        groups.setdefault(session, []).append(row)
    return list(groups.values())


def tally(rows: list[Row]) -> str:
    waiting = sum(row["state"] in ("waiting", "sending") for row in rows)
    stuck = sum(row["state"] in NEEDS_PERSON for row in rows)
    return f"{stuck} need{'s' * (stuck == 1)} you, " * bool(stuck) + f"{waiting} waiting"


def render(data: Row, now: float, everything: bool = False, machine: str | None = None) -> str:
    """`snapshot`, for a person. Unless `everything`, a long list is cut to its most urgent part."""
    program = f"wakeline --on {machine}" if machine else "wakeline"
    daemon = f"running (pid {data['daemon']['pid']})" if data["daemon"]["running"] else "idle"
    switch = "enabled" if data["enabled"] else "DISABLED, so nothing is sent"
    lines = [f"wakeline is {switch}; the daemon is {daemon}."]
    lines += [f"Problem: {one_line(problem, 600)}" for problem in data["problems"]]
    shown = 0
    for rows in by_session(data["wakes"], now)[: None if everything else MOST_SESSIONS]:
        first, some = rows[0], rows[: None if everything else MOST_WAKES]
        heading = naming.heading(first["name"], first["host"], first["short_id"], first["cwd"])
        lines += ["", f"{heading}, {first['session_state']}"]
        lines += [line for row in some for line in render_wake(row, now, program)]
        if first["last_result"]:
            lines.append(f"  Last result: {one_line(first['last_result'], 120)}")
        shown += len(some)
    if hidden := len(data["wakes"]) - shown:
        more = f"See them with --session NAME, --all or {program} top."
        lines += ["", f"{tally(data['wakes'])}; {hidden} not shown. {more}"]
    if data["sleep_warning"]:
        lines += ["", one_line(data["sleep_warning"], 600)]
    return "\n".join(lines if shown else [*lines, "Nothing is waiting."])


def render_wake(row: Row, now: float, program: str = "wakeline") -> Iterable[str]:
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
        send, dismiss = (f"{program} {verb} {row['id']}" for verb in ("now", "cancel"))
        yield f"      Send it: {send}    Dismiss it: {dismiss}"


def _next_due(rows: list[Row], now: float) -> float | None:
    # To the second: a time with a fraction sorts before the same second without one.
    present = rfc3339(now)[:19]
    times = (row["due_at"] for row in rows if row["state"] == "waiting" and row["due_at"])
    soonest = min((at for at in times if at[:19] > present), default=None)
    return parse_rfc3339(soonest) if soonest else None
