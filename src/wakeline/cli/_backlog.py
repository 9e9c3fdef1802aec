"""The options of `supervise` for a night's backlog, and their defaults by folder."""

import os
import time
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from wakeline import hosts
from wakeline.actions.gating import Gating
from wakeline.actions.queueing import Queueing
from wakeline.actions.supervise import Order
from wakeline.actions.trees import Branching
from wakeline.cli import _common, _completing
from wakeline.core.errors import UserError
from wakeline.core.task_defaults import for_folder
from wakeline.core.times import parse_when
from wakeline.store import settings
from wakeline.system import paths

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
)
# The options that can have a default, each with those that set the default aside if they are given.
_DEFAULTS: dict[str, tuple[str, ...]] = {
    "queue": (),
    "worktree": ("session",),
    "base": ("after",),
    "commit": (),
    "check": ("until", "once", "forever"),
    "prepare": (),
    "check_outside": (),
}


def options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def completed(order: Order, given: dict[str, Any]) -> Order:
    """The order with what these options add to it."""
    order = order._replace(branching=_branching(given))
    return order._replace(queue=_queueing(given), gate=_gating(given))


def with_defaults(ctx: click.Context, given: dict[str, Any]) -> dict[str, Any]:
    """A default that is wrong stops the task, which might otherwise lack a ceiling."""
    current, where = settings.load(hosts.NAMES), f"[[task_defaults]] in {paths.settings_file()}"
    if wrong := [problem for problem in current.problems if "task_defaults" in problem]:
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
                filled[name] = params[name].type_cast_value(ctx, value)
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


def _queueing(given: dict[str, Any]) -> Queueing:
    at, after = given["at"], given["after"]
    if after is not None and not after.strip():
        raise click.UsageError("--after is empty.")
    if at is not None and at.strip().lower() == "reset":
        at = "reset"
    elif at is not None:
        at = parse_when(at, time.time(), _common.local_zone())
    return Queueing(bool(given["queue"]), at, after)
