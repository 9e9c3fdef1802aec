"""A command's own look at a session, for when what the daemon last saw will not do."""

from wakeline import hosts
from wakeline.core import turns
from wakeline.core.model import Session


def look(session: Session) -> Session:
    """The session as its host shows it at this moment. Nothing is stored."""
    if not session.id:
        return session
    observer = hosts.observer(session.host)
    presence = observer.presence(session, True)
    seen = observer.observe(session, True)
    session = session._replace(**seen.fields)
    for event in seen.events:
        after = session._replace(**turns.session_changes(session, event, ours=False))
        session = session._replace(in_turn=after.in_turn, last_result=after.last_result)
    if presence.state == "open":
        return session._replace(presence="busy" if session.in_turn else "idle", detail="")
    return session._replace(presence=presence.state, detail=presence.detail)


def with_later_turns(session: Session) -> Session:
    """The session after the turns that no daemon has seen, such as good ones in a calm."""
    try:
        events = hosts.observer(session.host).observe(session, True).events
    except Exception:  # whatever is wrong with one session must not cost the report
        return session
    for event in [event for event in events if event.at > session.active_at]:
        session = session._replace(**turns.session_changes(session, event, ours=False))
    return session
