"""The fake backends and the drivers do to the real hosts what the other tests rely on."""

import threading

import pytest

from wakeline.hosts.kit.fakes import Credits, DroppedStream, Limit, Say, Status

pytestmark = pytest.mark.no_setup


def test_a_restricted_launch_is_denied_what_the_wide_defaults_allow(host):
    host.widen_defaults()
    host.model.push(host.try_write())
    session = host.run("Write it.", *host.restricted())
    prompt, result = host.model.requests(session)
    assert "Write it." in prompt.text and "Write it." not in result.text
    assert (result.model, result.effort) == (host.other_model, host.other_effort)
    assert not host.can_write()

    host.model.push(host.try_write())
    host.run("Write it now.", resume=session)
    assert host.can_write()
    assert list(host.records()) == [session]


@pytest.mark.usually_on("claude", "codex")
def test_each_failure_ends_a_run_after_one_request(host):
    for step in (Credits(), Status(500), Status(429), DroppedStream(), Limit(3600)):
        host.model.push(step)
        run = host.start("Go.")
        assert run.wait() == 1, step
        assert len(host.model.requests(run.session)) == 1, step
    # Codex records an ordinary limit's reset only in words, to the minute.
    reset = "try again at" if host.name == "codex" else str(host.model.resets_at)
    assert reset in str(host.rows(run.session))


@pytest.mark.usually_on("claude", "codex")
def test_a_gate_holds_a_turn_open_in_the_terminal(host):
    gate = threading.Event()
    host.model.push(Say(lambda request: f"heard {request.session}", gate=gate))
    tui = host.open()
    request = tui.ask("Say who you are.")
    assert "heard" not in tui.screen()
    gate.set()
    tui.wait_for(f"heard {tui.session}")
    assert request.session == tui.session
    tui.quit()
    host.open(resume=request.session).wait_for(f"heard {request.session}")
