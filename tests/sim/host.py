"""A scripted host: sessions, their records, their accounts' limits, and headless runs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from harness.tasks import code_in

from wakeline.core import events
from wakeline.core.events import EXACT, Failure, TurnEnded
from wakeline.core.wording import tokens_in
from wakeline.hosts.values import Command, Observation, Presence, Refused, Route, Spending

HOST, HOME = "codex", "/simulated"
HANG = "hang"  # in a script: the model never answers


class Input(NamedTuple):
    """A message of wakeline's that reached the model."""

    at: float
    session: str
    text: str
    refused: bool


@dataclass
class Agent:
    id: str
    route: str = "direct"  # or "mail": a hook fetches the message, and the host queues it
    open: bool = True
    dialog: bool = False
    gone: bool = False
    deaf: bool = False  # takes a message and drops it
    record: list = field(default_factory=list)
    script: list = field(default_factory=list)  # a Failure or HANG for each coming turn
    answer_at: float | None = None  # set while a turn runs
    ending: Failure | None = None
    mailbox: str | None = None
    taken: str = ""
    for_prompt: str | None = None  # lies ready for its program's next prompt
    queued: list = field(default_factory=list)
    run: str | None = None
    goal_turns: int = 0  # how many turns its goal still needs
    obstacle: str = ""  # why its resume would be refused
    opening: str = ""
    account: str = ""
    # In a task, each turn that succeeds calls a tool and gives the next of these answers, in which
    # {} stands for the round's code.
    answers: list | None = None
    calls_tools: bool = True
    bills: list = field(default_factory=list)  # the time, tokens and cost of each answer


