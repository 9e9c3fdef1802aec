import time

import click

from wakeline.actions import sessions
from wakeline.cli._common import (
    everywhere_options,
    json_option,
    show,
    state_dir_option,
    time_limit,
    wants_json,
)
from wakeline.core.result import Result


@click.command()
@click.option("--all", "everything", is_flag=True, help="Every session, however old.")
@everywhere_options
@json_option
@state_dir_option
def command(everything: bool, everywhere: bool, timeout: float | None) -> None:
    """List your agents' recent sessions by name."""
    limit = time_limit(everywhere, timeout)
    if limit:
        from wakeline.cli import _everywhere

        show(_everywhere.sessions(everything, limit))
    data = sessions.sessions(everything)
    if wants_json():
        show(Result(data, ""))
    from wakeline.cli import _report

    show(Result(data, _report.session_table(data, time.time(), everything)))
