import sys

import click

from wakeline.actions import status, top
from wakeline.cli._common import json_option, show, state_dir_option, wants_json
from wakeline.core.result import Result


@click.command()
@click.option("--once", is_flag=True, help="Print it once and exit, as in a pipe.")
@json_option
@state_dir_option
def command(once: bool) -> None:
    """Watch every session that is owed a wake, and act on one.

    The arrows choose a row. Then n sends it now, c cancels it, a attaches to its session, and
    Enter shows that session's last answer. q quits.
    """
    if wants_json():
        show(Result(top.overview(status.TITLES_IN_JSON), ""))
    from wakeline.cli import _attaching, _top_keys

    if handover := _top_keys.run(live=sys.stdout.isatty() and not once):
        for note in handover.notes:
            click.echo(note, err=True)
        _attaching.become(handover.command)
