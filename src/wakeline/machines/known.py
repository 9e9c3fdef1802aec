"""The machines that the user has added: a file in the state folder, closed to agents' shells."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from wakeline.actions import callers
from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.system import files, locks, paths

FILE = "known-machines.json"
DAMAGED = "damaged_machines"  # the code of the error for a file that cannot be read
HERE = "here"  # stands for this machine in a merged view
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")
# ssh puts the host and the user into a ProxyCommand unquoted, so neither may hold shell syntax.
_DESTINATION = re.compile(r"[\w\[:][\w.@:%/+\[\]-]{0,299}")


class Machine(NamedTuple):
    name: str
    destination: str  # as `ssh` takes it
    program: str = ""  # its wakeline
    path: str = ""  # the folders that its user's own shell has on PATH
    state_dir: str = ""  # only if that shell names one


def every() -> list[Machine]:
    callers.require_right_to_reach_machines()
    path = paths.state(FILE)
    try:
        return _parse(files.read(path) or b"[]")
    except (ValueError, RecursionError) as cause:
        hint = "Mend it, or delete it and add the machines again."
        message = f"{path} is damaged: {str(cause).removesuffix('.')}."
        raise UserError(DAMAGED, message, hint) from None


def _parse(data: bytes) -> list[Machine]:
    entries = json.loads(data)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("it is not a list of machines")
    machines: dict[str, Machine] = {}
    for number, entry in enumerate(entries, 1):
        entry = {"path": "", "state_dir": "", **entry}
        for field in Machine._fields:
            if not isinstance(entry.get(field), str) or not entry[field].isprintable():
                raise ValueError(f'entry {number} needs a line of text as its "{field}"')
        machine = Machine(*(entry[field] for field in Machine._fields))
        try:
            check_name(machine.name)
            check_destination(machine.destination)
        except UserError as error:
            raise ValueError(f"in entry {number}, {error.message}") from None
        if machine.name in machines:
            raise ValueError(f"two machines are called {machine.name}")
        machines[machine.name] = machine
    return list(machines.values())


def named(name: str) -> Machine:
    machines = {machine.name: machine for machine in every()}
    if name == HERE:
        raise UserError(
            "unknown_machine", f"{HERE!r} stands for this machine.", "It needs no --on."
        )
    if name not in machines:
        choices = f"There are: {', '.join(machines)}. " if machines else ""
        hint = f"{choices}To add one, run: wakeline machines add DESTINATION"
        raise UserError("unknown_machine", f"No machine is called {one_line(name, 60)!r}.", hint)
    return machines[name]


def listing() -> Result:
    """It connects to none of them."""
    machines = every()
    names = max((len(machine.name) for machine in machines), default=0)
    places = max((len(machine.destination) for machine in machines), default=0)
    lines = [f"{m.name:<{names}}  {m.destination:<{places}}  {m.program}" for m in machines]
    nothing = "No machine has been added. To add one, run: wakeline machines add DESTINATION"
    return Result({"machines": list(map(fields, machines))}, "\n".join(lines) or nothing)


def fields(machine: Machine) -> dict[str, str]:
    return {"name": machine.name, "destination": machine.destination, "program": machine.program}


def remember(machine: Machine) -> None:
    with _changing() as machines:
        require_free_name(machine)
        machines[machine.name] = machine


def remove(name: str) -> Result:
    machine = named(name)
    with _changing() as machines:
        machines.pop(name, None)
    return Result(fields(machine), f"Removed {name}. Its wakeline and its wakes go on as before.")


def require_free_name(machine: Machine) -> None:
    """A machine may be added again under its name, to find its wakeline anew."""
    for other in every():
        if other.name == machine.name and other.destination != machine.destination:
            hint = f"Choose another with --name, or run: wakeline machines remove {other.name}"
            raise UserError("name_taken", f"{other.name} is the name of {other.destination}.", hint)


def check_name(name: str) -> None:
    if name == HERE:
        raise UserError("bad_name", f"{HERE!r} stands for this machine.", "Give another --name.")
    if not _NAME.fullmatch(name):
        hint = "Give a --name of up to 40 letters, digits, dots, dashes and underscores."
        raise UserError("bad_name", f"{one_line(name, 60)!r} cannot be a machine's name.", hint)


def check_destination(destination: str) -> None:
    shown = repr(one_line(destination, 60))
    hint = "Give HOST, USER@HOST or ssh://USER@HOST:PORT, and put ssh's options in its own config."
    if re.search(r"(^|@|//)-", destination):
        raise UserError("bad_destination", f"ssh would take {shown} for an option.", hint)
    has_bare_port = re.fullmatch(r"[^:]+:[0-9]+", destination)
    if has_bare_port or not _DESTINATION.fullmatch(destination):
        raise UserError("bad_destination", f"{shown} is not a destination for ssh.", hint)


@contextmanager
def _changing() -> Iterator[dict[str, Machine]]:
    """A script may add many machines side by side."""
    lock = locks.acquire(os.path.join(paths.folder(), f"{FILE}.lock"), patience=30)
    if lock is None:
        raise UserError("busy", "Another command is changing the machines.", "Try again.")
    try:
        machines = {machine.name: machine for machine in every()}
        yield machines
        entries = [machines[name]._asdict() for name in sorted(machines)]
        files.write(paths.state(FILE), json.dumps(entries, indent=2).encode())
    finally:
        os.close(lock)
