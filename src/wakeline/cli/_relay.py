"""Reading `--host A,B` and `--flags HOST=FLAGS`."""

import shlex
from collections.abc import Collection, Sequence
from typing import Any

import click

from wakeline import hosts
from wakeline.actions.relaying import Relaying


class HostList(click.Choice[str]):
    """One host, or several with commas between them."""

    def __init__(self) -> None:
        super().__init__(hosts.NAMES)

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        names = []
        for name in value.split(","):
            names.append(super().convert(name.strip(), param, ctx))
        if len(set(names)) < len(names):
            twice = "a host is listed twice, but a task never goes on with another of its accounts."
            self.fail(twice, param, ctx)
        return ",".join(names)


def relaying(given: dict[str, Any], typed: Collection[str]) -> Relaying:
    listed = given["host"].split(",") if given["host"] else []
    return Relaying(listed, _flags(given["flags"]), given["switch_after"], typed)


def _flags(values: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for value in values:
        host, equals, flags = value.partition("=")
        if not equals or host not in hosts.NAMES:
            problem = f"give HOST=FLAGS, where HOST is one of {', '.join(hosts.NAMES)}."
            raise click.BadParameter(problem, param_hint="--flags")
        if host in found:
            problem = f"{host} is named twice; give all of its flags at once."
            raise click.BadParameter(problem, param_hint="--flags")
        try:
            found[host] = shlex.split(flags)
        except ValueError as error:
            problem = f"those of {host} cannot be split as a shell would: {error}."
            raise click.BadParameter(problem, param_hint="--flags") from error
    return found
