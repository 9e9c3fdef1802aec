"""`--everywhere`: ask all machines side by side, and merge their rows with this one's."""

import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from wakeline.core.errors import UserError
from wakeline.core.text import one_line
from wakeline.machines import known, replies, scripts
from wakeline.machines.known import Machine
from wakeline.machines.links import Deadline, Link
from wakeline.machines.ssh import NoAnswer

Row = dict[str, Any]

_ROWS = ("wakes", "sessions", "accounts", "tasks", "history")


class Reply(NamedTuple):
    machine: str | None  # None is this one
    data: Row  # empty if there is an error
    error: str | None = None

    @property
    def title(self) -> str:
        return self.machine or known.HERE


def ask_all(verb: str, flags: Sequence[str], here: Callable[[], Row], limit: float) -> list[Reply]:
    """This machine's reply, which `here` gives, and then the others' by name."""
    machines, deadline = known.every(), Deadline(limit)
    links = {machine: Link(machine.destination) for machine in machines}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no ssh is left behind
    with ThreadPoolExecutor(len(machines) or 1) as pool:
        try:
            asked = [pool.submit(ask, m, links[m], verb, flags, deadline) for m in machines]
            return [ask_here(here), *(question.result() for question in asked)]
        finally:
            for link in links.values():
                link.close()


def ask(machine: Machine, link: Link, verb: str, flags: Sequence[str], deadline: Deadline) -> Reply:
    try:
        answer = link.ask(scripts.to_run(machine, [*verb.split(), "--json", *flags]), deadline)
        return Reply(machine.name, replies.read(machine, verb, answer))
    except (NoAnswer, UserError) as cause:
        return Reply(machine.name, {}, str(cause))


def ask_here(here: Callable[[], Row]) -> Reply:
    try:
        return Reply(None, here())
    except (UserError, OSError) as error:
        return Reply(None, {}, one_line(str(error), 600))


def merge(verb: str, answers: Sequence[Reply]) -> Row:
    """This machine's reply, with everybody's rows. What is not a row goes under `machines`."""
    shape = replies.SHAPES[verb]
    lists = [name for name in _ROWS if name in shape]
    merged = dict(answers[0].data)
    for name in lists:
        merged[name] = [
            {**row, "machine": reply.machine}
            for reply in answers
            for row in reply.data.get(name, ())
        ]
    others = [name for name in shape if name not in lists]
    merged["machines"] = [
        {"name": reply.machine, "error": reply.error, **{k: reply.data.get(k) for k in others}}
        for reply in answers
        if reply.machine or reply.error
    ]
    return merged


def for_screen(reply: Reply) -> Reply:
    if not reply.machine:
        return reply
    return reply._replace(data=replies.for_screen(reply.machine, reply.data))
