"""Tasks over hours and days, against the scripted host."""

from itertools import pairwise

import pytest
from sim.host import HANG
from sim.night import Night
from sim.simulation import DAY, HOUR, MINUTE, Simulation

from wakeline.actions import tasks
from wakeline.core.events import Failure
from wakeline.features.task import journal
from wakeline.store import wakes
from wakeline.store.history import HISTORY

OVERLOAD = Failure("transient", "Overloaded.")


def gaps(night):
    return [later.at - earlier.at for earlier, later in pairwise(night.inputs())]


def test_a_finished_task_is_never_restarted():
    night = Night(answers=["Working.", "DONE {}"])
    night.advance(HOUR)
    night.restart()
    night.advance(DAY)
    assert (night.task.state, len(night.inputs()), night.running) == ("done", 2, False)
    assert HISTORY.count(night.db, "what = 'task_done'") == 1
    assert not night.session(night.worker).supervised


def test_an_earlier_rounds_code_ends_nothing():
    night = Night(max_rounds=3)
    night.advance(1)
    night.answers += ["Working.", f"DONE {night.task.code}"]
    night.advance(HOUR)
    assert night.task.state == "exhausted"


@pytest.mark.parametrize(
    ("terms", "answers", "state", "rounds"),
    [
        ({}, [], "exhausted", 50),
        ({}, ["BLOCKED {}"], "blocked", 1),
        ({"tools": False}, [], "failed", 3),
        ({"tools": False}, ["", "", "DONE {}"], "done", 3),
        ({"mode": "once"}, [], "done", 1),
        ({"mode": "forever", "max_rounds": 4}, ["DONE {}"], "exhausted", 4),
        ({"mode": "forever", "max_rounds": None, "tools": False}, [], "failed", 3),
    ],
)
def test_how_a_task_ends(terms, answers, state, rounds):
    night = Night(answers=answers, **terms)
    night.advance(HOUR)
    assert (night.task.state, night.task.rounds, len(night.inputs())) == (state, rounds, rounds)
    assert not night.running


def test_now_gives_a_task_that_is_out_of_rounds_as_many_again():
    night = Night(max_rounds=2)
    night.advance(HOUR)
    night.hurry(night.wake)
    night.advance(HOUR)
    assert (night.task.state, night.task.rounds, night.wake.state) == ("exhausted", 4, "failed")


def test_a_limit_is_waited_out_and_is_no_round():
    night = Night(answers=["DONE {}"], max_rounds=1)
    night.host.limited_until = night.now + 5 * HOUR
    night.advance(DAY)
    assert len(night.host.refusals) == 1
    assert night.inputs()[-1].at == night.host.limited_until + 2
    assert (night.task.state, night.task.restarts) == ("done", {"limit": 1})
    assert night.task.waited == pytest.approx(5 * HOUR, abs=10)


def test_five_errors_in_a_row_back_off_from_ten_seconds_and_fail_the_task():
    night = Night(*[OVERLOAD] * 9)
    night.advance(DAY)
    assert (night.task.state, night.wake.state) == ("failed", "failed")
    for gap, least in zip(gaps(night), (10, 20, 40, 80), strict=True):
        assert least <= gap <= least * 1.25 + 4


def test_errors_between_good_rounds_do_not_add_up():
    night = Night(*[OVERLOAD, OVERLOAD, OVERLOAD, None] * 3, max_rounds=3)
    night.advance(DAY)
    assert (night.task.state, night.task.restarts) == ("exhausted", {"error": 9})


@pytest.mark.parametrize("trouble", [HANG, Failure("context", "Too long.")])
def test_a_run_that_always_hangs_or_overflows_stops_after_five_tries(trouble):
    night = Night(*[trouble] * 9, stall_after=MINUTE)
    night.advance(DAY)
    assert (night.task.state, len(night.inputs()), night.worker.run) == ("failed", 5, None)


def test_a_crash_resumes_the_session():
    night = Night(HANG, answers=["DONE {}"])
    night.advance(MINUTE)
    night.host.kill(night.worker)
    night.advance(MINUTE)
    assert (night.task.state, night.task.restarts) == ("done", {"crash": 1})


def test_a_suspend_is_no_stall():
    night = Night(answers=["DONE {}"])
    night.host.turn_seconds = 5 * MINUTE
    night.advance(MINUTE)
    night.sleep(8 * HOUR)
    night.advance(HOUR)
    assert (night.task.state, night.task.restarts) == ("done", {})


@pytest.mark.parametrize("limited", [False, True])
def test_waiting_for_the_network_after_a_suspend_spends_no_retry(limited):
    night = Night(*[OVERLOAD] * 12, answers=["DONE {}"])
    night.host.limited_until = night.now + HOUR * limited
    night.advance(1)
    night.sleep(8 * HOUR)
    night.advance(HOUR)
    assert (night.task.state, night.task.restarts["error"]) == ("done", 12)


def test_a_network_that_never_returns_fails_the_task_in_the_end():
    night = Night(*[OVERLOAD] * 999)
    night.advance(1)
    night.sleep(8 * HOUR)
    night.advance(2 * HOUR)
    assert night.task.state == "failed"


