"""The hooks that Claude Code gets on Windows, where it may have no Git Bash."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from harness.box import WAKELINE

from wakeline.hosts.claude import install, install_checks
from wakeline.hosts.kit.fakes import Limit
from wakeline.hosts.kit.installing import Target


@pytest.fixture
def target(box, monkeypatch):
    for module in (install, install_checks):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    home = box.home / ".claude"
    return Target("claude", home, None, {"PATH": str(box.tmp)}, None, WAKELINE, str(box.state))


def test_hooks_without_a_shell_replace_the_old_ones_and_wake_a_session(claude, box, target):
    hooks = install.ROLE.pieces(target)["hooks"]
    hooks.path.write_text(hooks.add(hooks.path.read_text()))
    [call] = json.loads(hooks.path.read_text())["hooks"]["Stop"][0]["hooks"]
    assert [call["command"], *call["args"]] == target.command("hook", "claude")
    assert hooks.remove(hooks.path.read_text(), None) is None

    claude.model.push(Limit(1))
    claude.wait_woken(claude.run("Begin."))
    tui = claude.open()
    tui.ask("Begin here.")
    box.wakeline("send", "--session", tui.session, "Hello there.")
    assert "Hello there." in claude.wait_woken(tui.session).text


def test_doctor_says_that_a_projects_hooks_need_git_bash(box, target):
    def found(target):
        return [check.status for check in install.ROLE.checks(target) if check.name == "Git Bash"]

    shared = replace(target, project=box.project, program="wakeline", state_dir=None)
    assert (found(target), found(shared)) == ([], ["fail"])
    assert found(replace(shared, env={"CLAUDE_CODE_GIT_BASH_PATH": "C:/Git/bash.exe"})) == ["ok"]
