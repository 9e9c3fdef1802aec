"""A moved XDG_STATE_HOME makes no second store."""

import os
import sys

import pytest

from wakeline.hosts.kit.fakes import Shell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux reads the variable")
UNCHOSEN = ("env", "-u", "WAKELINE_STATE_DIR")  # the home is still the box's


def state_dir(box, base, *command):
    code = "from wakeline.system import paths; print(paths.state_dir())"
    done = box.run(*command, sys.executable, "-c", code, env={"XDG_STATE_HOME": str(base)})
    return done.stdout.strip()


@pytest.mark.no_setup
def test_an_agents_shell_reaches_the_store_of_its_hooks(host, box):
    own, moved = box.home / "own", box.home / "app-data"
    box.state = own / "wakeline"
    box.env["WAKELINE_STATE_DIR"] = os.environ["WAKELINE_STATE_DIR"] = str(box.state)
    setup = ("wakeline", "setup", "--yes", "--no-service", "--host", host.name)
    assert box.run(*UNCHOSEN, *setup, env={"XDG_STATE_HOME": str(own)}).returncode == 0

    host.model.push(Shell(f"{' '.join(UNCHOSEN)} wakeline run -- echo built"))
    session = host.run("Begin.", *host.unrestricted(), env={"XDG_STATE_HOME": str(moved)})
    assert "built" in host.wait_woken(session).text
    assert list(box.home.rglob("wakeline.db")) == [box.state / "wakeline.db"]


def test_the_variable_chooses_only_among_stores_that_were_set_up(box):
    usual, moved = box.home / ".local/state/wakeline", box.home / "moved"
    assert state_dir(box, moved, *UNCHOSEN) == str(moved / "wakeline")

    usual.mkdir(parents=True)
    (usual / "wakeline.db").touch()
    assert state_dir(box, moved, *UNCHOSEN) == str(usual)

    (moved / "wakeline").mkdir(parents=True)
    (moved / "wakeline" / "wakeline.db").touch()
    assert state_dir(box, moved, *UNCHOSEN) == str(moved / "wakeline")

    (usual / "homes.json").touch()  # so the other is a stray
    assert state_dir(box, moved, *UNCHOSEN) == str(usual)

    (moved / "wakeline" / "homes.json").touch()
    assert state_dir(box, moved, *UNCHOSEN) == str(moved / "wakeline")
    assert state_dir(box, "", *UNCHOSEN) == str(usual)
    assert state_dir(box, moved) == str(box.state)


@pytest.mark.no_setup
def test_a_purge_from_another_shell_removes_the_store_and_its_signpost(opencode, box):
    own = {"XDG_STATE_HOME": str(box.home / "own")}
    box.run(*UNCHOSEN, "wakeline", "setup", "--yes", "--no-service", env=own)
    assert state_dir(box, "", *UNCHOSEN) == str(box.home / "own" / "wakeline")

    assert box.run(*UNCHOSEN, "wakeline", "uninstall", "--yes", "--purge").returncode == 0
    assert not [*box.home.glob("own/wakeline"), *box.home.glob(".local/state/wakeline*")]
