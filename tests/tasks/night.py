"""A simulation with one task in it."""

from harness.tasks import code_in
from sim.simulation import Simulation

from wakeline.core import events
from wakeline.core.tasks import Task
from wakeline.daemon.chores.tasks import Tasks
from wakeline.store.tasks import TASKS
from wakeline.triggers.task import steps


class Night(Simulation):
    """One task. Each of its turns that succeeds calls a tool and says the next of `answers`."""

    def __init__(self, *script, answers=(), tools=True, settings=None, **terms):
        super().__init__(**settings or {})
        self.worker = self.agent(headless=True, script=list(script))
        self.answers, self._tools = list(answers), tools
        self._end, self.host._end = self.host._end, self._answer_and_end
        with self.command() as context:
            key = self.session(self.worker).key
            task = Task("task", key, self.now, launch={"env": {}}, **terms)
            steps.begin(context, task, "The prompt.")

    @property
    def task(self):
        return TASKS.get(self.db, "task")

    @property
    def wake(self):
        [wake] = self.wakes(kind="task")
        return wake

    def stop(self, how):
        with self.command() as context:
            steps.stop(context, self.task._replace(stopping=how))

    def _answer_and_end(self, agent, outcome, failure=None):
        if outcome == "ok":
            calls = [events.ToolStarted(self.now, "c", "ls"), events.ToolEnded(self.now, "c")]
            code = code_in(" ".join(["code is 00000000.", *(i.text for i in self.inputs())]))
            answer = self.answers.pop(0).format(code) if self.answers else "Working."
            agent.record += [*(calls if self._tools else []), events.Said(self.now, answer)]
        self._end(agent, outcome, failure)

    def _pass(self):
        super()._pass()
        if self._engine and not isinstance(self._engine._chores[-1], Tasks):
            self._engine._chores.append(Tasks(self._engine._shift))
            self.ring()
