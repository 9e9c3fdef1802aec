"""A job or a condition has the umask and the resource limits of the shell that asked."""

import re

import pytest
from features.job.test_requests import Thread

from wakeline.hosts.kit.fakes import Shell

pytestmark = pytest.mark.posix

# More output than the limit on a file's size allows, and then what the command was given.
PROBE = "bash -c 'seq 400000; echo has $(umask) $(ulimit -Sn) $(ulimit -Hn) $(ulimit -Sf)'"
LIMITS = "umask 002; ulimit -Sn 200; ulimit -Hn 300; ulimit -Sf 2048"
GIVEN = "has 0002 200 300 2048"


def assert_own_files_are_whole_and_private(box):
    logs = list((box.state / "logs").iterdir())
    assert max(log.stat().st_size for log in logs) > 2048 * 1024
    assert box.open_to_others("logs") == box.open_to_others("keepers") == []


def test_in_a_persons_shell(desk, box):
    for verb in ("run", "arm"):
        line = f"{LIMITS}; wakeline {verb} --session {desk.session} -- {PROBE}"
        assert box.run("bash", "-c", line).returncode == 0
    for wake in box.wakes():
        assert GIVEN in desk.text(wake)
    assert_own_files_are_whole_and_private(box)


@pytest.mark.parametrize("sandbox", ["workspace-write", "danger-full-access"])
def test_in_codexs_shell(codex, box, sandbox):
    line = f"{LIMITS}; ulimit -Hf 2048; wakeline run -- {PROBE}; wakeline arm -- {PROBE}"
    codex.model.push(Shell(line, {"yield_time_ms": 30_000}))
    session = codex.run("Begin.", "-s", sandbox)

    def told():
        wakes = "".join(r.text.partition("[wakeline]")[2] for r in codex.woken(session))
        found = re.findall(r"has \d+ \w+ \w+ \w+", wakes)
        return found if 'Job "' in wakes and 'Condition "' in wakes else None

    assert set(codex.model.wait_until(told, 60)) == {GIVEN}
    assert_own_files_are_whole_and_private(box)


def test_a_request_raises_no_limit_and_nonsense_starts_nothing(desk, box):
    import resource

    own = Thread(desk, desk.session, listening=False)
    argv = ["/bin/sh", "-c", "ulimit -Hn"]
    order = {"kind": "job", "argv": argv, "cwd": "/", "fail_on": [], "since": []}
    nonsense = [[], {"umask": "0"}, {"umask": 0o7777}, {"other": [1, 1]}]
    nonsense += [{"RLIMIT_NOFILE": pair} for pair in ([-2, -2], [1], [1.5, 2], [1, 2**64])]
    for limits in nonsense:
        assert "NOT carried out" in own.request(verb="start", order=order, limits=limits)
    assert box.wakes() == []

    ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for pair in ([-1, -1], [100, 50]):
        own.request(verb="start", order=order, limits={"RLIMIT_NOFILE": pair})
    texts = "".join(desk.text(wake) for wake in box.wakes())
    assert f"\n{'unlimited' if ceiling == resource.RLIM_INFINITY else ceiling}\n" in texts
    assert "could not start: the shell's resource limits" in texts
