import sys

import click

from wakeline.actions import callers
from wakeline.cli import _common, _installing
from wakeline.setup import editors, install
from wakeline.setup.targets import Choice


@click.command("setup")
@_installing.choice_options
@_installing.yes_option
@_installing.dry_run_option
@click.option("--no-service", is_flag=True, help="Do not start wakeline at login.")
@_installing.linger_option
@click.option(
    "--resume-editors/--no-resume-editors",
    default=None,
    help="Resume a closed editor's or app's sessions with their recorded rights. Default: ask.",
)
@click.option(
    "--extension/--no-extension",
    default=None,
    help="Let an experimental extension wake an idle agent that needs one. Default: ask.",
)
@click.option("--print", "by_hand", is_flag=True, help="Print the fragments for a manual install.")
@_common.state_dir_option
@_common.json_option
def command(
    choice: Choice,
    yes: bool,
    dry_run: bool,
    no_service: bool,
    linger: bool | None,
    resume_editors: bool | None,
    extension: bool | None,
    by_hand: bool,
) -> None:
    """Connect wakeline to the installed agents.

    Shows what will change and asks first. Files are backed up, and it is safe to repeat.
    """
    if by_hand:
        _common.show(install.fragments(choice, extension))
    ask = _installing.confirm(yes)
    if resume_editors:
        callers.require_right_to_accept_rights()
    # Neither --yes nor a piped "y" may accept lost rights, or turn on what is experimental.
    has_person = sys.stdin.isatty() and not yes and not callers.agent()
    result = install.setup(
        choice,
        ask,
        dry_run=dry_run,
        with_service=not no_service,
        linger=linger,
        resume_editors=editors.Offer(resume_editors, ask if has_person else None),
        extension=editors.Offer(extension, ask if has_person and not dry_run else None),
    )
    _common.show(result)
