import click

from wakeline.actions import callers, sandbox_requests
from wakeline.cli._common import json_option, name_argument, session_option, show, state_dir_option


@click.command()
@name_argument("target", required=False)
@click.option("--all", "everything", is_flag=True, help="Every open wake.")
@click.option("--kill", is_flag=True, help="Also end a job's processes.")
@session_option
@json_option
@state_dir_option
def command(target: str | None, everything: bool, kill: bool, session: str | None) -> None:
    """Cancel a wake, or all of a session's. By default, the calling agent's."""
    if "" in (target, session):  # as from an unset variable, which must not mean every wake
        raise click.UsageError("The name is empty. See the names with: wakeline status")
    if sum(map(bool, (target, everything, session))) > 1:
        raise click.UsageError("Give only one of a name, --session and --all.")
    if not (target or everything or session or callers.agent()):
        raise click.UsageError("Name a wake or a session, or pass --all.")
    show(sandbox_requests.cancel(target or session, everything, kill))
