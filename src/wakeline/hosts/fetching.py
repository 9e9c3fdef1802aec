"""Taking back a delivery from a host whose hook or plugin fetches it from the outbox."""

from collections.abc import Sequence

from wakeline.core.model import Delivery, Session
from wakeline.hosts.protocols import Fate, Presence
from wakeline.system.outbox import Outbox


def recall(
    session: Session, delivery: Delivery, presence: Presence, program: Sequence[str]
) -> Fate:
    if Outbox(session.host, session.home, session.id).withdraw(delivery.token):
        return "returned"
    if presence.state in ("closed", "gone") or presence.headless:
        return "returned"  # it was in the memory of a process that has ended
    return "unknown" if presence.state == "idle" else "pending"