class ScriptedHost:
    ROUTES = {"direct": Route("direct", 20), "mail": Route("mail", 5)}  # noqa: RUF012
    COMPACTS_ON_RESUME = True
    EXPANDS = None
    PROMPT_SIZE = 10_000

    def __init__(self, clock, hook):
        self._clock, self._hook = clock, hook
        self.agents = {}
        self.inputs = []
        self.handed = []  # (time, session, text) of each hand-over by the daemon
        self.runs = {}  # name -> its result, or None while it goes on
        self.turn_seconds = 2
        self.turn_tokens = 100
        self.limited_until = 0  # of the account with no name
        self.other_limits = {}  # the same, by the name of each other account
        self.tells_reset = True
        self.refusals = {}  # when a request was refused for the limit -> the reset that it gave
        self.refuse_next = []  # for each coming hand-over, the state that `Refused` asks for
        self.false_starts = 0  # how many coming runs exit before they read their prompt
        self.newcomers = []  # fields of `Agent`, for each session that a task has a host start
        self.outputs = {}  # run -> its lines
        self.forks = []  # sessions that were resumed while something else had them

    # What people and time do.

    def reset_of(self, account):
        return self.other_limits.get(account, 0) if account else self.limited_until

    def prompt(self, agent, text="typed"):
        now = self._clock()
        if agent.answer_at is None:
            agent.record.append(events.TurnStarted(now))
        reset = self.reset_of(agent.account)
        limited = now < reset
        for token in tokens_in(text):
            agent.record.append(events.Received(now, token))
            self.inputs.append(Input(now, agent.id, text, limited))
        agent.ending = agent.script.pop(0) if agent.script and not limited else None
        agent.answer_at = float("inf") if agent.ending == HANG else now + self.turn_seconds
        if limited:
            self.refusals[now] = reset
            reset_at = reset if self.tells_reset else None
            self._end(agent, "failed", Failure("limit", "Limit.", reset_at, EXACT))
        self._hook(agent)

    def ask_as_program(self, agent):
        """A program's prompt, to which a hook adds what lies ready."""
        agent.taken, agent.for_prompt = agent.for_prompt or agent.taken, None
        self.prompt(agent, f"asked {agent.taken}")

    def bill(self, agent, tokens, cost=0):
        """An answer in the midst of a turn, which fires no hook."""
        agent.bills.append((self._clock(), tokens, cost))

    def escape(self, agent):
        if agent.answer_at is not None:
            agent.queued.clear()
            self._end(agent, "interrupted")

    def kill(self, agent):
        """SIGKILL whatever has the session: no row and no hook."""
        if agent.run:
            self.runs[agent.run] = {"signal": 9}
        agent.open, agent.dialog, agent.answer_at, agent.run = False, False, None, None
        agent.queued.clear()

    def reopen(self, agent):
        agent.open = True
        self._hook(agent)

    def next_at(self):
        return min((a.answer_at for a in self.agents.values() if a.answer_at), default=float("inf"))

    def go_on(self):
        now = self._clock()
        for agent in self.agents.values():
            if agent.open and agent.mailbox:
                agent.taken, agent.mailbox = agent.mailbox, None
                agent.queued += [] if agent.deaf else [agent.taken]
            if agent.answer_at is not None and agent.answer_at <= now:
                if not agent.ending:
                    asked = next(e.at for e in reversed(agent.record) if not _is_progress(e))
                    agent.record.append(events.Progress(asked))
                    self.bill(agent, self.turn_tokens)
                self._end(agent, "failed" if agent.ending else "ok", agent.ending)
            if agent.queued and agent.answer_at is None and not agent.dialog:
                self.prompt(agent, agent.queued.pop(0))

    def _end(self, agent, outcome, failure=None):
        if outcome == "ok" and agent.answers is not None:
            self._answer(agent)
        agent.record.append(TurnEnded(self._clock(), outcome, failure))
        agent.answer_at = None
        agent.goal_turns -= outcome == "ok"
        if agent.run:
            self.runs[agent.run], agent.run = {"exit_code": int(outcome != "ok")}, None
            self._hook(agent)
        elif outcome == "ok":  # as in the real hosts, a failure or Esc fires no hook
            self._hook(agent)

    def _answer(self, agent):
        now, told = (
            self._clock(),
            [given.text for given in self.inputs if given.session == agent.id],
        )
        if agent.calls_tools:
            agent.record += [events.ToolStarted(now, "c", "ls"), events.ToolEnded(now, "c")]
        code = code_in(" ".join(["code is 00000000.", *told]))
        answer = agent.answers.pop(0).format(code) if agent.answers else "Working."
        agent.record.append(events.Said(now, answer))

    # Observe.

    def recent(self, home, since):
        return []

    def presence(self, session, closely):
        agent = self.agents[session.id]
        if agent.gone:
            return Presence("gone", detail="the session was deleted")
        if not agent.open:
            return Presence("busy", headless=True) if agent.run else Presence("closed")
        if agent.dialog:
            return Presence("waiting", detail="a dialog is open")
        return Presence("idle" if agent.answer_at is None or agent.run else "busy")

    def observe(self, session, skip):
        record = self.agents[session.id].record
        fields = {"cursor": {"read": len(record)}, "provider": "simulated", "model": "one"}
        fields["account"] = self.agents[session.id].account
        return Observation(record[(session.cursor or {}).get("read", 0) :], fields)

    def quota(self, session, program):
        now = self._clock()
        allowed = now >= self.reset_of(session.account)
        return events.Quota(now, "simulated", session.account, (), allowed=allowed)

    def opening(self, session):
        return self.agents[session.id].opening

    def sign_in_files(self, session):
        return []

    def watched(self, home):
        return None

    # Summarise.

    def spending(self, session, since, cursor):
        bills = self.agents[session.id].bills
        first = cursor.get("first", sum(at <= since for at, _, _ in bills))
        tokens, cost = (sum(bill[kind] for bill in bills[first:]) for kind in (1, 2))
        return Spending(tokens, recorded_cost=cost or None, cursor={"first": first})

    # Act.

    def route(self, session, presence):
        return None if presence.headless else self.ROUTES[self.agents[session.id].route]

    def deliver(self, session, route, parcel, program):
        agent = self.agents[session.id]
        self._maybe_refuse()
        self.handed.append((self._clock(), agent.id, parcel.text))
        if route == "mail":
            agent.mailbox = parcel.text
        elif not agent.open:
            raise Refused("waiting", "thread not found")
        elif not agent.deaf:
            agent.queued.append(parcel.text)

    def recall(self, session, delivery, presence, program):
        agent = self.agents[session.id]
        if delivery.route == "mail" and (agent.mailbox or delivery.token not in agent.taken):
            agent.mailbox = None
            return "returned"
        if presence.state in ("closed", "gone"):
            return "returned"
        if presence.state != "idle":
            return "pending"
        return "unknown" if delivery.accepted or delivery.route == "mail" else "returned"

    def resume(self, session, parcel, program):
        self._maybe_refuse()
        return Command([session.id, session.host], {}, "", parcel.text)

    def read_output(self, row, now):
        return [events.Started(now, row)]

    def left_goal_open(self, session, since):
        return session.id in self.agents and self.agents[session.id].goal_turns > 0

    def start(self, name, command):
        session_id, host = command.argv[0], command.argv[-1]
        if not session_id:
            session_id = f"{host}{len(self.agents) + 1}"
            # The scripted limit is that of `HOST`.
            fields = {"account": "" if host == HOST else host, **self.newcomers.pop(0)}
            self.agents[session_id] = Agent(session_id, open=False, **fields)
            self.outputs[name] = [f'"{session_id}"']
        agent = self.agents[session_id]
        self.handed.append((self._clock(), agent.id, command.stdin))
        if agent.open or agent.run:
            self.forks.append(agent.id)
        if self.false_starts:
            self.false_starts -= 1
            self.runs[name] = {"exit_code": 1, "said": "no luck"}
            return
        self.runs[name], agent.run = None, name
        self.prompt(agent, command.stdin)

    def stop(self, name):
        """SIGTERM, which the record shows as Esc."""
        for agent in self.agents.values():
            if agent.run == name:
                self.escape(agent)

    def _maybe_refuse(self):
        if self.refuse_next:
            raise Refused(self.refuse_next.pop(0), "the host refused")


def _is_progress(event):
    return isinstance(event, events.Progress)
