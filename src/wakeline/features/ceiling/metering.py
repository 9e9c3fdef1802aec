"""Following what tasks spend, and ending a round that has reached a ceiling."""

from wakeline.core.model import Run, Session
from wakeline.features.api import Chore, Runtime
from wakeline.features.task import ceiling, counting, daily_tokens, steps, tasks
from wakeline.features.task.rounds import Step, Task
from wakeline.store import sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import RUNS, WAKES

CLOSELY = 0.5  # seconds between counts of a working task that has a ceiling
LOOSELY = 5.0  # and of any other, or of an open session between its turns
IN_A_TERMINAL = "wakeline cannot end a turn in a session that you have open, so press Esc there"


class Metering(Chore):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._counted: dict[str, object] = {}  # for each task, how things stood at its last count

    def tick(self) -> None:
        now, earlier = self.context.now, self._counted
        self._counted, times = {}, []
        for task in tasks.being_counted(self.db):
            session, run = SESSIONS.get(self.db, task.session), wakes.running(self.db, task.session)
            if task.ended_at is not None and not run:
                counting.close(self.context, task)
                continue
            pace = self._pace(task, session, run)
            if pace:
                times.append((now // pace + 1) * pace)
            self._counted[task.id] = (session.key, session.active_at, pace and now // pace)
            if self._counted[task.id] != earlier.get(task.id):
                task = counting.count(self.context, task)
            if run:
                self._end_if_over(task, run)
            elif self._halt_if_over(task, session):
                times.append(now)
        self.next_at = min(times, default=None)

    def _pace(self, task: Task, session: Session, run: Run | None) -> float | None:
        """A subagent can go on spending in an open session whose own turn has ended."""
        if not run and (task.state != "running" or session.presence in ("closed", "gone")):
            return None
        is_bound = ceiling.is_set(task.ceiling) or self.context.settings.tokens_per_day
        if run or session.in_turn:
            return CLOSELY if is_bound else LOOSELY
        return LOOSELY if is_bound else None

    def _end_if_over(self, task: Task, run: Run) -> None:
        why = ceiling.excess(task.ceiling)
        if not why and daily_tokens.held_until(self.context):
            why = "all tasks together have reached tokens_per_day"
        if why and not run.stopped_for:
            RUNS.update(self.db, run, stopped_for=ceiling.STOPPED_FOR, stop_detail=why)
            self.context.log(task.session, "killed", f"the headless run was stopped: {why}")
            sessions.nudge(self.db, task.session)

    def _halt_if_over(self, task: Task, session: Session) -> bool:
        """For a task with no headless run. Returns whether it took a step."""
        why = ceiling.excess(task.ceiling)
        if not why or task.state != "running" or task.phase not in ("due", "round", "jobs"):
            return False
        if WAKES.get(self.db, task.id).state == "sending":
            return False  # it is being taken back
        if task.phase == "round" and (not session.in_turn or task.turn.get("signal")):
            return False  # the end of its turn is about to decide
        reason = f"{why}; {IN_A_TERMINAL}" if session.in_turn else why
        steps.take_after_errands(self.context, task, "round_end", Step("exhausted", reason))
        return True
