import click

from wakeline.cli import _common, _installing
from wakeline.setup import uninstall
from wakeline.setup.targets import Choice


@click.command("uninstall")
@_installing.choice_options
@click.option("--purge", is_flag=True, help="Also delete wakes, logs, history and settings.")
@_installing.yes_option
@_installing.dry_run_option
@_common.state_dir_option
@_common.json_option
def command(choice: Choice, purge: bool, yes: bool, dry_run: bool) -> None:
    """Take wakeline out of the agents' settings, and leave the rest as it is."""
    ask = _installing.confirm(yes)
    _common.show(uninstall.uninstall(choice, ask, dry_run=dry_run, purge=purge))
