"""Ceilings, in simulation."""

import pytest
from sim.host import HANG
from sim.simulation import DAY, HOUR, MINUTE, Simulation

from wakeline.core.amounts import parse_dollars, parse_tokens
from wakeline.features.task import steps
from wakeline.features.task.rounds import shown_state
from wakeline.features.task.tasks import TASKS
from wakeline.store import sessions
from wakeline.store.wakes import WAKES

DONE = "DONE {}"


class Evening(Simulation):
    """Each turn that ends takes 100 tokens."""

    def add(self, name, answers=(), script=(), headless=True, **ceiling):
        agent = self.agent(name, headless, answers=list(answers), script=list(script))
        self.enqueue(agent, name, ceiling=ceiling)
        self.advance(1)
        return agent

    def task(self, name="a"):
        return TASKS.get(self.db, name)

    def spend(self, agent, tokens, cost=0):
        self.host.bill(agent, tokens, cost)
        self.advance(2)

    def grant(self, name="a"):
        self.hurry(WAKES.get(self.db, name))
        self.advance(1)


def test_a_ceiling_is_checked_during_a_round_and_now_grants_as_much_again():
    sim = Evening()
    agent = sim.add("a", script=[HANG, HANG], max_tokens=1000)
    sim.advance(5 * MINUTE)
    sim.spend(agent, 999)
    sim.grant()  # nothing has run out
    sim.restart()
    assert agent.run
    sim.spend(agent, 2001)
    assert (agent.run, sim.task().state, sim.task().tokens) == (None, "exhausted", 3000)
    sim.grant()
    sim.spend(agent, 999)
    assert agent.run
    sim.spend(agent, 1)
    assert (sim.task().state, sim.task().restarts) == ("exhausted", {})
    assert "4,000 of 4,000" in sim.task().reason


def test_no_round_begins_at_the_ceiling_but_work_that_is_done_is_done():
    sim = Evening()
    sim.add("a", max_tokens=200)
    sim.add("b", ["Working.", DONE], max_tokens=200)
    sim.advance(HOUR)
    assert [(sim.task(name).state, sim.task(name).tokens) for name in "ab"] == [
        ("exhausted", 200),
        ("done", 200),
    ]
    assert len(sim.inputs()) == 4 and not sim.running


def test_neither_a_reply_nor_another_wake_gets_past_a_ceiling():
    sim = Evening()
    agent = sim.add("a", max_tokens=100)
    sim.advance(MINUTE)
    with sim.command() as context:
        steps.answer(context, WAKES.get(sim.db, "a"), "An answer.", "Use tabs.", True)
    sim.hurry(sim.send(agent, "From its own job.", if_closed="resume"))
    sim.advance(HOUR)
    assert (len(sim.inputs()), sim.task().state) == (1, "exhausted")
    sim.grant()
    assert "Use tabs." in sim.inputs()[1].text and "From its own job." in sim.inputs()[1].text


def test_a_turn_in_a_terminal_halts_the_task_and_goes_on_being_counted():
    sim = Evening()
    agent = sim.add("a", script=[HANG], headless=False, max_tokens=1000)
    sim.spend(agent, 1000)
    assert sim.task().state == "exhausted" and "press Esc" in sim.task().reason
    sim.spend(agent, 500)
    sim.host.escape(agent)
    sim.advance(MINUTE)
    assert (sim.task().state, sim.task().tokens) == ("exhausted", 1500)


def test_nothing_counts_from_before_or_after_the_task():
    sim = Evening()
    agent = sim.agent("a", True, answers=["Working.", DONE])
    sim.host.bill(agent, 7000)
    sim.advance(MINUTE)
    sim.enqueue(agent, "a")
    sim.advance(MINUTE)
    assert sim.task().tokens == 200
    sim.host.bill(agent, 5)
    sim.restart()
    sim.advance(MINUTE)
    assert sim.task().tokens == 200


def test_a_model_that_turns_out_to_have_no_price_stops_a_task_with_a_ceiling_on_cost():
    sim = Evening()
    sim.add("a", ["Working.", DONE], max_cost=10)
    sim.advance(MINUTE)
    assert sim.task().state == "exhausted" and "no cost" in sim.task().reason
    sim.grant()
    sim.advance(MINUTE)
    assert sim.task().state == "done"


def test_the_days_ceiling_ends_rounds_and_holds_the_queue_until_it_allows_more():
    sim = Evening(tokens_per_day=1000, max_tasks=2)
    first, second = (sim.add(name, [DONE], [HANG]) for name in "ab")
    sim.add("c", [DONE])
    sim.spend(first, 600)
    sim.spend(second, 400)
    sim.advance(1)
    assert (first.run, second.run) == (None, None)
    sim.grant("a")
    sim.restart()
    sim.sleep(DAY - 2 * MINUTE)
    sim.advance(MINUTE)
    assert [shown_state(sim.task(name)) for name in "abc"] == ["running", "running", "queued"]
    assert len(sim.inputs()) == 2
    sim.advance(HOUR)
    assert [sim.task(name).state for name in "abc"] == ["done"] * 3
    assert sim.task().restarts == {} and not sim.running


def test_raising_the_days_ceiling_lets_the_queue_go_on():
    sim = Evening(tokens_per_day=100)
    for name in "ab":
        sim.add(name, [DONE])
    sim.advance(HOUR)
    assert shown_state(sim.task("b")) == "queued"
    with sim.command() as context:
        context.settings = context.settings._replace(tokens_per_day=1000)
        sessions.nudge_owed(sim.db)
    sim.advance(MINUTE)
    assert sim.task("b").state == "done"


def test_a_clock_that_was_ahead_does_not_hold_tasks_for_longer_than_a_day():
    sim = Evening(tokens_per_day=100)
    sim.add("a", [DONE])
    sim.advance(MINUTE)
    sim.sleep(-30 * DAY)
    sim.add("b", [DONE])
    sim.sleep(DAY)
    sim.advance(HOUR)
    assert sim.task("b").state == "done"


def test_amounts_are_read_as_people_type_them():
    typed = ("90000", "90k", "90K", "90_000", "90,000", " 90 k", "0.09M", 90_000)
    assert {parse_tokens(text) for text in typed} == {90_000}
    assert [parse_tokens(text) for text in ("5M", "5m", "1.5M")] == [5 * 10**6] * 2 + [1_500_000]
    assert [parse_dollars(text) for text in ("10", "$2.50", ".5", "1,000")] == [10, 2.5, 0.5, 1000]


@pytest.mark.parametrize("parse", [parse_tokens, parse_dollars])
def test_an_amount_that_could_be_misread_is_refused(parse):
    unclear = ["90.000"] if parse is parse_tokens else ["5M", "€5"]
    for text in ("", "0", "-5", "1,5", "1,5M", "5MB", "nan", "inf", "9" * 99, True, *unclear):
        with pytest.raises(ValueError, match="above 0"):
            parse(text)
