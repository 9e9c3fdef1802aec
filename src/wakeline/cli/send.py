import time

import click

from wakeline.actions import resets, sandbox_requests, send_and_wait
from wakeline.cli import _common, _messages
from wakeline.core.model import IfClosed
from wakeline.core.times import parse_when
from wakeline.features.message.trigger import Message


@click.command()
@click.argument("text")
@click.option("--at", metavar="TIME", help="When, such as 09:00, 2027-01-05T09:00:00Z or reset.")
@click.option("--in", "delay", type=_common.Duration(), help="After how long, such as 90m.")
@click.option(
    "--next",
    "is_next",
    is_flag=True,
    help="Line it up for a turn of its own, once the turn before it has finished well.",
)
@click.option("--wait", is_flag=True, help="Print the answer of the turn that takes it.")
@_messages.timeout_option
@_common.session_option
@_common.if_closed_option
@_common.json_option
@_common.state_dir_option
def command(
    text: str,
    at: str | None,
    delay: float | None,
    is_next: bool,
    wait: bool,
    timeout: float | None,
    session: str | None,
    if_closed: IfClosed | None,
) -> None:
    """Send TEXT to a session, now or later. With -, it is read from stdin."""
    if at is not None and delay is not None:
        raise click.UsageError("Give --at or --in, not both.")
    if timeout is not None and not wait:
        raise click.UsageError("--timeout goes with --wait.")
    text = _messages.text_or_stdin(text)
    due, limit_ends = None if delay is None else time.time() + delay, None
    if at is not None and at.strip().lower() == "reset":
        reset = resets.of_session(session)
        due, limit_ends = (None, reset.at) if reset.ends_limit else (reset.at, None)
    elif at is not None:
        due = parse_when(at, time.time(), _common.local_zone())
    # Whoever lines prompts up means them to run, also once the terminal is closed.
    message = Message(text, due, if_closed or ("resume" if is_next else None), is_next=is_next)
    if wait:
        _common.show(send_and_wait.send(message, session, limit_ends, timeout, _messages.say))
    _common.show(sandbox_requests.send(message, session, limit_ends))
