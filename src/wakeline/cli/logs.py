import codecs
import sys

import click

from wakeline.actions import logs
from wakeline.cli import _common
from wakeline.core.result import Result
from wakeline.core.text import plain


@click.command()
@_common.name_argument("given", required=False)
@click.option("-f", "--follow", is_flag=True, help="Show the log as it grows, until its end.")
@click.option(
    "-n", "--tail", "--limit", type=click.IntRange(0), metavar="N", help="Show its last N lines."
)
@click.option("--job-dir", hidden=True, expose_value=False)  # each job's folder is remembered
@_common.session_option
@_common.json_option
@_common.state_dir_option
def command(given: str | None, follow: bool, tail: int | None, session: str | None) -> None:
    """Print the path of a job's or a task's log. By default, the session's latest job's."""
    if follow and _common.wants_json():
        raise click.UsageError("Give --follow or --json, not both.")
    log = logs.find(given, session)
    if tail is None and not follow:
        _common.show(Result({"log_path": log.path}, log.path))
    pieces = logs.read(log, tail, follow)
    if _common.wants_json():
        lines = b"".join(pieces).decode(errors="replace").splitlines()
        _common.echo(Result({"log_path": log.path, "lines": lines}, ""))
    elif sys.stdout.isatty():  # a job's output must not steer the terminal
        for text in codecs.iterdecode(pieces, "utf-8", "replace"):
            click.echo(plain(text), nl=False)
    else:
        for piece in pieces:
            click.echo(piece, nl=False)
