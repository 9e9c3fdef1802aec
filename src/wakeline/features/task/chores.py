"""A running task's upkeep: its check and errands, its diffstat, its flags and its keepers' end."""

from functools import partial
from typing import Any

from wakeline import hosts
from wakeline.core.backoff import MAX_ROUNDS
from wakeline.core.launch import Launch
from wakeline.features.api import Chore
from wakeline.features.task import errand_list, gate, journal, rounds, steps, tasks, trees, wording
from wakeline.features.task.rounds import Step, Task
from wakeline.features.task.tasks import TASKS
from wakeline.store import wakes
from wakeline.store.sessions import SESSIONS
from wakeline.system import confinement

PULSE = 60.0  # a gap of several of these between passes is a suspend
POLL = 15.0  # for a check whose keeper was lost; one that ends rings
_KEPT = ("check", "errand")  # the phases in which a keeper works for a task


class Upkeep(Chore):
    _ticked_at = 0.0
    _has_moved = False  # an errand has ended in this pass, so the next may begin

    def tick(self) -> None:
        for task in tasks.relaunched(self.db):
            self._keep_launch(task)
        now, running = self.context.now, tasks.running(self.db)
        for task in running:
            if now - max(self._ticked_at, task.since) > 2 * PULSE:
                task = TASKS.update(self.db, task, woke_at=now)
            if task.gate.get("stale_check"):
                self._drop_check(task)
            elif task.phase == "check":
                self._check(task)
            elif task.phase == "errand":
                self._run_errand(task)
        self._ticked_at = now
        untidy = tasks.untidy(self.db)
        for task in untidy:
            self._tidy(task)
        pace = POLL if any(task.phase in _KEPT for task in running) else PULSE
        self.next_at = (now // pace + 1) * pace if running else None
        if self._has_moved:
            self.next_at, self._has_moved = now, False
        self.pending = bool(untidy)

    def _keep_launch(self, task: Task) -> None:
        """A person has opened the session. Its rounds keep the task's flags, and lose no denial."""
        session = SESSIONS.get(self.db, task.session)
        launch = task.launch.copy()
        if session.launch and session.launch != task.launch:
            launch = _narrowed(session.host, launch, session.launch)
            if task.code:  # from now on the record says what its user wants
                launch.pop("chosen", None)
            TASKS.refresh(self.db, task, launch=launch)
        if task.state == "running":
            SESSIONS.refresh(self.db, session, launch=launch)

    def _check(self, task: Task) -> None:
        world, flag = self.runtime.world, _flag_of(task)
        if "check" in task.gate and wakes.running(self.db, task.session):
            return  # another wake has the agent at work, and that turn's end calls for a new check
        if not task.checker and (walls := self._walls_lost(task)):
            reason = f"its {flag} would run outside its sandbox ({', '.join(walls)})"
            steps.take(self.context, task, Step("blocked", f"{reason}; run `now` from inside it"))
        elif not task.checker:
            name = TASKS.update(self.db, task, checker=f"check-{self.context.new_id()}").checker
            timeout = task.tool_timeout or self.context.settings.tool_timeout
            folder = SESSIONS.get(self.db, task.session).cwd  # which the host may have chosen
            spec = {"kind": "check", "command": task.until, "env": task.env, "cwd": folder}
            bounds = {"timeout": timeout, "limits": task.launch.get("limits")}
            whole = gate.spec(self.context, task, "check") if not task.until else spec | bounds
            self.runtime.plan(name, lambda: world.start_keeper(name, whole))
        elif task.checker not in self.runtime.working:
            if (result := world.run_result(task.checker)) is None:
                return
            self.runtime.plan(task.checker, lambda: world.discard(task.checker))
            self._judge(TASKS.update(self.db, task, checker=""), result)

    def _drop_check(self, task: Task) -> None:
        """A turn has ended while it ran, so it has not seen all of the work."""
        if task.checker in self.runtime.working:
            return  # it is still being started
        if task.checker:
            self.runtime.plan(task.checker, partial(self.runtime.world.discard, task.checker))
        TASKS.update(self.db, task, checker="", gate={**task.gate, "stale_check": False})
        self._has_moved = True

    def _run_errand(self, task: Task) -> None:
        context, world, errand = self.context, self.runtime.world, errand_list.current(task)
        if not task.checker and (walls := self._walls_lost(task)):
            reason = f"{errand.doing} would be outside its sandbox ({', '.join(walls)})"
            steps.take(context, task, Step("blocked", f"{reason}; run `now` from inside it"))
        elif not task.checker:
            name = TASKS.update(self.db, task, checker=f"errand-{context.new_id()}").checker
            self.runtime.plan(name, partial(world.start_keeper, name, errand.spec(context, task)))
        elif task.checker not in self.runtime.working:
            if (result := world.run_result(task.checker)) is None:
                return
            self.runtime.plan(task.checker, partial(world.discard, task.checker))
            task = TASKS.update(self.db, task, checker="", untidy=True)
            if "ended_at" in result or "error" in result:
                steps.errand_ended(context, *errand.finish(context, task, result))
            elif task.failures + 1 < MAX_ROUNDS:  # it was lost, as in a reboot
                TASKS.update(self.db, task, failures=task.failures + 1)
            else:
                steps.take(context, task, Step("failed", f"{errand.doing} keeps being cut off"))
            self._has_moved = True

    def _walls_lost(self, task: Task) -> list[str]:
        """What confined the task's shell, and would not confine its check."""
        present = self.runtime.world.walls_around(task.env)
        return confinement.lacking(task.launch.get("walls", {}), present)

    def _judge(self, task: Task, result: dict[str, Any]) -> None:
        verdict = None if task.until else gate.check_ended(self.context, task, result)
        if verdict:
            task, step = verdict
        elif result.get("exit_code") == 0:
            step = Step("done", "the --until check passed")
        elif "error" in result:
            step = Step("failed", f"the --until check could not be started: {result['error']}")
        elif "output" in result:
            ending, output = gate.ending(result), result["output"]
            journal.write(self.context, task.id, f"The check {ending}.\n{output[-2000:]}")
            step = rounds.next_round(task, wording.check_failed(ending, output))
        elif task.failures + 1 < MAX_ROUNDS:  # it was lost, as in a reboot
            step, task = Step("stay"), task._replace(failures=task.failures + 1)
        else:
            step = Step("failed", f"the {_flag_of(task)} keeps being cut off")
        steps.take(self.context, task, step)

    def _tidy(self, task: Task) -> None:
        if (label := f"tidy {task.id}") in self.runtime.working:
            return
        halted = task.state != "running"
        if halted and wakes.running(self.db, task.session):
            return  # its round is still being ended
        # One that has not begun may yet go on by itself, when the task that it follows does.
        keeps_holder = not halted or (task.phase == "queued" and task.ended_at is None)
        spare = {} if keeps_holder else {"env_holder": task.env_holder}
        if halted or task.phase not in _KEPT:
            spare["checker"] = task.checker
        TASKS.update(self.db, task, untidy=False, **dict.fromkeys(spare, ""))
        if tasks.uses_keeper(self.db, task.env_holder):
            spare.pop("env_holder", None)
        folder, world = SESSIONS.get(self.db, task.session).cwd, self.runtime.world

        def work() -> dict[str, Any]:
            for name in filter(None, spare.values()):
                world.discard(name)
            must_count = task.base and not trees.counts_its_changes(task)
            return world.git_changes(folder, task.env, task.base) if must_count else {}

        self.runtime.plan(label, work, partial(self._tidied, task))

    def _tidied(self, task: Task, changes: object) -> None:
        if changes and isinstance(changes, dict):
            TASKS.update(self.db, task, changes=changes)


def _flag_of(task: Task) -> str:
    return "--until check" if task.until else "--check command"


def _narrowed(host: str, own: Launch, later: Launch) -> Launch:
    """The task's `own` launch, with no right that the `later` one has taken away.

    A denial is added to it. Anything else that may restrict cannot be combined with the task's
    flags, so it is named in "narrower", which blocks the task's next round.
    """
    known = hosts.launcher(host)
    has = list(known.FLAGS.parse(own.get("flags", ())))
    denials, narrower = [], []
    for flag, values in known.FLAGS.parse(later["flags"]):
        effect = "none" if (flag, values) in has else known.effect(flag, values)
        if effect == "denies":
            denials += [flag, *values]
        elif effect == "may restrict":
            narrower.append(flag)
    narrower += [entry["flag"] for entry in later.get("unknown", ())]
    narrower += filter(None, [later.get("unrestorable")])
    for name in known.RESTRICTING_VARIABLES:
        if later["env"].get(name) not in (None, own["env"].get(name)):
            narrower.append(name)
    if "walls" in own:
        narrower += confinement.lacking(later.get("walls", {}), own["walls"])
    flags = [*own.get("flags", ()), *denials]
    return {**own, "flags": flags, "narrower": ", ".join(dict.fromkeys(narrower))}
