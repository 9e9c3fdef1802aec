"""What a scripted agent needs in order to take part in a task."""

import re

from wakeline.hosts.fakes import Say


def code_in(text):
    return re.findall(r"code is ([0-9a-f]{8})\.", text)[-1]


def ending(answer="All done.", word="DONE", **options):
    """A final answer with the end signal of the round that it is given in."""
    return Say(lambda request: f"{answer}\n\n{word} {code_in(str(request.body))}", **options)
