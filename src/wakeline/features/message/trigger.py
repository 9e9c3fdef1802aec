"""Owing a message, and how it is put to the agent."""

from typing import Any, NamedTuple

from wakeline.core.events import Event, HostContinues, TurnEnded
from wakeline.core.model import IfClosed, Session, Wake
from wakeline.features.api import Context, Trigger
from wakeline.features.message import follow_ups


class Message(NamedTuple):
    text: str
    at: float | None = None  # None is now
    if_closed: IfClosed | None = None
    by_user: bool = False  # else it came from an agent's shell
    is_next: bool = False  # a follow-up, which gets a turn of its own
    is_reply: bool = False


class Messages(Trigger):
    def on_event(self, context: Context, session: Session, event: Event) -> None:
        match event:
            case TurnEnded(at, "interrupted") | HostContinues(at, by_user=True):
                follow_ups.halt(context, session, at)

    def on_settled(self, context: Context, wake: Wake) -> None:
        if wake.state == "waiting" and wake.forced:
            follow_ups.release(context, wake)

    def on_cancel(self, context: Context, wake: Wake) -> None:
        follow_ups.keep_halted(context, wake)

    def typed(self, context: Context, wake: Wake) -> str:
        return wake.text.partition("\n")[2] if wake.data.get("by_user") else ""

    def details(self, context: Context, wake: Wake) -> dict[str, Any]:
        from_agent = wake.data.get("by_user") is False  # an older message does not say
        return {
            "next": follow_ups.is_one(wake),
            "from_agent": from_agent,
            "notes": ["It came from an agent's shell."] if from_agent else [],
        }


def headline(message: Message) -> str:
    """Who sent it. It never says that the user typed it, which a host may take for consent."""
    what = "A reply" if message.is_reply else "A message"
    source = "" if message.by_user else " from an agent's shell, not by the user"
    return f"{what} was sent to this session{source}."


def owe(context: Context, session: Session, message: Message) -> Wake:
    data: dict[str, Any] = {"by_user": message.by_user}
    if message.is_next:
        data |= follow_ups.marks(context, session)
    return context.owe(
        session.key,
        "message",
        message.at or context.now,
        text=f"{headline(message)}\n{message.text}",
        if_closed=message.if_closed,
        data=data,
    )
