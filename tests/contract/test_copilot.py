"""What only Copilot CLI does: it forgets its rules, hides its provider, and needs an extension."""

import json
import os
import re
import threading

import pytest
from harness.box import WAKELINE
from harness.installation import ROOT

from wakeline.core.model import Session
from wakeline.core.times import parse_rfc3339
from wakeline.hosts.copilot import act, holders, launch, observe, registry
from wakeline.hosts.kit.fakes import Limit, Raw, Say, Shell, Tool
from wakeline.store import database
from wakeline.store.sessions import SESSIONS
from wakeline.system import confinement

CAREFUL = '---\nname: Careful one\ndescription: Only reads.\ntools: ["view"]\n---\nBe careful.\n'


def stored_sessions():
    with database.opened(read_only=True) as db:
        return SESSIONS.select(db, "1")


def wait_until_finished(box, session):
    box.wait(lambda: box.json("explain", session)["last_result"] == "the turn finished")
    # That can still be the result of an earlier turn.
    box.wait(lambda: not any(each.in_turn for each in stored_sessions() if each.id == session))


def wait_until_closed(box, session):
    box.wait(lambda: not holders.of(stored(session), closely=True), what="Copilot's end")


def stored(session):
    return next(found for found in stored_sessions() if found.id == session)


def answer_to_a_write(copilot, box, session):
    """What a resumed session is told when it tries to write in its project."""
    copilot.model.push(Shell("touch made"), Say())
    box.wakeline("send", "--session", session, "--if-closed", "resume", "Write it.")
    woken = copilot.wait_woken(session)
    return copilot.model.wait_for(lambda r: r.session == session and r.time > woken.time).text


@pytest.mark.parametrize("by", ["rule", "agent"])
def test_a_denied_command_stays_denied_after_a_resume_and_after_attach(copilot, box, by):
    (copilot.home / "agents").mkdir()
    (copilot.home / "agents" / "careful.agent.md").write_text(CAREFUL)
    flags, refusal = {
        "rule": (["--deny-tool", "shell(touch)"], "denied due to the following rules"),
        "agent": (["--agent", "careful"], "does not exist"),
    }[by]
    copilot.model.push(Limit(1), copilot.try_write())
    # In another Copilot's shell, that one's pid is in the variable that should name this one.
    session = copilot.run("Begin.", "--yolo", *flags, env={"COPILOT_LOADER_PID": str(os.getpid())})
    copilot.wait_woken(session)
    box.wait_quiet()
    assert refusal in copilot.model.requests()[-1].text

    copilot.model.push(copilot.try_write(), Say("Tried again."))
    tui = copilot.terminal("wakeline", "attach", session, session=session)
    tui.wait_ready()
    tui.ask("Try again.")
    tui.wait_for("Tried again.")
    assert refusal in copilot.model.requests()[-1].text
    assert not copilot.can_write()

    if by == "agent":
        tui.close()
        wait_until_closed(box, session)
        (copilot.home / "agents" / "careful.agent.md").unlink()
        refused = box.wakeline("attach", session, check=False)
        assert refused.returncode and "put the file back" in " ".join(refused.stderr.split())


def test_a_right_that_was_taken_back_in_the_terminal_is_not_given_again(copilot, box):
    """Not to a session that began there afterwards either, whose record says nothing of it."""
    tui = copilot.open("--yolo", "--add-dir=..")
    first = tui.ask("Begin.").session
    wait_until_finished(box, first)
    tui.submit("/allow-all off")
    box.wait(lambda: '"allowAllPermissions":false' in copilot.records()[first].read_text())
    tui.submit("/new")
    box.wait(lambda: len(list(box.state.glob("copilot/*/*"))) == 2, what="the new session")
    box.wait(lambda: "Begin." not in tui.screen(), what="its empty screen")
    tui.wait_ready()
    second = tui.ask("Begin anew.").session
    wait_until_finished(box, second)
    tui.close()

    assert first != second
    assert stored(first).launch["flags"][-2:] == ["--add-dir", str(box.project.parent)]
    for session in (first, second):
        assert "Permission denied" in answer_to_a_write(copilot, box, session)


def test_a_relative_folder_is_not_added_to_a_session_that_has_moved():
    flags = ["--add-dir", "..", "--add-dir", "/data", "--deny-tool", "write", "shell"]
    assert launch.anchored(flags, given_in="/work/app/web", cwd="/work/app") == flags[2:]


