"""Options and questions that the installing verbs share."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.text import plain
from wakeline.setup.targets import Choice

yes_option = click.option("--yes", "-y", is_flag=True, help="Agree without being asked.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the change and make none.")
linger_option = click.option(
    "--linger/--no-linger",
    default=None,
    help="With systemd, keep waiting after logout. Default: ask.",
)


def choice_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that pick hosts, homes and scope, and pass them on as one `choice`."""

    @click.option(
        "--host",
        multiple=True,
        type=click.Choice(hosts.NAMES),
        help="Only this agent. Repeatable.",
    )
    @click.option(
        "--host-home",
        multiple=True,
        metavar="[HOST=]DIR",
        help="An agent's home other than the usual one. Repeatable.",
    )
    @click.option(
        "--scope",
        type=click.Choice(["user", "global", "project"]),
        help="Your own settings (user or global; the default), or one project's.",
    )
    @click.option(
        "--project-dir",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="The project. Default: the current folder.",
    )
    @functools.wraps(command)
    def with_choice(
        host: tuple[str, ...],
        host_home: tuple[str, ...],
        scope: str | None,
        project_dir: Path | None,
        **options: Any,
    ) -> None:
        if project_dir and scope not in (None, "project"):
            raise click.UsageError("--project-dir goes with --scope project.")
        project = project_dir or (Path.cwd() if scope == "project" else None)
        if project == Path.home().resolve():
            raise click.UsageError("Your home folder is not a project. Use --scope user.")
        command(choice=Choice(host, host_home, project), **options)

    return with_choice


def confirm(yes: bool) -> Callable[[str, str], bool]:
    """Asks on stderr, so that stdout holds the result alone."""

    def ask(text: str, question: str) -> bool:
        if text:
            click.echo(plain(text), err=True)
        if yes:
            return True
        click.echo(f"{question} [y/N] ", nl=False, err=True)
        if not (answer := sys.stdin.readline()):
            click.echo(err=True)
            raise UserError("no_answer", "Nobody answered, so nothing was changed.", "Use --yes.")
        return answer.strip().lower() in ("y", "yes")

    return ask
