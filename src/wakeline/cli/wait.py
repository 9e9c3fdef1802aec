import click

from wakeline.actions import waiting
from wakeline.cli import _common, _messages


@click.command()
@_common.name_argument("name")
@_messages.timeout_option
@_common.json_option
@_common.state_dir_option
def command(name: str, timeout: float | None) -> None:
    """Wait until a wake, a job or a task has ended.

    It exits 0 if that went well, 1 if it failed or was cancelled, 3 if it needs you, 4 if it ran
    out of budget, and 124 at the timeout.
    """
    _common.show(waiting.wait(name, timeout))
