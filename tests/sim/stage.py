"""The simulation that random histories play in. It is made to be cheap, and to miss nothing.

Its host judges each hand-over as it happens, by what the history did and not by the store.
"""

import functools
import logging
import math
import os
import re
from dataclasses import dataclass, field

from sim.host import HOST, ScriptedHost
from sim.simulation import DAY, HOUR, MINUTE, Crash, Simulation, new_store
from wakeline.core.errors import UserError
from wakeline.daemon import watchdog
from wakeline.hosts.values import Refused
from wakeline.store import database

NOTICED = 2  # seconds in which a refusal or a bill must have reached the daemon
ROUND = re.compile(r"code is [0-9a-f]{8}\.")  # only a task's round says this


@dataclass
class Order:
    """What the user asked of one task, and what was then done for it outside the daemon."""

    name: str
    hosts: tuple = (HOST,)
    items: int = 0  # of its plan
    max_tokens: float = math.inf
    has_tree: bool = False
    has_gate: bool = False
    sessions: list = field(default_factory=list)  # the agents that hosts have started for it
    done: list = field(default_factory=list)  # "round", "make", "commit", "check passed" and so on

    def flags(self, host):
        return ["--model", f"{self.name}-on-{host}"]


class Witness(ScriptedHost):
    def __init__(self, clock, hook):
        super().__init__(clock, hook)
        self.chance = None
        self.broken = []  # each promise that was broken; the daemon would swallow an exception
        self.is_disabled = False
        self.limits_met = []  # (time, account, reset), since the user last said `now`
        self.clients = {}  # a session's id -> "editor" or "program"
        self.accepted = set()  # those whose user has accepted the loss of a client's rights
        self.orders = {}  # by name
        self.errands = {}  # a keeper's name -> (when it ends, its result)
        self.ring = None

    def require(self, holds, complaint):
        if not holds:
            self.broken.append(complaint)

    def owner(self, session_id):
        """The task that had the session started, or else the session itself."""
        orders = self.orders.values()
        found = (o.name for o in orders if any(agent.id == session_id for agent in o.sessions))
        return next(found, session_id)

    def prompt(self, agent, text="typed"):
        now, reset = self._clock(), self.reset_of(agent.account)
        if now < reset:
            self.limits_met.append((now, agent.account, reset))
        super().prompt(agent, text)

    def deliver(self, session, route, parcel, program):
        agent = self.agents[session.id]
        self._judge(session, parcel)
        self.require(not agent.dialog, "typed into a dialog")
        self.require(self.clients.get(agent.id) != "program", "gave a program a turn unasked")
        super().deliver(session, route, parcel, program)

    def resume(self, session, parcel, program):
        self._judge(session, parcel)
        is_free = session.id not in self.clients or session.id in self.accepted
        self.require(is_free, "resumed with more rights than its client gave")
        if session.id and self.agents[session.id].obstacle:
            raise Refused("blocked", self.agents[session.id].obstacle)
        order = self.orders.get(os.path.basename(session.cwd))
        if order:
            self._judge_round(order, session, parcel)
        return super().resume(session, parcel, program)._replace(cwd=session.cwd)

    def _judge(self, session, parcel):
        self.require(not self.is_disabled, "sent while disabled")
        if session.id:  # nobody knows the account of a session that has yet to start
            now, own = self._clock(), self.agents[session.id].account
            known = [r for at, a, r in self.limits_met if a == own and at < now - NOTICED]
            self.require(now >= max(known, default=0), "sent during a limit")

    def _judge_round(self, order, session, parcel):
        self.require(session.host in order.hosts, "moved to a host that was not listed")
        flags = session.launch["flags"]
        self.require(flags == order.flags(session.host), "resumed with other flags")
        if not ROUND.search(parcel.text):
            return
        self.require(not any(agent.run for agent in order.sessions), "two agents on one task")
        if order.has_tree:
            self.require(session.cwd.startswith("/trees/"), "worked outside its worktree")
        self.require("prepare passed" in order.done or not order.has_gate, "began unprepared")
        bills = [bill for agent in order.sessions for bill in agent.bills]
        spent = sum(tokens for _, tokens, _ in bills)
        self.require(spent < order.max_tokens, "a round began past its ceiling")

    def start(self, name, command):
        order, is_new = self.orders.get(os.path.basename(command.cwd)), not command.argv[0]
        if is_new and self.false_starts:  # it dies before it has a session
            self.false_starts -= 1
            self.runs[name] = {"exit_code": 1, "said": "no luck"}
            return
        if is_new:
            first = self.chance.choice([[], [], ["Working."], ["Which one?\nBLOCKED {}"]])
            self.newcomers = [{"answers": [*first, "DONE {}", "DONE {}"]}]
        super().start(name, command)
        if is_new:
            order.sessions.append(list(self.agents.values())[-1])

    def _answer(self, agent):
        super()._answer(agent)
        last = next((i.text for i in reversed(self.inputs) if i.session == agent.id), "")
        if ROUND.search(last) and self.owner(agent.id) in self.orders:
            self.orders[self.owner(agent.id)].done.append("round")

    # Keepers.

    def start_keeper(self, name, spec):
        """It takes no time or a little, and now and then it fails or is lost."""
        fate = self.chance.choices(["passed", "failed", "lost"], [8, 1, 1])[0]
        result = {} if fate == "lost" else {**self._work(spec, fate), "ended_at": 1}
        self.runs[name] = result
        if self.chance.random() < 0.3:
            self.runs[name], self.errands[name] = None, (self._clock() + 2, result)

    def _work(self, spec, fate):
        if spec["kind"] == "gate":
            which, name = spec["command"].split()
            self.require(which == "prepare" or "session" in spec, "checked outside the sandbox")
            self.orders[name].done.append(f"{which} {fate}")
            return {"exit_code": int(fate == "failed"), "output": "1 test"}
        if spec["kind"] != "worktree":
            return {"found": {}, "diff": "+ a line"}
        if fate == "failed":
            return {"error": "git failed"}
        self.orders[os.path.basename(spec["tree"]["path"])].done.append(spec["verb"])
        return {"start": "0" * 40, "commits": [], "left_out": {}, "changes": {}}

    def next_at(self):
        return min([super().next_at(), *(at for at, _ in self.errands.values())])

    def go_on(self):
        super().go_on()
        for name, (at, result) in list(self.errands.items()):
            if at <= self._clock():
                del self.errands[name]
                if name in self.runs:  # else it was discarded
                    self.runs[name] = result
                    self.ring()


