"""Codex under an editor or an app: the real ACP adapters, and a stand-in for OpenAI's own."""

import contextlib

import pytest
from harness.clients import HostError, says
from harness.codex_clients import ON_STDIO, AcpEditor, AppServerClient, OldAcpEditor
from harness.desktop import Desktop

from wakeline.actions import access, resolver
from wakeline.hosts.codex import rpc
from wakeline.hosts.kit.fakes import Hang, Limit, Say, Shell
from wakeline.ipc import inbox
from wakeline.store.wakes import DELIVERIES

EDITORS = {
    "vscode": AppServerClient,
    "acp": AcpEditor,
    "other": lambda codex: AppServerClient(codex, "some_editor", ON_STDIO),
}
NO_SHELL = {"config": {"features.shell_tool": False}, "sandbox": "danger-full-access"}


@pytest.fixture
def desktop(box):
    """Ask for it before the host, so that `setup` records the display."""
    return Desktop(box)


def meet_limit(codex, editor, thread, seconds):
    codex.model.push(Limit(seconds))
    with contextlib.suppress(HostError):  # ACP gives a failed turn as an error
        editor.ask(thread, "Build it.")


def client_of(box, thread):
    """The name of the thread's client, once the daemon has every hook's note."""
    box.wait(lambda: not inbox.pending(), what="the notes to be taken in")
    with access.reading() as context:
        client = resolver.session(context.db, thread).client
    return client and client["name"]


def last_traced():
    """When the daemon last asked what has become of the message that is on its way."""
    with access.reading() as context:
        return DELIVERIES.first(context.db, "state = 'sending'").checked_at


def close_before_reset(codex, box, editor, thread):
    """The thread's continue, once nothing but its client holds that back."""
    meet_limit(codex, editor, thread, 3600)
    editor.close()
    box.wait_wake(kind="limit", state="waiting", session_state="closed")
    codex.model.lift()
    codex.run("Another session shows that the limit is over.")
    return box.wait_wake(session_id=thread, rule="client")


@pytest.mark.parametrize("name", EDITORS)
def test_an_open_thread_is_woken_once_and_a_closed_one_when_it_is_reopened(codex, box, name):
    editor = EDITORS[name](codex)
    codex.model.push(Say("Carried on.", when=lambda request: "has reset" in request.text))
    thread = editor.start()
    meet_limit(codex, editor, thread, 2)
    editor.wait(says("Carried on."))
    box.wait_wake(kind="limit", state="delivered")

    codex.model.push(Say("Heard it."))
    box.wakeline("send", "--session", thread, "The build is green.")
    editor.wait(says("Heard it."))
    box.wait_wake(kind="message", state="delivered", session_state="idle")

    held = close_before_reset(codex, box, editor, thread)
    assert f"add {name} to hosts.codex.resume_clients" in held["reason"]
    assert len(codex.woken()) == 2

    codex.model.push(Say("Finished."))
    editor = EDITORS[name](codex)
    editor.load(thread)
    editor.wait(says("Finished."))
    box.wait(lambda: not box.wakes(), what="the receipt")
    assert len(codex.woken()) == 3


def test_a_disabled_shell_stays_so_until_its_user_accepts_a_resume(desktop, codex, box):
    app = AppServerClient(codex, "Codex Desktop")
    thread = app.start(**NO_SHELL)
    wake = close_before_reset(codex, box, app, thread)
    codex.model.push(Shell("touch ran", session=thread))

    assert "the desktop app" in wake["reason"] and "disabled tools" in wake["reason"]
    desktop.wait_for("it waits for its editor")
    assert not codex.woken() and not (box.project / "ran").exists()

    assert "without any disabled tools" in box.wakeline("now", wake["id"]).stdout
    box.wait_wake(id=wake["id"], state="delivered")
    box.wait_quiet()
    assert (box.project / "ran").exists()


