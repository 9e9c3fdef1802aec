import click

from wakeline.actions import report
from wakeline.cli._common import (
    Duration,
    json_option,
    name_argument,
    show,
    state_dir_option,
    wants_json,
)
from wakeline.core.result import Result


@click.command()
@name_argument("name", required=False)
@click.option(
    "--since",
    type=Duration(),
    default=report.DEFAULT_PERIOD,
    help="How far to look back. Default: 12h.",
)
@json_option
@state_dir_option
def command(name: str | None, since: float) -> None:
    """Read what needs you, and what each woken session has done.

    With NAME, it shows that session alone, with all of its last answer.
    """
    data = report.report(since, name)
    if wants_json():
        show(Result(data, ""))
    from wakeline.cli import _report

    show(Result(data, _report.report(data, since, whole=name is not None)))
