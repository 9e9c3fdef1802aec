"""A supervised task, and what follows each of its turns."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from wakeline.core.backoff import LONGEST_OUTAGE, MAX_ROUNDS, retry_delay
from wakeline.core.events import PASSING
from wakeline.core.launch import Launch
from wakeline.core.model import EMPTY, Json
from wakeline.core.turns import Turn
from wakeline.features.task import ceiling

Mode = Literal["signal", "until", "once", "forever"]
# "done" and "stopped" are final. From the others, `wakeline now` has the task go on.
Halt = Literal["done", "stopped", "failed", "exhausted", "blocked", "paused"]

DEFAULT_ROUNDS = 50
FIRST_RETRY = 10.0
MAX_IDLE_ROUNDS = 3
MAX_DENIALS = 3
MAX_SETBACKS = 20  # restarts of one round, limits and outages aside, whatever progress each makes
NETWORK_PATIENCE = 1800.0  # after a suspend or a reboot
PERSONS_TIME = 60.0  # a person who has the session open gets this long to type
ASKS = "the agent says that it needs you; see its last answer"  # a reason to halt

_AT_A_BOUND = "The last turn was stopped at a bound that the user had set."
_NO_LAUNCH: Launch = {}


class TaskSpec(NamedTuple):
    """All that a task is begun from."""

    id: str
    prompt: str
    host: str
    home: str
    cwd: str  # where the agent works
    launch: Launch
    session_id: str = ""  # of the session to adopt; else the host starts one
    record: str = ""  # that session's
    # The rest are as in `Task`.
    folder: str = ""
    env: Json = EMPTY
    env_holder: str = ""
    label: str = ""
    mode: Mode = "signal"
    until: str = ""
    max_rounds: int | None = DEFAULT_ROUNDS
    deadline: float | None = None
    stall_after: float | None = None
    tool_timeout: float | None = None


class Task(NamedTuple):
    id: str  # also the id of its wake, which every round uses in turn
    session: int
    created_at: float
    folder: str = ""  # where it was started
    env: Json = EMPTY  # what may be stored of that shell's environment, for `until`
    launch: Launch = _NO_LAUNCH  # for every round, whatever a person reopens the session with
    label: str = ""
    mode: Mode = "signal"
    until: str = ""
    max_rounds: int | None = DEFAULT_ROUNDS
    deadline: float | None = None
    stall_after: float | None = None  # None is the setting
    tool_timeout: float | None = None
    base: str = ""  # what git had checked out at the start
    allowed: float | None = None  # seconds from its start to its deadline
    # Each of these is empty unless the task has that, and is described in its own module:
    tree: Json = EMPTY  # a worktree and a branch
    gate: Json = EMPTY  # its `--check` and `--prepare` commands
    ceiling: Json = EMPTY  # on tokens and cost
    plan: Json = EMPTY
    relay: Json = EMPTY  # the other hosts that may go on with it
    # For `features/queue`:
    in_queue: bool = False
    place: float | None = None  # the lowest goes first; None until the task that it follows is done
    has_place: bool = False  # it is one of the `max_tasks` that may work
    follows: str = ""  # the id of that task
    # Where it stands:
    state: Literal["running"] | Halt = "running"  # see `shown_state`
    reason: str = ""  # why it halted; it holds no prompt and no output
    phase: Literal["queued", "errand", "due", "round", "jobs", "check"] = "due"
    errands: Sequence[str] = ()  # those that are left; see `errands.py`
    afterwards: Json = EMPTY  # the `Step` that follows them
    since: float = 0  # when that phase, or the halt, began
    stopping: Literal["", "after", "now", "deadline"] = ""
    attached: bool = False  # a person is waiting to open the session
    code: str = ""  # for the agent's end signal; "" until the prompt has been delivered
    note: str = ""  # what the next round is told
    turn: Json = EMPTY  # a `Turn` and its signal, while one runs in an open session
    heed_from: float = 0  # earlier events of the session have been dealt with
    woke_at: float = 0  # the end of a suspend, until the model has answered again
    env_holder: str = ""  # the keeper that holds its shell's environment
    env_digest: str = ""  # the same for queued tasks that can share that keeper
    checker: str = ""  # the keeper that runs its check or its errand
    # What has happened:
    earlier_sessions: Sequence[int] = ()  # the keys of those that it has worked in and left
    rounds: int = 0  # turns of its own that finished normally
    rounds_before: int = 0  # those that no longer count towards `max_rounds`
    tool_calls: int = 0  # in this round
    idle_rounds: int = 0  # in a row, with no tool call
    failures: int = 0  # in a row, with no progress
    setbacks: int = 0
    denied: Json = EMPTY  # tool -> strikes
    restarts: Json = EMPTY  # cause -> times
    waited: float = 0
    tokens: int = 0
    changes: Json = EMPTY  # see `system.git.changes`
    untidy: bool = False  # `changes` is out of date, or a keeper is no longer needed
    ended_at: float | None = None


class Scene(NamedTuple):
    now: float
    jobs: bool = False  # a job or condition of the session has no result yet
    outages: int = 0  # these two are as in `model.Session`
    outage_since: float = 0
    first_retry: float = FIRST_RETRY
    chance: float = 0
    signal: str = ""  # how the turn's answer ended: see `wording.signal_in`


class Step(NamedTuple):
    action: Literal["go", "jobs", "check", "stay"] | Halt
    reason: str = ""  # for people
    note: str = ""  # for the agent
    delay: float = 0
    is_impasse: bool = False  # it halts the present work alone, so a plan's other items could go on


_CHECK = Step("check", "running the --check command")
_RESTARTS = {
    "limit": ("the usage limit was reached", "The usage limit has reset."),
    "context": ("the context was full", "The context was full, and has been compacted."),
    "error": ("a temporary error ended the turn", "The last turn ended on a temporary error."),
    "crash": ("the host ended before the turn did", "The last turn was cut off before it ended."),
    "stall": ("the host gave no sign of life", "The last turn was stopped: {}."),
    "tool": ("a tool call ran for too long", "The last turn was stopped: {}."),
}
REMEDIES = {
    "blocked": "the account needs you ({}); add credit or raise its cap",
    "sign_in": "the host is not signed in ({}); sign in again",
}


def after_turn(task: Task, turn: Turn, scene: Scene) -> tuple[Task, Step]:
    """The task with the turn counted, and its next step. The turn may be another wake's."""
    task = task._replace(tool_calls=task.tool_calls + turn.tool_calls)
    if task.phase == "check" and "check" in task.gate:
        task = task._replace(gate={**task.gate, "stale_check": True})
    if turn.progressed:
        task = task._replace(failures=0, woke_at=0)
    if turn.slept:
        task = task._replace(woke_at=scene.now)
    # A host that hangs on its way out, after its last word, has finished all the same.
    hung = turn.stopped_for in ("stall", "tool") and not scene.signal and task.mode != "once"
    if turn.cap and not task.stopping and not (turn.outcome == "ok" and scene.signal):
        reason = ceiling.excess(task.ceiling) or f"it has reached the host's {turn.cap}"
        return task, Step("exhausted", reason, _AT_A_BOUND)
    if turn.outcome == "ok" and not hung:
        return _finished(task, turn, scene)
    if task.stopping:
        return task, stop(task)
    if task.phase == "check" and "check" in task.gate:
        return task, _CHECK
    if task.phase in ("check", "errand"):
        return task, Step("stay")
    if turn.stopped_for == ceiling.STOPPED_FOR:
        return task, Step("go", "its round was ended at a ceiling", _AT_A_BOUND)
    if turn.stopped_for == "reopened":
        note = "The user opened the session, which ended the last turn."
        return task, Step("go", "you opened the session", note, PERSONS_TIME)
    return _recover(task, turn, scene)