@pytest.mark.parametrize("name", EDITORS)
def test_a_job_wakes_an_open_thread(codex, box, name):
    job = "until [ -e go ]; do sleep 0.1; done; echo built"
    codex.model.push(Shell(f"wakeline run -- sh -c '{job}'"), Say("Waiting."), Say("Saw it."))
    editor = EDITORS[name](codex)
    thread = editor.start()
    editor.ask(thread, "Build it.")
    (box.project / "go").touch()

    editor.wait(says("Saw it."))
    box.wait_wake(kind="job", state="delivered")
    [woken] = codex.woken(thread)
    assert "built" in woken.text


def test_after_an_interruption_a_wake_stays_queued_until_the_next_turn(codex, box):
    codex.model.push(Hang())
    editor = AppServerClient(codex)
    thread = editor.start()
    turn = editor.tell(thread, "Begin.")
    codex.model.wait_for(bool)
    editor.call("turn/interrupt", threadId=thread, turnId=turn)
    editor.wait_turn(turn)

    def queued():
        return editor.call("thread/queue/list", threadId=thread)["data"]

    box.wakeline("send", "--session", thread, "Never mind.")
    box.wait(queued)
    box.wakeline("cancel", box.wait_wake(rule="queue_paused")["id"])
    box.wait_wake(state="cancelled")
    assert not queued()

    box.wakeline("send", "--session", thread, "The build is green.")
    entries = box.wait(queued)
    assert "your next turn" in box.wait_wake(rule="queue_paused")["reason"]
    first = box.wait(last_traced, what="the daemon's look at the queue")
    box.wait(lambda: last_traced() > first, what="its next look, so that the first is over")
    assert queued() == entries

    editor.ask(thread, "Go on.")
    assert box.wait_wake(state="delivered")["attempts"] == 1
    codex.wait_woken(thread)
    assert ["green" in request.text for request in codex.model.requests()] == [False, False, True]


def test_a_client_of_the_shared_daemon_is_told_from_its_terminal(codex, box):
    own = codex.open().ask("Hello.").session
    with rpc.shared(str(codex.home)) as daemon:
        other = daemon.call("thread/start", {"cwd": str(box.project)})["thread"]["id"]
        daemon.call("turn/start", {"threadId": other, "input": [{"type": "text", "text": "Hi."}]})
        codex.model.wait_for(lambda request: request.session == other)

    assert client_of(box, own) is None
    assert client_of(box, other) == "other"


def test_a_terminal_that_reopens_an_editors_thread_takes_it_over(codex, box):
    with AppServerClient(codex) as editor:
        thread = editor.start()
        editor.ask(thread, "Hello.")
    assert client_of(box, thread) == "vscode"

    codex.model.push(Limit(3600))
    tui = codex.open(resume=thread)
    tui.ask("Go on.")
    box.wait_wake(kind="limit")
    assert client_of(box, thread) is None


@pytest.mark.no_setup
def test_a_thread_from_before_setup_is_known_by_its_record(codex, box):
    with AppServerClient(codex) as editor:
        thread = editor.start()
        editor.ask(thread, "Hello.")
    codex.setup()

    box.wakeline("send", "--session", thread, "--if-closed", "resume", "The build is green.")
    assert "the editor extension" in box.wait_wake(rule="client")["reason"]
    box.wakeline("config", "hosts.codex.resume_clients", '["vscode"]')
    codex.wait_woken(thread)


def test_the_old_adapter_is_never_forked(codex, box):
    editor = OldAcpEditor(codex)
    thread = editor.start()
    editor.ask(thread, "Hello.")
    box.wakeline("send", "--session", thread, "--if-closed", "resume", "The build is green.")
    assert "@agentclientprotocol/codex-acp" in box.wait_wake(rule="dialog")["reason"]

    editor.close()
    assert "add acp to" in box.wait_wake(rule="client")["reason"]
    assert not codex.woken()

    codex.model.push(Say("Heard it."))
    editor = AcpEditor(codex)
    editor.load(thread)
    editor.wait(says("Heard it."))


def test_a_shells_thread_is_not_forked_once_the_old_adapter_has_it(codex, box):
    thread = codex.run("Hello.")
    OldAcpEditor(codex).load(thread)
    box.wakeline("send", "--session", thread, "The build is green.")
    assert "@agentclientprotocol/codex-acp" in box.wait_wake(state="blocked")["reason"]
    assert not codex.woken()
