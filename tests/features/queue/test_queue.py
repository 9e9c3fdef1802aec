"""The queue, in simulation."""

from itertools import pairwise

from sim.host import HOME, HOST
from sim.simulation import HOUR, MINUTE, Simulation

from wakeline.actions import queueing, waiting
from wakeline.core.events import Failure
from wakeline.features.queue import line
from wakeline.features.task import starting, steps
from wakeline.features.task.rounds import TaskSpec, shown_state
from wakeline.features.task.tasks import TASKS
from wakeline.store.wakes import WAKES
from wakeline.system import checkouts

DONE, ASKS = "DONE {}", "BLOCKED {}"


class Evening(Simulation):
    """Each turn takes a minute."""

    def __init__(self, **settings):
        super().__init__(notify_urls=("made-up://",), **settings)
        self.host.turn_seconds = MINUTE

    def add(self, name, answers=(DONE,), script=(), account="", **terms):
        fields = {"answers": list(answers), "script": list(script), "account": account}
        self.enqueue(self.agent(name, headless=True, **fields), name, **terms)

    def states(self):
        return {task.id: shown_state(task) for task in TASKS.select(self.db)}

    def order(self):
        return "".join(given.session for given in self.inputs())

    def most_at_once(self):
        starts = [given.at for given in self.inputs() if not given.refused]
        return max(sum(at <= other < at + MINUTE for other in starts) for at in starts)


def test_tasks_go_in_order_one_at_a_time_and_the_end_is_told_once():
    sim = Evening()
    sim.add("a", ["Working.", DONE])
    sim.add("b")
    sim.add("c")
    sim.advance(10)
    assert sim.states() == {"a": "running", "b": "queued", "c": "queued"}
    sim.restart()
    sim.advance(HOUR)
    assert (sim.order(), sim.most_at_once()) == ("aabc", 1)
    assert [message.body for message in sim.notified] == ["The queue has ended: 3 done"]
    assert not sim.running


def test_max_tasks_is_how_many_work_at_once():
    sim = Evening(max_tasks=2)
    for name in "abcde":
        sim.add(name)
    sim.advance(HOUR)
    assert (len(sim.order()), sim.most_at_once()) == (5, 2)


def test_a_limit_holds_its_accounts_tasks_at_no_cost_and_lets_anothers_go_ahead():
    sim = Evening()
    sim.host.limited_until = sim.now + HOUR
    for name in "abc":
        sim.add(name)
    sim.add("x", account="other")
    sim.advance(30 * MINUTE)
    assert sim.order() == "ax"
    assert sim.states() == {"a": "running", "b": "queued", "c": "queued", "x": "done"}
    passes = sim.passes
    sim.advance(20 * MINUTE)
    assert sim.passes - passes <= 2 * 20, "a held queue must not keep the daemon busy"

    sim.advance(HOUR)
    assert (sim.order(), sim.most_at_once()) == ("axabc", 1)
    assert all(task.failures == task.setbacks == 0 for task in TASKS.select(sim.db))


def test_a_task_that_needs_its_user_gives_up_its_place_and_is_first_again_after_a_reply():
    sim = Evening()
    sim.add("a", [ASKS, DONE])
    sim.add("b")
    sim.add("c")
    sim.advance(MINUTE + 20)
    assert sim.states() == {"a": "blocked", "b": "running", "c": "queued"}
    with sim.command() as context:
        steps.answer(context, WAKES.get(sim.db, "a"), "A reply.", "Yes.", by_user=True)
    sim.advance(HOUR)
    assert (sim.order(), sim.most_at_once()) == ("abac", 1)


def test_at_joins_then_and_a_duration_counts_from_the_start():
    sim = Evening()
    sim.add("a", at=sim.now + HOUR, allowed=5 * MINUTE)
    sim.add("b")
    sim.add("c", at=sim.now + 2 * HOUR, deadline=sim.now + HOUR)
    began = sim.now
    sim.advance(3 * HOUR)
    assert sim.order() == "ba"
    assert sim.inputs()[1].at >= began + HOUR
    assert sim.states() == {"a": "done", "b": "done", "c": "exhausted"}


def test_now_sends_no_message_to_a_session_whose_task_was_stopped_before_it_began():
    sim = Evening()
    sim.switch(False)
    with sim.command() as context:
        spec = TaskSpec("task", "The prompt.", HOST, HOME, "/project", {"env": {}, "flags": []})
        starting.begin(context, spec, "", 0, **queueing.fields(sim.now, 0, None))
        task = TASKS.get(sim.db, "task")
        message = context.owe(task.session, "message", sim.now, text="More.", if_closed="resume")
        steps.stop(context, task._replace(stopping="now"))
    sim.hurry(message)
    sim.switch(True)
    sim.advance(MINUTE)
    assert WAKES.get(sim.db, message.id).state == "expired"
    assert sim.host.handed == []


