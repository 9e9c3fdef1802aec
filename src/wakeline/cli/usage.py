import re

import click

from wakeline import hosts
from wakeline.actions import usage
from wakeline.cli._common import everywhere_options, json_option, show, state_dir_option, time_limit


def _percent(_ctx: click.Context, _: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    found = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]+)?) ?%?", value.strip())
    if not found or float(found[1]) > 100:
        raise click.BadParameter("give a percentage from 0 to 100, such as 80.")
    return float(found[1])


@click.command()
@click.option(
    "--fail-above",
    metavar="PERCENT",
    callback=_percent,
    help="Exit 1 if more than this is used of any window.",
)
@click.option(
    "--host", multiple=True, type=click.Choice(hosts.NAMES), help="Only this agent. Repeatable."
)
@everywhere_options
@json_option
@state_dir_option
def command(
    fail_above: float | None, host: tuple[str, ...], everywhere: bool, timeout: float | None
) -> None:
    """Show how much of each account's quota is used."""
    limit = time_limit(everywhere, timeout)
    if limit:
        from wakeline.cli import _everywhere

        show(_everywhere.usage(fail_above, host, limit))
    show(usage.usage(fail_above, host))
