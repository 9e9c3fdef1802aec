"""`sessions`: the recent sessions of every host."""

from collections import Counter
from typing import Any

from wakeline import hosts
from wakeline.actions import access, callers, catalogue, naming
from wakeline.actions.catalogue import Listed
from wakeline.core.model import Session
from wakeline.core.times import rfc3339
from wakeline.hosts.kit.summaries import DELETED
from wakeline.store import wakes


def sessions(everything: bool) -> dict[str, Any]:
    """The value of `sessions --json`."""
    with access.reading() as context:
        found, problems = catalogue.recent_and_problems(context.db, context.now, everything)
        owed = Counter(wake.session for wake in wakes.listed(context.db))
        short = naming.short_ids(context.db, [listed.session.id for listed in found])
    rows = [
        {
            **identity(listed, short[listed.session.id]),
            "state": state_of(listed),
            "wakes": owed[listed.session.key],
            "problem": listed.problem or None,
        }
        for listed in found
    ]
    return {"sessions": rows, "problems": problems}


def identity(listed: Listed, short_id: str) -> dict[str, Any]:
    """The fields that `sessions` and `report` share."""
    return {
        "host": listed.session.host,
        "session_id": listed.session.id,
        "short_id": short_id,
        "name": listed.name,
        "cwd": listed.session.cwd,
        "last_active_at": rfc3339(listed.last_active_at) if listed.last_active_at else None,
    }


def state_of(listed: Listed) -> str:
    """Where the session is now. The store knows only where it was at the daemon's last look."""
    session = listed.session
    if listed.problem == DELETED:
        return "gone"
    # A sandbox may hide the host's processes.
    if listed.problem or not session.id or callers.is_sandboxed():
        return session.presence
    try:
        state = hosts.observer(session.host).presence(session, False).state
    except Exception:  # whatever is wrong with one session must not cost the list
        return session.presence
    return _state_while_open(session) if state == "open" else state


def _state_while_open(session: Session) -> str:
    if session.presence == "waiting":
        return "waiting"
    return "busy" if session.in_turn else "idle"
