import click

from wakeline.actions import switch
from wakeline.cli._common import everywhere_options, json_option, show, state_dir_option, time_limit


@click.command()
@everywhere_options
@json_option
@state_dir_option
def command(everywhere: bool, timeout: float | None) -> None:
    """Let wakes go again."""
    limit = time_limit(everywhere, timeout)
    if limit:
        from wakeline.cli import _everywhere

        show(_everywhere.turn(True, limit))
    show(switch.turn(True))
