"""`--host A,B` and `--flags`: which hosts may work on a task, and with which flags each."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wakeline.core.errors import UserError
from wakeline.core.model import EMPTY, Json, Session
from wakeline.features.task.relay import SWITCH_AFTER, Leg, Relay


class Relaying(NamedTuple):
    hosts: Sequence[str] = ()
    flags: Mapping[str, Sequence[str]] = EMPTY  # by host
    switch_after: float | None = None
    typed: Collection[str] = ()  # of the last two; a default that does not apply is no mistake

    def applies(self) -> bool:
        return len(self.hosts) > 1


def inherited(own: Relaying, leader: Json) -> Relaying:
    """What a follower is not given, it has from the relay of the task that it follows."""
    hosts = own.hosts or [leg["host"] for leg in leader["hosts"]]
    flags = {leg["host"]: leg["flags"] for leg in leader["hosts"] if leg["host"] in hosts}
    switch_after = own.switch_after if "switch_after" in own.typed else leader["switch_after"]
    return own._replace(hosts=hosts, flags={**flags, **own.flags}, switch_after=switch_after)


def check(relaying: Relaying, has_dashes: bool, adopts: bool) -> None:
    """`has_dashes` says that the command had a `--`."""
    hosts, has_flags = relaying.hosts, "flags" in relaying.typed
    example = " ".join(f"--flags '{host}=FLAGS'" for host in hosts)
    if adopts and (relaying.applies() or has_flags):
        message = "--session goes neither with a list of hosts nor with --flags."
        raise UserError("bad_flags", message, "Give the session's flags after --.")
    if has_dashes and (relaying.applies() or has_flags):
        message = "-- FLAGS goes neither with a list of hosts nor with --flags."
        raise UserError("bad_flags", message, f"Give each host its own: {example}")
    if has_flags and (unlisted := [host for host in relaying.flags if host not in hosts]):
        message = f"--flags names {unlisted[0]}, but the task is for {', '.join(hosts)}."
        raise UserError("bad_flags", message, "List it in --host, or leave its flags out.")
    if relaying.applies() and (bare := [host for host in hosts if host not in relaying.flags]):
        message = f"Each listed host needs its own flags, and {bare[0]} has none."
        hint = f"Add --flags '{bare[0]}=FLAGS', or for its defaults: --flags {bare[0]}="
        raise UserError("bad_flags", message, hint)
    if "switch_after" in relaying.typed and not relaying.applies():
        message = "--switch-after needs a second host."
        raise UserError("one_host", message, "List them in --host, with commas.")


def column(relaying: Relaying, sessions: Sequence[Session]) -> Relay:
    """`sessions` are new ones, one for each host."""
    legs = [
        Leg(
            host=each.host,
            home=each.home,
            launch=each.launch or {},
            flags=list(relaying.flags[each.host]),
        )
        for each in sessions
    ]
    switch_after = SWITCH_AFTER if relaying.switch_after is None else relaying.switch_after
    return {"hosts": legs, "switch_after": switch_after}
