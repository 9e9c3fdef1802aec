"""What a newcomer meets: the help, a slip of the finger, and the end of `setup`."""

import re
import shlex

import click
import pytest
from harness.scene import filling, keep_daemon_away, owe

from wakeline import cli
from wakeline.cli import _help

ENTRIES = [entry for entries in _help.GROUPS.values() for entry in entries]
COMMANDS = cli.main.list_commands(click.Context(cli.main))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_in_one_group_with_a_sentence_and_an_example_that_parses(name):
    [entry] = [entry for entry in ENTRIES if entry.command == name]
    assert re.fullmatch(r"[A-Z].*\.", entry.sentence)
    command, words = cli.main, shlex.split(entry.example())[1:]
    while isinstance(command, click.Group):
        name, command, words = command.resolve_command(click.Context(command), words)
    command.make_context(name, words)


def test_the_help_cuts_no_sentence_and_breaks_no_example(box):
    text = box.wakeline("--help").stdout
    assert all(f"\n{heading}:\n" in text for heading in _help.GROUPS)
    for entry in (entry for entry in ENTRIES if entry.command in COMMANDS):
        sentence, example = re.escape(entry.sentence), re.escape(entry.example())
        assert re.search(rf"\n  {entry.command} +{sentence}\n +\$ {example}\n", text)


@pytest.mark.parametrize(
    ("typed", "meant", "code"),
    [
        ("stauts", "'status'", 2),
        ("supervize x", "'supervise'", 2),
        ("help", "'--help'", 2),
        ("schedule lst", "'list'", 2),
        ("status --sesion x", "--session", 2),
        ("config keep_awak", "keep_awake?", 1),
        ("config Retry-Delay 5s", "retry_delay?", 1),
        ("config --unset hosts.codx.command", "hosts.codex.command?", 1),
    ],
)
def test_a_slip_is_answered_with_what_was_meant(box, typed, meant, code):
    done = box.wakeline(*typed.split(), check=False)
    assert done.returncode == code
    assert meant in done.stderr.partition("Did you mean")[2]


def test_with_no_command_it_shows_the_status(box):
    assert box.wakeline().stdout == box.wakeline("status").stdout
    keep_daemon_away()
    with filling() as context:
        wake = owe(context, "a")
    assert f"{wake.id}  message  waiting" in box.wakeline().stdout


@pytest.mark.no_setup
def test_setup_ends_with_what_will_happen_and_what_to_try(codex, box):
    said = box.wakeline("setup", "--yes", "--no-service").stdout
    ending = r"From now on:\n.*usage limit.*After a reboot.*To try it:\n  wakeline doctor --live"
    assert re.search(ending, said, re.DOTALL)
    box.wakeline("disable")
    said = box.wakeline("setup", "--yes", "--no-service").stdout
    assert "From now on" not in said and "wakeline enable" in said
