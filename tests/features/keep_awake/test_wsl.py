"""Keeping a WSL distribution up, against a stand-in for wsl.exe."""

import os

import pytest
from harness.mcp_client import closed_session

from wakeline.setup import own_checks
from wakeline.system import wsl

pytestmark = pytest.mark.posix


@pytest.fixture(autouse=True)
def in_wsl(box):
    for env in (box.env, os.environ):
        env.update(WSL_DISTRO_NAME="My Linux", WSL_INTEROP=str(box.tmp / "closed-terminal"))
    box.script("powershell.exe", "cat >/dev/null")
    checked = '[ "$1 $2 $3" = "--distribution My Linux --exec" ] && [ -z "$WSL_INTEROP" ]'
    box.script("wsl.exe", f'{checked} || exit 1; shift 3; exec "$@"')


def doctor():
    return next(check for check in own_checks.checks() if check.name == "WSL")


def test_it_is_held_up_while_a_wake_is_owed_and_again_if_the_holder_ends(box):
    assert doctor().status == "ok"
    box.wakeline("send", "--session", closed_session(box), "--in", "1d", "Later.")
    [first] = box.wait(lambda: box.named("cat"))
    first.kill()
    box.wait(lambda: [holder for holder in box.named("cat") if holder != first])
    assert box.json("status")["problems"] == []
    box.wakeline("cancel", "--all")
    box.wait_quiet()


def test_where_it_cannot_be_held_up_status_and_doctor_say_so(box):
    box.script("wsl.exe", "exit 1")
    assert doctor().status == "warn" and "instanceIdleTimeout=-1" in doctor().fix
    box.wakeline("send", "--session", closed_session(box), "--in", "1d", "Later.")
    [problem] = box.wait(lambda: box.json("status")["problems"])
    assert "last terminal closes" in problem and "instanceIdleTimeout=-1" in problem
    box.wakeline("cancel", "--all")
    assert box.json("status")["problems"] == []


def test_a_service_finds_the_name_of_its_distribution(box):
    del os.environ["WSL_DISTRO_NAME"]
    box.script("wslpath", r"printf '%s\n' '\\wsl.localhost\My Linux\'")
    assert wsl.answers()
