"""The options of `supervise` for a night's backlog, and their defaults by folder."""

import os
import time
from collections.abc import Callable
from typing import Any, BinaryIO, cast

import click
from click.core import ParameterSource

from wakeline import hosts
from wakeline.actions import plans
from wakeline.actions.ceilings import Ceilings
from wakeline.actions.gating import Gating
from wakeline.actions.queueing import Queueing
from wakeline.actions.supervise import Order
from wakeline.actions.trees import Branching
from wakeline.cli import _common, _completing, _prompts, _relay
from wakeline.core.amounts import parse_dollars, parse_tokens
from wakeline.core.errors import UserError
from wakeline.core.task_defaults import for_folder
from wakeline.core.times import parse_when
from wakeline.store import settings
from wakeline.system import paths


class _Amount(click.ParamType[float]):
    name = "amount"

    def __init__(self, parse: Callable[[object], float]) -> None:
        self._parse = parse

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(f"{value!r} is not {error}.", param, ctx)


# Each has None as its own default, so that "not given" can be told from "off".
_OPTIONS = (
    click.option("--queue/--no-queue", default=None, help="Wait for a free place, in order."),
    click.option("--at", metavar="TIME", help="Join the queue then, such as 01:00 or reset."),
    click.option(
        "--after",
        metavar="NAME",
        shell_complete=_completing.session_names,
        help="Join the queue when that task is done.",
    ),
    click.option(
        "--worktree/--no-worktree", default=None, help="Work on a branch, in a folder of its own."
    ),
    click.option("--base", metavar="REF", help="Start the branch there. Default: HEAD."),
    click.option("--commit/--no-commit", default=None, help="Commit there after each round."),
    click.option("--check", metavar="COMMAND", help="The agent is done only if this passes."),
    click.option("--prepare", metavar="COMMAND", help="Run this before the first round."),
    click.option(
        "--check-outside/--no-check-outside",
        default=None,
        help="Run those two outside the agent's sandbox.",
    ),
    click.option(
        "--plan",
        type=click.Path(dir_okay=False, allow_dash=True),
        help="A Markdown checklist: a session for each item.",
    ),
    click.option(
        "--keep-going/--no-keep-going", default=None, help="Park an item that needs you, and go on."
    ),
    click.option("--dry-run", is_flag=True, help="List the plan's items, and add nothing."),
    click.option("--flags", multiple=True, metavar="HOST=FLAGS", help="One listed host's flags."),
    click.option(
        "--switch-after",
        type=_common.Duration(),
        help="Go on with the next host if the reset is further off (30m).",
    ),
    click.option(
        "--max-tokens",
        metavar="COUNT",
        type=_Amount(parse_tokens),
        help="Stop at this many tokens, such as 5M. Cached ones and subagents count.",
    ),
    click.option(
        "--max-cost",
        metavar="DOLLARS",
        type=_Amount(parse_dollars),
        help="Stop at this cost, by the host's own figures.",
    ),
)
# The options that can have a default, each with those that set the default aside if they are given.
_DEFAULTS: dict[str, tuple[str, ...]] = {
    "queue": (),
    "keep_going": (),
    "host": ("session", "after"),
    "flags": ("session", "after", "--"),
    "switch_after": (),
    "worktree": ("session",),
    "base": ("after",),
    "commit": (),
    "check": ("until", "once", "forever"),
    "prepare": (),
    "check_outside": (),
    "max_tokens": (),
    "max_cost": (),
}


def options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def completed(order: Order, given: dict[str, Any]) -> Order:
    """The order with what these options add to it."""
    order = order._replace(branching=_branching(given))
    order = _with_plan(order, given)
    relaying = _relay.relaying(given, _typed("flags", "switch_after"))
    order = order._replace(relay=relaying, host=next(iter(relaying.hosts), None))
    order = order._replace(bounds=Ceilings(given["max_tokens"], given["max_cost"]))
    return order._replace(queue=_queueing(given), gate=_gating(given))


