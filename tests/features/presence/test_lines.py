"""The line for a stopped terminal, in each case, and that what it promises comes true."""

import json
import time

import pytest
from harness.records import observe, place
from sim.simulation import DAY, HOUR, Simulation

from wakeline.core import events
from wakeline.core.times import format_local

WILL_NOT = "This session will not go on by itself: "


def stopped(sim, seconds=HOUR, **fields):
    agent = sim.agent(**fields)
    sim.host.limited_until = sim.now + seconds
    sim.host.prompt(agent)
    sim.advance(10)
    return agent


def test_it_names_the_time_at_which_the_continue_goes_and_then_leaves():
    sim = Simulation()
    agent = stopped(sim)
    line, written_at, [wake] = sim.screens[agent.id], sim.now, sim.wakes()
    sim.advance(2 * HOUR)
    [sent] = sim.inputs()
    when = format_local(sent.at, written_at)
    assert line == f"This session goes on at {when}. To stop that, run: wakeline cancel {wake.id}"
    assert sim.screens[agent.id] == ""


def test_a_budget_that_puts_it_off_gives_the_later_time():
    opens = (time.localtime(Simulation().now).tm_hour + 5) % 24 * 60
    sim = Simulation(active_hours=(opens, opens + 30))
    agent = stopped(sim)
    line, written_at = sim.screens[agent.id], sim.now
    sim.advance(DAY)
    [sent] = sim.inputs()
    assert f"goes on at {format_local(sent.at, written_at)} (active_hours: wakes go only" in line


def test_a_guess_is_called_one():
    sim = Simulation()
    sim.host.tells_reset = False
    assert "this is a guess" in sim.screens[stopped(sim).id]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ignore_sessions": ("s1",)}, "it is left alone, since it is listed in ignore_sessions."),
        ({"ignore_folders": ("/project",)}, "it is under /project, which is listed in"),
        ({"wake_open": False}, "wake_open is false. If you close it, it is resumed at"),
        ({"max_wait": 60}, "needs your word. To let it go on, run: wakeline now"),
    ],
)
def test_a_setting_that_stops_it_is_named(settings, words):
    sim = Simulation(**settings)
    line = sim.screens[stopped(sim).id]
    assert line.startswith(WILL_NOT) and words in line
    sim.advance(2 * HOUR)
    assert sim.inputs() == []


def test_spent_credits_are_told_in_the_hosts_words_as_plain_text():
    sim = Simulation()
    agent = sim.agent(script=[events.Failure("blocked", "No \x1b[2Jcredit\nleft.")])
    sim.host.prompt(agent)
    sim.advance(10)
    [wake] = sim.wakes()
    assert sim.screens[agent.id] == (
        f"{WILL_NOT}waiting will not help: No credit left. "
        f"To let it go on, run: wakeline now {wake.id}"
    )


def test_it_follows_the_switch_and_a_cancel():
    sim = Simulation()
    agent = stopped(sim)
    promise = sim.screens[agent.id]
    sim.switch(False)
    sim.advance(1)
    assert sim.screens[agent.id] == f"{WILL_NOT}wakeline is disabled; run: wakeline enable."
    sim.switch(True)
    sim.advance(1)
    assert sim.screens[agent.id] == promise
    sim.cancel(sim.wakes()[0])
    sim.advance(1)
    assert sim.screens[agent.id] == f"{WILL_NOT}{sim.wakes()[0].reason}."


def test_a_session_that_could_not_be_resumed_must_stay_open():
    sim = Simulation()
    line = sim.screens[stopped(sim, obstacle="its login is in a variable.").id]
    warning = "Keep it open, since it could not be resumed: its login is in a variable."
    assert line.startswith(f"{warning} This session goes on at")


def test_a_host_that_goes_on_by_itself_is_not_said_to_stay_stopped():
    sim = Simulation(ignore_sessions=("s1",))
    agent = sim.agent()
    sim.host.limited_until = sim.now + HOUR
    sim.host.prompt(agent)
    agent.record.append(events.HostContinues(sim.now, armed=True))
    sim.advance(10)
    assert "goes on by itself after the reset" in sim.screens[agent.id]
    assert "wakeline will not step in: it is left alone" in sim.screens[agent.id]


def test_programs_editors_headless_runs_and_other_errors_get_no_line():
    sim = Simulation()
    failing = sim.agent("failing", script=[events.Failure("other", "Bad request.")])
    sim.host.prompt(failing)
    sim.advance(10)
    program = sim.client(sim.agent("program"), "sdk", opted_in=True)
    agents = [program, sim.client(sim.agent("editor")), sim.agent("run", headless=True)]
    sim.host.limited_until = sim.now + HOUR
    for agent in agents:
        sim.host.prompt(agent)
    sim.advance(10)
    assert len(sim.wakes(kind="limit")) == len(agents)
    assert set(sim.screens.values()) == {""}


@pytest.mark.parametrize(
    ("content", "is_the_hosts"),
    [
        ("Usage limit reached · set to continue automatically at 3:42pm", True),
        ('wakeline: Job "continue automatically": succeeded with exit code 0.', False),
    ],
)
def test_a_label_in_a_notice_is_not_taken_for_claude_codes_countdown(content, is_the_hosts):
    """Claude Code records the mod's notices in rows of the same kind as its own."""
    row = {"type": "system", "subtype": "informational", "timestamp": "2026-01-01T00:00:00Z"}
    found, _ = observe(place("claude", f"{json.dumps({**row, 'content': content})}\n".encode()))
    assert any(isinstance(event, events.HostContinues) for event in found) == is_the_hosts