def test_credits_that_another_session_finds_spent_block_a_waiting_task():
    night = Night(OVERLOAD)
    night.advance(3)
    night.host.prompt(night.agent("other", script=[Failure("blocked", "Out of credits.")]))
    night.advance(MINUTE)
    assert (night.task.state, "Out of credits." in night.wake.reason) == ("blocked", True)


def test_a_lost_sign_in_blocks_until_now():
    night = Night(Failure("sign_in", "Not logged in."), answers=["DONE {}"])
    night.advance(DAY)
    assert (night.wake.state, "sign in again" in night.wake.reason) == ("blocked", True)
    night.hurry(night.wake)
    night.advance(MINUTE)
    assert night.task.state == "done"


@pytest.mark.parametrize("limited", [False, True])
def test_the_deadline_ends_a_round_or_a_wait(limited):
    night = Night(HANG, stall_after=DAY, deadline=Simulation().now + 5 * MINUTE)
    night.host.limited_until = night.now + DAY * limited
    night.advance(6 * MINUTE)
    assert (night.task.state, night.worker.run, night.running) == ("exhausted", None, False)


@pytest.mark.parametrize("state", ["exhausted", "paused"])
def test_a_round_that_no_hook_has_fetched_is_taken_back_when_the_task_halts(monkeypatch, state):
    night = Night(HANG, HANG, deadline=Simulation().now + MINUTE if state == "exhausted" else None)
    night.worker.open, night.worker.route = True, "mail"
    monkeypatch.setattr(night.host, "go_on", lambda: None)  # a long tool call
    night.advance(1)
    night.host.prompt(night.worker)
    assert night.worker.mailbox
    if state == "paused":
        night.host.escape(night.worker)
        night.host.prompt(night.worker)
    night.advance(2 * MINUTE)
    assert (night.task.state, night.worker.mailbox) == (state, None)


def test_stop_lets_the_round_end_and_the_task_shows_meanwhile():
    night = Night()
    night.host.turn_seconds = 5 * MINUTE
    night.advance(MINUTE)
    night.stop("after")
    night.advance(MINUTE)
    assert (night.wake.state, night.wake.reason) == ("waiting", "round 1 of 50 is running")
    night.advance(DAY)
    assert (night.task.state, night.task.rounds, night.wake.state) == ("stopped", 1, "cancelled")


def test_a_round_that_leaves_a_job_waits_for_it_and_goes_on_with_its_result():
    night = Night(answers=["Waiting for the build.", "DONE {}"])
    with night.command() as context:
        job = context.owe(night.task.session, "job", None)
    night.advance(DAY)
    assert (len(night.inputs()), night.task.phase) == (1, "jobs")
    with night.command() as context:
        wakes.change(context.db, job, due_at=night.now, text="The build passed.")
    night.advance(MINUTE)
    assert "The build passed." in night.inputs()[1].text
    assert (night.task.state, len(night.inputs())) == ("done", 2)


def test_a_cancelled_job_is_not_waited_for():
    night = Night(answers=["Waiting for the build.", "DONE {}"])
    with night.command() as context:
        job = context.owe(night.task.session, "job", None)
    night.advance(HOUR)
    night.cancel(job)
    night.advance(MINUTE)
    assert night.task.state == "done"


def test_the_turns_of_other_wakes_are_no_rounds():
    night = Night(tools=False)
    with night.command() as context:
        context.owe(night.task.session, "job", None)
    for minutes in range(1, 6):
        night.send(night.worker, "A tick.", minutes * MINUTE)
    night.advance(HOUR)
    assert (night.task.state, night.task.rounds, len(night.inputs())) == ("running", 1, 6)


def test_the_task_goes_on_in_a_reopened_session_once_its_user_is_quiet():
    night = Night(HANG, answers=["Working.", "DONE {}"])
    night.advance(MINUTE)
    night.host.reopen(night.worker)
    night.advance(HOUR)
    assert gaps(night)[0] >= 2 * MINUTE
    assert (night.task.state, night.task.rounds, night.host.forks) == ("done", 2, [])


def test_no_round_takes_a_session_that_a_person_is_waiting_to_open():
    night = Night()
    night.advance(1)
    with night.command() as context:
        tasks.make_way(context, night.session(night.worker))
    night.advance(MINUTE - 5)
    assert (night.task.rounds, len(night.inputs())) == (1, 1)


def test_a_check_that_was_lost_is_run_again():
    night = Night(mode="until", until="make test")
    night.checks = [{}, {"exit_code": 1, "output": "```\n2 failed"}, {"exit_code": 0, "output": ""}]
    night.advance(HOUR)
    assert "````text\n```\n2 failed\n````" in night.inputs()[1].text
    assert (night.task.state, night.task.rounds) == ("done", 2)


@pytest.mark.parametrize("point", range(14))
def test_the_daemons_death_at_any_step_repeats_no_round(point):
    night = Night(OVERLOAD, answers=["Working.", "DONE {}"])
    night.crash_in = point
    night.advance(HOUR)
    assert (night.task.state, night.task.rounds, len(night.inputs())) == ("done", 2, 3)


def test_the_log_keeps_to_its_cap_and_to_plain_text():
    night = Night(answers=["\x1b[31m" + "x" * 900] * 50, settings={"log_cap": 8000})
    night.advance(HOUR)
    text, size = journal.read("task", 0)
    assert size <= 8000
    assert "\x1b" not in text
    assert "out of rounds" in text.splitlines()[-1]
