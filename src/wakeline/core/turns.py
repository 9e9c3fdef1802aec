"""What the events of a host's record add up to: the state of a turn, and of its session."""

from typing import Any, NamedTuple

from wakeline.core import events
from wakeline.core.events import Event, TurnEnded
from wakeline.core.model import EMPTY, Json, Run, Session
from wakeline.core.text import one_line, plain

MAX_ANSWER = 2**20


class Turn(NamedTuple):
    """The work of one turn, or of all the turns of a headless run. The fields are as in `Run`."""

    outcome: str = ""
    failure: str = ""
    message: str = ""
    cap: str = ""
    progressed: bool = False
    compacted: bool = False
    tools: Json = EMPTY
    tool_calls: int = 0
    denied: Json = EMPTY
    unapproved: int = 0
    answer: str = ""
    # No event tells these; the watchdog does.
    stopped_for: str = ""
    stop_detail: str = ""
    slept: bool = False

    @classmethod
    def of(cls, run: Run) -> "Turn":
        return cls(*(getattr(run, name) for name in cls._fields))


def turn_after(turn: Turn, event: Event, now: float) -> Turn:
    match event:
        case events.TurnStarted():
            # `message` stays until progress: a run's output can name an error before the record
            # shows the turn that it ended.
            return turn._replace(outcome="", failure="")
        case events.Progress():
            return turn._replace(progressed=True, slept=False, message="")
        case events.ToolStarted(_, call, description):
            tools = {**turn.tools, call: [one_line(description), now]}
            return turn._replace(tools=tools, tool_calls=turn.tool_calls + (call not in turn.tools))
        case events.ToolEnded(_, call):
            return turn._replace(
                tools={key: tool for key, tool in turn.tools.items() if key != call}
            )
        case TurnEnded(failure=events.Failure("cap", cap)):
            return turn._replace(cap=cap)  # apart, since the record then shows a turn with no end
        case TurnEnded(_, outcome, failure):
            kind, message = failure[:2] if failure else ("", "")
            return turn._replace(outcome=outcome, failure=kind, message=message or turn.message)
        case events.Compacted():
            return turn._replace(compacted=True)
        case events.Said(_, text):
            return turn._replace(answer=plain(text[-MAX_ANSWER:]))
        case events.Denied(_, tool, by_rule):
            denied = {**turn.denied, tool: turn.denied.get(tool, 0) + 1}
            return turn._replace(denied=denied, unapproved=turn.unapproved + (not by_rule))
    return turn


def session_changes(session: Session, event: Event, ours: bool) -> dict[str, Any]:
    """The fields that the event gives the session. `ours` says that wakeline is running it."""
    if isinstance(event, events.Quota):
        return {}
    fields: dict[str, Any] = {"active_at": event.at}
    if session.presence == "waiting" and isinstance(event, events.TurnStarted | events.Received):
        # A prompt can show before the record has its turn: have the daemon take it as new.
        fields.update(detail="")
    match event:
        case events.TurnStarted(at):
            fields.update(in_turn=True, turn_at=at, woken=ours, host_continues=False, branch="")
        case events.Received():
            fields.update(woken=True)
        case events.Progress(at):
            fields.update(progress_at=at, refusals=0, retries=0, context_full=False)
            fields.update(outages=0, outage_since=0, opening="")
        case events.Compacted():
            fields.update(context_full=False)
        case events.HostContinues(armed=armed):
            fields.update(host_continues=armed)
        case TurnEnded(failure=failure):
            fields.update(in_turn=False, outcome=event.outcome, last_result=event.in_words())
            if session.in_turn:
                fields.update(turn_ended_at=event.at)
            wasted = session.woken and session.progress_at < session.turn_at
            if failure and failure.kind == "context":
                fields.update(context_full=True)
            if failure and failure.kind == "outage":
                since = session.outage_since if session.woken else 0
                fields.update(
                    outage_since=since or event.at, outages=session.outages if since else 0
                )
            elif failure:
                fields.update(outage_since=0, outages=0)
            if failure and wasted:
                counter = {"limit": "refusals", "outage": "outages"}.get(failure.kind, "retries")
                fields[counter] = getattr(session, counter) + 1
    return fields