def test_a_follower_joins_when_its_leader_is_done():
    sim = Evening(max_tasks=3)
    sim.add("a", ["Working.", DONE])
    sim.add("b", follows="a")
    sim.add("c", follows="b")
    sim.advance(HOUR)
    assert sim.order() == "aabc"
    assert all(later.at - earlier.at >= MINUTE for earlier, later in pairwise(sim.inputs()))


def test_the_followers_of_a_failed_task_wait_for_their_user_or_for_its_success():
    sim = Evening()
    sim.add("a", script=[Failure("other", "Bad request.")])
    sim.add("b", follows="a")
    sim.add("c", follows="a")
    sim.advance(HOUR)
    assert sim.states() == {"a": "failed", "b": "blocked", "c": "blocked"}
    assert "The queue has ended: 1 failed, 2 waiting for you" in sim.notified[-1].body

    sim.hurry(WAKES.get(sim.db, "c"))
    sim.advance(HOUR)
    assert sim.states() == {"a": "failed", "b": "blocked", "c": "done"}
    sim.hurry(WAKES.get(sim.db, "a"))
    sim.advance(HOUR)
    assert set(sim.states().values()) == {"done"}


def test_disable_and_active_hours_start_nothing():
    sim = Evening()
    sim.switch(False)
    sim.add("a")
    sim.advance(HOUR)
    sim.context.settings = sim.context.settings._replace(active_hours=(20 * 60, 21 * 60))
    sim.switch(True)
    sim.advance(HOUR)
    assert sim.states() == {"a": "queued"}
    sim.advance(12 * HOUR)
    assert sim.states() == {"a": "done"}


def test_the_order_can_be_changed_and_a_cancelled_task_leaves():
    sim = Evening()
    for name in "abcd":
        sim.add(name)
    with sim.command():
        line.reorder(sim.db, line.waiting(sim.db)[::-1])
    sim.cancel(WAKES.get(sim.db, "c"))
    sim.advance(HOUR)
    assert sim.order() == "dba"


def test_a_task_whose_checkout_has_moved_gives_up_its_place(monkeypatch):
    sim = Evening()
    heads = [checkouts.Head("main", 0)]
    monkeypatch.setattr(checkouts, "head", lambda folder: heads[-1])
    sim.add("a", ["Working.", DONE])
    sim.add("b")
    sim.advance(10)
    sim.switch(False)
    sim.advance(2 * MINUTE)
    heads.append(checkouts.Head("other", sim.now))
    sim.switch(True)
    sim.advance(HOUR)
    assert sim.states() == {"a": "running", "b": "done"}
    sim.hurry(WAKES.get(sim.db, "a"))
    sim.advance(HOUR)
    assert sim.order() == "aba"


def test_a_follower_that_was_left_behind_still_waits_for_its_time():
    sim = Evening()
    sim.add("a", script=[Failure("other", "Bad request.")])
    sim.add("b", follows="a", at=sim.now + 5 * HOUR)
    sim.advance(HOUR)
    sim.hurry(WAKES.get(sim.db, "a"))
    sim.advance(HOUR)
    assert sim.states() == {"a": "done", "b": "queued"}
    sim.advance(4 * HOUR)
    assert sim.states()["b"] == "done"


def test_a_wait_ends_when_a_task_further_ahead_needs_its_user():
    sim = Evening()
    sim.add("a", [ASKS])
    sim.add("b", follows="a")
    sim.add("c", follows="b")

    def standing():
        return waiting.standing(sim.context, WAKES.get(sim.db, "c"))

    sim.advance(10)
    assert (standing().state, standing().exit_code) == ("queued", None)
    sim.advance(HOUR)
    assert standing().exit_code == 3 and "behind task a" in standing().reason


def test_max_wait_counts_the_limit_and_not_the_time_in_the_queue():
    for limit, state in ((2 * MINUTE, "done"), (HOUR, "blocked")):
        sim = Evening(max_wait=10 * MINUTE)
        sim.add("a", [*["Working."] * 20, DONE])
        sim.add("b")
        sim.advance(15 * MINUTE)
        sim.host.limited_until = sim.now + limit
        sim.advance(2 * HOUR)
        assert sim.states() == {"a": state, "b": state}


def test_a_task_that_now_has_started_waits_out_a_new_limit_at_rest_and_in_nobodys_way():
    sim = Simulation()
    hurried = sim.agent("hurried", headless=True, answers=["DONE {}"])
    other = sim.agent("other", headless=True, answers=["DONE {}"], account="work")
    sim.enqueue(hurried, "hurried", at=sim.now + 9 * HOUR)
    sim.advance(10)
    sim.hurry(sim.wakes(id="hurried")[0])
    sim.limit(sim.agent("limited"), HOUR)
    sim.enqueue(other, "other")
    sim.advance(HOUR - 10)  # which fails on a busy loop
    assert [given.session for given in sim.inputs()] == ["other"]
    sim.advance(60)
    assert len(sim.inputs(hurried)) == 1
