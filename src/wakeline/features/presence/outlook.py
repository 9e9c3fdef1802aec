"""What will become of a waiting continue, by asking `decide` about the times to come."""

from typing import NamedTuple

from wakeline.core.decision import Facts, Verdict, decide
from wakeline.core.model import Wake, Whereabouts

MOST_WAITS = 8  # a limit, then the budgets, each of which can lead into another


class Outlook(NamedTuple):
    goes_at: float | None  # None if it does not go by itself
    verdict: Verdict  # what stops it, or else the last thing that it waits for


def outlook(wake: Wake, facts: Facts, presence: Whereabouts) -> Outlook:
    """Supposing that the session is left as `presence` says, and its host does nothing."""
    session = facts.session._replace(presence=presence, host_continues=False, obstacle="")
    facts = facts._replace(session=session, in_flight=False)
    waited_for = verdict = decide(wake, facts)
    for _ in range(MOST_WAITS):
        if verdict.action == "send":
            return Outlook(verdict.at if waited_for is verdict else facts.now, waited_for)
        if verdict.action != "wait" or verdict.at is None or verdict.at <= facts.now:
            break
        waited_for = verdict
        facts, wake = facts._replace(now=verdict.at), wake._replace(deferred_to=verdict.at)
        verdict = decide(wake, facts)
    return Outlook(None, verdict)
