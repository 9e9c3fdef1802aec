"""Claude Code under an editor or app: woken where it is open, and held where it is closed."""

import threading

import pytest
from harness.claude_clients import (
    APP_FLAGS,
    DESKTOP,
    VSCODE,
    AcpEditor,
    App,
    closing_in_time,
    resume_process,
)
from harness.clients import says
from harness.desktop import Desktop

from wakeline.hosts.kit.fakes import Limit, Say, Shell, Tool

ACP = "acp"


@pytest.fixture
def desktop(box):
    return Desktop(box)


def open_editor(claude, kind, **options):
    return AcpEditor(claude, **options) if kind == ACP else App(claude, kind, **options)


def is_wake(request):
    return "[wakeline]" in request.text


@pytest.mark.parametrize("kind", [VSCODE, DESKTOP, ACP])
def test_an_open_editor_sees_one_turn_for_a_limit_a_message_and_a_job(claude, box, kind):
    if kind == DESKTOP:
        claude.use_token_login()
    claude.model.push(Limit(2), *(Say(f"awake {n}", when=is_wake) for n in (1, 2, 3)))
    with open_editor(claude, kind) as editor:
        editor.ask("Build it.")
        editor.wait(says("awake 1"))
        box.wait_wake(kind="limit", state="delivered", session_state="idle")
        box.wakeline("send", "--session", editor.session, "Look again.")
        editor.wait(says("awake 2"))
        box.wakeline("run", "--session", editor.session, "--", "echo", "built")
        editor.wait(says("awake 3"))
        box.wait(lambda: not box.wakes())

        claude.model.push(Say("asked for", when=lambda request: "And now?" in request.text))
        editor.ask("And now?")
        editor.wait(says("asked for"))
    box.wait_quiet()
    limit, message, job = claude.woken()
    assert limit.time >= claude.model.resets_at
    assert "Look again." in message.text and "built" in job.text
    assert all("where it was open" in wake["reason"] for wake in box.wakes(all=True))


@pytest.mark.parametrize("kind", [VSCODE, DESKTOP, ACP])
def test_a_closed_editors_continue_is_held_until_it_is_reopened(desktop, claude, box, kind):
    if kind == DESKTOP:
        claude.use_token_login()
    claude.model.push(Limit(1), Say("awake", when=is_wake))
    with closing_in_time(open_editor(claude, kind)) as editor:
        editor.ask("Build it.")
    held = box.wait_wake(kind="limit", rule="client")
    title = {VSCODE: "the VS Code extension", DESKTOP: "the desktop app", ACP: "its editor"}[kind]
    assert title in held["reason"] and f"wakeline now {held['id']}" in held["reason"]
    desktop.wait_for("waits for its editor")
    assert not claude.woken()

    with open_editor(claude, kind, resume=editor.session) as reopened:
        box.wait_wake(state="delivered", last_result="the turn finished")
        if kind == ACP:  # its adapter passes nothing on until its first prompt
            claude.model.push(Say("asked for", when=lambda request: "And now?" in request.text))
            assert reopened.ask("And now?")["stopReason"] == "end_turn"
            assert reopened.seen(says("asked for"))
        reopened.wait(says("awake"))
    box.wait_quiet()
    assert len(claude.woken()) == 1
    assert box.wakeline("history").stdout.count("so keep it open") <= 1


def test_a_continue_that_the_desktops_login_blocked_goes_when_it_is_reopened(claude, box):
    claude.use_token_login()
    box.wakeline("config", "hosts.claude.resume_clients", '["desktop"]')
    claude.model.push(Limit(1), Say("awake"))
    with closing_in_time(App(claude, DESKTOP)) as app:
        app.ask("Build it.")
    assert "CLAUDE_CODE_OAUTH_TOKEN" in box.wait_wake(state="blocked")["reason"]

    with App(claude, DESKTOP, resume=app.session) as reopened:
        reopened.wait(says("awake"))
        box.wait_wake(kind="limit", state="delivered")


GUARD = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hookCallbackIds": ["guard"]}]}}
# The fields of the first request, and a later request.
LOST = {
    "callback": (GUARD, None),
    "deny_rule": ({}, ("apply_flag_settings", {"settings": {"permissions": {"deny": ["Bash"]}}})),
    "alias": ({"toolAliases": {"Bash": "Read"}}, None),
}


