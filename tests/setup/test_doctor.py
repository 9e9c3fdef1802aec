"""Each check notices when its thing is broken, and names a fix."""

import json
import os
import shutil
import sqlite3
import sys
import sysconfig
import threading
from contextlib import closing
from pathlib import Path

import pytest
from harness.box import WAKELINE

from wakeline.hosts.kit.fakes import Limit, Say
from wakeline.setup import doctor, own_checks
from wakeline.setup.targets import Choice


def troubles(box, *options):
    """The checks that are not ok, by name. The exit code has to agree with them."""
    done = box.wakeline("doctor", "--json", *options, check=False)
    return not_ok(json.loads(done.stdout), done.returncode)


def not_ok(report, exit_code):
    found = [check for check in report["checks"] if check["status"] != "ok"]
    assert all(check["fix"] and "{" not in check["fix"] for check in found)
    assert exit_code == any(check["status"] == "fail" for check in found)
    return {check["name"]: check["status"] for check in found}


def write(path, text, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.write(text)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def settings(**values):
    def change(box):
        path = box.home / ".claude/settings.json"
        current = json.loads(path.read_text())
        merged = {k: current[k] | v if k in current else v for k, v in values.items()}
        path.write_text(json.dumps(current | merged))

    return change


def off_the_path(box):
    (box.bin / "wakeline").unlink(missing_ok=True)
    box.env["PATH"] = box.env["PATH"].removesuffix(os.pathsep + sysconfig.get_path("scripts"))
    os.environ["PATH"] = box.env["PATH"]


def newer_store(box):
    with closing(sqlite3.connect(box.state / "wakeline.db")) as db:
        db.execute("PRAGMA user_version = 999")


PLUGIN = ".claude/skills/wakeline"
OURS = "mcp__plugin_wakeline_wakeline"
BREAKS = [
    ("shell", "warn", off_the_path),
    pytest.param(
        "state folder", "fail", lambda box: box.state.chmod(0o777), marks=pytest.mark.posix
    ),
    ("settings", "fail", lambda box: box.settings("margin = true")),
    ("store", "fail", lambda box: write(box.state / "wakeline.db", "garbage" * 999)),
    ("store", "fail", newer_store),
    ("store", "warn", lambda box: box.wakeline("disable")),
    ("host", "fail", lambda box: box.script("claude", "echo 1.0.0")),
    ("host", "fail", lambda box: box.script("claude", "exit 1")),
    ("hooks", "fail", lambda box: (box.home / PLUGIN / "hooks/hooks.json").unlink()),
    ("hooks", "fail", lambda box: edit(box.home / PLUGIN / "hooks/hooks.json", "Stop", "Go")),
    (
        "MCP server",
        "fail",
        lambda box: edit(
            box.home / PLUGIN / ".mcp.json", f"{Path(WAKELINE).parent.name}/", "gone/"
        ),
    ),
    ("skill", "fail", lambda box: (box.home / PLUGIN / "SKILL.md").unlink()),
    ("skill", "warn", lambda box: write(box.home / PLUGIN / "SKILL.md", "Mine.", "a")),
    ("settings", "fail", lambda box: write(box.home / ".claude/settings.json", "{")),
    ("hook settings", "warn", lambda box: write(box.home / ".claude/settings.json", "//", "a")),
    ("hook settings", "fail", settings(disableAllHooks=True)),
    ("hook settings", "fail", settings(enabledPlugins={"wakeline@skills-dir": False})),
    ("approvals", "warn", settings(permissions={"defaultMode": "plan"})),
    ("allow rules", "warn", settings(permissions={"allow": [OURS, "Bash(wakeline run:*)"]})),
    ("allow rules", None, settings(permissions={"allow": [OURS, "Bash(wakeline run -- make *)"]})),
    ("allow rules", "warn", settings(sandbox={"excludedCommands": ["wakeline *"]})),
    ("sandbox", "warn", settings(sandbox={"filesystem": {"allowWrite": ["~"]}})),
    ("other tools", "fail", lambda box: write(box.home / ".zshrc", "alias c=claude-auto-retry")),
    ("other tools", None, lambda box: write(box.home / ".zshrc", "# alias c=claude-auto-retry")),
]


@pytest.mark.parametrize(("name", "status", "spoil"), BREAKS)
@pytest.mark.usefixtures("set_up_here")
def test_a_broken_thing_is_found_and_left_as_it_is(box, tree, name, status, spoil):
    spoil(box)
    box.wait_quiet()
    before = tree(box.home)
    result = doctor.examine(Choice(hosts=("claude",)))
    assert not_ok(result.data, result.exit_code).get(name) == status
    assert tree(box.home) == before


@pytest.mark.parametrize("host", ["codex", "claude", "copilot"], indirect=True)
def test_a_sound_install_has_only_warnings_and_fewer_after_a_turn(host, box):
    before = troubles(box)
    assert before["hooks fire"] == "warn" and set(before.values()) == {"warn"}
    host.run("Do the work.")
    box.wait_quiet()
    assert troubles(box, "--host", host.name) == {"service": "warn"}


def test_nothing_set_up_is_a_failure_and_creates_nothing(box, claude_home, tree):
    before = tree(box.home)
    assert troubles(box)["setup"] == "fail"
    assert tree(box.home) == before


def test_each_fault_in_codex_settings_is_found(codex, box):
    config, rules = codex.home / "config.toml", codex.home / "rules/default.rules"
    sound = config.read_text()
    for name, status, old, new in [
        ("hook trust", "fail", "sha256:", "sha256:0"),
        ("hook trust", "fail", "trusted_hash", "enabled = false\ntrusted_hash"),
        ("hook trust", "fail", "[features]", "[features]\nhooks = false"),
        ("MCP server", "fail", "env_vars", "enabled = false\nenv_vars"),
    ]:
        edit(config, old, new)
        assert troubles(box)[name] == status
        codex.setup()
        assert name not in troubles(box)

    config.write_text(sound)
    codex.configure({"sandbox_mode": "read-only", "notify": ["codex-auto-resume"]})
    codex.configure({"sandbox_workspace_write": {"writable_roots": [str(box.home)]}})
    write(rules, 'prefix_rule(pattern=["wakeline", "run"], decision="allow")\n')
    (codex.home / "auth.json").unlink()
    found = troubles(box)
    assert {found[name] for name in ("approvals", "sandbox", "allow rules", "quota")} == {"warn"}
    assert found["other tools"] == "fail"
    edit(rules, '"allow"', '"prompt"')
    assert "allow rules" not in troubles(box)

    codex.configure({"approval_policy": "untrusted"})
    assert "no longer supported" in box.wakeline("doctor", check=False).stdout
    assert troubles(box)["quota"] == "fail"


def test_a_dead_daemon_and_a_lost_keeper_are_found(codex, box):
    codex.model.push(Limit(1), Say(gate=threading.Event()))
    codex.wait_woken(codex.run("Do the work."))
    box.wakeline("send", "--session", codex.woken()[0].session, "--in", "1h", "Later.")
    assert not {"daemon", "keepers"} & set(troubles(box))
    box.kill_daemon()
    box.end_processes()
    found = troubles(box)
    assert found["daemon"] == found["keepers"] == "fail"


@pytest.mark.posix  # on Windows a server is started only from an .exe, which no script replaces
def test_a_server_that_does_not_start_is_found(box, claude_home):
    box.wakeline("setup", "--yes", "--scope", "project")
    box.script("wakeline", "echo No module named wakeline >&2; exit 1")
    assert troubles(box, "--scope", "project")["MCP start"] == "fail"


def test_a_full_disk_and_an_untried_platform_are_found(monkeypatch):
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _, real=shutil.disk_usage: real("/")._replace(free=0)
    )
    assert own_checks._state_folder().status == "fail"
    monkeypatch.setattr(sys, "platform", "haiku")
    assert next(c.status for c in own_checks.checks() if c.name == "platform") == "warn"


def test_the_live_check_fails_for_a_host_that_cannot_resume(box, claude_home):
    assert troubles(box, "--live") == {"live resume": "fail"}
