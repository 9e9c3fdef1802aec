"""Plans and second hosts, in simulation."""

import pytest
from sim.host import HOME, HOST
from sim.simulation import DAY, HOUR, MINUTE, Simulation

from wakeline.actions import plans, queueing
from wakeline.core.events import EXACT, Failure
from wakeline.features.schedule import changes
from wakeline.features.schedule.schedules import SCHEDULES, Schedule
from wakeline.features.task import plan_progress, starting, steps
from wakeline.features.task.rounds import TaskSpec
from wakeline.features.task.tasks import TASKS
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

DONE, ASKS = "DONE {}", "BLOCKED {}"
PLAN = "# Shop\n- [ ] Cart\n  - [ ] Totals\n- [x] Login\n- [ ] Search\n- [ ] Invoices\n"
LAUNCH = {"env": {}, "flags": []}


def says(*answers, **fields):
    return {"answers": list(answers), **fields}


class Backlog(Simulation):
    """Each session that a host starts behaves as the next of `agents`. A turn takes a minute."""

    def __init__(self, *agents, **settings):
        super().__init__(**settings)
        self.host.turn_seconds, self.host.newcomers = MINUTE, list(agents)

    def add(self, name="task", plan="", keep_going=False, hosts=(HOST,), queued=False, **more):
        if plan:
            more["plan"] = plans.read(plan).column(keep_going)
        if len(hosts) > 1:
            legs = [{"host": host, "home": HOME, "launch": LAUNCH, "flags": []} for host in hosts]
            more["relay"] = {"hosts": legs, "switch_after": 30 * MINUTE}
        if queued:
            more |= queueing.fields(self.now, 0, None)
        spec = TaskSpec(name, "The prompt.", hosts[0], HOME, "/project", LAUNCH, folder="/project")
        with self.command() as context:
            starting.begin(context, spec, more.pop("base", ""), **more)

    @property
    def task(self):
        return TASKS.get(self.db, "task")

    def items(self):
        return [item["state"] for item in plan_progress.fields(self.task)]

    def told(self):
        return [given.text for given in self.inputs()]

    def sessions(self):
        return [given.session for given in self.inputs()]

    def reply(self, text):
        with self.command() as context:
            steps.answer(context, WAKES.get(self.db, "task"), "A reply.", text, by_user=True)

    def limit_of(self, seconds):
        return Failure("limit", "Limit.", self.now + seconds, EXACT)


def test_each_open_item_has_a_fresh_session_with_the_plan_and_the_earlier_notes():
    long_note = "x" * 5000 + "Use the index."
    sim = Backlog(says(f"Prices are cents.\n{DONE}"), says(f"{long_note}\n{DONE}"), says(DONE))
    sim.add(plan=PLAN)
    sim.advance(MINUTE + 20)
    assert sim.items() == ["done", "done", "current", "open"]
    sim.restart()
    sim.advance(HOUR)
    first, second, third = sim.told()
    assert len(set(sim.sessions())) == 3 and len(sim.task.earlier_sessions) == 2
    assert first.endswith("number 1 of 4:\n- [ ] Cart\n  - [ ] Totals")
    assert second.endswith("- [ ] Search") and "- [x] Cart\n  - [ ] Totals" in second
    assert "Item 1: Prices are cents." in second and "Item 1: Prices are cents." in third
    assert "Use the index." in third and len(third) < 3000
    assert all("The prompt." in text for text in sim.told())
    assert (sim.task.state, set(sim.items())) == ("done", {"done"})

    stored = "\n".join(sim.db.iterdump())
    assert not [text for text in ("The prompt", "Cart", "cents") if text in stored]
    assert plan_progress.fields(sim.task)[0]["title"] == "Cart"


def test_no_quoted_phrase_and_no_ticks_in_an_answer_finish_a_plan():
    boast = "- [x] Cart\n- [x] Search\n- [x] Invoices\nAll items are complete.\nDONE"
    sim = Backlog(says(boast, f"```\n{DONE}", f"All are done.\n{DONE}"), says(ASKS))
    sim.add(plan=PLAN)
    sim.advance(HOUR)
    assert sim.sessions() == ["codex1"] * 3 + ["codex2"]
    assert (sim.task.state, sim.items()) == ("blocked", ["done", "done", "current", "open"])


