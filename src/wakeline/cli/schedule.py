import sys
import time
from collections.abc import Callable
from typing import Any

import click

from wakeline.actions import schedules
from wakeline.cli import _common, _completing
from wakeline.core.errors import UserError
from wakeline.core.settings import MAX_PROMPT
from wakeline.core.times import parse_when, zone
from wakeline.features.schedule.definition import Request, refusal

_EXAMPLES = {
    "name": "--name 'pr 123'",
    "cron": "--cron '30 9 * * mon-fri'",
    "every": "--every 10m",
    "at": "--at 'tomorrow 09:00'",
    "zone": "--tz Europe/Berlin",
    "expires_at": "--expires 7d",
    "max_runs": "--max-runs 10",
    "if_closed": "--if-closed hold",
    "start": "--from 2031-01-05T09:00:00Z",
}
_SPELLING = {
    "prompt": ("The prompt", "wakeline schedule add --every 10m 'Check pull request 123.'"),
    **{field: (example.split()[0], example) for field, example in _EXAMPLES.items()},
}
_Verb = Callable[..., None]


def _with(*options: Callable[[_Verb], _Verb]) -> Callable[[_Verb], _Verb]:
    def decorate(verb: _Verb) -> _Verb:
        for option in reversed([*options, _common.json_option, _common.state_dir_option]):
            verb = option(verb)
        return verb

    return decorate


_TIMING = (
    click.option("--cron", metavar="EXPR", help="Five cron fields, or a macro such as @daily."),
    click.option("--every", type=_common.Duration(), help="An interval from now, such as 10m."),
    click.option("--at", metavar="TIME", help="One run, such as 09:00 or 2031-01-05T09:00:00Z."),
    click.option("--tz", metavar="ZONE", help="An IANA time zone. Default: the local one."),
    click.option("--expires", metavar="TIME|DURATION", help="No run from then on, such as 7d."),
    click.option("--max-runs", type=int, metavar="N", help="End after this many runs."),
)
_ONE = (
    click.argument("schedule_id", metavar="NAME", shell_complete=_completing.schedule_names),
    _common.session_option,
)


@click.group()
def command() -> None:
    """Send a session a prompt on a schedule that outlives limits, restarts and reboots."""


@command.command()
@click.argument("prompt")
@click.option("--name", default="", help="A label.")
@_with(*_TIMING, _common.if_closed_option, _common.session_option)
def add(prompt: str, name: str, if_closed: str | None, session: str | None, **timing: Any) -> None:
    """Schedule PROMPT by --cron, --every or --at. With -, it is read from stdin."""
    if prompt == "-":
        prompt = sys.stdin.buffer.read(MAX_PROMPT + 4).decode("utf-8-sig", "surrogateescape")
    request = _request(time.time(), **timing)
    request = request._replace(prompt=prompt, name=name, if_closed=if_closed or "hold")
    if not (owner := schedules.scope(session)):
        hint = "Pass --session NAME, or run this from an agent's shell."
        raise UserError("no_session", "No session is named.", hint)
    _common.show(schedules.add(request, _SPELLING, owner, by_user=True))


@command.command("list")
@_with(_common.session_option)
def list_(session: str | None) -> None:
    """List the schedules, by next run."""
    _common.show(schedules.listing(schedules.scope(session)))


@command.command()
@_with(*_ONE)
def remove(schedule_id: str, session: str | None) -> None:
    """Remove a schedule. No run is sent afterwards."""
    _common.show(schedules.remove(schedule_id, schedules.scope(session)))


@command.command()
@_with(*_ONE)
def pause(schedule_id: str, session: str | None) -> None:
    """Skip a schedule's ticks until it is resumed."""
    _common.show(schedules.pause(schedule_id, schedules.scope(session)))


@command.command()
@_with(*_ONE)
def resume(schedule_id: str, session: str | None) -> None:
    """Have a paused or stopped schedule go on at its next tick."""
    _common.show(schedules.resume(schedule_id, schedules.scope(session)))


@command.command()
@click.option("--from", "start", metavar="TIME", help="List the times after this. Default: now.")
@click.option("--count", type=click.IntRange(1, 10_000), default=5, help="How many. Default: 5.")
@_with(*_TIMING)
def preview(start: str | None, count: int, tz: str | None, **timing: Any) -> None:
    """Show when a schedule would run, without adding it."""
    tz, now = _zone_name(tz), time.time()
    begin = now if start is None else _time("start", start, now, tz)
    request = _request(begin, tz=tz, **timing)
    _common.show(schedules.preview(request, _SPELLING, begin, count))


def _request(
    now: float, tz: str | None, at: str | None, expires: str | None, **fields: Any
) -> Request:
    tz = _zone_name(tz)
    return Request(
        prompt="-",
        zone=tz,
        at=None if at is None else _time("at", at, now, tz),
        expires_at=None if expires is None else _time("expires_at", expires, now, tz),
        **fields,
    )


def _zone_name(given: str | None) -> str:
    try:
        return schedules.local_zone_name() if given is None else str(zone(given))
    except UserError as error:
        raise refusal(_SPELLING, "zone", f"must name a zone. {error.message}") from None


def _time(field: str, text: str, now: float, zone_name: str) -> float:
    """A time as a person writes it, or a duration from `now`."""
    try:
        return now + _common.duration(text)
    except UserError:
        pass
    try:
        return parse_when(text, now, zone(zone_name))
    except UserError as error:
        raise refusal(_SPELLING, field, f"is not valid. {error}") from None
