"""While nothing is open, a good turn starts few processes, and nothing is lost by it."""

import json
import os
import sys
import threading
import time

import pytest
from harness.box import WAKELINE

from wakeline.hosts.kit.fakes import Limit, Mcp, Say, Shell
from wakeline.ipc import calm, inbox
from wakeline.store import database
from wakeline.store.sessions import SESSIONS


def become_calm(box):
    box.wait_quiet()
    assert calm.lasts()
    (box.state / "daemon.pid").unlink()


def has_daemon_run(box):
    return (box.state / "daemon.pid").exists()


def test_a_good_run_is_taken_in_later_with_the_flags_and_service_that_it_had(claude, box):
    become_calm(box)
    session = claude.run("Begin.", *claude.restricted())
    box.wait_quiet()
    assert not has_daemon_run(box)
    assert [row["session_id"] for row in box.json("sessions")["sessions"]] == [session]

    claude.configure({"apiKeyHelper": "echo made-up"})
    assert "another key" in box.wakeline("explain", session).stdout
    assert not inbox.pending() and claude.woken() == []


def test_a_terminal_starts_no_python_for_a_good_turn_and_a_daemon_for_a_limit(claude, box):
    become_calm(box)
    tui = claude.open()
    notes = box.wait(inbox.pending)
    tui.ask("Begin.")
    tui.ask("Go on.")
    assert inbox.pending() == notes and not has_daemon_run(box)

    claude.model.push(Limit(3600))
    tui.ask("And further.")
    box.wait(lambda: has_daemon_run(box))  # asking for the status would start one
    box.wait_wake(kind="limit", state="waiting")
    assert not calm.lasts()


@pytest.mark.hooks_alone
def test_a_headless_limit_ends_the_calm(claude, box):
    become_calm(box)
    claude.model.push(Limit(1))
    claude.wait_woken(claude.run("Begin."))


def test_an_agent_is_told_its_quota_though_no_daemon_has_seen_its_turn(claude, box):
    become_calm(box)
    claude.model.push(Shell("echo working"), Mcp("WakeStatus"))
    session = claude.run("Begin.", *claude.unrestricted())
    assert "used_percent" in claude.model.requests(session)[-1].text


def test_a_killed_run_starts_a_daemon(claude, box):
    become_calm(box)
    claude.model.push(Say("Never said.", gate=threading.Event()))
    run = claude.start("Begin.")
    claude.model.wait_for(lambda request: "Begin." in request.text)
    assert not has_daemon_run(box)
    run.process.kill()
    run.wait()
    box.wait(lambda: has_daemon_run(box) and not inbox.pending())


def hook(box, event, before=""):
    code = f"{before}\nfrom wakeline.__main__ import main\nmain()"
    payload = json.dumps({"hook_event_name": event, "session_id": "one"})
    assert not box.run(sys.executable, "-c", code, "hook", "claude", input=payload).stderr


@pytest.mark.parametrize("bound", ["count", "age"])
def test_notes_do_not_pile_up(box, bound):
    box.wakeline("start")
    become_calm(box)
    hook(box, "Stop")
    box.wait_quiet()
    assert inbox.pending() and not has_daemon_run(box)
    if bound == "age":
        os.utime(box.state / calm.FILE, (time.time() - calm.TRUSTED_FOR,) * 2)
    else:
        for _ in range(inbox.MOST_WAITING):
            inbox.post({})
    hook(box, "Stop")
    box.wait(lambda: not inbox.pending())


@pytest.mark.posix
def test_a_start_that_is_put_off_is_shared_and_keeps_no_other_hook_waiting(box):
    for _ in range(2):
        hook(box, "StopFailure", "from wakeline.ipc import doorbell; doorbell.SOON_SECONDS = 600")
    assert len(box.processes()) == 1 and not has_daemon_run(box)
    hook(box, "SessionEnd")
    box.wait_quiet()
    assert not inbox.pending()


def test_opencode_puts_off_the_hooks_of_a_further_turn_and_still_tells_of_it(opencode, box):
    log, plugin = box.tmp / "hooks.log", opencode.home / "plugins" / "wakeline.js"
    logging = box.script("logging", f'{{ cat; echo; }} | tee -a {log} | {WAKELINE} "$@"')
    script = plugin.read_text().replace(f'HOOK = ["{WAKELINE}"', f'HOOK = ["{logging}"')
    plugin.write_text(script.replace("pause(1000)", "pause(600_000)"))
    tui = opencode.open()
    tui.ask("Begin.")

    def is_at_rest():
        with database.opened(read_only=True) as db:
            has_finished = SESSIONS.first(db, "outcome = 'ok'")
        others = box.running(lambda process: {"hook", "wakeline.daemon"} & set(process.cmdline()))
        return has_finished and not others and not inbox.pending() and calm.lasts()

    box.wait(is_at_rest)
    log.write_text("")
    gate = threading.Event()
    opencode.model.push(Say("Done.", gate=gate))
    tui.ask("Go on.")
    assert '"used"' not in log.read_text()
    gate.set()
    box.wait(lambda: '"used"' in log.read_text())
