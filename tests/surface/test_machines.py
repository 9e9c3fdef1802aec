"""What `machines` replies, and what `--everywhere` adds, as golden/machines.txt has it."""

import sys
from types import SimpleNamespace

import pytest
from harness.machines import Laptop
from harness.scene import filling, keep_daemon_away, owe
from surface import golden
from surface.test_surface import Survey


@pytest.mark.hosts  # for OpenSSH
@pytest.mark.skipif(sys.platform != "linux", reason="its sshd gets an account from bubblewrap")
def test_replies_and_exit_codes_with_other_machines(box):
    keep_daemon_away()
    with filling() as context:
        wake = owe(context, "a", session={"home": str(box.tmp)})
        context.settle(wake, "blocked", "It needs you.")
    with Laptop() as laptop:
        laptop.machine("desk", box)
        ask = Survey(SimpleNamespace(run=laptop.box.wakeline))
        ask("machines add", "desk", "--timeout", "2m")
        ask("machines list")
        for verb in ("status", "sessions", "report", "usage", "top", "task list", "enable"):
            ask(f"{verb} --everywhere", "--timeout", "2m")
        laptop.dead_end("desk", listening=False)
        ask("disable --everywhere", case="a machine is down")
        ask.code("status --everywhere", "a machine is down")
        ask.code("--on desk status", "it is down")
        ask("machines add", "desk", case="it is down")
        ask("machines remove", "desk")
        ask("machines remove", "desk", case="unknown")
    added = {fact for fact in ask.replies if "machine" in fact}
    golden.check("machines", added | ask.exit_codes)
