import sys
from typing import BinaryIO

import click

from wakeline.actions import queueing, reviewing, supervise, tasks
from wakeline.cli import _completing, _prompts
from wakeline.cli._common import everywhere_options, json_option, show, state_dir_option, time_limit

name_argument = click.argument("name", shell_complete=_completing.session_names)


@click.group("task")
def command() -> None:
    """List, review and change tasks. `wakeline supervise` adds one."""


@command.command("list")
@everywhere_options
@json_option
@state_dir_option
def list_tasks(everywhere: bool, timeout: float | None) -> None:
    """List every task, ended ones too, oldest first."""
    limit = time_limit(everywhere, timeout)
    if limit:
        from wakeline.cli import _everywhere

        show(_everywhere.task_list(limit))
    show(tasks.listing())


@command.command("show")
@name_argument
@json_option
@state_dir_option
def show_task(name: str) -> None:
    """Show where a task stands, and its last answer."""
    show(tasks.show(name))


@command.command()
@name_argument
@click.option("--stat", is_flag=True, help="Only list the files, with their counts of lines.")
@json_option
@state_dir_option
def diff(name: str, stat: bool) -> None:
    """Show all that a task has changed in its worktree, committed or not."""
    show(reviewing.diff(name, stat))


@command.command()
@name_argument
@click.option("--force", is_flag=True, help="Even if uncommitted or unmerged work is lost.")
@json_option
@state_dir_option
def drop(name: str, force: bool) -> None:
    """Remove a task's worktree and its branch. No other command does."""
    show(reviewing.drop(name, force))


@command.command()
@name_argument
@click.argument("text", metavar="[PROMPT]", required=False)
@click.option("--prompt-file", type=click.File("rb"), help="Read the prompt from this file.")
@json_option
@state_dir_option
def edit(name: str, text: str | None, prompt_file: BinaryIO | None) -> None:
    """Change a queued task's prompt. With none, your editor opens; with -, stdin is read."""
    if text is None and prompt_file is None and sys.stdin.isatty():
        before = queueing.prompt_of(name)
        text = click.edit(before, extension=".md") or before
    prompt = _prompts.read(text, prompt_file)
    supervise.check_prompt(prompt)
    show(queueing.edit(name, prompt))


@command.command()
@name_argument
@click.argument("position")
@json_option
@state_dir_option
def move(name: str, position: str) -> None:
    """Move a queued task to POSITION in the queue: a number from 1, first or last."""
    number = {"first": "1", "last": str(sys.maxsize)}.get(position, position)
    if not (number.isascii() and number.isdigit() and len(number) < 20 and int(number)):
        raise click.BadParameter("give a number from 1, first or last.", param_hint="POSITION")
    show(queueing.move(name, int(number)))


@command.command()
@name_argument
@click.option("--force", is_flag=True, help="End its round now, with the round's processes.")
@json_option
@state_dir_option
def stop(name: str, force: bool) -> None:
    """Stop a task after this round, or take it out of the queue. Its work is kept."""
    show(tasks.stop(name, force))
