"""Only the user accepts that a closed client's session is resumed with its recorded rights."""

import os
import subprocess

import pytest
from harness.scene import filling, keep_daemon_away, owe

from wakeline.store import database
from wakeline.store.sessions import SESSIONS

AGENT = {"CLAUDE_CODE_SESSION_ID": "an-agent"}
EDITOR = {"name": "vscode", "title": "the extension", "is_program": False, "lost": "deny rules"}
SETTING = "hosts.codex.resume_clients"


@pytest.fixture
def held(box):
    lock = keep_daemon_away()
    with filling() as context:
        wake = owe(context, "s1", delay=-1, session={"client": EDITOR}, if_closed="resume")
    yield wake
    os.close(lock)


def is_accepted(wake):
    with database.opened(read_only=True) as db:
        return SESSIONS.get(db, wake.session).client.get("accepted", False)


def listed(box):
    return box.json("config", SETTING)["settings"][SETTING]


def test_status_says_what_is_not_known_and_now_accepts_it(box, held):
    [row] = box.wakes(rule="client")
    for part in ("deny rules", f"wakeline now {held.id}", f"add vscode to {SETTING}"):
        assert part in row["reason"]
    assert "without any deny rules" in box.wakeline("now", held.id).stdout
    assert is_accepted(held)


def test_an_agents_shell_cannot_accept(box, held):
    for command in (["now", held.id], ["config", SETTING, "all"], ["setup", "--resume-editors"]):
        refusal = box.json(*command, env=AGENT, check=False)["error"]
        assert refusal["code"] == "not_yours_to_accept"
    assert not is_accepted(held)
    assert listed(box) == []


def test_the_setting_names_the_clients_that_there_are(box, held):
    assert "vscode, desktop" in box.wakeline("config", SETTING, "vs-code", check=False).stderr
    box.wakeline("config", SETTING, "vscode")
    assert box.wakes()[0]["rule"] == "due"


@pytest.mark.no_setup
def test_setup_explains_the_choice_and_only_a_person_or_the_flag_takes_it(codex, box):
    setup = ["setup", "--no-service", "--host", "codex"]
    assert "--resume-editors" in box.wakeline(*setup, input="y\ny\ny\n").stdout
    box.wakeline(*setup, "--yes")
    assert listed(box) == []

    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\ny\n")
    with box.spawn("wakeline", *setup, stdin=terminal, stderr=subprocess.PIPE) as asking:
        assert b"Resume the sessions of a closed editor or app?" in asking.stderr.read()
    os.close(keyboard)
    os.close(terminal)
    assert listed(box) == ["vscode", "desktop", "acp", "other"]

    box.wakeline(*setup, "--yes", "--no-resume-editors")
    assert listed(box) == []
