"""What happened."""

from wakeline.actions import _lookup
from wakeline.core.result import Result
from wakeline.core.times import format_local, rfc3339
from wakeline.store.history import HISTORY
from wakeline.store.sessions import SESSIONS


def history(limit: int) -> Result:
    with _lookup.reading() as context:
        entries = HISTORY.select(context.db, "1 ORDER BY id DESC LIMIT ?", limit)[::-1]
        owners = {e.session: SESSIONS.get(context.db, e.session).id for e in entries if e.session}
    rows = [
        {
            "at": rfc3339(entry.at),
            "session_id": owners.get(entry.session or 0),
            "event": entry.what,
            "kind": entry.kind or None,
            "detail": entry.detail,
        }
        for entry in entries
    ]
    lines = (f"{format_local(e.at, context.now)}  {e.kind} {e.what}: {e.detail}" for e in entries)
    return Result({"history": rows}, "\n".join(lines))
