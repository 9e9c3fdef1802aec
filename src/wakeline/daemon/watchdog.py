"""Telling a headless run that works from one that hangs."""

from wakeline.core import events, turns
from wakeline.core.durations import format_duration
from wakeline.core.events import Event
from wakeline.core.model import Run
from wakeline.core.turns import Turn
from wakeline.features.api import Context
from wakeline.store.wakes import RUNS

# A run is looked at every few seconds. A longer gap is a suspend or a clock change, and no stall.
LONGEST_GAP = 45.0
SLOWEST_START = 60.0  # a host is silent until it has started, however short `stall_after` is
LINGERING = 5.0  # for which a host may stay once the compaction that it was run for is recorded
NO_NETWORK = "the network cannot be reached"


def note(context: Context, run: Run, event: Event) -> Run:
    """Take in an event of the run, from its output or from the session's record."""
    fields = turns.turn_after(Turn.of(run), event, context.now)._asdict()
    if isinstance(event, events.Offline) and not run.slept:
        fields["message"] = NO_NETWORK  # which is no sign of life
    elif isinstance(event, events.Resting):
        fields["sign_at"] = max(event.until, context.now)
    elif isinstance(event, events.Progress):
        fields["sign_at"] = context.now
    else:
        fields["sign_at"] = max(run.sign_at, context.now)
    return RUNS.refresh(context.db, run, **fields)


def allow_for_sleep(context: Context, run: Run) -> Run:
    gap = context.now - run.looked_at
    if 0 <= gap <= LONGEST_GAP:
        # Written seldom, so that watching a quiet run costs few commits.
        return RUNS.update(context.db, run, looked_at=context.now) if gap > 10 else run
    tools = {call: [what, since + gap] for call, (what, since) in run.tools.items()}
    return RUNS.update(
        context.db, run, looked_at=context.now, sign_at=run.sign_at + gap, tools=tools, slept=True
    )


def complaint(run: Run, now: float) -> tuple[str, str] | None:
    """Why the run has to be stopped, as a code and in words."""
    if run.purpose == "compact" and run.compacted and now - run.sign_at > LINGERING:
        return "stall", "it had compacted the context, and did not exit"
    if run.tools:
        what, since = min(run.tools.values(), key=lambda tool: tool[1])
        if now - since > run.tool_timeout:
            return "tool", f"a tool call ran past {format_duration(run.tool_timeout)} ({what})"
    elif now - run.sign_at > run.stall_after and (
        run.received or now - run.started_at > SLOWEST_START
    ):
        return "stall", f"it gave no sign of life for {format_duration(run.stall_after)}"
    return None
