"""Odd folders, failures halfway and slow hosts cost the user nothing."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from wakeline import selftest
from wakeline.core.errors import UserError
from wakeline.selftest.scratch import Scratch
from wakeline.setup import changes, doctor, origin, own_checks, state, uninstall, update
from wakeline.setup.targets import Choice
from wakeline.system import files, homes, locks, paths, user_files

SETUP = ("setup", "--yes", "--no-service")
THEIRS = ("auth.json", "claude", "config.toml", "daemon.json", "logs/today", "opencode/auth.json")


def fill(folder, names):
    for name in names:
        (folder / name).parent.mkdir(0o700, parents=True, exist_ok=True)
        (folder / name).write_text("mine")


@pytest.mark.parametrize(
    "theirs", [THEIRS, ("logs/today", "daemon.pid"), ("auth.json", "config.toml")]
)
def test_another_programs_folder_is_neither_moved_into_nor_purged(box, tree, theirs):
    fill(box.state, theirs)
    before = tree(box.state)
    with pytest.raises(UserError, match="already holds"):
        state.require_usable()
    state.purge()
    assert tree(box.state) == before


def test_a_purge_of_a_shared_folder_takes_only_what_is_unmistakable(box, claude_home, tree):
    fill(box.state, THEIRS)
    before = tree(box.state)
    assert "already holds" in box.wakeline(*SETUP, check=False).stderr
    assert not tree(claude_home)

    fill(box.state, ["wakeline.db", "daemon.pid"])
    done = box.wakeline("uninstall", "--yes", "--purge")
    assert "is deleted: daemon.pid, wakeline.db." in done.stderr and "config.toml" in done.stdout
    assert tree(box.state) == before


@pytest.mark.posix
def test_the_usual_state_folder_is_spared_if_it_leads_somewhere_else(box, tree, monkeypatch):
    monkeypatch.delenv(paths.STATE_VARIABLE)
    fill(box.project, THEIRS)
    os.makedirs(os.path.dirname(paths.state_dir()))
    os.symlink(box.project, paths.state_dir())
    before = tree(box.project)
    state.purge()
    assert tree(box.project) == before


@pytest.mark.posix
def test_a_rollback_restores_links_and_modes(box, tree):
    fill(box.home, ["real", "private"])
    link, private = box.home / "link", box.home / "private"
    link.symlink_to("real")
    private.chmod(0o600)
    before = tree(box.home)
    with pytest.raises(KeyboardInterrupt), changes.all_or_nothing([link, private]):
        link.unlink()
        private.unlink()
        raise KeyboardInterrupt
    assert tree(box.home) == before and private.stat().st_mode & 0o777 == 0o600


def test_a_rollback_goes_on_past_a_file_that_it_cannot_restore_and_names_it(box):
    fill(box.home, ["first", "second"])
    first, second = box.home / "first", box.home / "second"
    named = r"It broke\. These could not be put back: \S+[/\\]first \("
    with pytest.raises(UserError, match=named), changes.all_or_nothing([first, second]):
        first.unlink()
        first.mkdir()
        user_files.write(second, "changed")
        raise UserError("broke", "It broke.")
    assert second.read_text() == "mine"


@pytest.mark.parametrize(("free", "status"), [(4096, "fail"), (2**21, "warn"), (2**30, "ok")])
def test_a_small_disk_is_not_called_full(box, monkeypatch, free, status):
    usage = shutil.disk_usage(box.home)._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert own_checks._state_folder().status == status


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.usefixtures("set_up_here")
def test_a_full_state_disk_does_not_stop_an_uninstall(box, claude_home, tree, monkeypatch, purge):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files, "write", full)
    uninstall.uninstall(Choice(), lambda *_: True, dry_run=False, purge=purge)
    assert not tree(claude_home) and not homes.known() and box.state.exists() != purge


@pytest.mark.posix  # it is about login shells
def test_the_folder_to_put_on_path_is_not_a_virtual_environments(box):
    (box.home / ".profile").unlink()
    assert f"Put {box.bin} first" in own_checks._shell().fix


def test_a_check_that_cannot_be_made_does_not_cost_the_report(box, monkeypatch):
    def denied(path):
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr(locks, "is_held", denied)
    result = doctor.examine(Choice())
    assert result.exit_code == 1 and "daemon.lock" in result.text
    assert {"platform", "host"} <= {check["name"] for check in result.data["checks"]}


def test_the_live_test_gives_each_step_only_what_is_left_of_its_time(box, monkeypatch):
    allowed = []

    def run(_, *command, input, timeout):
        allowed.append(timeout)
        now = time.monotonic()
        box.wait(lambda: time.monotonic() > now)  # Windows' clock moves in ticks
        if "setup" not in command:
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, 0, "", "")

    monkeypatch.setattr(Scratch, "run", run)
    with pytest.raises(UserError, match="ran out of time while meeting the limit"):
        selftest.live("claude", "claude", print, timeout=600)
    assert allowed[1] < allowed[0] <= 600 and allowed[2] < 600


def test_a_host_that_hangs_fails_the_live_check_and_is_told_how_to_allow_more(box):
    box.program("claude", "import time; time.sleep(600)")
    done = box.wakeline("doctor", "--live", "--timeout", "5s", check=False)
    assert done.returncode == 1 and "ran out of time" in done.stdout
    assert "--timeout 20s" in done.stdout


@pytest.mark.usefixtures("set_up_here")
def test_an_update_asks_about_hooks_and_never_moves_the_state(box, claude_home, tree, monkeypatch):
    settings = claude_home / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
    before, shown = tree(claude_home), []
    editable = {"url": box.project.as_uri(), "dir_info": {"editable": True}}
    monkeypatch.setattr(origin, "find", lambda: origin.Origin("pip", editable))
    with pytest.raises(UserError, match="Nothing was changed"):
        update.update(lambda text, _: shown.append(text), check=False)
    assert "disableAllHooks is turned off" in shown[0]

    monkeypatch.setenv(paths.STATE_VARIABLE, str(box.home / "another"))
    assert "another state folder" in update.update(lambda *_: True, check=False).text
    assert tree(claude_home) == before


@pytest.mark.posix
def test_the_removal_line_takes_away_all_that_the_installer_made(box, monkeypatch):
    venv, link = box.home / "a b/share/wakeline/venv", box.home / ".local/bin/wakeline"
    fill(venv, ["bin/wakeline"])
    link.parent.mkdir(parents=True)
    link.symlink_to(venv / "bin/wakeline")
    monkeypatch.setattr(sys, "prefix", str(venv))
    box.run("sh", "-c", origin.removal_line(origin.Origin("pip", {})))
    assert not venv.exists() and not link.is_symlink()


@pytest.mark.posix
def test_the_installer_takes_a_git_url_after_its_options(box, pytestconfig):
    box.script("uv", 'echo "$@"; exit 1')
    done = box.run(pytestconfig.rootpath / "install.sh", "--version", "v1", "file:///a/copy")
    assert done.stdout.split()[-1] == "git+file:///a/copy@v1"
