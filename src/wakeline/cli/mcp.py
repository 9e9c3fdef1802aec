"""Only the help: `wakeline.__main__` starts the server itself, without loading click."""

import click

from wakeline import hosts


@click.command()
@click.option("--host", type=click.Choice(hosts.NAMES), help="The host that starts this server.")
@click.option("--session", "--thread", metavar="ID", help="Bind a manual client to this session.")
@click.option("--state-dir", metavar="DIR", help="Use this state folder.")
def command(**_: str | None) -> None:
    """Serve wakeline's MCP tools on stdio. Hosts start this by themselves."""
    raise click.UsageError("Put mcp first: wakeline mcp [OPTIONS]")
