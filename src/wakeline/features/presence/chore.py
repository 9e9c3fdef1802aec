"""Keeping the line of a stopped terminal true, at each look at its session."""

from typing import NamedTuple

from wakeline.core.decision import Facts
from wakeline.core.model import NEEDS_PERSON, Session
from wakeline.features.api import Chore, log
from wakeline.features.continues import arming
from wakeline.features.continues.rule import STALE_AFTER, left_alone
from wakeline.features.limit import holds
from wakeline.features.presence import wording
from wakeline.store import history

QUIET = 1.0  # a host records its own countdown, and a hook its launch, just after the limit


class Notice(NamedTuple):
    line: str = ""
    until: float = 0  # see `ipc.notices.leave`


class Presence(Chore):
    def after_look(self, facts: Facts) -> None:
        session, world = facts.session, self.runtime.world
        if session.parent or not session.id:
            return
        is_terminal = not session.headless and not session.client
        notice = self._notice(facts) if is_terminal else Notice()
        if notice is None:
            return
        try:
            world.show(session, notice.line, notice.until)
        except (OSError, ValueError) as error:  # which must keep no wake from going
            log.warning("cannot leave a line for the screen of %s: %r", session.id, error)

    def _notice(self, facts: Facts) -> Notice | None:
        """None leaves the screen as it is."""
        session = facts.session
        continues = arming.owed(self.context, session)
        wake = next((wake for wake in continues if wake.kind == "limit"), None)
        if wake and (wake.state == "sending" or wake.cancelling):
            return Notice()
        if not wake and (continues or session.in_turn or session.outcome != "failed"):
            return Notice()
        if session.in_turn or 0 <= facts.now - session.stirred_at < QUIET:
            return None
        known = holds.on(self.db, holds.account_of(session))
        limits = [hold for hold in known if hold.applies_to(session, wake)]
        until = max((hold.until or hold.seen_at + STALE_AFTER for hold in limits), default=0)
        if wake and wake.state in NEEDS_PERSON:
            line = wording.will_not(session, wake.reason)
            return Notice(f"{line} {wording.how_to_send(wake)}", until)
        if wake:
            return Notice(wording.of_waiting(wake, facts), max(until, wake.deferred_to))
        why = left_alone(session, facts.settings)
        if why and any(hold.seen_at >= session.turn_at for hold in limits):
            return Notice(wording.will_not(session, f"it is left alone, since {why}"), until)
        if reason := self._why_withdrawn(session):
            return Notice(wording.will_not(session, reason))  # said once: a new limit arms again
        return Notice()

    def _why_withdrawn(self, session: Session) -> str:
        """Why the continue for the session's last stop was taken back, or ""."""
        since = max(session.turn_at, session.turn_ended_at)
        for entry in history.latest(self.db, 10, since, session.key):
            if entry.kind == "limit" and entry.what in ("cancelled", "expired"):
                return entry.detail
        return ""
