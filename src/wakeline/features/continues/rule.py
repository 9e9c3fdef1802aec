"""Which sessions get no continue, and when one that waits is no longer wanted."""

from wakeline.core import clients
from wakeline.core.decision import Facts, Rule, Verdict
from wakeline.core.model import Session, Wake
from wakeline.core.names import is_under
from wakeline.core.settings import Settings

CONTINUES = ("limit", "retry")  # the kinds of wake
STALE_AFTER = 86400  # a continue that is this overdue is no longer wanted


class StillWanted(Rule):
    def once_due(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        if wake.kind not in CONTINUES:
            return None
        # A program's own stop is owed no continue, so this one is from before it took the session.
        if why := left_alone(facts.session._replace(client=None), facts.settings):
            return Verdict("expired", "ignored", f"the session is left alone: {why}")
        if facts.now - max(due, wake.deferred_to) > STALE_AFTER:
            return Verdict("expired", "overdue", "it was more than 24 hours overdue")
        return None

    def once_reachable(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        is_open = facts.session.presence != "closed"
        if wake.kind in CONTINUES and is_open and not facts.settings.wake_open:
            reason = "the session is open, and wake_open is false"
            return Verdict("wait", "open", reason, due, watch=True)
        return None


def left_alone(session: Session, settings: Settings) -> str:
    """Why the session gets no continue after a limit or an error, or "" if it does."""
    if session.ignored:
        return "it was started with WAKELINE_IGNORE"
    if any(session.id.startswith(prefix) for prefix in settings.ignore_sessions):
        return "it is listed in ignore_sessions"
    for folder in settings.ignore_folders:
        if is_under(session.cwd, folder):
            return f"it is under {folder}, which is listed in ignore_folders"
    if clients.keeps_own_limits(session, settings):
        return "a program drives it, and was not started with WAKELINE_RESUME=1"
    if session.headless and not settings.wake_headless:
        return "it is headless, and wake_headless is false"
    return ""