class Stage(Simulation):
    make_host = Witness

    def __init__(self, chance, **settings):
        fixed = {"stall_after": MINUTE, "keep_jobs": 90 * DAY, "keep_awake": True}
        super().__init__(notify_desktop=False, notify_urls=("made-up://",), **fixed, **settings)
        self.host.chance, self.host.ring = chance, self.ring
        self.crashes = []  # where each one happened
        self._lateness = 1
        database.set_meta(self.db, "enabled", True)

    @staticmethod
    def make_store():
        """The same one, emptied, so that its statements are prepared only once."""
        db, emptying = _shared_store()
        db.executescript(emptying)
        return db

    def start_keeper(self, name, spec):
        self.host.start_keeper(name, spec)

    def crash_point(self, where):
        try:
            super().crash_point(where)
        except Crash:
            self.crashes.append(where)
            raise

    def ring(self):
        self._lateness = 1
        super().ring()

    def shortest_sleep(self):
        """The longer nothing happens, the more polls are left out. A run must not seem to sleep."""
        is_running = any(agent.run for agent in self.host.agents.values())
        self._lateness = min(self._lateness * 4, watchdog.LONGEST_GAP - 11 if is_running else HOUR)
        return self._lateness


@functools.cache
def _shared_store():
    db = new_store()
    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    deletions = "".join(f"DELETE FROM {name};" for name in tables)
    return db, f"BEGIN; {deletions} COMMIT"


class Failures(logging.Handler):
    """The daemon outlives an exception in a feature or in slow work, and only logs it."""

    def __init__(self, found):
        super().__init__()
        self._found = found

    def emit(self, record):
        logged = [*record.args, record.exc_info and record.exc_info[1]]
        errors = [each for each in logged if isinstance(each, Exception)]
        self._found += [error for error in errors if not isinstance(error, Refused | UserError)]
