"""Only the help: `wakeline.__main__` starts the server itself, without loading click."""

import click

from wakeline import hosts


@click.command()
@click.option(
    "--host", type=click.Choice(hosts.NAMES), help="The agent that starts it and names the session."
)
@click.option(
    "--session", "--thread", metavar="ID", help="For any other client: the session it acts for."
)
@click.option("--state-dir", metavar="DIR", help="Use this state folder.")
def command(**_: str | None) -> None:
    """Serve the MCP tools, with which an agent schedules prompts, on stdio.

    You need not run this: after `wakeline setup`, each agent starts it by itself. To use the tools
    from another MCP client, have it run `wakeline mcp --session ID`.
    """
    raise click.UsageError("Put mcp first: wakeline mcp [OPTIONS]")
