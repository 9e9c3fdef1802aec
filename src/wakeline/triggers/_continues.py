"""What the limit and retry triggers share: a session is owed one continue at most."""

from typing import Any

from wakeline.core.decision import STALE_AFTER, left_alone
from wakeline.core.model import CONTINUES, Kind, Session, Wake
from wakeline.store import wakes
from wakeline.triggers.base import Context


def wanted(context: Context, session: Session, stopped_at: float) -> bool:
    if session.supervised or session.progress_at > stopped_at:
        return False
    return context.now - stopped_at <= STALE_AFTER and not left_alone(session, context.settings)


def owed(context: Context, session: Session) -> list[Wake]:
    return [wake for wake in wakes.open_for(context.db, session.key) if wake.kind in CONTINUES]


def arm(context: Context, session: Session, kind: Kind, due_at: float, **fields: Any) -> Wake:
    """Owe a continue, in place of any earlier one."""
    earlier = owed(context, session)
    same = next((wake for wake in earlier if (wake.kind, wake.state) == (kind, "waiting")), None)
    for wake in earlier:
        if wake is not same:
            context.withdraw(wake, "the session stopped again")
    if same:
        return wakes.change(context.db, same, due_at=due_at, forced=False, **fields)
    return context.owe(session.key, kind, due_at, if_closed="resume", **fields)


def cancel(context: Context, session: Session, at: float, reason: str) -> None:
    """Cancel the continue for a stop that came before `at`."""
    for wake in owed(context, session):
        if wake.data["stopped_at"] <= at:
            context.withdraw(wake, reason)
