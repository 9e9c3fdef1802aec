"""What `send`, `reply` and `wait` share."""

import sys

import click

from wakeline.actions.messages import MAX_TEXT
from wakeline.cli._common import Duration
from wakeline.core.text import plain

timeout_option = click.option(
    "--timeout", type=Duration(), help="Stop waiting after this long, and exit 124."
)


def text_or_stdin(text: str) -> str:
    if text != "-":
        return text
    return sys.stdin.buffer.read(MAX_TEXT + 4).decode("utf-8-sig", "surrogateescape")


def say(text: str) -> None:
    """On stderr, so that stdout holds the answer alone."""
    click.echo(plain(text), err=True)
