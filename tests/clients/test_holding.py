"""What the daemon does with a session that an editor or a program drives, in simulation."""

import pytest
from sim.simulation import HOUR, MINUTE, Simulation

from wakeline.actions import status
from wakeline.core.events import Failure
from wakeline.store.sessions import SESSIONS


def simulation(**settings):
    return Simulation(notify_urls=("made-up://",), **settings)


def shown(sim):
    [row] = [
        status.describe(sim.context, wake, sim.context.facts()(SESSIONS.get(sim.db, wake.session)))
        for wake in sim.wakes(ended_at=None)
    ]
    return row


def told(sim):
    return "\n".join(message.body for message in sim.notified)


def test_a_closed_editors_session_waits_for_its_window_and_its_user_is_told():
    sim = simulation()
    agent = sim.client(sim.agent())
    sim.limit(agent, HOUR)
    sim.advance(MINUTE)
    assert "Keep its editor or app open" in told(sim)
    assert not any(message.urgent for message in sim.notified)

    sim.host.kill(agent)
    sim.advance(2 * HOUR)
    assert told(sim).count("it waits for its editor") == 1
    assert sim.inputs() == []
    assert shown(sim)["rule"] == "client"
    assert "deny rules" in shown(sim)["reason"]

    sim.host.reopen(agent)
    sim.advance(MINUTE)
    assert len(sim.inputs()) == 1
    assert not sim.host.runs


@pytest.mark.parametrize(
    ("listed", "fields", "is_resumed"),
    [
        (("vscode",), {}, True),
        (("all",), {}, True),
        (("desktop", "sdk"), {}, False),
        ((), {"accepted": True}, True),
        ((), {"lost": ""}, True),
    ],
)
def test_only_accepted_or_rebuilt_rights_are_resumed(listed, fields, is_resumed):
    sim = simulation(resume_clients={"codex": listed})
    agent = sim.client(sim.agent(), **fields)
    sim.limit(agent, HOUR)
    sim.host.kill(agent)
    sim.advance(2 * HOUR)
    assert len(sim.host.runs) == is_resumed


def test_a_wake_that_was_forced_while_the_editor_was_open_accepts_nothing():
    sim = simulation()
    agent = sim.client(sim.agent(dialog=True))
    sim.hurry(sim.send(agent, "Hello."))
    sim.advance(MINUTE)
    sim.host.kill(agent)
    sim.advance(HOUR)
    assert not sim.host.runs
    assert shown(sim)["rule"] == "client"


def test_what_a_resume_could_not_carry_goes_when_the_editor_reopens_it():
    sim = simulation()
    agent = sim.client(sim.agent(), accepted=True)
    sim.limit(agent, HOUR)
    sim.host.kill(agent)
    sim.host.refuse_next.append("blocked")
    sim.advance(2 * HOUR)
    assert shown(sim)["state"] == "blocked"

    sim.host.reopen(agent)
    sim.advance(MINUTE)
    assert len(sim.inputs()) == 1


@pytest.mark.parametrize("stop", ["limit", "transient", "sign_in"])
def test_a_programs_limits_and_errors_are_its_own(stop):
    sim = simulation()
    agent = sim.client(sim.agent(), "sdk")
    if stop == "limit":
        sim.limit(agent, HOUR)
    else:
        agent.script.append(Failure(stop, "No."))
        sim.host.prompt(agent)
    sim.advance(2 * HOUR)
    assert (sim.wakes(), sim.notified, sim.running) == ([], [], False)


@pytest.mark.parametrize("is_open", [True, False])
def test_a_programs_wakes_go_together_with_its_next_prompt(is_open):
    sim = simulation()
    agent = sim.client(sim.agent(headless=True, open=is_open), "sdk")
    for text in ("First.", "Unwanted.", "Second."):
        wake = sim.send(agent, text)
        sim.advance(MINUTE)
        if text == "Unwanted.":
            sim.cancel(wake)
    passes = sim.passes
    sim.advance(HOUR)
    assert is_open or sim.passes - passes < 5, "waiting for a closed program must cost nothing"
    assert sim.inputs() == []

    agent.open = True
    sim.host.ask_as_program(agent)
    sim.advance(MINUTE)
    [given] = sim.inputs()
    assert ("First." in given.text, "Unwanted." in given.text, "Second." in given.text) == (
        True,
        False,
        True,
    )
    assert not sim.host.runs
    assert not sim.running


