"""May this wake go? The courier, `status` and `explain` all ask here.

These are the rules for every wake. A feature adds its own as a `Rule`.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from wakeline.core import clients
from wakeline.core.model import EMPTY, Session, Wake, WakeKind
from wakeline.core.settings import Settings

ATTACH_TIME = 60.0  # that a host gets to open a session for its user
# The detail of an open session that may have no user, and that each wake would keep open.
UNATTENDED = "its terminal may have left it"
# The `detail` of an open session that keeps a message, and runs it only after its user's next one.
QUEUE_PAUSED = "after an interruption the queue waits for the end of your next turn there"


class Verdict(NamedTuple):
    # "ride" goes along with another wake, but starts no delivery of its own.
    action: Literal["send", "ride", "wait", "blocked", "failed", "expired"]
    rule: str  # a stable name for what decided it
    reason: str
    at: float | None = None  # when it is, or was, expected to go
    source: str = ""  # where that time came from, in words
    watch: bool = False  # the open session can end this wait in a way that fires no hook
    since: float = 0  # when what it waits for began, if that is known


class Facts(NamedTuple):
    now: float
    settings: Settings
    enabled: bool
    session: Session
    in_flight: bool = False  # a delivery or a headless run of wakeline's is under way
    rules: Sequence["Rule"] = ()
    kinds: Mapping[str, WakeKind] = EMPTY

    def kind_of(self, wake: Wake) -> WakeKind:
        return self.kinds.get(wake.kind) or WakeKind(wake.kind)


class Rule:
    """A feature's reasons to hold a wake. Each method gives None if it has no objection.

    They are asked in this order, and change nothing.
    """

    is_foreseen = False  # whether a wake that is not due yet says what `once_due` will answer

    def earliest(self, wake: Wake, facts: Facts) -> Verdict | None:
        """A wait that moves the wake's time to `at`, which may have passed, or else has no end."""
        return None

    def once_due(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        """Its time has come. `wakeline now` skips this."""
        return None

    def once_reachable(self, wake: Wake, facts: Facts, due: float) -> Verdict | None:
        """Its session could take it, or be resumed for it. `wakeline now` skips this too."""
        return None


def decide(wake: Wake, facts: Facts) -> Verdict:
    """The verdict on a waiting wake, with a warning if its resume is going to be refused."""
    verdict, session = _decide(wake, facts), facts.session
    is_in_danger = session.obstacle and would_resume(wake, session)
    if not is_in_danger or verdict.action != "wait" or verdict.rule in ("dialog", "client"):
        return verdict
    when = "then" if session.presence == "closed" else "if you close it,"
    warning = f"but {when} it cannot be resumed: {session.obstacle}"
    return verdict._replace(reason=f"{verdict.reason}; {warning}")


def would_resume(wake: Wake, session: Session) -> bool:
    """Whether the wake resumes the session if that is closed, rather than wait for its user."""
    return wake.if_closed == "resume" or (wake.if_closed is None and session.headless)


def with_next_prompt(wake: Wake, session: Session) -> str:
    """Why a wake of a program's session has not arrived yet."""
    reason = "it goes with its program's next prompt, since a program expects no other turn"
    if session.launch is None:
        reason = (
            "only a hook can add it to its program's next prompt, and that program last ran "
            "without wakeline's hooks; have it load the user's settings"
        )
    if session.presence != "closed":
        return reason
    return f"{reason}; {clients.how_to_accept(session, wake.id, would_resume(wake, session))}"


def longest_wait(wake: Wake, facts: Facts) -> Verdict | None:
    """Of the rules' `earliest` waits, past ones too, the one that ends last."""
    waits = filter(None, [rule.earliest(wake, facts) for rule in facts.rules])
    return max(waits, key=lambda wait: float("inf") if wait.at is None else wait.at, default=None)


def _decide(wake: Wake, facts: Facts) -> Verdict:
    """The first rule that objects gives the reason."""
    if facts.session.presence == "gone":
        return Verdict("failed", "gone", facts.session.detail)
    if wake.expires_at is not None and facts.now >= wake.expires_at:
        return Verdict("expired", "expired", "its time ran out before it could be sent")
    if wake.due_at is None:
        return Verdict("wait", "pending", wake.reason or "it has no result yet")
    wait = longest_wait(wake, facts)
    if wait and wait.at is None:
        return wait
    due = max(wake.due_at, wake.not_before, (wait and wait.at) or 0)
    if not facts.enabled:
        return Verdict("wait", "disabled", "wakeline is disabled; run: wakeline enable", due)
    if due > facts.now:
        if not wait or wait.at != due:
            wait = Verdict("wait", "not_due", wake.reason or "it is not due yet", due)
        return _with_forecast(wake, facts, wait, due)

    rules = () if wake.forced else facts.rules
    for rule in rules:
        if objection := rule.once_due(wake, facts, due):
            return objection
    if objection := _out_of_reach(wake, facts, due):
        return objection
    for rule in rules:
        if objection := rule.once_reachable(wake, facts, due):
            return objection
    if clients.waits_for_prompt(facts.session, facts.settings):
        return Verdict("send", "next_prompt", with_next_prompt(wake, facts.session), due)
    if facts.session.presence == "busy":
        return Verdict("send", "due", "it goes in as soon as the running turn can take it", due)
    return Verdict("send", "due", "it is due", due)


def _with_forecast(wake: Wake, facts: Facts, wait: Verdict, due: float) -> Verdict:
    """Add what will hold the wake once it is due, so that nobody is surprised by morning."""
    for rule in () if wake.forced else facts.rules:
        later = rule.is_foreseen and rule.once_due(wake, facts._replace(now=due), due)
        if later:
            return wait._replace(reason=f"{wait.reason}; then {later.reason}", at=later.at or due)
    return wait


def _out_of_reach(wake: Wake, facts: Facts, due: float) -> Verdict | None:
    session = facts.session
    if facts.in_flight:
        return Verdict("wait", "in_flight", "an earlier wake of this session is under way", due)
    if session.problem:
        return Verdict("wait", "unreadable", session.problem, due)
    if session.presence == "waiting":
        return Verdict("wait", "dialog", session.detail, due, watch=True)
    if _checkout_has_moved(wake, facts):
        reason = (
            f"its folder has gone from the branch {session.branch} to {session.moved_to}; "
            f"it goes on when that is back, or with: wakeline now {wake.id}"
        )
        return Verdict("wait", "moved", reason, due)
    may_be_left = session.presence != "closed" and session.detail == UNATTENDED
    if may_be_left and wake.if_closed == "hold" and not wake.forced:
        reason = f"{UNATTENDED}; it goes if the session stays open, or when you reopen it"
        return Verdict("wait", "unattended", reason, due, watch=True)
    if session.presence == "busy" and facts.kind_of(wake).carries_on:
        return Verdict("wait", "busy", "the session is in a turn", due)
    if clients.waits_for_prompt(session, facts.settings):
        if not facts.kind_of(wake).carries_on:  # beside a new question, "go on" would mislead
            return None
        if session.presence != "closed":
            return Verdict("wait", "program", "its program has the session open", due, watch=True)
    if session.presence != "closed":
        return None
    if facts.now < session.attach_until <= facts.now + ATTACH_TIME:
        return Verdict("wait", "attaching", "you are opening the session", session.attach_until)
    if clients.needs_consent(session, facts.settings):
        by_reopening = "" if clients.is_program(session) else "it goes when you reopen it there; "
        reason = (
            f"it is closed, and {clients.why_held(session)}; {by_reopening}"
            f"{clients.how_to_accept(session, wake.id, would_resume(wake, session))}"
        )
        return Verdict("wait", "client", reason, due)
    if not wake.forced and not would_resume(wake, session):
        return Verdict("ride", "closed", "the session is closed; it goes when you reopen it", due)
    return None


def _checkout_has_moved(wake: Wake, facts: Facts) -> bool:
    """Whether the wake would put the agent to work, unasked, on a branch that is not its own."""
    session = facts.session
    if not session.moved_to or wake.forced:
        return False
    if facts.kind_of(wake).carries_on:
        return True
    unseen = session.presence == "closed" and would_resume(wake, session)
    return unseen and wake.created_at < session.moved_at
