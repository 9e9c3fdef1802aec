"""While nothing is open, a good turn starts few processes, and nothing is lost by it."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import pytest
from harness.box import WAKELINE

from wakeline.hosts.claude import install
from wakeline.hosts.kit.fakes import Limit, Mcp, Say, Shell
from wakeline.hosts.kit.installing import Target
from wakeline.ipc import calm, doorbell, inbox
from wakeline.ipc.outbox import Outbox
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


def test_a_report_knows_of_a_good_turn_that_no_daemon_has_seen(claude, box):
    session = claude.run("Begin.")
    claude.model.push(Say("Which database?"))
    box.wakeline("send", "--wait", "--session", session, "Ask me.")
    become_calm(box)
    assert box.json("report")["sessions"][0]["needs_you"]

    claude.model.push(Say("Done. Anything else?"))
    claude.run("The small one.", "--resume", session)
    box.wait_quiet()
    assert box.json("report")["sessions"][0]["needs_you"] is None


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
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_start_that_is_put_off_is_shared_and_keeps_no_other_hook_waiting(box, is_killed):
    box.wakeline("start")
    become_calm(box)
    for _ in range(2):
        hook(box, "StopFailure", "from wakeline.ipc import doorbell; doorbell.SOON_SECONDS = 600")
    [copy] = box.processes()
    assert not has_daemon_run(box)
    if is_killed:  # as with its container
        copy.kill()
    hook(box, "Stop")
    box.wait_quiet()
    assert not inbox.pending()


@pytest.mark.posix
def test_one_line_serves_homes_that_share_their_skills_whatever_the_state_folder_is_called(box):
    """Claude Code's own continue is dropped after a wake, also once it is calm again."""
    state = box.root / """it's a "$HOME" `state`_*"""
    (state / "outbox").mkdir(parents=True)
    (state / calm.FILE).touch()
    target = Target("claude", box.home / "first", None, {}, None, WAKELINE, str(state))
    hooks = json.loads(install.plugin_files(target)["hooks"][1])["hooks"]
    other = box.home / "second"
    env = {"CLAUDE_CONFIG_DIR": str(other), "CLAUDE_CODE_SESSION_ID": "one"}

    def fire(event, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": "one", **fields})
        line = hooks[event][0]["hooks"][0]["command"]
        done = box.run("sh", "-c", line, env=env | {"CLAUDE_CODE_ENTRYPOINT": "cli"}, input=payload)
        return done.stdout + done.stderr

    own_continue = "Your claude.ai usage limit has reset."
    assert fire("UserPromptSubmit", prompt=own_continue) == ""
    assert not (state / "inbox").exists()
    message = Path(Outbox("claude", str(other.resolve()), "one").path("message"))
    (state / "outbox" / message.name).write_text("Wake up.")
    assert fire("FileChanged") == "Wake up."
    assert "already continued" in fire("UserPromptSubmit", prompt=own_continue)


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


def test_a_daemon_that_a_tool_has_started_outlives_opencode(opencode, box):
    """At its exit, OpenCode ends every descendant of an MCP server."""
    may_call, may_end = threading.Event(), threading.Event()
    daily = {"cron": "0 3 * * *", "prompt": "Look again."}
    opencode.model.push(Mcp("CronCreate", daily, gate=may_call), Say("Done.", gate=may_end))
    run = opencode.start("Begin.", *opencode.unrestricted())
    opencode.model.wait_for(lambda request: "Begin." in request.text)
    box.wait(box.daemon_pid, what="the hooks' daemon")
    box.wait(lambda: not (box.running(lambda each: "hook" in each.cmdline()) or inbox.pending()))
    first = box.wait(doorbell.daemon_pid)
    box.kill_daemon()
    may_call.set()
    box.wait(lambda: doorbell.daemon_pid() not in (None, 0, first), what="the tool's daemon")
    second = doorbell.daemon_pid()
    may_end.set()
    run.wait()
    assert box.json("status")["daemon"]["pid"] == second
