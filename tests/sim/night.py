"""A simulation with one task in it."""

from sim.simulation import Simulation
from wakeline.features.task import starting, steps
from wakeline.features.task.tasks import TASKS


class Night(Simulation):
    """One task. Each of its turns that succeeds calls a tool and says the next of `answers`."""

    def __init__(self, *script, answers=(), tools=True, settings=None, more=None, **terms):
        super().__init__(**settings or {})
        self.answers = list(answers)
        self.worker = self.agent(
            headless=True, script=list(script), answers=self.answers, calls_tools=tools
        )
        with self.command() as context:
            spec = self.task_spec(self.worker, "task", "The prompt.", **terms)
            starting.begin(context, spec, "", **more or {})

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
