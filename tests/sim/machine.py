"""Random histories of everything that can happen, with the promises checked after each step."""

import collections
import math
import sys
from unittest import mock

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from sim.host import HANG
from sim.simulation import DAY, HOUR, MINUTE, Simulation
from wakeline.core.events import Failure
from wakeline.core.model import NEEDS_PERSON
from wakeline.core.wording import tokens_in
from wakeline.features.continues.rule import CONTINUES
from wakeline.features.job.jobs import JOBS, Job
from wakeline.features.message import follow_ups
from wakeline.features.schedule import changes
from wakeline.features.schedule.definition import Schedule
from wakeline.features.task import steps, tasks
from wakeline.features.task.rounds import last_round, shown_state
from wakeline.features.task.tasks import SPECS, TASKS
from wakeline.ipc import keepers
from wakeline.store.wakes import DELIVERIES, WAKES

AGENT = st.integers(0, 2)
PAUSE = st.sampled_from([0, 0, 1, 3, 40])
TICK = 40
NOTICED = 2  # seconds in which a refusal must have reached the daemon


class Histories(RuleBasedStateMachine):
    @initialize()
    def start(self):
        self.sim = sim = Simulation(
            stall_after=MINUTE, keep_awake=True, notify_urls=("made-up://",), keep_jobs=90 * DAY
        )
        self.agents = [sim.agent("a"), sim.agent("b", route="mail"), sim.agent("c", headless=True)]
        self.marks = {}  # a word that only one wake's text has -> (that wake's id, its session)
        self.hurried = set()  # the ids of wakes
        self.lined_up = []  # the marks of follow-ups
        self.resent = collections.Counter()  # by the user, when wakeline was unsure
        self.lifted_at = -math.inf
        self.disabled_at = None
        self.results = {}  # a job's id -> what its keeper has written, once it has ended
        self.tasks = {}  # the mark in a task's prompt -> its spec
        self.schedules = {}  # a schedule's mark -> it
        self.keepers = mock.patch.multiple(
            keepers,
            phase=lambda name: "ended" if self.results[name] else "running",
            result=lambda name: dict(self.results[name]),
            take_announced=lambda: [],
        )
        self.keepers.start()
        self.checked = 0  # hand-overs so far
        self.set_back = 0  # seconds that the clock has been set back in all

    def mark(self):
        return f"<mark{len(self.marks)}>"

    def pick(self, index, wanted):
        found = [wake for wake in self.sim.wakes() if wanted(wake)]
        return found[index % len(found)] if found else None

    def go(self, seconds):
        self.sim.advance(seconds)
        self.nothing_went_while_held()

    @rule(
        who=AGENT,
        delay=st.sampled_from([0, 30]),
        closed=st.sampled_from([None, "resume"]),
        pause=PAUSE,
    )
    def send(self, who, delay, closed, pause):
        agent, mark = self.agents[who], self.mark()
        self.marks[mark] = self.sim.send(agent, mark, delay, if_closed=closed).id, agent.id
        self.go(pause)

    @rule(who=AGENT, pause=PAUSE)
    def line_up(self, who, pause):
        agent, mark = self.agents[who], self.mark()
        self.marks[mark] = self.sim.follow_up(agent, mark).id, agent.id
        self.lined_up.append(mark)
        self.go(pause)

    @rule(who=AGENT)
    def start_a_job(self, who):
        sim, agent, mark = self.sim, self.agents[who], self.mark()
        with sim.command() as context:
            key, name = sim.session(agent).key, context.new_id()
            JOBS.insert(
                sim.db, Job(name, key, "job", "build", ["make"], "/", "", sim.now, math.inf)
            )
            context.owe(key, "job", None, id=name, source=name)
        self.marks[mark], self.results[name] = (name, agent.id), None
        self.go(0)

    @rule(pause=PAUSE)
    def end_the_jobs(self, pause):
        for mark, (name, _) in self.marks.items():
            if name in self.results and not self.results[name]:
                self.results[name] = {"exit_code": 0, "output": mark, "ended_at": self.sim.now}
        self.go(pause)

    @rule(who=AGENT, closed=st.sampled_from(["hold", "resume"]))
    def schedule(self, who, closed):
        sim, mark = self.sim, f"<tick{len(self.schedules)}>"
        planned = Schedule(
            "", 0, mark, sim.now, sim.now + TICK, every=TICK, max_runs=3, if_closed=closed
        )
        with sim.command() as context:
            self.schedules[mark] = changes.add(context, planned, sim.session(self.agents[who]))
        self.go(0)

    @rule(who=AGENT, rounds=st.integers(1, 3), pause=PAUSE)
    def leave_a_task(self, who, rounds, pause):
        """The daemon begins it, unless the session has one already."""
        sim, agent, mark = self.sim, self.agents[who], f"<task{len(self.tasks)}>"
        agent.answers = ["Working."] * (rounds - 1) + ["DONE {}"]
        with sim.command() as context:
            self.tasks[mark] = sim.task_spec(agent, context.new_id(), mark, max_rounds=3)
            SPECS.insert(sim.db, self.tasks[mark])
        self.go(pause)

    @rule(who=AGENT, delay=st.sampled_from([0, 0, 30]), follows=st.booleans(), pause=PAUSE)
    def queue_a_task(self, who, delay, follows, pause):
        sim, agent, mark = self.sim, self.agents[who], f"<task{len(self.tasks)}>"
        if tasks.of_session(sim.db, sim.session(agent).key) or tasks.not_begun(sim.db):
            return
        agent.answers, name = ["Working.", "DONE {}"], sim.context.new_id()
        earlier = [task.id for task in tasks.every(sim.db)] if follows else []
        terms = {"at": delay and sim.now + delay, "follows": earlier[-1] if earlier else None}
        sim.enqueue(agent, name, mark, max_rounds=3, **terms)
        self.tasks[mark] = sim.task_spec(agent, name, mark)
        self.go(pause)

    @rule(who=AGENT, seconds=st.sampled_from([20, 10 * MINUTE, 2 * HOUR]), pause=PAUSE)
    def meet_a_limit(self, who, seconds, pause):
        agent, host = self.agents[who], self.sim.host
        if agent.answer_at is None and not agent.dialog and not agent.gone:
            host.limited_until = max(host.limited_until, self.sim.now + seconds)
            host.prompt(agent)
        self.go(pause)

    @rule(who=AGENT, then=st.sampled_from([None, HANG, Failure("transient", "Overloaded.")]))
    def work(self, who, then):
        agent = self.agents[who]
        if then and (then != HANG or not agent.open):
            agent.script.append(then)
        if agent.open and agent.answer_at is None and not agent.dialog:
            self.sim.host.prompt(agent)
        self.go(0)

    @rule(who=AGENT)
    def press_esc(self, who):
        agent = self.agents[who]
        if agent.open and not agent.run and agent.answer_at is not None:
            self.sim.host.escape(agent)
            self.go(16)
            if agent.record[-1][1:2] == ("interrupted",):
                key = self.sim.session(agent).key
                assert not [
                    w for w in self.sim.wakes(session=key, state="waiting") if w.kind in CONTINUES
                ]

    @rule(who=AGENT, pause=PAUSE)
    def kill_or_reopen(self, who, pause):
        agent = self.agents[who]
        (self.sim.host.kill if agent.open or agent.run else self.sim.host.reopen)(agent)
        self.go(pause)

    @rule(who=AGENT, what=st.sampled_from(["dialog", "deaf"]))
    def toggle(self, who, what):
        agent = self.agents[who]
        setattr(agent, what, agent.open and not getattr(agent, what))

    @rule(state=st.sampled_from(["waiting", "waiting", "blocked", "failed"]))
    def have_the_host_refuse(self, state):
        self.sim.host.refuse_next.append(state)

    @rule(times=st.sampled_from([1, 4]))
    def have_the_host_fail_to_start(self, times):
        self.sim.host.false_starts = times

    @rule(who=AGENT, pause=PAUSE)
    def send_and_cancel_at_once(self, who, pause):
        self.send(who, 0, "resume", 0)
        self.sim.cancel(self.sim.wakes(kind="message")[-1])
        self.go(pause)

    @rule(index=st.integers(0, 5), pause=PAUSE)
    def cancel(self, index, pause):
        if wake := self.pick(index, lambda wake: wake.ended_at is None and wake.state != "unsure"):
            self.sim.cancel(wake)
        self.go(pause)

    @rule(index=st.integers(0, 5))
    def now(self, index):
        ready = ("waiting", *NEEDS_PERSON)
        if wake := self.pick(index, lambda wake: wake.state in ready and wake.due_at):
            self.resent[wake.id] += wake.state == "unsure"
            self.lifted_at = self.sim.now
            self.hurried.add(wake.id)
            self.sim.hurry(wake)
        self.go(0)

    @rule()
    def switch(self):
        self.disabled_at = self.sim.now if self.disabled_at is None else None
        self.sim.switch(self.disabled_at is None)
        self.go(0)

    @rule(after=st.integers(0, 3), at_once=st.booleans())
    def crash(self, after, at_once):
        self.sim.crash_in = after
        if at_once:
            self.sim.restart()

    @rule(seconds=st.sampled_from([1, 5, 45, 11 * MINUTE]))
    def wait(self, seconds):
        self.go(seconds)

    @rule(seconds=st.sampled_from([-MINUTE, -HOUR, HOUR, 2 * DAY]))
    def jump(self, seconds):
        if seconds < 0:  # times on both sides of a step back cannot be compared
            self.sim.host.refusals.clear()
            self.lifted_at += seconds
            self.set_back -= seconds
        self.sim.sleep(seconds)
        self.go(0)

    def nothing_went_while_held(self):
        host = self.sim.host
        for at, _, _ in host.handed[self.checked :]:
            assert self.disabled_at is None, "sent while disabled"
            known = (
                reset for r, reset in host.refusals.items() if self.lifted_at < r < at - NOTICED
            )
            assert at >= max(known, default=0), "sent during a limit"
        self.checked = len(host.handed)

    @invariant()
    def each_wake_reaches_its_own_session_once_at_most(self):
        inputs = self.sim.inputs()
        tokens = [token for given in inputs for token in tokens_in(given.text)]
        assert len(tokens) == len(set(tokens)), "one delivery ran twice"
        assert not self.sim.host.forks, "resumed a session that was in use"
        for mark, (wake_id, session) in self.marks.items():
            got = [given for given in inputs if mark in given.text]
            state = WAKES.get(self.sim.db, wake_id).state
            assert all(given.session == session for given in got), "reached another session"
            assert len(got) <= 1 + self.resent[wake_id], "a wake ran twice"
            if state == "cancelled" and not self.resent[wake_id]:
                assert not got, "sent after a cancel"
            assert got or state != "delivered", "delivered with no receipt"
        for mark, schedule in self.schedules.items():
            runs = [given for given in inputs if mark in given.text]
            owed = self.sim.wakes(source=schedule.id)
            assert sum(wake.ended_at is None for wake in owed) <= 1, "a schedule's wakes pile up"
            assert all(given.text.count(mark) == 1 for given in runs), (
                "missed ticks were not merged"
            )
            resent = sum(self.resent[wake.id] for wake in owed)
            assert len(runs) <= schedule.max_runs + resent, "a tick ran twice"
        for mark, spec in self.tasks.items():
            got = [given for given in inputs if mark in given.text]
            assert all(given.session == spec.session_id for given in got), "reached another session"
            assert len(got) <= 1 + self.resent[spec.id], "a task's prompt ran twice"
            task = TASKS.find(self.sim.db, spec.id)
            assert got or not task or task.state != "done", "a task is done that never ran"
            assert not task or task.rounds <= last_round(task), "a task ran past its rounds"
        for delivery in DELIVERIES.select(self.sim.db, "state = 'received'"):
            assert delivery.token in tokens, "a receipt that no record shows"

    @invariant()
    def follow_ups_go_in_order_and_one_at_a_time(self):
        for agent in self.agents:
            texts = [given.text for given in self.sim.inputs(agent)]
            carried = [[mark for mark in self.lined_up if mark in text] for text in texts]
            assert all(len(marks) <= 1 for marks in carried), "follow-ups were merged"
            places = [self.lined_up.index(marks[0]) for marks in carried if marks]
            assert places == sorted(places), "a follow-up overtook another"

    @invariant()
    def the_queue_keeps_its_bounds(self):
        """Only the user's `now` may pass them."""
        queued = [task for task in tasks.every(self.sim.db) if task.in_queue]
        unforced = [task for task in queued if task.id not in self.hurried]
        working = [task for task in unforced if task.has_place]
        assert len(working) <= self.sim.context.settings.max_tasks, "too many tasks at work"
        for task in unforced:
            if task.follows and task.phase != "queued":
                assert TASKS.get(self.sim.db, task.follows).state == "done", "began too soon"

    @invariant()
    def notifications_hold_no_prompt(self):
        assert not [message for message in self.sim.notified if "<" in message.body]

    def teardown(self):
        """Once every obstacle is gone, nothing is left waiting and no process stays."""
        if hasattr(self, "sim"):
            try:
                if not sys.exception():
                    self.drain()
            finally:
                self.keepers.stop()
                self.sim.db.close()

    def is_in_halted_line(self, wake):
        line = list(filter(follow_ups.is_one, self.sim.wakes(session=wake.session)))
        ahead = line + self.sim.wakes(session=wake.session, kind="task")
        return wake in line and any(other.state in NEEDS_PERSON for other in ahead)

    def drain(self):
        sim = self.sim
        self.disabled_at = sim.crash_in = None
        sim.switch(True)
        sim.host.refuse_next.clear()
        for agent in self.agents:
            agent.dialog, agent.deaf, agent.script = False, False, []
            sim.host.escape(agent)
            sim.host.reopen(agent)
        self.end_the_jobs(0)
        self.go(max(sim.host.limited_until - sim.now, 0) + self.set_back + 3 * HOUR)
        self.each_wake_reaches_its_own_session_once_at_most()
        with sim.command() as context:
            for wake in filter(self.is_in_halted_line, sim.wakes(state="waiting")):
                context.withdraw(wake, "the one before it needs its user")
            for task in tasks.every(sim.db):  # behind a task that needs its user
                if task.place is None and shown_state(task) == "queued":
                    steps.stop(context, task._replace(stopping="now"))
        self.go(MINUTE)
        assert not sim.wakes(state="waiting") + sim.wakes(state="sending"), "a wake is stuck"
        assert not sim.running, "the daemon stays with nothing to do"
        assert not tasks.running(sim.db) + tasks.not_begun(sim.db), "a task is stuck"
        assert not sim.inhibitors, "the machine is kept awake for nothing"
