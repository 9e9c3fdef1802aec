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
@click.option(
    "--timeout",
    type=_common.Duration(),
    help="With --live, the most that one agent may take. Default: 30s.",
)
@_common.state_dir_option
@_common.json_option
def command(choice: Choice, live: bool, timeout: float | None) -> None:
    """Check the installation, and say how to mend what is wrong. Changes nothing."""
    if timeout is not None and not (live and 5 <= timeout <= 3600):
        raise click.UsageError("--timeout goes with --live, and is from 5s to 1h.")
    if live:
        _common.show(doctor.live(choice, _say, timeout or 30))
    _common.show(doctor.examine(choice))


def _say(step: str) -> None:
    click.echo(plain(step), err=True)
