"""`send`: owing a session a message."""

from wakeline.actions import access, resolver
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.result import Result
from wakeline.core.text import encodable
from wakeline.core.times import format_local, rfc3339
from wakeline.features.message.trigger import Message, owe

MAX_TEXT = 60_000
_IF_CLOSED = {
    "resume": "it is resumed",
    "hold": "the message waits until you reopen it",
    None: "it is resumed if it was headless, else the message waits until you reopen it",
}


def send(message: Message, session: str | None, limit_ends: float | None = None) -> Result:
    """With `limit_ends`, a limit holds the message until then."""
    check_text(message.text)
    with access.reading() as context:  # a search for a title must not hold the store's lock
        if message.at is not None and message.at < context.now - 1:
            passed = f"{format_local(message.at, context.now)} has passed."
            raise UserError("past_time", passed, "Give a later time, or none to send it now.")
        named = resolver.session(context.db, session)
    with access.changing() as context:
        owner = resolver.stored_root(context.db, named)
        wake = owe(context, owner, message)
    when = f"at {format_local(message.at, context.now)}" if message.at else "now"
    if limit_ends:
        when = f"when the limit ends, at {format_local(limit_ends, context.now)}"
    if message.is_next:
        after = "once the turn before it has finished well"
        when = after if when == "now" else f"{when}, {after}"
    text = f"Message {wake.id} is due {when}. If the session is closed, "
    return Result(fields(wake, owner, limit_ends), f"{text}{_IF_CLOSED[message.if_closed]}.")


def check_text(text: str) -> None:
    size = len(text.encode(errors="replace"))
    if not text.strip() or size > MAX_TEXT or "\0" in text or encodable(text) != text:
        message = f"A message is 1 to {MAX_TEXT} bytes of UTF-8 text; this one has {size}."
        raise UserError("bad_text", message, "Put long text in a file, and send its path.")


def fields(wake: Wake, owner: Session, due: float | None = None) -> dict[str, str]:
    due_at = rfc3339(due or wake.due_at or wake.created_at)
    return {"id": wake.id, "host": owner.host, "session_id": owner.id, "due_at": due_at}
