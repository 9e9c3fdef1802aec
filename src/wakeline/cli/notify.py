import click

from wakeline.actions import notify
from wakeline.cli._common import json_option, show, state_dir_option


@click.command()
@click.option("--test", is_flag=True, help="Send a test message to each channel.")
@json_option
@state_dir_option
def command(test: bool) -> None:
    """Show where notifications go, or try them."""
    show(notify.notify(test))
