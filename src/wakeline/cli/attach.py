import os
import shlex
import subprocess
import sys

import click

from wakeline.actions import attach
from wakeline.cli._common import state_dir_option
from wakeline.system import batch


@click.command()
@click.argument("target", metavar="ID")
@click.option("--wait", is_flag=True, help="Let a headless turn finish, instead of ending it.")
@state_dir_option
def command(target: str, wait: bool) -> None:
    """Open a session in its host, after ending its headless turn."""
    host = attach.attach(target, wait, lambda text: click.echo(text, err=True))
    click.echo(shlex.join(host.argv), err=True)
    if sys.platform == "win32":
        sys.exit(subprocess.call(batch.safe(host.argv, host.env), env=host.env, cwd=host.cwd))
    os.chdir(host.cwd)
    os.execve(host.argv[0], host.argv, {**host.env, "PWD": host.cwd})
