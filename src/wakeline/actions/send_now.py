"""`now`: sending a wake at once, or again."""

from wakeline import hosts
from wakeline.actions import access, callers, ceilings, gating, resolver, tasks
from wakeline.core import clients
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.result import Result
from wakeline.features.api import Context
from wakeline.features.continues.rule import CONTINUES
from wakeline.features.limit import holds, lifting
from wakeline.store import database, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

_WITH_PROMPT = "A program has the session open, and takes a wake only with its next prompt."


def now(given: str) -> Result:
    given = resolver.settled(given)
    with access.changing() as context:
        callers.spare_others_schedules(context.db, resolver.wakes_named(context.db, given))
        changes = gating.accept_changed_settings(context, resolver.wakes_named(context.db, given))
        tasks.hurry(context, resolver.wakes_named(context.db, given))
        named = resolver.wakes_named(context.db, given)
        owed = [wake for wake in named if wake.ended_at is None and wake.due_at]
        accepted = _accept_rights(context, owed[0]) if owed else ""
        # One that lies ready for a program's prompt is taken back once the rights are accepted.
        ready = [wake for wake in owed if wake.state != "sending" or accepted]
        needs_prompt = bool(owed) and not accepted and _waits_for_prompt(context, owed[0])
        if not ready and needs_prompt:
            hint = "End the program, and run this again to resume its session."
            raise UserError("not_waiting", f"Nothing to send. {_WITH_PROMPT}", hint)
        if not ready:
            raise resolver.nothing_to("send", named)
        for wake in ready:
            hurry(context, WAKES.get(context.db, wake.id))
        enabled = database.is_enabled(context.db)
    ids = [wake.id for wake in ready]
    note = "" if enabled else " wakeline is disabled, so first run: wakeline enable"
    names = ", ".join(ids)
    outcome = f"Released {names}. {_WITH_PROMPT}" if needs_prompt else f"Sending {names} now."
    return Result({"released": ids}, f"{outcome}{accepted}{changes}{note}")


def _waits_for_prompt(context: Context, wake: Wake) -> bool:
    session = SESSIONS.get(context.db, wake.session)
    if session.presence == "gone" or wakes.running(context.db, session.key):
        return False
    return clients.waits_for_prompt(session, context.settings)


def _accept_rights(context: Context, wake: Wake) -> str:
    """Let a closed client's session be resumed. Returns what its user should know of that."""
    session = SESSIONS.get(context.db, wake.session)
    is_held = clients.needs_consent(session, context.settings) and _is_closed(session)
    if not is_held or not session.client:
        return ""
    callers.require_right_to_accept_rights()
    SESSIONS.update(context.db, session, client={**session.client, "accepted": True})
    lost = session.client["lost"]
    without = f", and so without any {lost}" if lost else ""
    return f" Until a client opens it again, it is resumed with its recorded rights{without}."


def _is_closed(session: Session) -> bool:
    """A client that was killed has fired no hook, so the store may still have it as open."""
    if session.presence == "closed":
        return True
    return hosts.observer(session.host).presence(session, True).state == "closed"


def hurry(context: Context, wake: Wake) -> None:
    db = context.db
    ceilings.renew(context, wake)
    session = SESSIONS.update(db, SESSIONS.get(db, wake.session), refusals=0, retries=0)
    for hold in holds.on(db, holds.account_of(session)):
        if hold.applies_to(session, wake):
            lifting.lift(context, hold, "lifted by wakeline now", context.now)
    fields = {
        "forced": True,
        "cancelling": False,
        "attempts": 0,
        "due_at": min(wake.due_at or context.now, context.now),
        "not_before": 0,
        "deferred_to": context.now,
    }
    if wake.state in ("waiting", "sending"):
        wakes.change(db, wake, **fields)
        return
    if wake.kind in CONTINUES:
        for other in wakes.open_for(db, wake.session):
            if other.kind in CONTINUES and other.state == "waiting":
                context.withdraw(other, "another continue took its place")
    context.settle(wake, "waiting", "you sent it again", **fields)
