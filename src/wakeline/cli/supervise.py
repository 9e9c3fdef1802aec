import re
import signal
import time
from contextlib import suppress
from typing import Any

import click
from click.shell_completion import CompletionItem

from wakeline.actions import plans, supervise, tasks
from wakeline.cli import _backlog, _common, _completing, _relay
from wakeline.core.durations import parse_duration
from wakeline.core.errors import UserError
from wakeline.core.text import plain
from wakeline.core.times import parse_when
from wakeline.features.task.rounds import DEFAULT_ROUNDS, Mode, Task

_ACTIONS = ("status", "stop", "force_stop")


class _Supervise(click.Command):
    """What follows `--` is the host's, so it must never be taken for the prompt."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["host_flags"], ctx.meta["has_host_flags"] = args[cut + 1 :], "--" in args
        own = args[:cut]
        # No option has a space in its name, so "- mend this" or "--x fails" is the prompt.
        valued = {o for p in self.params if not getattr(p, "is_flag", True) for o in p.opts}
        for index, word in enumerate(own):
            if re.match(r"-[^=]*\s", word) and not (index and own[index - 1] in valued):
                rest = super().parse_args(ctx, [*own[:index], "PROMPT", *own[index + 1 :]])
                ctx.params["text"] = word
                return rest
        return super().parse_args(ctx, own)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "PROMPT", "[-- HOST_FLAGS...]"]


def _task_names(
    ctx: click.Context, param: click.Parameter, start: str
) -> list[CompletionItem[str]]:
    is_steering = any(ctx.params.get(action) for action in _ACTIONS)
    return _completing.session_names(ctx, param, start) if is_steering else []


@click.command(cls=_Supervise)
@click.argument("text", metavar="PROMPT", required=False, shell_complete=_task_names)
@click.option("--prompt-file", type=click.File("rb"), help="Read the prompt from this file.")
@click.option(
    "--host",
    type=_relay.HostList(),
    help="Default: the one last used. A,B: B takes over at a limit.",
)
@click.option("--label", help="A name for the task.")
@_common.session_option_for("Adopt this closed session.")
@click.option("--until", metavar="COMMAND", help="Done when this shell command succeeds.")
@click.option("--once", is_flag=True, help="Done when a turn finishes normally.")
@click.option("--forever", is_flag=True, help="Go on until stopped.")
@click.option(
    "--max-rounds",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help=f"Default: {DEFAULT_ROUNDS}, and none with --forever.",
)
@click.option("--deadline", metavar="WHEN", help="Stop after this long (8h), or then (07:00).")
@click.option("--stall-after", type=_common.Duration(), help="Restart after such silence (10m).")
@click.option("--tool-timeout", type=_common.Duration(), help="The longest tool call (1h).")
@_backlog.options
@click.option("--fg", is_flag=True, help="Stay, show progress, and print the final answer.")
@click.option("--status", is_flag=True, help="Report on the folder's task, or the one named.")
@click.option("--stop", is_flag=True, help="Stop that task after this round.")
@click.option("--force-stop", is_flag=True, help="Stop that task and its processes now.")
@_common.json_option
@_common.state_dir_option
def command(text: str | None, **options: Any) -> None:
    """Have an agent work on PROMPT, unattended, until it is done. With -, read it from stdin.

    The task rides out usage limits, hangs, errors and a full context, in one session.
    With --fg the exit code is 0 done, 1 failed, 3 blocked, or 4 out of budget.
    """
    if any(options[action] for action in _ACTIONS):
        _steer(text, options)
    ctx = click.get_current_context()
    options = _backlog.with_defaults(ctx, options)
    deadline, allowed = _deadline(options["deadline"])
    terms = {**_terms(options), "deadline": deadline}
    order = supervise.Order(
        _backlog.prompt(text, options),
        terms,
        options["host"],
        options["session"],
        ctx.meta["host_flags"],
        has_flags=ctx.meta["has_host_flags"],
        allowed=allowed,
    )
    order = _backlog.completed(order, options)
    if order.plan and options["dry_run"]:
        _common.show(plans.dry_run(order.plan))
    task, notes = supervise.start(order)
    if options["fg"]:
        for note in notes:
            click.echo(plain(note), err=True)
        _stay(task)
    _common.show(supervise.started(task, notes))


def _steer(text: str | None, options: dict[str, Any]) -> None:
    names = [name for name in (text, options.pop("label"), options.pop("session")) if name]
    given = [f"--{name.replace('_', '-')}" for name, value in options.items() if value]
    if len(given) > 1 or len(names) > 1:
        raise click.UsageError(f"{' and '.join(given + names)} do not go together.")
    name = names[0] if names else None
    if not options["status"]:
        _common.show(tasks.stop(name, options["force_stop"]))
    _common.show(tasks.show(name))


def _terms(options: dict[str, Any]) -> dict[str, Any]:
    ends: tuple[Mode, ...] = ("until", "once", "forever")
    chosen = [end for end in ends if options[end] not in (None, False)]
    if len(chosen) > 1:
        raise click.UsageError("Give only one of --until, --once and --forever.")
    for name in ("until", "session"):
        if options[name] is not None and not options[name].strip():
            raise click.UsageError(f"--{name} is empty.")
    for name in ("stall_after", "tool_timeout"):
        if options[name] is not None and options[name] < 1:
            raise click.UsageError(f"--{name.replace('_', '-')} is at least 1s.")
    return {
        "mode": chosen[0] if chosen else "signal",
        "label": options["label"] or "",
        "until": options["until"] or "",
        "max_rounds": options["max_rounds"] or (None if options["forever"] else DEFAULT_ROUNDS),
        "stall_after": options["stall_after"],
        "tool_timeout": options["tool_timeout"],
    }


def _deadline(text: str | None) -> tuple[float | None, float | None]:
    """A moment, or else a duration, which counts from the task's start."""
    if text is None:
        return None, None
    try:
        allowed = parse_duration(text)
        return (None, allowed) if allowed else (time.time(), None)
    except UserError:
        try:
            return parse_when(text, time.time(), _common.local_zone()), None
        except UserError as error:
            problem = f"{error.message} Give a duration such as 8h, or a time such as 07:00."
            raise click.BadParameter(problem, param_hint="--deadline") from error


def _stay(task: Task) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        tasks.follow(task.id, lambda text: click.echo(text, err=True))
    except KeyboardInterrupt:
        click.echo("Stopping the task...", err=True)
        with suppress(UserError):  # it has just ended, or is slow to; the report says which
            tasks.stop(task.id, force=True)
    result = tasks.outcome(task.id)
    click.echo(plain(result.text), err=True)
    _common.show(result._replace(text=result.data["answer"] or ""))
