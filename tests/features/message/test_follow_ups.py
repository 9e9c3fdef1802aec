"""`send --next`, in simulation."""

from itertools import pairwise

import pytest
from sim.host import HANG
from sim.night import Night
from sim.simulation import HOUR, MINUTE, Simulation

from wakeline.actions import needs, send_and_wait, waiting
from wakeline.core.events import Failure
from wakeline.hosts.values import Answer

PROMPTS = ["<one>", "<two>", "<three>"]


@pytest.fixture
def sim():
    sim = Simulation()
    sim.host.turn_seconds = MINUTE
    return sim


def line_up(sim, agent):
    return [sim.follow_up(agent, text) for text in PROMPTS]


def turns(sim):
    """What each turn of wakeline's carried."""
    return ["".join(p for p in PROMPTS if p in given.text) or "go on" for given in sim.inputs()]


def now_for_session(sim):
    for wake in sim.wakes(ended_at=None):
        sim.hurry(wake)


@pytest.mark.parametrize("headless", [False, True])
def test_each_waits_for_the_turn_before_it_through_a_retry(sim, headless):
    agent = sim.agent(headless=headless, script=[None, Failure("transient", "Overloaded.")])
    line_up(sim, agent)
    sim.advance(HOUR)
    assert turns(sim) == ["<one>", "<two>", "go on", "<three>"]
    times = [given.at for given in sim.inputs()]
    assert all(later - earlier >= MINUTE for earlier, later in pairwise(times))


def test_now_during_a_limit_does_not_merge_them(sim):
    agent = sim.agent()
    sim.limit(agent, HOUR)
    line_up(sim, agent)
    sim.advance(MINUTE)
    sim.host.limited_until = 0
    now_for_session(sim)
    sim.advance(10 * MINUTE)
    assert turns(sim) == ["go on", *PROMPTS]


def test_after_each_esc_the_rest_wait_for_now_whatever_the_user_does_next(sim):
    agent = sim.agent()
    line_up(sim, agent)
    for done in (1, 2):
        sim.advance(10)
        sim.host.escape(agent)
        sim.host.prompt(agent)
        sim.advance(HOUR)
        assert turns(sim) == PROMPTS[:done]
        assert len(sim.wakes(state="blocked")) == 1
        now_for_session(sim)
    sim.advance(HOUR)
    assert turns(sim) == PROMPTS


@pytest.mark.parametrize("headless", [False, True])
def test_after_a_turn_that_failed_for_good_the_rest_wait_for_now(sim, headless):
    agent = sim.agent(headless=headless, script=[Failure("other", "Bad request.")])
    line_up(sim, agent)
    sim.advance(HOUR)
    assert turns(sim) == ["<one>"]
    [blocked] = sim.wakes(kind="message", state="blocked")
    assert "Bad request." in blocked.reason

    sim.hurry(blocked)
    sim.advance(HOUR)
    assert turns(sim) == PROMPTS


def test_cancelling_the_continue_stops_the_line(sim):
    agent = sim.agent()
    sim.limit(agent, HOUR)
    sim.advance(MINUTE)
    line_up(sim, agent)
    sim.cancel(sim.wakes(kind="limit")[0])
    sim.advance(2 * HOUR)
    assert turns(sim) == []


def test_an_earlier_esc_does_not_hold_a_new_line(sim):
    agent = sim.agent()
    sim.host.prompt(agent)
    sim.advance(10)
    sim.host.escape(agent)
    sim.advance(30)
    line_up(sim, agent)
    sim.advance(HOUR)
    assert turns(sim) == PROMPTS


def test_one_that_is_cancelled_leaves_the_line(sim):
    agent = sim.agent()
    sim.cancel(line_up(sim, agent)[1])
    sim.advance(HOUR)
    assert turns(sim) == ["<one>", "<three>"]


def exit_codes(sim, line):
    with sim.command() as context:
        return [waiting.standing(context, wake).exit_code for wake in line]


def test_a_turn_that_is_cut_off_with_no_row_stops_a_line_that_was_made_during_it(sim):
    agent = sim.agent(script=[HANG])
    sim.host.prompt(agent)
    sim.advance(10)
    line = line_up(sim, agent)
    sim.advance(10)
    sim.host.kill(agent)
    sim.advance(HOUR)
    assert turns(sim) == []
    assert exit_codes(sim, line) == [waiting.NEEDS_YOU] * 3

    now_for_session(sim)
    sim.advance(HOUR)
    assert turns(sim) == PROMPTS


def test_after_esc_to_cancel_the_blocked_one_does_not_send_the_rest(sim):
    agent = sim.agent()
    line_up(sim, agent)
    sim.advance(10)
    sim.host.escape(agent)
    sim.host.prompt(agent)
    sim.advance(HOUR)
    sim.cancel(*sim.wakes(state="blocked"))
    sim.advance(HOUR)
    assert turns(sim) == ["<one>"]

    sim.hurry(*sim.wakes(state="blocked"))
    sim.advance(HOUR)
    assert turns(sim) == ["<one>", "<three>"]


def test_a_task_that_asks_keeps_the_line_waiting_and_its_question_in_the_report():
    night = Night(answers=["Which store?\nBLOCKED {}", "Noted.", "DONE {}"])
    line = line_up(night, night.worker)
    night.advance(HOUR)
    assert len(night.inputs()) == 1
    assert exit_codes(night, line) == [waiting.NEEDS_YOU] * 3

    night.send(night.worker, "The build is green.")
    night.advance(HOUR)
    with night.command() as context:
        [need] = needs.of_session(context, night.session(night.worker), "closed", Answer("Noted."))
    assert need.question == "Which store?"

    night.hurry(night.wake)
    night.advance(HOUR)
    assert (night.task.state, turns(night)[3:]) == ("done", PROMPTS)


@pytest.mark.parametrize(
    ("ending", "exit_code"),
    [
        (HANG, waiting.NEEDS_YOU),
        (Failure("other", "Bad request."), waiting.NEEDS_YOU),
        (Failure("transient", "Overloaded."), None),
    ],
)
def test_a_later_turn_answers_a_message_only_if_it_continues_its_turn(sim, ending, exit_code):
    agent, since = sim.agent(script=[ending]), sim.now
    sim.send(agent, "What is it?")
    sim.advance(2 * MINUTE)
    if ending == HANG:
        sim.host.escape(agent)
    sim.host.prompt(agent)
    sim.advance(HOUR)
    with sim.command() as context:
        found = send_and_wait._overtaken(context, sim.session(agent), since)
    assert (found and found[2]) == exit_code
