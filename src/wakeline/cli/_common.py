"""Options that many verbs share, and the one place that prints a result."""

import json
import os
from collections.abc import Callable
from datetime import tzinfo
from typing import NoReturn

import click

from wakeline.cli import _completing
from wakeline.core.durations import months_warning, parse_duration
from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.core.text import plain
from wakeline.system import paths

_Verb = Callable[..., None]

USUAL_LIMIT = 10  # seconds, for asking other machines


def _remember_json(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    ctx.meta["json"] = value


def _use_state_dir(_ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        paths.use_state_dir(value)


def session_option_for(purpose: str) -> Callable[[_Verb], _Verb]:
    return click.option(
        "--session",
        "--thread",
        metavar="NAME",
        shell_complete=_completing.session_names,
        help=purpose,
    )


def name_argument(parameter: str, required: bool = True) -> Callable[[_Verb], _Verb]:
    """For a session, task, wake, job or schedule, by name or by id."""
    return click.argument(
        parameter,
        metavar="NAME" if required else "[NAME]",
        required=required,
        shell_complete=_completing.wake_names,
    )


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print JSON."
)
state_dir_option = click.option(
    "--state-dir",
    metavar="DIR",
    expose_value=False,
    is_eager=True,
    callback=_use_state_dir,
    help="Use this state folder.",
)
session_option = session_option_for("The session. Default: the calling agent's.")
if_closed_option = click.option(
    "--if-closed",
    type=click.Choice(["resume", "hold"]),
    help="Resume a closed session, or hold the wake until it is reopened.",
)


def duration(text: str) -> float:
    """`parse_duration`, with a warning on stderr where `M` was probably meant as minutes."""
    seconds = parse_duration(text)
    completing = click.get_current_context().resilient_parsing
    if (warning := months_warning(text)) and not completing:
        click.echo(f"wakeline: warning: {warning}", err=True)
    return seconds


class Duration(click.ParamType[float]):
    """Seconds, written like `90s` or `1h30m`."""

    name = "duration"

    def convert(
        self, value: str | float, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return duration(value) if isinstance(value, str) else value
        except UserError as error:
            self.fail(str(error), param, ctx)


def everywhere_options(verb: _Verb) -> _Verb:
    """The verb gets `everywhere` and `timeout`, which `time_limit` reads."""
    waiting = f"With --everywhere, how long to wait. Default: {USUAL_LIMIT}s."
    verb = click.option("--timeout", type=Duration(), help=waiting)(verb)
    return click.option("--everywhere", is_flag=True, help="On your other machines too.")(verb)


def time_limit(everywhere: bool, timeout: float | None) -> float | None:
    """The seconds that the other machines have, or None if they are not asked."""
    if not everywhere and timeout is not None:
        raise click.UsageError("--timeout goes only with --everywhere.")
    if not everywhere:
        return None
    return USUAL_LIMIT if timeout is None else checked_limit(timeout)


def checked_limit(timeout: float) -> float:
    if not 1 <= timeout <= 3600:
        raise click.BadParameter("give a duration from 1s to 1h.", param_hint="--timeout")
    return timeout


def local_zone() -> tzinfo:
    from wakeline.system import local_zone

    return local_zone.of(os.environ)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def echo(result: Result) -> None:
    """Print `result` in the form that was asked for."""
    if wants_json():
        click.echo(json.dumps(result.data))
    elif result.text:
        click.echo(plain(result.text))


def show(result: Result) -> NoReturn:
    """Print `result`, and exit with its code."""
    echo(result)
    click.get_current_context().exit(result.exit_code)