def next_round(task: Task, note: str = "", jobs: bool = False) -> Step:
    """What follows a round that did not end the task."""
    if task.stopping:
        return stop(task)
    if denied_tools(task):
        remedy = "allow it in the host's settings, or cancel the task and start it with other flags"
        reason = f"the agent keeps being denied a permission; {remedy}"
        return Step("blocked", reason, is_impasse=True)
    if task.idle_rounds >= MAX_IDLE_ROUNDS:
        reason = f"it is stuck: {task.idle_rounds} rounds in a row made no tool call"
        return Step("failed", reason, is_impasse=True)
    if _is_out_of_rounds(task):
        reason = f"it is out of rounds (--max-rounds {task.max_rounds})"
        return Step("exhausted", reason, note, is_impasse=True)
    if jobs:
        return Step("jobs", "waiting for the session's job or condition")
    return Step("go", f"round {task.rounds + 1} is next", note)


def stop(task: Task) -> Step:
    if task.stopping == "deadline":
        return Step("exhausted", "it is out of time (--deadline)")
    return Step("stopped", "you stopped it")


def revived(task: Task, now: float) -> Task:
    """The user has asked a halted task to go on, so what halted it starts from nothing."""
    task = task._replace(idle_rounds=0, failures=0, setbacks=0, denied=EMPTY, stopping="")
    return task._replace(
        rounds_before=task.rounds if _is_out_of_rounds(task) else task.rounds_before,
        deadline=task.deadline if task.deadline and task.deadline > now else None,
    )