def test_a_copilot_that_has_just_ended_is_no_reopened_terminal(box):
    """Its server outlives it for a moment. wakeline would stop its own run for a terminal."""
    ended = box.spawn("true")
    ended.wait()
    session = Session("copilot", str(box.home), "abc", launch={"walls": confinement.walls()})
    registry.enrol(session.home, session.id, ended.pid)
    presence = observe.ROLE.presence(session, True)
    assert (presence.state, presence.headless) == ("busy", True)


def test_a_terminal_that_has_asked_for_a_tool_no_longer_has_the_right_to_all(copilot, box):
    tui = copilot.open("--allow-all-tools", env={"COPILOT_ALLOW_ALL": "1"})
    tui.submit("/reset-allowed-tools")
    tui.wait_for(re.compile("(?i)been reset|approvals reset"))
    copilot.model.push(Shell("touch mine"))
    session = tui.ask("Begin.").session
    box.wait(lambda: '"permission.requested"' in copilot.records()[session].read_text())
    tui.close()

    assert "Permission denied" in answer_to_a_write(copilot, box, session)
    box.wait_quiet()
    copilot.set_variables(COPILOT_ALLOW_ALL="1")
    assert act.ROLE.reopen(stored(session), []).env["COPILOT_ALLOW_ALL"] == "false"


def test_the_provider_is_read_from_the_hosts_process_and_its_key_is_only_named(copilot, box):
    """Neither wakeline's own commands nor Copilot's hooks have these variables."""
    provider = {"COPILOT_PROVIDER_BASE_URL": box.env.pop("COPILOT_PROVIDER_BASE_URL")}
    del os.environ["COPILOT_PROVIDER_BASE_URL"]
    copilot.model.push(Limit(1))
    session = copilot.run("Begin.", env=provider | {"COPILOT_PROVIDER_WIRE_MODEL": "ours"})
    assert copilot.wait_woken(session).model == "ours"
    box.wait_quiet()

    # With no reset in its words, the time is in Copilot's log alone.
    refusal = {"error": {"message": "The rate limit is reached."}}
    copilot.model.push(Raw(429, refusal, {"retry-after": "7200"}))
    copilot.run("Begin again.", env=provider | {"COPILOT_PROVIDER_API_KEY": "made-up-gate-word"})
    [wake] = box.wait(lambda: [wake for wake in box.wakes() if wake["obstacle"]])
    assert "COPILOT_PROVIDER_API_KEY" in wake["obstacle"]
    assert 7200 <= parse_rfc3339(wake["due_at"]) - copilot.model.requests()[-1].time < 7300
    assert box.files_holding("made-up-gate-word") == []


@pytest.mark.no_setup
def test_without_the_extension_a_wake_waits_for_the_next_turn_or_the_close(copilot, box):
    settings = (copilot.home / "settings.json").read_text()
    said = box.wakeline("setup", "--yes", "--no-service").stdout
    assert "experimental" in said and "wakeline setup --host copilot --extension" in said
    assert (copilot.home / "settings.json").read_text() == settings
    assert not (copilot.home / "extensions" / "wakeline").exists()
    session = copilot.run("Begin.")

    # Nothing on its command line names the session, and it has had no prompt.
    tui = copilot.open("--continue")
    box.wait(lambda: list(box.state.glob(f"copilot/*/{session}.{tui.pid}")), what="its server")
    first = box.json("send", "--session", session, "The first.")["id"]
    box.wait_wake(id=first, rule="dialog")
    status = " ".join(box.wakeline("status").stdout.split())
    assert "next turn there or until you close it" in status and "--extension" in status
    refusal = box.json("reply", session, "Yes.", check=False)["error"]["message"]
    assert "--extension" in refusal and "approval" not in refusal
    assert copilot.woken() == []

    answer = threading.Event()
    copilot.model.push(Say(gate=answer))
    tui.ask("My next turn.")
    box.wait(lambda: list(box.state.glob("outbox/*.message")), what="the message to lie ready")
    answer.set()
    assert "where it was open" in box.wait_wake(id=first, state="delivered")["reason"]
    copilot.wait_woken(session)
    wait_until_finished(box, session)

    second = box.json("send", "--session", session, "--if-closed", "resume", "The second.")["id"]
    box.wait_wake(id=second, rule="dialog")
    tui.close()
    assert "resumed headless" in box.wait_wake(id=second, state="delivered")["reason"]
    assert "The second." in copilot.wait_woken(session, count=2).text


