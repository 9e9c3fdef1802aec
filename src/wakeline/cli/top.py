import sys

import click

from wakeline.actions import status, top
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
@click.option("--once", is_flag=True, help="Print it once and exit, as in a pipe.")
@everywhere_options
@json_option
@state_dir_option
def command(once: bool, everywhere: bool, timeout: float | None) -> None:
    """Watch every session that is owed a wake, and act on one.

    The arrows choose a row. Then n sends it now, c cancels it, a attaches to its session, and
    Enter shows that session's last answer. q quits.
    """
    limit = time_limit(everywhere, timeout)
    if wants_json() and not limit:
        show(Result(top.overview(status.TITLES_IN_JSON), ""))
    from wakeline.cli import _attaching, _top_everywhere, _top_keys

    if wants_json() and limit:
        show(Result(_top_everywhere.as_json(limit), ""))
    source = _top_everywhere.Everywhere(limit) if limit else _top_keys.Source()
    if handover := _top_keys.run(sys.stdout.isatty() and not once, source):
        for note in handover.notes:
            click.echo(note, err=True)
        _attaching.become(handover.command)
