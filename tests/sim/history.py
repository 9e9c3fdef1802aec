"""A random history of everything that can happen. Its seed alone decides it."""

import collections
import contextlib
import logging
import math
import random
import shutil
from unittest import mock

from sim import promises
from sim.host import HANG, HOME, HOST
from sim.simulation import DAY, HOUR, MINUTE
from sim.stage import Failures, Order, Stage
from wakeline.actions import plans, queueing
from wakeline.core.events import Failure
from wakeline.core.model import NEEDS_PERSON
from wakeline.features.api import log
from wakeline.features.continues.rule import CONTINUES
from wakeline.features.job.jobs import JOBS, Job
from wakeline.features.message import follow_ups
from wakeline.features.message.trigger import Message, owe
from wakeline.features.schedule import changes
from wakeline.features.schedule.definition import Schedule
from wakeline.features.task import ceiling, starting, steps, tasks
from wakeline.features.task.rounds import TaskSpec, shown_state
from wakeline.ipc import keepers
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import paths

LENGTHS = [3, 4, 5, 6, 8, 15]
AGENT = [0, 0, 1, 2]  # steps that meet in one session find more
PAUSE = [0, 0, 1, 3, 40]
SOME = range(6)
RARELY, OFTEN = [False, False, True], [False, True]
TICK = 40
STEPS = {}  # each method that is a step -> the values that each of its arguments can have


def step(**choices):
    def register(method):
        STEPS[method] = choices
        return method

    return register


