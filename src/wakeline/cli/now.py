import click

from wakeline.actions import send_now
from wakeline.cli._common import json_option, name_argument, show, state_dir_option


@click.command()
@name_argument("target")
@json_option
@state_dir_option
def command(target: str) -> None:
    """Send a wake at once, or again. NAME is a wake's, a task's or a session's.

    It lifts the account's hold and overrides the budgets.
    """
    show(send_now.now(target))
