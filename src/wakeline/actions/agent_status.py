"""What an agent may know: its own wakes and its own account's quota, and no other session's."""

from wakeline.actions import access, status, usage
from wakeline.core.model import Session
from wakeline.features.limit import holds
from wakeline.ipc import calm, inbox
from wakeline.store import sessions

MOST_WAKES = 50
_FIELDS = ("id", "kind", "label", "state", "due_at", "reason", "rule", "source")


def for_agent(host: str, home: str, session_id: str) -> status.Row:
    if calm.lasts():  # so no daemon may have seen this turn, or the quota that came with it
        inbox.post({"host": host, "home": home, "id": session_id})
    access.catch_up()
    with access.reading() as context:
        found = sessions.find(context.db, host, home, session_id)
        session = sessions.root_of(context.db, found or Session(host, home, session_id))
        data = status.snapshot(context, session=session.key)
        rows = [row for rows in status.by_session(data["wakes"], context.now) for row in rows]
        quota = usage.of_account(context.db, holds.account_of(session), context.now)
    return {
        "enabled": data["enabled"],
        "wakes": [{name: row[name] for name in _FIELDS} for row in rows[:MOST_WAKES]],
        "wakes_not_shown": len(rows[MOST_WAKES:]),
        "quota": quota,
        "weekly_percent_reserved_for_user": context.settings.reserve,
    }
