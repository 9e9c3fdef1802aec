"""Hooks start the daemon, and a hook or a daemon that fails is shown until it works again."""

import json
import os
import sys
import time

import psutil
import pytest

from wakeline.ipc import doorbell, inbox
from wakeline.mcp.server import Server
from wakeline.store import database
from wakeline.system import locks, paths, traces

pytestmark = pytest.mark.posix

SECRET = "sk-made-up-4242"
STOP = {"hook_event_name": "Stop", "session_id": "one", "last_assistant_message": SECRET}
NO_START = "hooks cannot start the daemon"


def hook(box, payload, before=""):
    """Run a hook, after the Python code `before`."""
    code = f"import os, sys\n{before}\nfrom wakeline.__main__ import main\nmain()"
    text = payload if isinstance(payload, str) else json.dumps(payload)
    done = box.run(sys.executable, "-c", code, "hook", "claude", input=text)
    assert done.returncode == 0, done.stderr
    return done


def problems(box):
    return "\n".join(box.json("status")["problems"])


def doctor_says(box):
    checks = box.json("doctor", check=False)["checks"]
    return "\n".join(
        c["message"] for c in checks if (c["name"], c["status"]) == ("failures", "fail")
    )


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_a_hook_starts_the_daemon_in_its_own_session_and_with_none_of_its_files(box):
    python = box.script("python", "exec sleep 600")
    hook(box, STOP, f"sys.executable = {str(python)!r}; os.dup2(0, 77); del os.posix_spawn")
    [daemon] = box.wait(lambda: box.named("sleep"))
    assert os.getsid(daemon.pid) == daemon.pid
    box.wait(lambda: psutil.Process(daemon.pid).num_fds() == 3)


def test_a_start_that_works_leaves_nothing_to_show(box):
    hook(box, STOP)
    box.wait_quiet()
    assert not inbox.pending() and not traces.is_left(traces.HOOK_START)


@pytest.mark.parametrize("fault", ["no program", "no library"])
def test_a_start_by_status_does_not_hide_that_hooks_start_no_daemon(box, fault):
    python, cause = box.bin / "python", "No such file or directory"
    if fault == "no library":
        box.script("python", f'exec {sys.executable} -S "$@"')
        cause = "No module named 'wakeline'"
    hook(box, STOP, f"sys.executable = {str(python)!r}")
    box.wait_quiet()
    age(box.state / "daemon.starting", 10)
    assert cause in problems(box)
    box.wait_quiet()
    assert not inbox.pending(), "status has started a daemon"
    assert NO_START in problems(box) and NO_START in doctor_says(box)

    lock = locks.acquire(doorbell.lock_file())  # as a daemon would that waits for a reset
    hook(box, STOP)
    box.wait_quiet()
    os.close(lock)
    assert not problems(box) and not doctor_says(box)


def test_a_daemon_that_is_killed_as_it_starts_is_shown(box):
    hook(box, STOP, f"sys.executable = {str(box.script('python', 'kill -9 $$'))!r}")
    box.wait_quiet()
    age(box.state / traces.FOLDER / traces.HOOK_START, 60)
    assert NO_START in problems(box)


def test_a_crash_is_shown_without_its_message(box):
    crash = f"""
from wakeline.daemon import __main__, loop
def serve(self):
    raise ValueError({SECRET!r})
loop.Daemon.serve = serve
__main__.main([])
"""
    assert box.run(sys.executable, "-c", crash).returncode == 1
    said = problems(box)
    assert "the daemon crashed" in said and "ValueError" in said and SECRET not in said
    box.wakeline("start")
    box.wait_quiet()
    assert not problems(box)


def test_a_host_that_ends_before_it_writes_to_its_hook_is_no_failure(box):
    hook(box, "")
    assert not problems(box)


def test_a_failed_hook_is_shown_until_that_hook_works(box):
    hook(box, {"hook_event_name": "SessionEnd", "prompt": SECRET})
    hook(box, f"{SECRET} is not JSON")
    said = problems(box)
    assert "SessionEnd hook failed in Claude Code" in said and "JSONDecodeError" in said
    assert "KeyError in wakeline.hosts.claude.hook" in doctor_says(box)
    assert box.files_holding(SECRET) == []

    hook(box, STOP)
    said = problems(box)
    assert "SessionEnd" in said and "JSONDecodeError" not in said
    hook(box, STOP | {"hook_event_name": "SessionEnd"})
    assert not problems(box)


def test_a_failure_of_the_hook_tool_is_shown_until_it_works(box):
    server = Server("codex", None)

    def call(arguments):
        return server.handle("tools/call", {"name": "hook", "arguments": arguments})

    assert call({"transcript_path": [SECRET]})["content"][0]["text"] == ""
    said = problems(box)
    assert "MCP hook failed in Codex" in said and SECRET not in said
    call({})
    server.close()
    assert not problems(box)


def test_start_starts_the_daemon_and_leaves_a_disable_alone(box):
    box.wakeline("disable")
    box.wait_quiet()
    with open(paths.store_file(), "wb") as store:
        store.write(b"not a database" * 100)
    box.wakeline("start")
    box.wait_quiet()
    assert database.damaged_copies() and box.json("status")["enabled"] is False


def test_start_says_why_the_daemon_does_not_start(box):
    python = box.script("python", f'exec {sys.executable} -S "$@"')
    code = f"import sys; sys.executable = {str(python)!r}; import wakeline.cli as c; c.main()"
    done = box.run(sys.executable, "-c", code, "start")
    assert done.returncode == 1 and "No module named 'wakeline'" in done.stderr
