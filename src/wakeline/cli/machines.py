import click

from wakeline.cli import _completing
from wakeline.cli._common import Duration, checked_limit, json_option, show, state_dir_option
from wakeline.machines import known


@click.group("machines")
def command() -> None:
    """Add the machines that --on and --everywhere reach through ssh."""


# So that a destination which starts with a dash gets its own refusal.
@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("destination")
@click.option("--name", help="What to call it. Default: its host name.")
@click.option("--program", metavar="PATH", help="Its wakeline. Default: it is looked for.")
@click.option("--timeout", type=Duration(), default=30.0, help="How long to wait. Default: 30s.")
@json_option
@state_dir_option
def add(destination: str, name: str | None, program: str | None, timeout: float) -> None:
    """Check that ssh reaches DESTINATION with no prompt, and find wakeline there.

    DESTINATION is a host of your ssh config, USER@HOST or ssh://USER@HOST:PORT.
    """
    from wakeline.machines import adding

    show(adding.add(destination, name, program, checked_limit(timeout)))


@command.command("list")
@json_option
@state_dir_option
def list_machines() -> None:
    """List the machines, without connecting to any."""
    show(known.listing())


@command.command()
@click.argument("name", shell_complete=_completing.machine_names)
@json_option
@state_dir_option
def remove(name: str) -> None:
    """Forget a machine. Nothing on it is changed."""
    show(known.remove(name))