class History:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.story = []  # what happened, in words
        self.marks = {}  # a word that only one wake's text has -> (that wake's id, its owner)
        self.tasks = {}  # the same, for the prompts of tasks
        self.schedules = {}  # a schedule's mark -> it
        self.lined_up = []  # the marks of follow-ups
        self.hurried = set()  # the ids of wakes
        self.resent = collections.Counter()  # by the user, when wakeline was unsure
        self.last_well = {}  # a wake's id -> the count of notifications when it last needed nobody
        self.results = {}  # a job's id -> what its keeper has written, once it has ended
        self.set_back = 0  # seconds that the clock has been set back in all
        self.errors = []  # that the daemon only logged
        self.sim = Stage(self.chance, max_tasks=self.chance.choice([1, 2]))
        self.host = self.sim.host
        self.agents = [self.new_agent(name) for name in "abc"]
        # With only some kinds of step in each history, those come often enough to meet.
        kinds = self.chance.sample(list(STEPS), self.chance.randint(3, 10))
        self.steps = self.chance.choices(kinds, k=self.chance.choice(LENGTHS))

    def new_agent(self, name):
        kind = self.chance.choice(["terminal", "mail", "headless"] * 2 + ["editor", "program"])
        fields = {"account": self.chance.choice(["", "", "work"])}
        fields["route"] = "mail" if kind == "mail" else "direct"
        self.story.append(f"{name} is {kind}, on the account {fields['account']!r}")
        agent = self.sim.agent(name, kind == "headless", **fields)
        if kind in ("editor", "program"):
            self.host.clients[name] = kind
            self.sim.client(agent, "sdk" if kind == "program" else "vscode")
        return agent

    def play(self):
        """Raises at the first broken promise."""
        with self.surroundings():
            for method in self.steps:
                given = {name: self.chance.choice(some) for name, some in STEPS[method].items()}
                self.story.append(f"{method.__name__} {given}")
                method(self, **given)
            self.story.append("every obstacle goes")
            self.drain()
            for promise in promises.AT_THE_END:
                promise(self)

    @contextlib.contextmanager
    def surroundings(self):
        jobs = {
            "phase": lambda name: "ended" if self.results[name] else "running",
            "result": lambda name: dict(self.results[name]),
            "take_announced": list,
        }
        logging_to = {"handlers": [Failures(self.errors)], "propagate": False}
        level = log.level
        log.setLevel(logging.INFO)
        try:
            with mock.patch.multiple(keepers, **jobs), mock.patch.multiple(log, **logging_to):
                yield
        finally:
            log.setLevel(level)
            shutil.rmtree(paths.state("tasks"), ignore_errors=True)

    def go(self, seconds):
        sim, told = self.sim, len(self.sim.notified)
        for (wake_id,) in sim.db.execute("SELECT id FROM wake WHERE state = 'waiting'"):
            self.last_well[wake_id] = told
        sim.advance(seconds)
        if self.errors:
            raise self.errors[0]
        assert not self.host.broken, self.host.broken[0]
        if self.tasks:
            promises.the_queue_keeps_its_bounds(self)

    def mark(self):
        return f"<mark{len(self.marks)}>"

    def pick(self, index, found):
        return found[index % len(found)] if found else None

    def ask(self, agent):
        """Whoever drives the session gives it a prompt, if they can."""
        if agent.answer_at is None and not agent.dialog:
            is_program = self.host.clients.get(agent.id) == "program"
            (self.host.ask_as_program if is_program else self.host.prompt)(agent)

    # What is asked of wakeline.

    @step(who=AGENT, delay=[0, 30], closed=[None, "resume"], pause=PAUSE)
    def send(self, who, delay, closed, pause):
        agent, mark = self.agents[who], self.mark()
        self.marks[mark] = self.sim.send(agent, mark, delay, if_closed=closed).id, agent.id
        self.go(pause)

    @step(who=AGENT, pause=PAUSE)
    def line_up(self, who, pause):
        agent, mark = self.agents[who], self.mark()
        self.marks[mark] = self.sim.follow_up(agent, mark).id, agent.id
        self.lined_up.append(mark)
        self.go(pause)

    @step(who=AGENT, seconds=[0, 1, 3, None])
    def start_a_job(self, who, seconds):
        sim, agent, mark = self.sim, self.agents[who], self.mark()
        with sim.command() as context:
            key, name = sim.session(agent).key, context.new_id()
            job = Job(name, key, "job", "build", ["make"], "/", "", sim.now, math.inf)
            JOBS.insert(sim.db, job)
            context.owe(key, "job", None, id=name, source=name)
        self.marks[mark], self.results[name] = (name, agent.id), None
        self.go(seconds or 0)
        if seconds is not None:
            self.end_the_jobs()

    def end_the_jobs(self):
        for mark, (name, _) in self.marks.items():
            if name in self.results and not self.results[name]:
                self.results[name] = {"exit_code": 0, "output": mark, "ended_at": self.sim.now}

    @step(who=AGENT, closed=["hold", "resume"])
    def schedule(self, who, closed):
        sim, mark = self.sim, f"<tick{len(self.schedules)}>"
        terms = {"every": TICK, "max_runs": 2, "if_closed": closed}
        planned = Schedule("", 0, mark, sim.now, sim.now + TICK, **terms)
        with sim.command() as context:
            self.schedules[mark] = changes.add(context, planned, sim.session(self.agents[who]))
        self.go(0)

    @step(who=AGENT, rounds=[1, 2, 3], queued=OFTEN, pause=PAUSE)
    def adopt_for_a_task(self, who, rounds, queued, pause):
        sim, agent, mark = self.sim, self.agents[who], f"<task{len(self.tasks)}>"
        if agent.id in self.host.clients or tasks.of_session(sim.db, sim.session(agent).key):
            return
        agent.answers, name = ["Working."] * (rounds - 1) + ["DONE {}"], sim.context.new_id()
        self.tasks[mark] = name, agent.id
        if queued:
            sim.enqueue(agent, name, mark, max_rounds=2)
        else:
            with sim.command() as context:
                starting.begin(context, sim.task_spec(agent, name, mark, max_rounds=2), "")
        self.go(pause)

    @step(
        joins=["no", "now", "now", "later", "after another"],
        items=[0, 0, 2],
        relay=RARELY,
        tree=RARELY,
        gate=RARELY,
        tokens=[None, None, 100, 200],
        pause=PAUSE,
    )
    def add_to_the_backlog(self, joins, items, relay, tree, gate, tokens, pause):
        sim, name = self.sim, f"task{len(self.tasks)}"
        if len(self.host.orders) == 3:
            return
        hosts = (HOST, "claude") if relay else (HOST,)
        order = Order(name, hosts, items, tokens or math.inf, tree, gate)
        launches = {host: {"env": {}, "flags": order.flags(host)} for host in hosts}
        more, at = {"max_rounds": 2}, sim.now + 30 if joins == "later" else 0
        if joins != "no":
            earlier = tasks.every(sim.db) if joins == "after another" else []
            more |= queueing.fields(sim.now, at, earlier[-1] if earlier else None)
        if items:
            more["plan"] = plans.read("- [ ] Work\n" * items).column(self.chance.choice(OFTEN))
        if relay:
            legs = [{"host": h, "home": HOME, "launch": launches[h], "flags": []} for h in hosts]
            more["relay"] = {"hosts": legs, "switch_after": MINUTE}
        if tree:
            places = dict.fromkeys(("branch", "checkout", "git_dir", "base", "start_at"), name)
            more["tree"] = {**places, "path": f"/trees/{name}", "subfolder": "", "commit": True}
        if gate:
            more["gate"] = {"prepare": f"prepare {name}", "check": f"check {name}"}
        if tokens:
            more["ceiling"] = {"max_tokens": tokens}
        mark, folder = f"<{name}>", f"/{name}"
        self.host.orders[name], self.tasks[mark] = order, (name, name)
        with sim.command() as context:
            spec = TaskSpec(name, mark, HOST, HOME, folder, launches[HOST], folder=folder)
            starting.begin(context, spec, "", at, **more)
        self.go(pause)

    @step(index=SOME, what=["stop now", "stop after", "reply", "follow up", "kill"], pause=PAUSE)
    def meddle_with_a_task(self, index, what, pause):
        sim = self.sim
        if not any(task.ended_at is None for task in tasks.every(sim.db)):
            terms = {name: self.chance.choice(some) for name, some in _BACKLOG.items()}
            self.story.append(f"  which is first added: {terms}")
            self.add_to_the_backlog(**terms)
        task = self.pick(index, [task for task in tasks.every(sim.db) if task.ended_at is None])
        if not task:
            return
        session, wake = SESSIONS.get(sim.db, task.session), WAKES.get(sim.db, task.id)
        with sim.command() as context:
            if what.startswith("stop"):
                steps.stop(context, task._replace(stopping=what.split()[1]))
            elif what == "reply" and task.state != "running" and task.code:
                self.resent[task.id] += wake.state == "unsure"
                steps.answer(context, wake, "A reply.", "The second.", by_user=True)
            elif what == "follow up":
                mark, owner = self.mark(), task.id if task.id in self.host.orders else session.id
                message = Message(mark, if_closed="resume", by_user=True, is_next=True)
                self.marks[mark] = owe(context, session, message).id, owner
                self.lined_up.append(mark)
            elif what == "kill" and session.id:
                self.host.kill(self.host.agents[session.id])
        self.go(pause)

    @step(who=AGENT, pause=PAUSE)
    def send_and_cancel_at_once(self, who, pause):
        self.send(who, 0, "resume", 0)
        self.sim.cancel(self.sim.wakes(kind="message")[-1])
        self.go(pause)

    @step(index=SOME, pause=PAUSE)
    def cancel(self, index, pause):
        wake = self.pick(index, [w for w in self.sim.wakes(ended_at=None) if w.state != "unsure"])
        if wake:
            self.sim.cancel(wake)
            self.go(pause)

    @step(index=SOME)
    def now(self, index):
        owed = self.sim.wakes(ended_at=None)
        wake = self.pick(index, [w for w in owed if w.state != "sending" and w.due_at])
        if wake:
            self.resent[wake.id] += wake.state == "unsure"
            self.host.limits_met.clear()
            self.hurried.add(wake.id)
            if wake.id in self.host.orders:  # it is granted more
                self.host.orders[wake.id].max_tokens = math.inf
            self.sim.hurry(wake)
            self.go(0)

    @step(who=AGENT)
    def accept_lost_rights(self, who):
        agent = self.agents[who]
        if agent.id in self.host.clients and not agent.open:
            self.host.accepted.add(agent.id)
            with self.sim.command():
                session = self.sim.session(agent)
                client = {**session.client, "accepted": True}
                SESSIONS.update(self.sim.db, session, client=client, look_at=0)

    @step()
    def switch(self):
        self.host.is_disabled = not self.host.is_disabled
        self.sim.switch(not self.host.is_disabled)
        self.go(0)

    # What happens in the sessions.

    @step(who=AGENT, seconds=[20, 10 * MINUTE, 2 * HOUR], pause=PAUSE)
    def meet_a_limit(self, who, seconds, pause):
        self.use_up(self.agents[who].account, seconds)
        self.ask(self.agents[who])
        self.go(pause)

    @step(account=["", "", "work", "claude"], seconds=[20, 2 * HOUR])
    def use_up(self, account, seconds):
        """Elsewhere, so that only a refusal will tell."""
        reset = max(self.host.reset_of(account), self.sim.now + seconds)
        if account:
            self.host.other_limits[account] = reset
        else:
            self.host.limited_until = reset

    @step(who=AGENT)
    def lose_rights_and_meet_a_limit(self, who):
        """Its user must hear now that it cannot be resumed, and not only at the reset."""
        sim, agent = self.sim, self.agents[who]
        self.go(0)
        is_plain = agent.id not in self.host.clients and not sim.session(agent).supervised
        if is_plain and not agent.obstacle and agent.answer_at is None and not agent.dialog:
            if sim.wakes(session=sim.session(agent).key, ended_at=None):
                return
            agent.obstacle, told = "its sandbox cannot be restored", len(sim.notified)
            self.meet_a_limit(who, 2 * HOUR, MINUTE)
            assert any(message.urgent for message in sim.notified[told:]), "not warned in time"

    @step(who=AGENT, then=[None, HANG, Failure("transient", "Overloaded.")])
    def work(self, who, then):
        agent = self.agents[who]
        if then and (then != HANG or not agent.open):
            agent.script.append(then)
        if agent.open:
            self.ask(agent)
        self.go(0)

    @step(who=AGENT)
    def press_esc(self, who):
        sim, agent = self.sim, self.agents[who]
        if not agent.open or agent.run:
            return
        if agent.answer_at is None and not agent.dialog:  # a turn that fails, and one to interrupt
            agent.script.append(Failure("transient", "Overloaded."))
            self.ask(agent)
            self.go(3)
            self.ask(agent)
            self.go(0)
        if agent.answer_at is not None:
            self.host.escape(agent)
            self.go(16)
            if agent.record[-1][1:2] == ("interrupted",):
                waiting = sim.wakes(session=sim.session(agent).key, state="waiting")
                assert not [w for w in waiting if w.kind in CONTINUES], "goes on after Esc"

    @step(who=AGENT, pause=PAUSE)
    def kill_or_reopen(self, who, pause):
        agent = self.agents[who]
        (self.host.kill if agent.open or agent.run else self.host.reopen)(agent)
        self.go(pause)

    @step(who=AGENT, what=["dialog", "deaf"])
    def toggle(self, who, what):
        agent = self.agents[who]
        setattr(agent, what, agent.open and not getattr(agent, what))

    @step(state=["waiting", "waiting", "blocked", "failed"])
    def have_the_host_refuse(self, state):
        self.host.refuse_next.append(state)

    @step(times=[1, 4])
    def have_the_host_fail_to_start(self, times):
        self.host.false_starts = times

    # What happens to the machine.

    @step(after=range(6), at_once=OFTEN)
    def crash(self, after, at_once):
        self.sim.crash_in = after
        if at_once:
            self.sim.restart()

    @step(seconds=[1, 5, 45, 11 * MINUTE])
    def wait(self, seconds):
        self.go(seconds)

    @step(seconds=[-MINUTE, -HOUR, HOUR, 2 * DAY])
    def jump(self, seconds):
        if seconds < 0:  # times on both sides of a step back cannot be compared
            self.host.limits_met.clear()
            self.set_back -= seconds
        self.sim.sleep(seconds)
        self.go(0)

    # The end.

    def drain(self):
        """Once every obstacle is gone, nothing may be left waiting and no process may stay."""
        sim, host = self.sim, self.host
        sim.crash_in, host.is_disabled = None, False
        host.refuse_next.clear()
        for agent in self.agents:
            agent.dialog, agent.deaf, agent.script = False, False, []
            if host.clients.pop(agent.id, None):  # a terminal takes it over
                SESSIONS.update(sim.db, sim.session(agent), client=None)
            host.escape(agent)
            if not agent.open:
                host.reopen(agent)
        sim.switch(True)
        self.end_the_jobs()
        last_reset = max([host.limited_until, *host.other_limits.values()])
        self.go(max(last_reset - sim.now, 0) + self.set_back + DAY / 2)
        if sim.running:
            self.drop_what_waits_for_its_user()

    def drop_what_waits_for_its_user(self):
        sim = self.sim
        with sim.command() as context:
            for wake in sim.wakes(state="waiting"):
                task = tasks.of_session(sim.db, wake.session)
                is_spent = task and task.state != "running" and ceiling.excess(task.ceiling)
                if is_spent or self.is_in_halted_line(wake):
                    context.withdraw(wake, "what is before it needs its user")
            for task in tasks.every(sim.db):  # behind a task that needs its user
                if task.place is None and shown_state(task) == "queued":
                    steps.stop(context, task._replace(stopping="now"))
        self.go(HOUR)

    def is_in_halted_line(self, wake):
        line = list(filter(follow_ups.is_one, self.sim.wakes(session=wake.session)))
        ahead = line + self.sim.wakes(session=wake.session, kind="task")
        return wake in line and any(other.state in NEEDS_PERSON for other in ahead)


_BACKLOG = STEPS[History.add_to_the_backlog]
