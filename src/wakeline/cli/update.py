import click

from wakeline.cli import _common, _installing
from wakeline.setup import update


@click.command("update")
@click.option("--check", is_flag=True, help="Only say whether there is an update.")
@_installing.yes_option
@_common.state_dir_option
@_common.json_option
def command(check: bool, yes: bool) -> None:
    """Upgrade from the source that wakeline came from, and refresh its hooks."""
    _common.show(update.update(_installing.confirm(yes), check=check))
