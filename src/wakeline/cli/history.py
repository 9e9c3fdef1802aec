import click

from wakeline.actions import history
from wakeline.cli._common import json_option, show, state_dir_option


@click.command()
@click.option("-n", "--limit", type=click.IntRange(1), default=50, help="How many entries.")
@json_option
@state_dir_option
def command(limit: int) -> None:
    """Show what happened."""
    show(history.history(limit))
