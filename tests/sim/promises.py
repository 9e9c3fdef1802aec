"""What must be true of a history, whatever happened in it. `stage.py` judges each hand-over."""

import re

from sim.stage import ROUND
from wakeline.core.model import NEEDS_PERSON
from wakeline.core.wording import tokens_in
from wakeline.features.task import tasks
from wakeline.features.task.rounds import last_round
from wakeline.features.task.tasks import TASKS
from wakeline.store.wakes import DELIVERIES, WAKES


def each_wake_reaches_its_own_session_once_at_most(history):
    sim, resent = history.sim, history.resent
    inputs = sim.inputs()
    tokens = [token for given in inputs for token in tokens_in(given.text)]
    assert len(tokens) == len(set(tokens)), "one delivery ran twice"
    assert not sim.host.forks, "resumed a session that was in use"
    for mark, (wake_id, owner) in history.marks.items():
        got = [given for given in inputs if mark in given.text]
        state = WAKES.get(sim.db, wake_id).state
        assert all(sim.host.owner(i.session) == owner for i in got), "reached another session"
        assert len(got) <= 1 + resent[wake_id], "a wake ran twice"
        if state == "cancelled" and not resent[wake_id]:
            assert not got, "sent after a cancel"
        assert got or state != "delivered", "delivered with no receipt"
    for delivery in DELIVERIES.select(sim.db, "state = 'received'"):
        assert delivery.token in tokens, "a receipt that no record shows"


def each_tick_runs_once_at_most(history):
    for mark, schedule in history.schedules.items():
        runs = [given for given in history.sim.inputs() if mark in given.text]
        owed = history.sim.wakes(source=schedule.id)
        assert sum(wake.ended_at is None for wake in owed) <= 1, "a schedule's wakes pile up"
        assert all(given.text.count(mark) == 1 for given in runs), "missed ticks were not merged"
        resent = sum(history.resent[wake.id] for wake in owed)
        assert len(runs) <= schedule.max_runs + resent, "a tick ran twice"


def follow_ups_go_in_order_and_one_at_a_time(history):
    sim, lined_up = history.sim, history.lined_up
    for owner in {owner for _, owner in history.marks.values()}:
        texts = [given.text for given in sim.inputs() if sim.host.owner(given.session) == owner]
        carried = [[mark for mark in lined_up if mark in text] for text in texts]
        assert all(len(marks) <= 1 for marks in carried), "follow-ups were merged"
        places = [lined_up.index(marks[0]) for marks in carried if marks]
        assert places == sorted(places), "a follow-up overtook another"


def each_task_is_begun_once_and_done_only_by_work(history):
    sim = history.sim
    for mark, (name, owner) in history.tasks.items():
        told = [given.session for given in sim.inputs() if mark in given.text]
        assert all(sim.host.owner(each) == owner for each in told), "reached another session"
        assert len(told) <= len(set(told)) + history.resent[name], "a task's prompt ran twice"
        task = TASKS.find(sim.db, name)
        assert told or not task or task.state != "done", "a task is done that never ran"
        assert not task or task.rounds <= last_round(task), "a task ran past its rounds"


def a_task_that_is_done_has_met_its_terms(history):
    sim = history.sim
    for order in sim.host.orders.values():
        firsts = [sim.inputs(agent)[0].text for agent in order.sessions if sim.inputs(agent)]
        assert all(map(ROUND.search, firsts)), "a session began without its task"
        if not order.items and len(order.hosts) == 1:
            assert len(firsts) <= 1 + history.resent[order.name], "a task was started twice"
        if TASKS.get(sim.db, order.name).state != "done":
            continue
        since_last_round = order.done[::-1][: order.done[::-1].index("round")]
        assert "commit" in since_last_round or not order.has_tree, "done, and not committed"
        assert "check passed" in since_last_round or not order.has_gate, "done, and not checked"
        begun = {int(n) for text in firsts for n in re.findall(r"number (\d+) of", text)}
        assert begun == set(range(1, order.items + 1)), "done, with an item left out"


def notifications_hold_no_prompt(history):
    assert not [message for message in history.sim.notified if "<" in message.body]


def the_user_has_heard_of_what_needs_them(history):
    sim = history.sim
    for wake in sim.wakes(ended_at=None):
        if wake.state in NEEDS_PERSON:
            since = sim.notified[history.last_well.get(wake.id, 0) :]
            assert any(message.urgent for message in since), "stopped in silence"


def the_queue_keeps_its_bounds(history):
    """Only the user's `now` may pass them."""
    sim = history.sim
    queued = [task for task in tasks.every(sim.db) if task.in_queue]
    unforced = [task for task in queued if task.id not in history.hurried]
    working = [task for task in unforced if task.has_place]
    assert len(working) <= sim.context.settings.max_tasks, "too many tasks at work"
    for task in unforced:
        if task.follows and task.phase != "queued":
            assert TASKS.get(sim.db, task.follows).state == "done", "began too soon"


def nothing_is_left(history):
    sim = history.sim
    assert not sim.wakes(state="waiting") + sim.wakes(state="sending"), "a wake is stuck"
    assert not sim.running, "the daemon stays with nothing to do"
    assert not tasks.running(sim.db), "a task is stuck"
    assert not sim.inhibitors, "the machine is kept awake for nothing"


# What these find stays true once it has happened, so the end is soon enough to ask.
AT_THE_END = (
    each_wake_reaches_its_own_session_once_at_most,
    each_tick_runs_once_at_most,
    follow_ups_go_in_order_and_one_at_a_time,
    each_task_is_begun_once_and_done_only_by_work,
    a_task_that_is_done_has_met_its_terms,
    notifications_hold_no_prompt,
    the_user_has_heard_of_what_needs_them,
    nothing_is_left,
)
