"""Completing names, in the real shells."""

import json
import re
from types import SimpleNamespace

import click
import pytest
from harness.records import titled
from harness.tui import Tui

from wakeline import cli
from wakeline.machines import known

SHELLS = {
    "bash": (["bash", "--norc"], 'eval "$(wakeline completion bash)"'),
    "zsh": (["zsh", "-f"], 'autoload compinit; compinit -uD; eval "$(wakeline completion zsh)"'),
    "fish": (["fish", "--no-config"], "wakeline completion fish | source"),
}
AWKWARD = '$(touch ran) `touch ran` it\'s "so", a:b; * \\n !! (x) ~ #'
# What is typed before Tab, and the title that it is completed to.
CASES = {
    "Pla": "Plain",
    "Mend": f"Mend \x1b[31m{AWKWARD}\nend",
    "'Single q": f"Single quoted {AWKWARD}",
    '"Double q': f"Double quoted {AWKWARD}",
    r"Back\ s": "Back slash, 日本語",
    "lower": "Lower case",
}


@pytest.mark.hosts  # for tmux and the shells
@pytest.mark.parametrize("shell", SHELLS)
def test_a_completed_title_reaches_wakeline_as_text(box, shell):
    made = {typed: titled(title, box.project) for typed, title in CASES.items()}
    program, loading = SHELLS[shell]
    tui = Tui(SimpleNamespace(box=box, name=shell), shell, program, env={"LANG": "C.UTF-8"})

    def enter(number, keys):
        """A shell may drop what is typed ahead, so each line waits for the one before it."""
        tui.keys(*keys, f" >out{number}; echo done''{number}", "Enter")
        tui.wait_for(re.compile(rf"(?m)^done{number}\s*$"))
        return (box.project / f"out{number}").read_text()

    enter(0, [f"{loading}; true"])
    for number, (typed, session) in enumerate(made.items(), 1):
        printed = enter(number, [f"wakeline explain --json {typed}", "Tab"])
        explained = json.loads(printed)
        assert explained["session_id"] == session.id
        # A mere start would have found it too.
        assert re.search(rf"(#|end|Plain|語|case)['\" ]* >out{number}", tui.screen())
    assert not (box.project / "ran").exists()


def takers(command, words):
    """Each argument and option that takes a name."""
    for parameter in command.params:
        if "--session" in parameter.opts or parameter.human_readable_name in ("NAME", "[NAME]"):
            yield words, parameter
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from takers(command.get_command(context, name), f"{words} {name}")


def test_every_command_that_takes_a_name_offers_the_names(box):
    titled("Fix the cart", box.project)
    box.wakeline("schedule", "add", "--session", "Fix", "--every", "1d", "--name", "Fix CI", "Go.")
    known.remember(known.Machine("fixture", "you@fixture"))
    offers = {
        f"{words} {parameter.name}": parameter.shell_complete(click.Context(cli.main), "fix")
        for words, parameter in takers(cli.main, "wakeline")
        if words != "wakeline mcp"  # which is written into a client's settings, not typed
    }
    names = {place: [item.value for item in items] for place, items in offers.items()}
    assert len(names) > 20 and [place for place in names if not names[place]] == []
    assert names["wakeline cancel target"] == ["Fix the cart", "Fix CI"]
    assert names["wakeline machines remove name"] == ["fixture"]
    assert names["wakeline send session"] == ["Fix the cart"]
    assert names["wakeline schedule pause schedule_id"] == ["Fix CI"]
