"""After a limit, the same session goes on: once, after the reset, and with the rights it had."""

import threading
import time
from datetime import datetime

import pytest
from harness.host import MARK

from wakeline.hosts.kit.fakes import Hang, Limit, Say, Shell

DAY = 86400


def epoch(rfc3339):
    return datetime.fromisoformat(rfc3339).timestamp()


def work_around_a_limit(host, **limit):
    """Script a turn that a limit cuts in two; the second half tries out its rights."""
    host.widen_defaults()
    host.model.push(Shell("expr 4000 + 242"), Limit(3, **limit))
    host.model.push(Shell("mkdir made-here"), host.try_write(), Say("Carried on."))


def assert_resumed_as_it_was(host, session, folder):
    [wake] = host.woken()
    assert wake.session == session
    assert wake.time >= host.model.resets_at
    assert wake.mentions("Add it up.") and wake.mentions("4242")
    assert [r.refused for r in host.model.requests()].count(True) == 1
    settings = {(r.model, r.effort) for r in host.model.requests()}
    assert settings == {(host.other_model, host.other_effort)}
    assert (folder / "made-here").is_dir()
    assert not host.can_write()
    first, *later = host.rights(session)
    assert later and all(rights == first for rights in later)
    assert list(host.records()) == [session]


@pytest.mark.portable_sample("codex")
def test_a_closed_session_is_resumed_as_it_was(host, box):
    folder = box.folder("it's a project")
    work_around_a_limit(host)
    session = host.run("Add it up.", *host.restricted(), cwd=folder)

    host.wait_woken()
    box.wait_quiet()
    assert_resumed_as_it_was(host, session, folder)
    [wake] = box.wakes(all=True)
    expected = {"kind": "limit", "state": "delivered", "host": host.name, "session_id": session}
    assert expected.items() <= wake.items()
    assert box.wakes() == []


@pytest.mark.portable_sample("claude")
def test_an_open_session_is_resumed_as_it_was_and_keeps_its_draft(host, box):
    box.settings('stand_back = "1s"')
    typed = threading.Event()
    work_around_a_limit(host, gate=typed)
    tui = host.open(*host.restricted())
    session = tui.ask("Add it up.").session
    host.model.wait_for(lambda request: request.refused)
    tui.type("half a thought")
    typed.set()

    tui.wait_for("Carried on.")
    box.wait_wake(kind="limit", state="delivered")
    assert not any(request.mentions("half a thought") for request in host.model.requests())
    tui.keys("Enter")
    host.model.wait_for(lambda request: "half a thought" in request.text)
    assert_resumed_as_it_was(host, session, box.project)


def test_a_prompt_of_several_lines_reaches_a_cleared_terminal_in_one_request(host, box):
    box.settings('stand_back = "1s"\ncontinue_prompt = "First this.\\n\\n/then that"')
    host.model.push(Limit(4), Say("Carried on."))
    tui = host.open()
    tui.ask("Begin.")
    box.wait_wake(kind="limit")
    tui.keys("C-l")

    assert "First this.\n\n/then that" in host.wait_woken().text
    box.wait_wake(kind="limit", state="delivered")
    assert len(host.model.requests()) == 2


@pytest.mark.portable_sample("claude")
@pytest.mark.usually_on("claude", "codex", "copilot")
def test_a_session_whose_terminal_was_closed_during_the_wait_is_resumed(host, box):
    host.model.push(Limit(3600))
    tui = host.open()
    session = tui.ask("Begin.").session
    wake = box.wait_wake(kind="limit", state="waiting")
    tui.close()
    host.model.lift(unseen=True)
    box.wakeline("now", wake["id"])

    assert host.wait_woken(session).mentions("Begin.")
    box.wait_wake(id=wake["id"], state="delivered")


@pytest.mark.usually_on("claude", "codex", "copilot")
def test_a_weekly_limit_in_another_zone_holds_every_wake_until_it_is_lifted(host, box):
    host.model.push(Limit(3 * DAY, "weekly"))
    session = host.run("Begin.", env={"TZ": "Asia/Tokyo"})
    wake = box.wait_wake(kind="limit", state="waiting")
    box.wait(lambda: epoch(box.wakes()[0]["due_at"]) == host.model.resets_at + 2)
    box.wakeline("send", "--session", session, "Also mind the docs.")

    # A new daemon, with a service's bare PATH, finds the host by what was recorded.
    box.kill_daemon()
    assert len(host.model.requests()) == 1
    host.model.lift(unseen=True)
    box.wakeline("now", wake["id"], env={"PATH": "/usr/bin:/bin"})

    assert "Also mind the docs." in host.wait_woken(session).text
    box.wait_quiet()
    assert len(host.model.requests()) == 2
    assert [wake["state"] for wake in box.wakes(all=True)] == ["delivered"] * 2