@pytest.mark.parametrize("listed", [(), ("sdk",)])
def test_a_program_that_is_killed_leaves_no_wake_lying_in_silence(listed):
    sim = simulation(resume_clients={"codex": listed})
    agent = sim.client(sim.agent(), "sdk")
    sim.send(agent, "Hello.", if_closed="resume")
    sim.advance(HOUR)
    sim.host.kill(agent)
    sim.advance(MINUTE)
    assert len(sim.host.runs) == bool(listed)
    assert ("it waits for its editor or program" in told(sim)) != bool(listed)


def test_the_choice_about_editors_covers_no_program():
    sim = simulation(resume_clients={"codex": ("vscode", "desktop", "acp", "other")})
    agent = sim.client(sim.agent(), "other", is_program=True)
    sim.limit(agent, HOUR)
    sim.host.kill(agent)
    sim.send(agent, "Hello.", if_closed="resume")
    sim.advance(2 * HOUR)
    assert not sim.host.runs
    assert "add sdk to" in shown(sim)["reason"]


def test_the_setting_is_not_advised_for_a_wake_that_it_would_not_send():
    sim = simulation()
    agent = sim.client(sim.agent(open=False))
    sim.send(agent, "Hello.", if_closed="hold")
    sim.advance(MINUTE)
    assert shown(sim)["reason"].endswith(f"wakeline now {shown(sim)['id']}")


def test_what_lies_ready_goes_the_usual_way_once_a_terminal_has_the_session():
    sim = simulation()
    agent = sim.client(sim.agent(), "sdk")
    sim.send(agent, "Hello.")
    sim.advance(MINUTE)
    assert "next prompt" in shown(sim)["reason"]

    SESSIONS.update(sim.db, sim.session(agent), client=None)
    sim.host.reopen(agent)
    sim.advance(MINUTE)
    assert len(sim.inputs()) == 1
    assert agent.for_prompt is None


def test_a_message_too_long_for_a_prompt_needs_its_user_and_holds_no_other_up():
    sim = simulation()
    agent = sim.client(sim.agent(), "sdk")
    sim.send(agent, "long " * 4000)
    sim.send(agent, "Short.")
    sim.advance(MINUTE)
    assert [wake.state for wake in sim.wakes()] == ["blocked", "sending"]


@pytest.mark.parametrize("is_open", [True, False])
def test_a_program_that_opted_in_is_continued(is_open):
    sim = simulation()
    agent = sim.client(sim.agent(), "sdk", opted_in=True)
    sim.limit(agent, HOUR)
    if not is_open:
        sim.host.kill(agent)
    sim.advance(2 * HOUR)
    assert len(sim.inputs()) == 1


def test_a_continue_never_rides_on_a_programs_new_question():
    sim = simulation(resume_clients={"codex": ("sdk",)})
    agent = sim.client(sim.agent(), "sdk")
    sim.limit(agent, HOUR)
    sim.advance(2 * HOUR)
    assert (agent.for_prompt, shown(sim)["rule"]) == (None, "program")

    sim.host.kill(agent)
    sim.advance(MINUTE)
    assert len(sim.host.runs) == 1


def test_a_continue_is_not_dropped_because_a_program_has_opened_its_session():
    sim = simulation()
    agent = sim.agent()
    sim.limit(agent, HOUR)
    sim.advance(MINUTE)
    sim.client(agent, "sdk")
    sim.advance(2 * HOUR)
    assert shown(sim)["rule"] == "program"

    sim.host.kill(agent)
    sim.advance(MINUTE)
    assert (shown(sim)["rule"], sim.inputs()) == ("client", [])
    assert "it waits for its editor or program" in told(sim)