def test_an_item_is_ticked_only_once_the_check_has_passed():
    sim = Backlog(says(DONE, DONE), says(ASKS))
    sim.checks = [{"exit_code": 1, "output": "1 failed"}, {"exit_code": 0, "output": ""}]
    sim.add(plan=PLAN, gate={"check": "make test"})
    sim.advance(MINUTE + 30)
    assert sim.items()[0] == "current" and "1 failed" in sim.told()[1]
    sim.advance(HOUR)
    assert sim.items() == ["done", "done", "current", "open"]


def test_each_item_has_its_own_rounds():
    sim = Backlog(says("Hm.", DONE), says("Hm.", DONE), says("Hm.", "Hm.", DONE))
    sim.add(plan=PLAN, max_rounds=2)
    sim.advance(HOUR)
    assert (sim.task.state, sim.task.rounds, sim.items()[3]) == ("exhausted", 6, "current")
    sim.hurry(WAKES.get(sim.db, "task"))
    sim.advance(HOUR)
    assert (sim.task.state, len(set(sim.sessions()))) == ("done", 3)


@pytest.mark.parametrize("first", [says(ASKS, DONE), says(*"abc", DONE, calls_tools=False)])
def test_an_item_that_asks_or_is_stuck_blocks_the_task_and_a_reply_goes_to_its_session(first):
    sim = Backlog(first, says(DONE), says(DONE))
    sim.add(plan=PLAN)
    sim.advance(HOUR)
    assert (sim.task.state, sim.items()) == ("blocked", ["current", "done", "open", "open"])
    sim.reply("In euros.")
    sim.advance(HOUR)
    assert sim.inputs()[-3].session == "codex1" and sim.told()[-3].endswith("In euros.")
    assert sim.task.state == "done"


def test_keep_going_parks_items_and_the_task_is_not_done_until_they_are():
    sim = Backlog(says(f"Which currency?\n{ASKS}"), says("Hm.", "Hm."), says(DONE))
    sim.add(plan=PLAN, keep_going=True, max_rounds=2)
    sim.advance(HOUR)
    assert (sim.task.state, sim.items()) == ("blocked", ["parked", "done", "parked", "done"])
    assert "items 1, 3 are parked" in sim.task.reason
    shown = plan_progress.summary(plan_progress.fields(sim.task))
    assert "Which currency?" in shown[1] and "out of rounds" in shown[2]

    sim.host.newcomers = [says(DONE), says(ASKS), says(DONE)]
    sim.reply("In euros.")
    sim.advance(HOUR)
    assert "Which currency?" in sim.told()[-2] and "In euros." in sim.told()[-2]
    assert (sim.task.state, sim.items()) == ("blocked", ["done", "done", "parked", "done"])
    sim.hurry(WAKES.get(sim.db, "task"))
    sim.advance(HOUR)
    assert (sim.task.state, len(set(sim.sessions()))) == ("done", 6)


def test_trouble_that_would_stop_every_item_parks_none():
    sim = Backlog(says(script=[Failure("sign_in", "Signed out.")]))
    sim.add(plan=PLAN, keep_going=True)
    sim.advance(HOUR)
    assert (sim.task.state, sim.items()) == ("blocked", ["current", "done", "open", "open"])


def test_a_stop_ticks_the_finished_item_and_begins_no_other():
    sim = Backlog(says(DONE))
    sim.add(plan=PLAN)
    sim.advance(10)
    with sim.command() as context:
        steps.stop(context, sim.task._replace(stopping="after"))
    sim.advance(HOUR)
    assert (sim.task.state, sim.items()) == ("stopped", ["done", "done", "open", "open"])


def test_a_long_limit_hands_the_work_over_and_the_first_session_is_never_resumed():
    sim = Backlog(says("Half of it is in cart.py."), says(*["Working."] * 3, DONE))
    sim.checks = [{"diff": "+def total():", "ended_at": 0}]
    sim.add(hosts=(HOST, "claude"), base="abc")
    sim.advance(10)
    first = sim.task.session
    with sim.command() as context:
        hourly = Schedule("", 0, "Look.", sim.now, sim.now + HOUR, every=HOUR, if_closed="resume")
        changes.add(context, hourly, SESSIONS.get(sim.db, first))
        context.owe(first, "job", sim.now + 5 * HOUR, text="A result.", if_closed="resume")
        context.owe(first, "message", sim.now + 2 * MINUTE, text="Mind the tax.")
    sim.host.limited_until = sim.now + 3 * HOUR
    sim.advance(2 * MINUTE)
    with sim.command() as context:
        context.owe(first, "job", sim.now, text="A late result.", if_closed="resume")
    sim.advance(DAY)

    assert sim.sessions() == ["codex1"] * 2 + ["claude2"] * 4
    refused, taken = sim.inputs()[1:3]
    assert refused.refused and taken.at - refused.at < 10
    for part in ("Half of it is in cart.py.", "+def total():", "Codex"):
        assert part in taken.text
    assert taken.text.endswith("\n\nThe prompt.") and "Mind the tax." in "".join(sim.told()[2:])
    assert sim.task.state == "done" and not SCHEDULES.select(sim.db)
    assert "cart.py" not in "\n".join(sim.db.iterdump())


