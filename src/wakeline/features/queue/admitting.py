"""Giving the free places to the tasks that could use them, in order."""

from functools import partial

from wakeline.core.decision import decide
from wakeline.core.model import Session
from wakeline.features.api import Chore
from wakeline.features.queue import line
from wakeline.features.queue.rule import FOR_A_PLACE
from wakeline.features.task import rounds, starting, steps, switching, tasks
from wakeline.features.task.rounds import Step, Task
from wakeline.features.task.tasks import TASKS
from wakeline.store import database, sessions
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES

# A task that one of these holds lets another account's go ahead.
_OF_THE_ACCOUNT = ("limited", "no_credit", "reserve")
# One that these hold waits for its user, who may be asleep.
_OF_ITS_USER = ("moved", "client", "program", "dialog", "unreadable")
_SINCE = "queue_since"  # in `meta`: when the queue last began to have work, or 0
_TOLD = {"done": "done", "failed": "failed", "exhausted": "out of budget"}


class Admitting(Chore):
    def tick(self) -> None:
        if line.is_empty(self.db):
            self._tell_the_end()
            self.next_at = None
            return
        self._heed_leaders()
        for task in line.out_of_time(self.db, self.context.now):
            steps.take(self.context, task, rounds.stop(task._replace(stopping="deadline")))
        has_admitted = self._admit()
        self._tell_the_end()
        self.next_at = self.context.now if has_admitted else line.next_deadline(self.db)

    def _heed_leaders(self) -> None:
        for task in line.free_to_join(self.db):
            wake = WAKES.get(self.db, task.id)
            TASKS.update(self.db, task, place=max(self.context.now, wake.due_at or 0))
            if task.state == "blocked":
                self.context.settle(wake, "waiting", "the task that it follows is done after all")
            sessions.nudge(self.db, task.session)
        for task in line.left_behind(self.db):
            reason = f"the task that it follows was not done; to start it: wakeline now {task.id}"
            steps.take(self.context, task, Step("blocked", reason))

    def _admit(self) -> bool:
        free = self.context.settings.max_tasks - sum(map(self._keeps_place, tasks.running(self.db)))
        if not database.is_enabled(self.db):
            return False
        has_admitted = False
        for name in line.candidates(self.db, self.context.now, only_forced=free <= 0):
            task = TASKS.get(self.db, name)
            if WAKES.get(self.db, name).forced or (free > 0 and self._is_ready(task)):
                self._give_place(TASKS.get(self.db, name))
                free, has_admitted = free - 1, True
            elif free <= 0:
                break
        return has_admitted

    def _keeps_place(self, task: Task) -> bool:
        """A task that was started outside the queue takes a place too, but never waits for one."""
        if task.in_queue and not task.has_place:
            return False
        if task.phase != "due" or self._rule_for(task) not in (*_OF_THE_ACCOUNT, *_OF_ITS_USER):
            return True
        if not WAKES.get(self.db, task.id).forced:  # or it would be admitted again in every pass
            TASKS.refresh(self.db, task, has_place=False)
        return False

    def _is_ready(self, task: Task) -> bool:
        session = SESSIONS.get(self.db, task.session)
        if not session.id:
            self._heed_limits(task, session)
        if task.phase == "queued":
            switching.switch_if_limited(self.context, task)
        return self._rule_for(TASKS.get(self.db, task.id)) == FOR_A_PLACE

    def _heed_limits(self, task: Task, session: Session) -> None:
        """One may have come since it was added."""
        here = likely = session._replace(cwd=task.folder)
        if not likely.provider:
            likely = starting.on_likely_account(self.context, likely, task.created_at)
        if not likely.model:
            likely = starting.on_likely_model(self.context, likely)
        if likely != here:
            guess = {"provider": likely.provider, "account": likely.account, "model": likely.model}
            SESSIONS.update(self.db, session, **guess)
            sessions.nudge(self.db, session.key)

    def _rule_for(self, task: Task) -> str:
        facts = self.context.facts()(SESSIONS.get(self.db, task.session))
        return decide(WAKES.get(self.db, task.id), facts).rule

    def _give_place(self, task: Task) -> None:
        task = TASKS.update(self.db, task, has_place=True, place=task.place or self.context.now)
        sessions.nudge(self.db, task.session)
        if task.phase != "queued":
            return
        steps.start(self.context, task, "its turn in the queue has come")
        if not task.tree:  # what is checked out may have changed while it waited
            folder = SESSIONS.get(self.db, task.session).cwd
            find_base = partial(self.runtime.world.git_base, folder, task.env)
            self.runtime.plan(f"base {task.id}", find_base, partial(self._found_base, task))

    def _found_base(self, task: Task, base: str | Exception) -> None:
        if isinstance(base, str):
            TASKS.update(self.db, task, base=base)

    def _tell_the_end(self) -> None:
        since, goes_on = database.get_meta(self.db, _SINCE, 0), line.goes_on(self.db)
        if bool(since) == goes_on:
            return
        database.set_meta(self.db, _SINCE, self.context.now if goes_on else 0)
        states = {} if goes_on else line.states_since(self.db, since)
        counts = [f"{states[state]} {words}" for state, words in _TOLD.items() if state in states]
        if needing := states.get("blocked", 0) + states.get("paused", 0):
            counts.append(f"{needing} waiting for you")
        if counts:
            self.context.log(None, "queue_ended", ", ".join(counts))