def is_held_until_accepted(desktop, claude, box, written, accept):
    """That the write happens in the end shows that only the hold kept it from happening."""
    held = box.wait_wake(kind="limit", rule="client")
    assert "hooks, deny rules, tool aliases or late change of mode" in held["reason"]
    desktop.wait_for("waits for its editor")
    assert not claude.woken() and not written.exists()

    accept(held)
    assert "resumed headless" in box.wait_wake(kind="limit", state="delivered")["reason"]
    box.wait_quiet()
    return written.exists()


@pytest.mark.parametrize("lost", LOST)
def test_what_an_app_denied_does_not_run_until_its_user_accepts(desktop, claude, box, lost):
    initialize, later = LOST[lost]
    written = box.project / "written"
    claude.model.push(Shell(f"touch {written}"), Limit(1), Shell(f"touch {written}"))
    flags = [*APP_FLAGS, *claude.unrestricted()]
    with closing_in_time(App(claude, VSCODE, flags, initialize=initialize)) as app:
        if later:
            app.control(later[0], **later[1])
        app.ask("Write it.")

    def accept(wake):
        box.wakeline("now", wake["id"])

    assert is_held_until_accepted(desktop, claude, box, written, accept)


def test_a_late_plan_mode_is_not_lost_until_a_setting_accepts_that(desktop, claude, box):
    written = box.project / "written"
    claude.model.push(Limit(1), Tool("Write", {"file_path": str(written), "content": "x"}))
    flags = [*APP_FLAGS, "--permission-mode", "acceptEdits"]
    with closing_in_time(App(claude, VSCODE, flags)) as app:
        app.ask("Write it.")
        app.control("set_permission_mode", mode="plan")

    def accept(wake):
        agent = {"CLAUDE_CODE_SESSION_ID": "an-agent"}  # opening it would take it from its editor
        assert "cannot accept" in box.wakeline("attach", wake["id"], env=agent, check=False).stderr
        box.wakeline("config", "hosts.claude.resume_clients", '["vscode"]')

    assert is_held_until_accepted(desktop, claude, box, written, accept)


def test_loading_a_session_over_acp_stops_its_resume(claude, box):
    box.wakeline("config", "hosts.claude.resume_clients", '["acp"]')
    never = threading.Event()
    claude.model.push(Limit(1), Say("behind its back", gate=never, when=is_wake))
    with closing_in_time(AcpEditor(claude)) as editor:
        editor.ask("Build it.")
    claude.wait_woken(editor.session)
    box.wait_wake(state="delivered")
    run = resume_process(box)

    with AcpEditor(claude, resume=editor.session) as reopened:
        box.wait(lambda: run not in box.processes(), what="the resume's end")
        reopened.ask("Where are we?")
    assert claude.model.wait_for(lambda r: "Where are we?" in r.text).mentions("[wakeline]")
    assert "you reopened the session" in box.wakeline("history").stdout


def test_the_older_zed_adapter_is_never_resumed_behind(desktop, claude, box):
    session = claude.run("Begin.")  # so that nothing else stands in the way of a resume
    box.wait_quiet()
    with AcpEditor(claude, "old_claude_acp", resume=session):
        log = claude.home / "debug" / f"{session}.txt"
        box.wait(log.exists, what="the older host to take the session up")
        box.wakeline("send", "--session", session, "Look again.", "--if-closed", "resume")
        held = box.wait_wake(rule="dialog")
        assert "@agentclientprotocol/claude-agent-acp" in held["reason"]
        desktop.wait_for("Needs you")
        assert not claude.woken()
    claude.wait_woken(session)


def test_the_older_zed_adapters_own_session_waits_for_the_newer_one(claude, box):
    with AcpEditor(claude, "old_claude_acp") as editor:
        editor.ask("Begin.")
        box.wait(lambda: editor.session in claude.records())
        box.wakeline("send", "--session", editor.session, "Look again.", "--if-closed", "resume")
        box.wait_wake(rule="dialog")
    assert "its start was not seen" in box.wait_wake(state="blocked")["reason"]

    with AcpEditor(claude, resume=editor.session):
        assert "where it was open" in box.wait_wake(state="delivered")["reason"]
