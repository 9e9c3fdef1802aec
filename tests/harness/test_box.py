"""No test can reach the real home, and none leaves a process behind."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.box import Box
from wakeline.hosts.kit import fakes
from wakeline.system import paths


def test_a_test_that_asks_for_no_fixture_is_a_throwaway_user_too():
    root = Path.home().parent
    assert root.name.startswith("wakeline-")
    assert Path(paths.state_dir()).is_relative_to(root)
    assert "VIRTUAL_ENV" not in os.environ


@pytest.mark.parametrize("variable", ["HOME", "WAKELINE_STATE_DIR"])
def test_the_box_refuses_a_folder_outside_itself(box, tmp_path, variable):
    for start in (box.run, box.spawn):
        with pytest.raises(RuntimeError, match=f"refusing to run: {variable}"):
            start(sys.executable, "-c", "", env={variable: str(tmp_path)})


@pytest.mark.posix
def test_under_isolate_nothing_can_be_made_in_the_callers_home_but_in_the_cache(box):
    isolate = Path(__file__).parents[2] / "scripts" / "isolate"
    (cache := box.home / ".cache" / "wakeline-dev").mkdir(parents=True)
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    done = box.run(isolate, "mkdir", box.home / ".codex", cache / "host", env=env)
    if "no private namespaces" in done.stderr:
        pytest.skip(done.stderr)
    assert "Read-only file system" in done.stderr
    assert not (box.home / ".codex").exists() and (cache / "host").exists()


@pytest.mark.posix
def test_a_secret_or_an_open_file_is_found_anywhere_in_the_state(box):
    for folder in (box.state, box.state / "keepers"):
        folder.mkdir(mode=0o700, exist_ok=True)
    os.mkfifo(box.state / "doorbell", 0o600)
    (spilled := box.state / "keepers" / "spec").write_text("a made-up-key in it")
    spilled.chmod(0o640)
    assert box.files_holding("made-up-key") == box.open_to_others() == [str(spilled)]


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_fake_never_overwrites_a_login(box, name):
    with fakes.load(name) as model:
        model.prepare(box.home, box.project)
        with pytest.raises(FileExistsError):
            model.prepare(box.home, box.project)


@pytest.mark.posix
def test_a_box_ends_its_own_processes_and_no_others(box):
    bystander = box.spawn("sleep", "600")
    with Box() as other:
        other.spawn("sh", "-c", "sleep 600 &", stdout=subprocess.DEVNULL).wait()
        [orphan] = other.wait(other.processes)
    assert orphan not in other.processes()
    assert not other.root.exists()
    assert bystander.poll() is None


@pytest.mark.posix
def test_a_process_that_has_ended_but_was_not_collected_does_not_count(box):
    parent = box.spawn("sh", "-c", "touch ended & exec sleep 600")
    box.wait((box.project / "ended").exists)
    box.wait(lambda: [process.pid for process in box.processes()] == [parent.pid])
