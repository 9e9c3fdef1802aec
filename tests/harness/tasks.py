"""What a scripted agent needs in order to take part in a task."""

import re

from wakeline.hosts.fakes import Say


def code_in(text):
    return re.findall(r"code is ([0-9a-f]{8})\.", text)[-1]


def ending(answer="All done.", word="DONE", **options):
    """A final answer with the end signal of the round that it is given in."""
    return Say(lambda request: f"{answer}\n\n{word} {code_in(str(request.body))}", **options)


def supervise(host, *args, flags=None, **options):
    """Run `wakeline supervise`; by default the agent's shell may run anything."""
    flags = host.unrestricted() if flags is None else flags
    return host.box.wakeline("supervise", "--host", host.name, *args, "--", *flags, **options)


def task(box, *name):
    return box.json("supervise", "--status", *name)


def wait_task(box, *name, **fields):
    def matches():
        found = task(box, *name)
        assert found["state"] in ("running", fields.get("state")), found
        return fields.items() <= found.items() and found

    return box.wait(matches, 100, f"a task with {fields}")
