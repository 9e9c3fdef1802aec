import time

import click

from wakeline.actions import line, status
from wakeline.cli._common import (
    everywhere_options,
    json_option,
    session_option_for,
    show,
    state_dir_option,
    time_limit,
    wants_json,
)
from wakeline.core.result import Result


@click.command()
@click.option("--all", "show_all", is_flag=True, help="Every wake, the ended ones too.")
@session_option_for("Only this session's wakes.")
@click.option("--line", "brief", is_flag=True, help="One short line, empty when nothing waits.")
@everywhere_options
@json_option
@state_dir_option
def command(
    show_all: bool, session: str | None, brief: bool, everywhere: bool, timeout: float | None
) -> None:
    """Show what is waiting, and why."""
    limit = time_limit(everywhere, timeout)
    if limit:
        if brief or session is not None:
            raise click.UsageError("--line and --session are for one machine. Use --on NAME.")
        from wakeline.cli import _everywhere

        show(_everywhere.status(show_all, limit))
    if brief:
        if show_all or session or wants_json():
            raise click.UsageError("--line goes with no other option but --state-dir.")
        show(Result({}, line.line()))
    if wants_json():
        show(status.status(show_all, session))
    everything = show_all or session is not None
    result = status.status(show_all, session, None if everything else status.MOST_SESSIONS)
    show(result._replace(text=status.render(result.data, time.time(), everything)))