@pytest.mark.usually_on("claude", "codex")
def test_a_limit_on_one_model_is_not_lifted_by_a_turn_on_another(host, box):
    host.model.push(Limit(3600, "model"))
    session = host.run("Begin.", *host.restricted())
    wake = box.wait_wake(session_id=session, state="waiting")
    other = host.run("Use the usual model.")
    box.wakeline("send", "--session", other, "Still there?")

    assert not host.wait_woken(other).refused
    assert box.wakes(id=wake["id"], state="waiting", due_at=wake["due_at"])
    assert host.woken(session) == []

    host.model.lift(unseen=True)
    box.wakeline("now", wake["id"])
    woken = host.wait_woken(session)  # although no turn of it has ever succeeded
    assert (woken.model, woken.effort) == (host.other_model, host.other_effort)


@pytest.mark.usually_on("claude", "codex")
def test_a_resume_that_is_refused_waits_for_the_new_time(host, box):
    wrapper = box.script("never-fails", f'{host.binary} "$@"; exit 0')  # only the record tells
    box.settings(f'hosts.{host.name}.command = ["{wrapper}"]')
    host.model.push(Limit(2), Limit(4))
    session = host.run("Begin.")

    # If its quota readings come late, Codex's second reset is known only to the minute.
    host.wait_woken(session, count=2, timeout=150)
    box.wait_quiet()
    assert [request.refused for request in host.model.requests()] == [True, True, False]


@pytest.mark.usually_on("claude", "codex")
def test_a_limit_with_no_reset_time_backs_off(host, box):
    host.model.push(Limit(3600, tells_reset=False))
    host.run("Begin.")

    wake = box.wait_wake(kind="limit", state="waiting")
    assert 60 <= epoch(wake["due_at"]) - host.model.requests()[0].time <= 3600
    assert len(host.model.requests()) == 1


@pytest.mark.portable_sample("codex")
@pytest.mark.usually_on("claude")
def test_a_reset_that_passes_while_the_machine_is_off_gives_one_wake(host, box):
    box.wakeline("disable")
    host.model.push(Limit(2))
    session = host.run("Begin.")
    box.wait_wake(kind="limit", state="waiting")
    box.end_processes()
    box.wait(lambda: time.time() > host.model.resets_at + 3)  # past the margin too
    assert host.woken() == []

    box.wakeline("enable")
    host.wait_woken(session)
    box.wait_quiet()
    assert len(host.model.requests()) == 2


@pytest.mark.portable_sample("codex")
@pytest.mark.usually_on("claude", "codex")
def test_sessions_in_one_folder_each_get_their_own_wake_though_one_hangs(host, box):
    host.model.limit(3600)
    limited = [host.run(f"Task {number}.") for number in range(5)]
    box.wait(lambda: len(box.wakes(state="waiting")) == len(limited))
    host.model.push(Hang(when=lambda request: MARK in request.text))
    host.model.lift()
    host.run("A later session, whose success shows that the limit is over.")

    for number, session in enumerate(limited):
        assert host.wait_woken(session).mentions(f"Task {number}.")
    box.wait(lambda: len(box.wakes(all=True, state="delivered")) >= len(limited) - 1)
    assert sorted(request.session for request in host.woken()) == sorted(limited)


def test_a_limit_among_subagents_wakes_their_root_once(host, box):
    box.settings('stand_back = "1s"')
    idle = threading.Event()
    host.model.push(*(host.subagent(part, when=is_root) for part in ("One part.", "Another.")))
    host.model.push(Say("Handed out.", when=is_root))
    # Long enough to refuse the turn in which a host tells the root that its subagents failed.
    host.model.push(Limit(15, times=2, gate=idle, when=lambda request: request.subagent))
    tui = host.open(*host.unrestricted())
    root = tui.ask("Share out the work.").session
    tui.wait_for("Handed out.")
    host.model.wait_until(lambda: sum(r.subagent for r in host.model.requests()) == 2)
    idle.set()

    box.wait_wake(kind="limit", state="delivered")
    tui.ask("Anything else?")
    [wake] = host.woken()
    assert (wake.session, wake.subagent, wake.refused) == (root, False, False)
    assert {wake["session_id"] for wake in box.wakes(all=True)} == {root}
    assert box.wakes() == []


def is_root(request):
    return not request.subagent
