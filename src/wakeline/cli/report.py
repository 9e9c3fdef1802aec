import click

from wakeline.actions import report
from wakeline.cli._common import (
    Duration,
    everywhere_options,
    json_option,
    name_argument,
    show,
    state_dir_option,
    time_limit,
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
@everywhere_options
@json_option
@state_dir_option
def command(name: str | None, since: float, everywhere: bool, timeout: float | None) -> None:
    """Read what needs you, and what each woken session has done.

    With NAME, it shows that session alone, with all of its last answer.
    """
    limit = time_limit(everywhere, timeout)
    if limit:
        if name is not None:
            raise click.UsageError(
                "A NAME is of one machine. Use: wakeline --on MACHINE report NAME"
            )
        from wakeline.cli import _everywhere

        show(_everywhere.report(since, limit))
    data = report.report(since, name)
    if wants_json():
        show(Result(data, ""))
    from wakeline.cli import _report

    show(Result(data, _report.report(data, since, whole=name is not None)))
