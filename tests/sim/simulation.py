"""Runs the daemon, with every feature, pass by pass on a clock that jumps to what is due next."""

import contextlib
import functools
import math
import queue
import random
import sqlite3

from sim.host import HOME, HOST, Agent, ScriptedHost
from wakeline import features
from wakeline.actions import cancelling, queueing, send_now
from wakeline.core.model import Session
from wakeline.core.settings import Settings
from wakeline.daemon.engine import Engine
from wakeline.daemon.runtime import Runtime
from wakeline.daemon.world import World
from wakeline.features.api import Context
from wakeline.features.message.trigger import Message, owe
from wakeline.features.task import starting
from wakeline.features.task.rounds import TaskSpec
from wakeline.features.task.tasks import TASKS
from wakeline.store import database, sessions, status_line
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

START = 1_800_000_000.0  # 2027-01-15T08:00:00Z
MINUTE, HOUR, DAY = 60, 3600, 86400


class Crash(BaseException):
    """The daemon's process ends here."""


class Inhibitor:
    def __init__(self, held):
        self._held = held
        held.append(self)

    def problem(self):
        return ""

    def release(self):
        self._held.remove(self)


class SimulatedWorld(World):
    def __init__(self, simulation):
        # Not `World`'s own, which reads this machine's walls from /proc at each start of a daemon.
        self.finished = queue.SimpleQueue()
        self._simulation, self._host, self.walls = simulation, simulation.host, {}

    def observer(self, host):
        return self._host

    def actor(self, host):
        return self._host

    def work(self, label, work, done):
        self._simulation.crash_point(label)
        try:
            result = work()
        except Exception as error:
            result = error
        self._simulation.crash_point(label)
        self.finished.put((label, done, result))

    def clear_outbox(self, session):
        if session.id:
            agent = self._host.agents[session.id]
            agent.mailbox, agent.for_prompt, agent.taken = None, None, ""
        self._simulation.crash_point("inside a transaction")

    def leave_for_prompt(self, session, text):
        self._host.agents[session.id].for_prompt = text

    def withdraw_from_prompt(self, session, token):
        agent = self._host.agents[session.id]
        agent.for_prompt = None
        return token not in agent.taken

    def lies_ready(self, session):
        return self._host.agents[session.id].for_prompt is not None

    def show(self, session, line, until):
        self._simulation.screens[session.id] = line

    def obstacle(self, session, program):
        return self._host.agents[session.id].obstacle

    def start_run(self, name, command, limits):
        self._host.start(name, command)

    def stop_run(self, name):
        self._host.stop(name)

    def start_keeper(self, name, spec):
        self._simulation.start_keeper(name, spec)

    def discard(self, name):
        self._host.runs.pop(name, None)

    def walls_around(self, env):
        return {}

    def git_base(self, folder, env):
        return ""

    def inhibit_sleep(self):
        if self._simulation.real_tools:
            return super().inhibit_sleep()
        return Inhibitor(self._simulation.inhibitors)

    def notify(self, channel, message):
        if self._simulation.real_tools:
            return super().notify(channel, message)
        self._simulation.notified.append(message)
        return ""

    def run_result(self, name):
        return self._host.runs.get(name, {})

    def run_output(self, name, position):
        lines = self._host.outputs.get(name, [])
        return lines[position:], len(lines)


@functools.cache
def _empty_store():
    with contextlib.closing(database.in_memory()) as db:
        return db.serialize()


def new_store():
    db = sqlite3.connect(":memory:", isolation_level=None, cached_statements=2000)
    db.deserialize(_empty_store())
    db.execute("PRAGMA foreign_keys = ON")
    status_line.add_functions(db)
    return db


