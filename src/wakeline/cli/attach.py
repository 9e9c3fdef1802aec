import click

from wakeline.actions import attach
from wakeline.cli import _attaching
from wakeline.cli._common import name_argument, state_dir_option


@click.command()
@name_argument("target")
@click.option("--wait", is_flag=True, help="Let a headless turn finish, instead of ending it.")
@state_dir_option
def command(target: str, wait: bool) -> None:
    """Open a session in its host, after ending its headless turn."""
    _attaching.become(attach.attach(target, wait, lambda text: click.echo(text, err=True)))
