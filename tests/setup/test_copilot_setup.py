"""Copilot CLI's files, and the extension that `setup` offers. Setting up never runs the host."""

import json
import os
import subprocess

import pytest

from wakeline import hosts
from wakeline.hosts.kit import json_edit
from wakeline.hosts.kit.fakes import Limit
from wakeline.hosts.kit.installing import Target
from wakeline.ipc import doorbell
from wakeline.ipc.outbox import Outbox
from wakeline.setup import install
from wakeline.setup.editors import Offer
from wakeline.setup.targets import Choice
from wakeline.store import database

ON = {"enabledFeatureFlags": {"EXTENSIONS": True}, "extensions": {"mode": "load_only"}}
THEIRS = '{\n  // mine\n  "mcpServers": {"docs": {"command": "docs"}}\n}\n'


@pytest.fixture
def home(box, monkeypatch):
    monkeypatch.setattr(doorbell, "ring", lambda: database.connect().close())
    box.script("copilot", "echo 1.0.102")
    (box.home / ".copilot").mkdir()
    return box.home / ".copilot"


def set_up(offer):
    options = {"dry_run": False, "with_service": False, "linger": False}
    return install.setup(Choice(), lambda *_: True, extension=offer, **options)


def has_extension(home):
    return (home / "extensions" / "wakeline" / "extension.mjs").exists()


def test_the_extension_is_offered_with_what_it_turns_on_and_the_answer_lasts(home):
    shown = []
    set_up(Offer(ask=lambda text, _: shown.append(text)))
    assert "experimental" in shown[0] and "EXTENSIONS" in shown[0]
    assert not has_extension(home) and not (home / "settings.json").exists()

    set_up(Offer(ask=lambda *_: True))
    assert has_extension(home) and json.loads((home / "settings.json").read_text()) == ON
    assert set_up(Offer()).data["changes"] == []

    set_up(Offer(answer=False))
    assert not has_extension(home) and not (home / "settings.json").exists()


@pytest.mark.parametrize(
    ("saved", "mode"),
    [
        ('{\r\n\t"theme": "dim", // why\r\n}', "load_only"),
        ('{"enabledFeatureFlags": {"EXTENSIONS": false, "OTHER": true}}', "load_only"),
        ('{"enabledFeatureFlags": {"EXTENSIONS": true}}', None),
        ('{"experimental": true}', None),
        (json.dumps(ON), "load_only"),
    ],
)
def test_an_uninstall_leaves_the_users_files_as_they_were(box, home, tree, saved, mode):
    (home / "settings.json").write_bytes(saved.encode())
    (home / "mcp-config.json").write_text(THEIRS)
    before = tree(home)
    set_up(Offer(answer=True))
    settings = (home / "settings.json").read_text()
    assert json_edit.get(settings, ("enabledFeatureFlags", "EXTENSIONS")) is True
    assert json_edit.get(settings, ("extensions", "mode")) == mode
    servers = json_edit.load((home / "mcp-config.json").read_text())["mcpServers"]
    assert list(servers) == ["docs", "wakeline"]

    box.wakeline("uninstall", "--yes")
    assert tree(home) == before


@pytest.mark.posix
def test_a_turn_waits_for_python_only_while_a_message_lies_ready(box):
    """The stand-in answers at once if it is waited for, and else only tells that it has run."""
    log = box.root / "calls"
    program = box.script("wakeline", f'echo "unheard=$WAKELINE_HOOK_UNHEARD $(cat)" | tee -a {log}')
    box.state = box.home / "it's a [state] folder"
    os.environ["WAKELINE_STATE_DIR"] = str(box.state)
    target = Target("copilot", box.home, None, {}, None, str(program), str(box.state))
    hooks = json.loads(hosts.installer("copilot").pieces(target)["hooks"].add(None))["hooks"]

    def answer(event):
        return subprocess.check_output(
            ["bash", "-c", hooks[event][0]["bash"]], input=event, text=True
        )

    events = ["PostToolUse", "UserPromptSubmit", "Stop"]
    assert [answer(event) for event in events] == ["", "", ""]
    box.wait_quiet()
    assert sorted(log.read_text().splitlines()) == ["unheard=1 Stop", "unheard=1 UserPromptSubmit"]
    Outbox("copilot", str(box.home), "a-session").put("Go on.")
    assert [answer(event) for event in events] == [f"unheard= {event}\n" for event in events]


@pytest.mark.no_setup
def test_project_scope_works_and_offers_the_skill_and_the_tools(copilot, box, tree):
    before = tree(box.project)
    box.wakeline("setup", "--yes", "--scope", "project")
    copilot.model.push(Limit(1))
    woken = copilot.wait_woken(copilot.run("Do the work."))
    assert woken.mentions("instead of polling") and woken.mentions("wakeline-CronCreate")
    box.wait_quiet()

    box.wakeline("uninstall", "--yes", "--scope", "project")
    assert tree(box.project) == before
