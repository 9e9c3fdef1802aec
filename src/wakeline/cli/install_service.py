import sys

import click

from wakeline.cli import _common, _installing
from wakeline.setup import service


@click.command("install-service")
@_installing.yes_option
@_installing.linger_option
@_common.state_dir_option
@_common.json_option
def command(yes: bool, linger: bool | None) -> None:
    """Start wakeline at login, so that a wait outlasts a reboot."""
    if linger is None and service.can_linger():
        can_ask = yes or sys.stdin.isatty()
        linger = can_ask and _installing.confirm(yes)("", service.LINGER_QUESTION)
    _common.show(service.install(bool(linger)))