def shown_state(task: Task) -> str:
    """A task in the queue is `running` to wakeline, in that it needs nobody, but not to people."""
    return "queued" if (task.state, task.phase) == ("running", "queued") else task.state


def last_round(task: Task) -> int | None:
    return task.max_rounds and task.rounds_before + task.max_rounds


def denied_tools(task: Task) -> list[str]:
    return [tool for tool, strikes in task.denied.items() if strikes >= MAX_DENIALS]


def waited(task: Task, now: float) -> float:
    """The seconds spent waiting, those of the present phase included."""
    waiting = task.state == "running" and task.phase in ("due", "jobs")
    return task.waited + (max(now - task.since, 0) if waiting else 0)


def _is_out_of_rounds(task: Task) -> bool:
    return (last := last_round(task)) is not None and task.rounds >= last


def _finished(task: Task, turn: Turn, scene: Scene) -> tuple[Task, Step]:
    own = task.phase == "round"
    if own:
        task = task._replace(
            rounds=task.rounds + 1,
            idle_rounds=0 if task.tool_calls else task.idle_rounds + 1,
            denied=_strikes(task, turn),
            tool_calls=0,
            failures=0,
            setbacks=0,
        )
    claims_done = scene.signal == "done" or (task.phase == "check" and not scene.signal)
    if claims_done and "check" in task.gate:
        if scene.jobs or task.stopping not in ("", "after"):
            return task, next_round(task, jobs=scene.jobs)
        return task, _CHECK
    if scene.signal == "done" and task.mode == "signal":
        return task, Step("done", "the agent says that it is done")
    if scene.signal == "blocked" and task.mode in ("signal", "until") and not task.stopping:
        return task, Step("blocked", ASKS, is_impasse=True)
    if task.mode == "once" and task.rounds and not scene.jobs and not denied_tools(task):
        return task, Step("done", "its turn finished")
    if not own:
        return task, Step("stay")
    if task.mode == "until" and not scene.jobs and task.stopping in ("", "after"):
        return task, Step("check", "running the --until check")
    return task, next_round(task, jobs=scene.jobs)


def _strikes(task: Task, turn: Turn) -> Json:
    """One for each round in a row that denied the tool; one a denial if nothing else ran."""
    fruitless = sum(turn.denied.values()) >= turn.tool_calls
    return {
        tool: task.denied.get(tool, 0) + (times if fruitless else 1)
        for tool, times in turn.denied.items()
    }


def _recover(task: Task, turn: Turn, scene: Scene) -> tuple[Task, Step]:
    if turn.failure in REMEDIES:
        return task, Step("blocked", REMEDIES[turn.failure].format(turn.message))
    if turn.failure == "other":
        return task, Step("failed", f"the host refused the turn: {turn.message}")
    cause = "error" if turn.failure in PASSING else turn.failure or turn.stopped_for
    cause = cause if cause in _RESTARTS else "crash"
    reason, note = _RESTARTS[cause]
    if cause in ("error", "crash", "stall") and turn.message:
        reason += f" ({turn.message})"
    offline = cause in ("error", "stall") and scene.now - task.woke_at < NETWORK_PATIENCE
    outage = turn.failure == "outage"
    if outage and scene.now - (scene.outage_since or scene.now) >= LONGEST_OUTAGE:
        return task, Step("failed", f"no model has answered for a day: {reason}")
    if cause != "limit" and not offline and not outage:
        failures = task.failures + (not turn.progressed)
        task = task._replace(failures=failures, setbacks=task.setbacks + 1)
    if task.failures >= MAX_ROUNDS:
        return task, Step("failed", f"{task.failures} tries in a row made no progress: {reason}")
    if task.setbacks > MAX_SETBACKS:
        reason = f"one round was restarted {MAX_SETBACKS} times: {reason}"
        return task, Step("failed", reason, is_impasse=True)
    delay = 0.0
    if cause in ("error", "crash"):
        doublings = 2 if offline else max(task.failures + scene.outages - 1, 0)
        delay = retry_delay(scene.first_retry, doublings, scene.chance)
    task = task._replace(restarts={**task.restarts, cause: task.restarts.get(cause, 0) + 1})
    return task, Step("go", reason, note.format(turn.stop_detail), delay)
