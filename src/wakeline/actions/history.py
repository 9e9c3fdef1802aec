"""What happened: the latest events, or each session's story since some time."""

from collections.abc import Iterator
from typing import Any

from wakeline.actions import access, naming, resolver
from wakeline.core.durations import format_duration
from wakeline.core.model import Entry, Session
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.core.times import format_local, parse_rfc3339, rfc3339
from wakeline.store import sessions
from wakeline.store.database import Database
from wakeline.store.history import latest

Row = dict[str, Any]

DEFAULT_LIMIT = 50
_WORDS = {
    "delivered": "woken",
    "attention": "needs you",
    "unnotified": "not notified",
    "unresumable": "cannot be resumed",
    "held": "held for its client",
    "keep_open": "needs its client",
    "unplaced": "not continued",
}


def history(limit: int | None, since: float | None = None, session: str | None = None) -> Result:
    """`since` is in seconds before now. With it, there is no limit unless one is given."""
    with access.reading() as context:
        now = context.now
        only = None if session is None else resolver.session_named(context.db, session).key
        if since is None:
            rows = events(context.db, limit or DEFAULT_LIMIT, session=only)
        else:
            rows = events(context.db, limit or -1, now - since, only)
    if since is None:
        text = "\n".join(_timeline(rows, now)) or "Nothing has happened yet."
    else:
        text = _stories(rows, now) or f"Nothing happened in the last {format_duration(since)}."
    return Result({"history": rows}, text)


def follow(limit: int | None, since: float | None, session: str | None) -> Iterator[Result]:
    """What `history` would show, and then each new entry, one at a time and without end."""
    with access.reading() as context:
        named = None if session is None else resolver.session_named(context.db, session)
    most = limit or (DEFAULT_LIMIT if since is None else -1)
    after, last_id = 0 if since is None else context.now - since, 0
    for context in access.watching():
        db, only = context.db, None
        if named:  # which the store may only get to know later
            only = named.key or (sessions.find(db, *named[:3]) or named).key
        entries = latest(db, most, after, only, after_id=last_id)
        for row in _rows(db, entries):
            yield Result(row, _timeline([row], context.now)[0])
        most, last_id = -1, entries[0].id if entries else last_id


def events(db: Database, limit: int, after: float = 0, session: int | None = None) -> list[Row]:
    """The last `limit` entries, oldest first. -1 is no limit."""
    return _rows(db, latest(db, limit, after, session))


def _rows(db: Database, entries: list[Entry]) -> list[Row]:
    owners = sessions.brief(db, {entry.session for entry in entries if entry.session})
    names = {key: naming.fields(db, owner) for key, owner in owners.items()}
    nobody = {"name": None, "short_id": None}
    return [
        _row(entry, owners.get(entry.session or 0)) | names.get(entry.session or 0, nobody)
        for entry in reversed(entries)
    ]


def in_words(row: Row) -> str:
    event = _WORDS.get(row["event"], row["event"].replace("_", " "))
    if row["kind"] and row["event"] in _WORDS:
        event = f"{event} ({row['kind']})"
    elif row["kind"] and not event.startswith(row["kind"]):
        event = f"{row['kind']} {event}"
    return one_line(f"{event}: {row['detail']}" if row["detail"] else event, 600)


def _row(entry: Entry, owner: Session | None) -> Row:
    return {
        "at": rfc3339(entry.at),
        "host": owner and owner.host,
        "session_id": owner and owner.id,
        "cwd": owner and owner.cwd,
        "event": entry.what,
        "kind": entry.kind or None,
        "wake": entry.wake or None,
        "detail": entry.detail,
    }


def _timeline(rows: list[Row], now: float) -> list[str]:
    lines = []
    for row in rows:
        who = one_line(f"{row['name']} {row['short_id']}") if row["host"] else ""
        lines.append("  ".join(filter(None, (_when(row, now), who, in_words(row)))))
    return lines


def _stories(rows: list[Row], now: float) -> str:
    stories: dict[str, list[str]] = {}
    for row in rows:
        title = "wakeline"
        if row["host"]:
            title = naming.heading(row["name"], row["host"], row["short_id"], row["cwd"])
        stories.setdefault(title, [title]).append(f"  {_when(row, now)}  {in_words(row)}")
    return "\n\n".join("\n".join(lines) for lines in stories.values())


def _when(row: Row, now: float) -> str:
    return format_local(parse_rfc3339(row["at"]), now)
