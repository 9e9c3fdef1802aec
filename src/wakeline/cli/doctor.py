import click

from wakeline.cli import _common, _installing
from wakeline.core.text import plain
from wakeline.setup import doctor
from wakeline.setup.targets import Choice


@click.command("doctor")
@_installing.choice_options
@click.option(
    "--live",
    is_flag=True,
    help="Instead, resume each agent after a fake limit in a throwaway home. Spends no quota.",
)
@_common.state_dir_option
@_common.json_option
def command(choice: Choice, live: bool) -> None:
    """Check the installation, and say how to mend what is wrong. Changes nothing."""
    if live:
        _common.show(doctor.live(choice, lambda step: click.echo(plain(step), err=True)))
    _common.show(doctor.examine(choice))