def prompt(text: str | None, given: dict[str, Any]) -> str:
    """A plan needs none."""
    if given["plan"] is not None and text is None and given["prompt_file"] is None:
        return ""
    return _prompts.read(text, given["prompt_file"])


def with_defaults(ctx: click.Context, given: dict[str, Any]) -> dict[str, Any]:
    """A default that is wrong stops the task, which might otherwise lack a ceiling."""
    current, where = settings.load(hosts.NAMES), f"[[task_defaults]] in {paths.settings_file()}"
    bounding = ("task_defaults", "tokens_per_day")
    wrong = [line for line in current.problems if any(name in line for name in bounding)]
    if current.problems and settings.is_unreadable_with(bounding, hosts.NAMES):
        wrong = list(current.problems)
    if wrong:
        raise UserError("bad_setting", wrong[0], "Mend it, and add the task again.")
    params = {param.name: param for param in ctx.command.params}
    typed = {name for name in given if ctx.get_parameter_source(name) != ParameterSource.DEFAULT}
    typed |= {"--"} if ctx.meta["has_host_flags"] else set()
    filled = dict(given)
    for name, value in for_folder(current.task_defaults, os.path.realpath(os.getcwd())).items():
        if name not in _DEFAULTS:
            message = f"{where} has {name}, which is none of: folder, {', '.join(_DEFAULTS)}."
            raise UserError("bad_setting", message, "Mend it, and add the task again.")
        if not typed & {name, *_DEFAULTS[name]}:
            try:
                is_one_of_many = params[name].multiple and isinstance(value, str)
                filled[name] = params[name].type_cast_value(
                    ctx, [value] if is_one_of_many else value
                )
            except click.BadParameter as error:
                message = f"{where} has a wrong {name}: {error.message}"
                raise UserError("bad_setting", message, "Mend it.") from error
    return filled


def _branching(given: dict[str, Any]) -> Branching:
    source = click.get_current_context().get_parameter_source
    flags = {"base": "--base", "commit": "--commit" if given["commit"] else "--no-commit"}
    typed = [flag for name, flag in flags.items() if source(name) != ParameterSource.DEFAULT]
    return Branching(given["worktree"], given["base"], given["commit"] is not False, typed)


def _gating(given: dict[str, Any]) -> Gating:
    for name in ("check", "prepare"):
        if given[name] is not None and not given[name].strip():
            raise click.UsageError(f"--{name} is empty. For no command, give: --{name} 'exit 0'")
    if given["check"] and (given["until"] or given["once"] or given["forever"]):
        raise click.UsageError("--check does not go with --until, --once or --forever.")
    return Gating(given["check"] or "", given["prepare"] or "", bool(given["check_outside"]))


def _with_plan(order: Order, given: dict[str, Any]) -> Order:
    if given["plan"] is None:
        if needing := _typed("keep_going", "dry_run"):
            raise click.UsageError(f"--{needing[0].replace('_', '-')} needs --plan.")
        return order
    if clashing := _typed("until", "once", "forever", "session"):
        why = "each item has a fresh session, and ends when the agent says done"
        raise click.UsageError(f"--plan does not go with --{clashing[0]}: {why}.")
    try:
        with click.open_file(given["plan"], "rb") as file:
            checklist = plans.read(_prompts.read(None, cast(BinaryIO, file)))
    except OSError as error:
        problem = f"{given['plan']!r} cannot be read: {error.strerror}."
        raise click.BadParameter(problem, param_hint="--plan") from error
    return order._replace(plan=checklist, keep_going=bool(given["keep_going"]))


def _typed(*names: str) -> list[str]:
    source = click.get_current_context().get_parameter_source
    return [name for name in names if source(name) != ParameterSource.DEFAULT]


def _queueing(given: dict[str, Any]) -> Queueing:
    at, after = given["at"], given["after"]
    if after is not None and not after.strip():
        raise click.UsageError("--after is empty.")
    if at is not None and at.strip().lower() == "reset":
        at = "reset"
    elif at is not None:
        at = parse_when(at, time.time(), _common.local_zone())
    return Queueing(bool(given["queue"]), at, after)