def test_a_short_limit_is_waited_for_and_a_quoted_one_is_none():
    quote = "You've hit your usage limit. Try again in 5 hours."
    sim = Backlog(says(quote, DONE))
    sim.add(hosts=(HOST, "claude"))
    sim.advance(10)
    sim.host.limited_until = sim.now + 20 * MINUTE
    sim.advance(HOUR)
    assert (sim.task.state, sim.sessions()) == ("done", ["codex1"] * 3)


@pytest.mark.parametrize(("second_limit", "finisher"), [(2, "claude2"), (5, "codex3")])
def test_if_all_are_limited_it_waits_for_the_first_reset(second_limit, finisher):
    sim = Backlog()
    sim.host.limited_until = sim.now + 3 * HOUR
    sim.host.quota = lambda session, program: None
    second = says(DONE, script=[sim.limit_of(second_limit * HOUR)])
    sim.host.newcomers = [says(), second, says(DONE)]
    began = sim.now
    sim.add(hosts=(HOST, "claude"))
    sim.advance(DAY)
    assert (sim.task.state, sim.sessions()) == ("done", ["codex1", "claude2", finisher])
    assert 0 <= sim.inputs()[-1].at - began - min(second_limit, 3) * HOUR < 5 * MINUTE


def test_a_reply_that_met_the_limit_reaches_the_next_host():
    sim = Backlog(says(f"Which currency?\n{ASKS}"), says(DONE))
    sim.add(hosts=(HOST, "claude"))
    sim.advance(10 * MINUTE)
    sim.host.limited_until = sim.now + 3 * HOUR
    sim.reply("In euros.")
    sim.advance(10 * MINUTE)
    assert sim.task.state == "done"
    assert "Which currency?" in sim.told()[-1] and "In euros." in sim.told()[-1]


def test_a_queued_task_whose_first_host_is_limited_starts_on_the_next():
    sim = Backlog(says(), says(DONE), says(DONE), says(DONE))
    sim.host.limited_until = sim.now + 3 * HOUR
    sim.add("first", hosts=(HOST, "claude"), queued=True)
    sim.add("second", hosts=(HOST, "claude"), queued=True)
    sim.advance(10)
    sim.add(hosts=(HOST, "claude"), queued=True)
    sim.advance(10 * MINUTE)
    assert sim.sessions() == ["codex1", "claude2", "claude3", "claude4"]
    assert (sim.task.state, sim.task.earlier_sessions) == ("done", [])
    assert SESSIONS.get(sim.db, sim.task.session).host == "claude"
    assert "began this work" not in sim.told()[-1]


def test_a_message_does_not_start_the_fresh_session_of_a_task_that_has_no_place():
    sim = Backlog(says(ASKS), says(*["Working."] * 20, DONE), says(DONE))
    sim.add(hosts=(HOST, "claude"), queued=True)
    sim.add("other", hosts=("claude",), queued=True)
    sim.advance(2 * MINUTE)
    sim.limit(sim.agent("users"), 3 * HOUR)
    sim.advance(MINUTE)
    with sim.command() as context:
        context.owe(sim.task.session, "message", sim.now, text="Mind the tax.")
    sim.reply("In euros.")
    sim.advance(HOUR)
    [with_message] = [text for text in sim.told() if "Mind the tax." in text]
    assert "The prompt." in with_message and sim.task.state == "done"


def test_a_message_starts_no_session_for_a_task_that_was_cancelled_between_two():
    sim = Backlog(says(DONE), says(DONE), tokens_per_day=100)
    sim.add(plan=PLAN)
    sim.advance(10)
    with sim.command() as context:
        context.owe(sim.task.session, "message", sim.now + 5 * MINUTE, text="Mind the tax.")
    sim.advance(2 * MINUTE)
    sim.cancel(WAKES.get(sim.db, "task"))
    sim.advance(HOUR)
    assert (sim.task.state, sim.sessions()) == ("stopped", ["codex1"])
