"""`send` reaches a session in each of its states, and `attach` opens one."""

import threading

import pytest

from wakeline.hosts.kit.fakes import Limit, Say, Shell


def test_a_message_reaches_an_idle_terminal(host, box):
    host.model.push(Say("Idle now."), Say("Got the message."))
    tui = host.open()
    session = tui.ask("Begin.").session
    tui.wait_for("Idle now.")
    text = "--help $(touch oops) `id` 'single' \"double\" naïve ✓"
    box.wakeline("send", "--session", session, "--", text)

    tui.wait_for("Got the message.")
    box.wait_wake(kind="message", state="delivered")
    [request] = host.woken()
    assert text in request.text
    assert not (box.project / "oops").exists()


@pytest.mark.portable_sample("claude")
def test_a_message_for_a_headless_run_arrives_once(host, box):
    sent = threading.Event()
    host.model.push(Say("That was all.", gate=sent))
    run = host.start("Begin.")
    session = host.model.wait_for(lambda request: "Begin." in request.text).session
    box.wakeline("send", "--session", session, "One more thing.")
    sent.set()

    assert run.wait() == 0
    assert "One more thing." in host.wait_woken(session).text
    box.wait_quiet()
    assert len(host.model.requests()) == 2


def test_a_held_message_waits_until_the_session_is_reopened(host, box):
    session = host.run("Begin.")
    box.wakeline("send", "--session", session, "--if-closed", "hold", "Welcome back.")
    box.wait(lambda: "closed" in box.wakes()[0]["reason"])
    assert host.woken() == []

    host.model.push(Say("Got the message."))
    host.open(resume=session).wait_for("Got the message.")
    box.wait_wake(kind="message", state="delivered")
    assert len(host.woken()) == 1


@pytest.mark.usually_on("claude", "codex")
def test_a_message_whose_turn_meets_a_limit_is_not_lost(host, box):
    session = host.run("Begin.")
    host.model.push(Limit(2))
    box.wakeline("send", "--session", session, "Mind the docs.")

    again = host.wait_woken(session, count=2)
    assert not again.refused
    assert again.mentions("Mind the docs.")


@pytest.mark.portable_sample("codex")
@pytest.mark.usually_on("claude", "codex")
def test_attach_opens_the_session_of_a_wake(host, box):
    host.model.push(Shell("true"), Limit(3600))
    host.run("A prompt to recognise.")
    wake = box.wait_wake(state="waiting")

    host.terminal("wakeline", "attach", wake["id"]).wait_for("A prompt to recognise.")
