import click

from wakeline.actions import config
from wakeline.cli._common import json_option, show, state_dir_option
from wakeline.core.result import Result
from wakeline.system import paths


@click.command()
@click.argument("key", required=False)
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Put KEY back to its default.")
@click.option("--path", is_flag=True, help="Print the settings file's path.")
@json_option
@state_dir_option
def command(key: str | None, value: str | None, unset: bool, path: bool) -> None:
    """Show the settings, show KEY, or set KEY to VALUE."""
    if unset and (key is None or value is not None):
        raise click.UsageError("--unset takes a KEY and no VALUE.")
    if path:
        show(Result({"path": paths.settings_file()}, paths.settings_file()))
    elif key is not None and (unset or value is not None):
        show(config.change(key, value))
    else:
        show(config.show(key))
