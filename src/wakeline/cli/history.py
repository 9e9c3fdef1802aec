import contextlib

import click

from wakeline.actions import history
from wakeline.cli._common import (
    Duration,
    echo,
    json_option,
    session_option_for,
    show,
    state_dir_option,
)


@click.command()
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 10**9),
    metavar="N",
    help=f"How many entries. Default: {history.DEFAULT_LIMIT}, or all with --since.",
)
@click.option("--since", type=Duration(), help="Each session's story over this time, such as 12h.")
@session_option_for("Only this session's entries.")
@click.option("-f", "--follow", is_flag=True, help="Then show each new entry as it comes.")
@json_option
@state_dir_option
def command(limit: int | None, since: float | None, session: str | None, follow: bool) -> None:
    """Show what happened."""
    if not follow:
        show(history.history(limit, since, session))
    with contextlib.suppress(KeyboardInterrupt):
        for entry in history.follow(limit, since, session):
            echo(entry)
