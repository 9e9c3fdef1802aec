"""What `attach` and `top` share: giving this terminal to a host."""

import os
import shlex
import subprocess
import sys
from typing import NoReturn

import click

from wakeline.hosts.values import Command
from wakeline.system import batch


def become(host: Command) -> NoReturn:
    click.echo(shlex.join(host.argv), err=True)
    if sys.platform == "win32":
        sys.exit(subprocess.call(batch.safe(host.argv, host.env), env=host.env, cwd=host.cwd))
    os.chdir(host.cwd)
    os.execve(host.argv[0], host.argv, {**host.env, "PWD": host.cwd})
