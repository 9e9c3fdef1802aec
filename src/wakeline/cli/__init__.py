"""The command line. Each module here is one verb and exposes it as `command`."""

import importlib
import io
import json
import os
import sys
from typing import Any

import click

from wakeline import __version__
from wakeline.cli import _completing, _help, _on
from wakeline.core.errors import UserError
from wakeline.core.text import plain
from wakeline.system import paths

_completing.register()


class _Verbs(click.Group):
    """Loads a verb only when it is used, and prints expected failures without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (name.removesuffix(".py") for name in os.listdir(os.path.dirname(__file__)))
        return sorted(name.replace("_", "-") for name in names if name[0].isalpha())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, _on.with_end_of_options(args))
        except click.NoSuchOption as error:
            raise _on.explained(error) from None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if ctx.params.get("machine") is not None and not ctx.resilient_parsing:
            return args[0], _on.Elsewhere(args[0]), args
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click knows no verb that is not loaded
            known = [*self.list_commands(ctx), "--help", "--version"]
            raise click.NoSuchCommand(error.command_name, possibilities=known, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _help.write_groups(formatter, self.list_commands(ctx))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except click.NoSuchOption as error:
            raise _on.explained(error) from None
        except OSError as error:
            failure = UserError("system_error", f"{error}.", "Run: wakeline doctor")
        except UserError as error:
            failure = error
        if ctx.meta.get("json"):
            fields = {"code": failure.code, "message": failure.message, "hint": failure.hint}
            click.echo(json.dumps({"error": fields}))
        click.echo(plain(f"wakeline: {failure.for_terminal}\n{failure.hint}".strip()), err=True)
        ctx.exit(failure.exit_code)


@click.group(
    cls=_Verbs,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND] [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="wakeline %(version)s")
@click.option(
    "--on",
    "machine",
    metavar="NAME",
    shell_complete=_completing.machine_names,
    help="Run the command on that machine, through ssh.",
)
@click.option("--cd", "folder", metavar="DIR", help="With --on, the folder there.")
@click.pass_context
def main(ctx: click.Context, machine: str | None, folder: str | None) -> None:
    """Wake a coding agent's session at the right moment, once, with the rights it had.

    With no command, it shows the status.
    """
    # On Windows a pipe would get the ANSI code page, which no agent expects.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
    if folder is not None and machine is None:
        raise click.UsageError("--cd goes only with --on.")
    # It is taken out, so that a task's shells do not inherit it.
    if os.environ.pop(paths.OVER_SSH_VARIABLE, None):
        from wakeline.machines import host_places
        from wakeline.system import hang_ups

        host_places.take_on()
        hang_ups.watch_stdout()
    if ctx.invoked_subcommand is None and machine is not None:
        _on.run(ctx, [])
    if ctx.invoked_subcommand is None:
        from wakeline.cli import status

        if sys.stderr.isatty():
            ctx.call_on_close(lambda: click.echo(_help.POINTER, err=True))
        status.command.invoke(status.command.make_context("status", [], parent=ctx))
