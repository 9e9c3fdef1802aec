"""`--check` and `--prepare`, against the scripted host."""

import pytest
from sim.night import Night
from sim.simulation import DAY, HOUR, MINUTE

from wakeline.features.task import gate, journal
from wakeline.store import wakes

PASSED = {"exit_code": 0, "output": "", "ended_at": 1}
FAILED = {"exit_code": 2, "output": "4 of 38 stories fail", "ended_at": 1}
CHECK = {"check": "make test"}


def gated(results, column=CHECK, **options):
    night = Night(more={"gate": column}, **options)
    night.checks = list(results)
    return night


def test_done_counts_only_once_the_check_passes_and_its_output_starts_the_next_round():
    night = gated([FAILED, PASSED], answers=["Working.", "DONE {}", "DONE {}"])
    night.advance(HOUR)
    assert (night.task.state, night.task.rounds, night.checks) == ("done", 3, [])
    assert all("make test" in given.text for given in night.inputs())
    assert ["4 of 38" in given.text for given in night.inputs()] == [False, False, True]
    assert night.task.gate["last_check"].items() >= {"passed": True, "round": 3}.items()


def test_a_check_that_would_pass_ends_nothing_until_the_agent_says_done():
    night = gated([PASSED], answers=["DONE", "I will say DONE {} later."], max_rounds=3)
    night.advance(HOUR)
    assert (night.task.state, night.checks) == ("exhausted", [PASSED])


def test_an_agent_that_only_talks_is_never_done():
    night = gated([FAILED] * 3, answers=["Which database?\nDONE {}"] * 3, tools=False)
    night.advance(HOUR)
    assert (night.task.state, night.task.gate["last_check"]["exit_code"]) == ("failed", 2)
    assert "stuck" in night.task.reason


def test_a_question_blocks_the_task_with_no_check():
    night = gated([PASSED], answers=["Which database?\nBLOCKED {}"])
    night.advance(HOUR)
    assert (night.task.state, night.checks) == ("blocked", [PASSED])


def test_the_check_waits_for_the_sessions_jobs():
    night = gated([PASSED], answers=["The tests are still running.\nDONE {}", "DONE {}"])
    with night.command() as context:
        job = context.owe(night.task.session, "job", None)
    night.advance(DAY)
    assert (night.task.phase, night.checks) == ("jobs", [PASSED])
    with night.command() as context:
        wakes.change(context.db, job, due_at=night.now, text="The build passed.")
    night.advance(HOUR)
    assert (night.task.state, night.checks) == ("done", [])


def test_a_check_that_the_agent_has_worked_past_is_run_again():
    night = gated([None, FAILED], answers=["DONE {}", "Changed it."], max_rounds=1)
    night.advance(MINUTE)
    first = night.task.checker
    night.send(night.worker, "One more thing.", 0)
    night.advance(HOUR)
    assert first and first not in night.host.runs
    assert (night.task.state, night.checks) == ("exhausted", [])


def test_a_check_that_was_lost_is_run_again_and_a_hung_one_fails():
    night = gated([{}, {"timeout": HOUR, "output": ""}, PASSED], answers=["DONE {}"] * 2)
    night.advance(HOUR)
    assert "was stopped after 1h" in night.inputs()[1].text
    assert (night.task.state, night.task.rounds) == ("done", 2)


def test_a_sandbox_that_cannot_be_entered_blocks_the_task():
    night = gated([{"no_sandbox": "it is shut", "ended_at": 1}], answers=["DONE {}"])
    night.advance(HOUR)
    assert night.task.state == "blocked"
    assert "it is shut" in night.task.reason and "--check-outside" in night.task.reason


@pytest.mark.parametrize("point", range(14))
def test_the_daemons_death_at_any_step_lets_no_failed_check_pass(point):
    night = gated([FAILED] * 3, answers=["DONE {}"], max_rounds=1)
    night.crash_in = point
    night.advance(HOUR)
    assert (night.task.state, len(night.inputs())) == ("exhausted", 1)


def test_a_failed_prepare_spends_no_token_and_now_runs_it_again():
    night = gated([FAILED, PASSED], {"prepare": "npm ci"}, answers=["DONE {}"])
    night.advance(DAY)
    assert (night.task.state, night.inputs()) == ("failed", [])
    assert "4 of 38" in journal.read("task", 0)[0]
    night.hurry(night.wake)
    night.advance(HOUR)
    assert (night.task.state, night.checks) == ("done", [])
    assert "The prompt." in night.inputs()[0].text


@pytest.mark.parametrize(("passed", "runs_again"), [(True, False), (False, True)])
def test_a_reply_prepares_only_a_tree_that_is_not_prepared_and_then_as_an_agents(
    passed, runs_again
):
    night = gated([], {**CHECK, "prepare": "npm ci", "last_prepare": {"passed": passed}})
    more = gate.for_more_work(night.task, night.session(night.worker))
    assert ("prepare" in more, more["agents_tree"], more["check"]) == (
        runs_again,
        True,
        "make test",
    )
