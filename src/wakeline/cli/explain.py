import time

import click

from wakeline import hosts
from wakeline.actions import explain
from wakeline.cli import _common
from wakeline.core.times import parse_rfc3339, zone


@click.command()
@_common.name_argument("target", required=False)
@click.option("--text", help="Say how this message of a host's reads.")
@click.option("--host", metavar="HOST", help=f"Whose message it is: {', '.join(hosts.NAMES)}.")
@click.option("--at", metavar="RFC3339", help="When it was written. Default: now.")
@click.option("--tz", metavar="ZONE", help="The zone that it was written in. Default: local.")
@click.option("--capture", metavar="FILE", help="Also write a new file for a bug report.")
@_common.session_option
@_common.json_option
@_common.state_dir_option
def command(
    target: str | None,
    text: str | None,
    host: str | None,
    at: str | None,
    tz: str | None,
    capture: str | None,
    session: str | None,
) -> None:
    """Say why a session will or will not be woken. By default, this folder's latest."""
    if text is None:
        if at or tz:
            raise click.UsageError("--at and --tz go with --text.")
        _common.show(explain.session(target or session, capture))
    if capture is not None:
        raise click.UsageError("--capture goes with a session, not with --text.")
    written = parse_rfc3339(at) if at else time.time()
    written_in = zone(tz) if tz else _common.local_zone()
    _common.show(explain.message(text, written, written_in, host or ""))