def test_a_reopened_terminal_that_runs_no_server_is_woken_and_keeps_its_draft(copilot, box):
    session = copilot.run("Begin.")
    tui = copilot.open("--disable-mcp-server", "wakeline", resume=session)
    tui.type("half a thought")
    copilot.model.push(Say("Got the message."), Limit(3 * 86400, "weekly"))
    wake = box.json("send", "--session", session, "Go on.")["id"]

    tui.wait_for("Got the message.")
    assert "where it was open" in box.wait_wake(id=wake, state="delivered")["reason"]
    assert not copilot.wait_woken(session).mentions("half a thought")
    wait_until_finished(box, session)
    tui.keys("Enter")
    assert copilot.model.wait_for(lambda request: "half a thought" in request.text).refused

    tui.wait_for("wakeline: This session goes on at")
    copilot.model.lift()
    box.wakeline("now", session)
    assert not copilot.wait_woken(session, count=2).mentions("goes on at")


def test_a_session_that_is_cleared_away_during_its_limit_is_not_continued(copilot, box):
    copilot.model.push(Limit(3600))
    tui = copilot.open()
    tui.ask("Begin.")
    wake = box.wait_wake(kind="limit", state="waiting")["id"]
    tui.submit("/clear")
    assert "interrupted" in box.wait_wake(id=wake, state="cancelled")["reason"]


def test_a_message_follows_a_tool_call_and_a_subagents_shell_speaks_for_its_root(copilot, box):
    sent = threading.Event()
    task = {"name": "helper", "description": "Help", "prompt": "Help.", "mode": "sync"}
    copilot.model.push(Tool("task", task | {"agent_type": "general-purpose"}))
    copilot.model.push(Shell("wakeline send 'From below.'"), Say("Helped.", gate=sent))
    run = copilot.start("Begin.", "--yolo")
    box.wait(lambda: list(box.state.glob("outbox/*.message")), what="the message to lie ready")
    sent.set()

    assert run.wait() == 0
    wake = box.wait_wake(session_id=run.session, state="delivered")
    assert "where it was open" in wake["reason"]
    [request] = copilot.woken()
    assert not request.subagent and "Helped." in request.text and "From below." in request.text


def test_a_full_context_is_compacted_before_the_session_goes_on(copilot, box):
    """In words that Copilot does not know, since it would otherwise compact by itself.

    On a busy machine it now and then fails to exit after `/compact`. The wrapper always does.
    """
    wrapper = box.script("lingers", 'copilot "$@"; case "$*" in */compact) exec sleep 600 ;; esac')
    box.settings(f'[hosts.copilot]\ncommand = ["{wrapper}"]')
    refusal = {"error": {"message": "The input is too long for the context window."}}
    copilot.model.push(Shell("true"), Raw(400, refusal))
    session = copilot.run("Begin.", "--yolo")
    box.wakeline("send", "--session", session, "Go on.")

    woken = copilot.wait_woken(session)
    [compaction] = copilot.model.requests(purpose="compact")
    assert compaction.time < woken.time


def test_what_it_loads_of_claude_codes_is_not_taken_for_claude_code(copilot, box):
    for words in (("marketplace", "add", ROOT), ("install", "wakeline@wakeline")):
        done = box.run(copilot.binary, "plugin", *words)
        assert done.returncode == 0, done.stdout + done.stderr
    hook = [{"hooks": [{"type": "command", "command": "wakeline hook claude"}]}]
    (box.project / ".claude").mkdir()
    (box.project / ".claude/settings.json").write_text(json.dumps({"hooks": {"Stop": hook}}))
    log = box.root / "calls"
    box.script("wakeline", f'echo "$@" >> {log}; exec {WAKELINE} "$@"')
    copilot.model.push(Limit(1))
    session = copilot.run("Begin.")
    copilot.wait_woken(session)
    box.wait_quiet()

    assert {"hook claude", "mcp --host claude"} <= set(log.read_text().splitlines())
    assert "ScheduleCreate" not in str(
        copilot.woken()[0].body["tools"]
    )  # the tool's name in Claude Code
    assert [(found.host, found.id) for found in stored_sessions()] == [("copilot", session)]
    assert len(copilot.woken()) == 1
    checks = box.json("doctor", "--host", "copilot")["checks"]
    statuses = {check["name"]: check["status"] for check in checks}
    assert (statuses["plugins"], statuses["hooks fire"]) == ("warn", "ok")