class Simulation:
    """`advance` runs time forward. Between two calls, act on `host` or inside `command()`."""

    make_store, make_host = staticmethod(new_store), ScriptedHost

    def __init__(self, real_tools=False, **settings):
        self.now = START
        self.db = self.make_store()
        self.host = self.make_host(lambda: self.now, self._hook)
        self.context = Context(
            self.db,
            lambda: self.now,
            Settings(**settings),
            features.every(),
            random.Random(1),
        )
        self.context.summariser = lambda host: self.host
        self.real_tools = real_tools  # start the programs that notify and that hold off sleep
        self.notified, self.inhibitors = [], []
        self.screens = {}  # the line that each session was last given to show
        self.checks = []  # how each coming check of a task ends
        self.passes = 0
        self.crash_in = None  # how many crash points the daemon still gets past
        self._hooked = set()
        self._engine = self._world = None
        self._deadline = math.inf

    @property
    def running(self):
        return self._engine is not None

    def agent(self, name="s1", headless=False, **fields):
        """A new session: open and idle, unless it is headless."""
        agent = self.host.agents[name] = Agent(name, **{"open": not headless, **fields})
        sessions.ensure(
            self.db,
            Session(HOST, HOME, name, cwd="/project", headless=headless, stirred_at=self.now - DAY),
        )
        self.ring()
        return agent

    def client(self, agent, name="vscode", lost="deny rules", **fields):
        """Have an editor drive the session, or with the name "sdk" a program."""
        client = {"name": name, "title": "its client", "is_program": name == "sdk", "lost": lost}
        with self.command():
            SESSIONS.update(self.db, self.session(agent), client=client | fields)
        return agent

    def follow_up(self, agent, text):
        with self.command() as context:
            message = Message(text, if_closed="resume", by_user=True, is_next=True)
            return owe(context, self.session(agent), message)

    def session(self, agent):
        return sessions.find(self.db, HOST, HOME, agent.id)

    def wakes(self, **fields):
        rows = WAKES.select(self.db, "1 ORDER BY rowid")
        return [w for w in rows if all(getattr(w, name) == value for name, value in fields.items())]

    def inputs(self, agent=None):
        """What wakeline's messages brought to the model."""
        return [given for given in self.host.inputs if agent is None or given.session == agent.id]

    @contextlib.contextmanager
    def command(self):
        """As a verb does: one transaction, then a ring."""
        with database.transaction(self.db):
            yield self.context
        self.ring()

    def send(self, agent, text, delay=0, **fields):
        with self.command() as context:
            key = self.session(agent).key
            return context.owe(key, "message", self.now + delay, text=text, **fields)

    def task_spec(self, agent, name, prompt, **terms):
        launch = {"env": {}, "flags": []}
        return TaskSpec(name, prompt, HOST, HOME, "/project", launch, agent.id, **terms)

    def enqueue(self, agent, name, prompt="The prompt.", at=0, follows=None, **more):
        with self.command() as context:
            leader = follows and TASKS.get(self.db, follows)
            fields = queueing.fields(self.now, at, leader) | more
            return starting.begin(context, self.task_spec(agent, name, prompt), "", at, **fields)

    def cancel(self, wake):
        with self.command() as context:
            cancelling.withdraw(context, wake)

    def hurry(self, wake):
        with self.command() as context:
            send_now.hurry(context, WAKES.get(self.db, wake.id))

    def switch(self, enabled):
        with self.command():
            database.set_meta(self.db, "enabled", enabled)
            sessions.nudge_owed(self.db)

    def limit(self, agent, seconds):
        """Start a limit, and have the session's own turn run into it."""
        self.host.limited_until = self.now + seconds
        self.host.prompt(agent)

    def ring(self):
        self._deadline = self.now

    def restart(self):
        """Kill the daemon. A new one starts at once, as under a service manager."""
        self._exit()
        self.ring()

    def sleep(self, seconds):
        """Suspend the machine, or with a negative time set its clock back."""
        self.now += seconds
        for agent in self.host.agents.values():
            agent.answer_at = agent.answer_at and agent.answer_at + seconds
        self.ring()

    def crash_point(self, where):
        if self.crash_in is not None:
            self.crash_in -= 1
            if self.crash_in < 0:
                self.crash_in = None
                raise Crash(where)

    def start_keeper(self, name, spec):
        if spec["kind"] == "host_settings":  # the simulated project has none
            self.host.runs[name] = {"found": {}, "ended_at": self.now}
        else:
            self.host.runs[name] = self.checks.pop(0)

    def shortest_sleep(self):
        """A daemon may always be a little late, which spares the simulation most short polls."""
        return 1

    def advance(self, seconds=0):
        end = self.now + seconds
        while True:
            self._settle()
            if self.now >= end:
                return
            next_pass = max(self._deadline, self.now + self.shortest_sleep())
            self.now = min(next_pass, self.host.next_at(), end)

    def _settle(self):
        for _ in range(500):
            self.host.go_on()
            if self._deadline > self.now:
                return
            try:
                self._pass()
            except Crash:
                self.restart()
        raise AssertionError("the daemon is in a busy loop")

    def _pass(self):
        if not self._engine:
            self._world = SimulatedWorld(self)
            self._engine = Engine(Runtime(self.context, self._world))
        while self._hooked:
            # A session that a task has started has no id until its run's output is read.
            for session in SESSIONS.select(self.db, "id = ? AND id != ''", self._hooked.pop()):
                SESSIONS.update(self.db, session, look_at=0, stirred_at=self.now)
        self.passes += 1
        deadline = self._engine.step()
        self._deadline = math.inf if deadline is None else deadline
        if self._hooked or not self._world.finished.empty():
            self.ring()
        elif deadline is None:
            self._exit()

    def _exit(self):
        for chore in self._engine.chores if self._engine else ():
            chore.close()
        self._engine = None

    def _hook(self, agent):
        self._hooked.add(agent.id)
        self.ring()
