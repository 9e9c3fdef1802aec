"""A task's gate: `--prepare` must pass before it begins, and `--check` before it is done."""

from typing import Any, Literal, NotRequired, TypedDict, cast

from wakeline.core.durations import format_duration
from wakeline.core.model import Session
from wakeline.core.times import rfc3339
from wakeline.features.api import Context
from wakeline.features.task import journal, rounds, wording
from wakeline.features.task.errands import Errand, Moment
from wakeline.features.task.host_settings import Watch
from wakeline.features.task.rounds import Step, Task
from wakeline.store.sessions import SESSIONS

Which = Literal["check", "prepare"]

_SHOWN_OUTPUT = 2000  # characters in the task's log


class Outcome(TypedDict):
    """How a command ended. Its output is in the task's log, and is not stored."""

    passed: bool
    ending: str
    exit_code: int | None
    sandboxed: bool
    round: int
    at: str


class Gate(TypedDict):
    """`Task.gate`."""

    check: NotRequired[str]
    prepare: NotRequired[str]
    outside: NotRequired[bool]  # `--check-outside`
    agents_tree: NotRequired[bool]  # an agent has written what the task starts from
    settings: NotRequired[Watch]
    stale_check: NotRequired[bool]  # the agent has worked on since the running check began
    last_check: NotRequired[Outcome]
    last_prepare: NotRequired[Outcome]


class Prepare(Errand):
    name = "prepare"
    doing = "running the --prepare command"

    def is_needed(self, task: Task, moment: Moment) -> bool:
        return moment == "start" and "prepare" in task.gate

    def spec(self, context: Context, task: Task) -> dict[str, Any]:
        return spec(context, task, "prepare")

    def finish(
        self, context: Context, task: Task, result: dict[str, Any]
    ) -> tuple[Task, Step | None]:
        if halt := _not_run("prepare", result):
            return task, halt
        task = _with_outcome(context, task, "prepare", result)
        if result.get("exit_code") == 0:
            return task, None
        remedy = "its output is in the task's log, and `now` runs it again"
        return task, Step("failed", f"its --prepare command {ending(result)}; {remedy}")


def of(task: Task) -> Gate:
    return cast(Gate, task.gate)


def for_more_work(earlier: Task, session: Session) -> dict[str, Any]:
    """The gate of a task that goes on in the same worktree and session as an earlier one."""
    dealt_with = ["last_prepare", "last_check", "stale_check"]
    if earlier.gate.get("last_prepare", {}).get("passed"):
        dealt_with.append("prepare")
    kept = {name: value for name, value in earlier.gate.items() if name not in dealt_with}
    if session.id and "settings" in kept:  # a new session begins only on another host
        kept["settings"] = {**kept["settings"], "resumes": True}
    return kept and {**kept, "agents_tree": True}


def spec(context: Context, task: Task, which: Which) -> dict[str, Any]:
    """For the keeper that runs the command."""
    session, gate = SESSIONS.get(context.db, task.session), of(task)
    found = {
        "kind": "gate",
        "command": gate[which],
        "env": task.env,
        "cwd": session.cwd,
        "timeout": task.tool_timeout or context.settings.tool_timeout,
        "limits": task.launch.get("limits"),
    }
    if gate.get("outside") or (which == "prepare" and not gate.get("agents_tree")):
        return found
    names = ("host", "home", "id", "cwd", "record")
    known = {name: getattr(session, name) for name in names} | {"launch": task.launch}
    return {**found, "session": known, "wrapper": context.settings.commands.get(session.host, ())}


def check_ended(context: Context, task: Task, result: dict[str, Any]) -> tuple[Task, Step] | None:
    """The task with the keeper's result, and its next step. None if the keeper was lost."""
    if halt := _not_run("check", result):
        return task, halt
    if "output" not in result:
        return None
    task = _with_outcome(context, task, "check", result)
    if result.get("exit_code") == 0:
        return task, Step("done", "the agent says that it is done, and the check passed")
    return task, rounds.next_round(task, wording.check_failed(ending(result), result["output"]))


def _not_run(which: Which, result: dict[str, Any]) -> Step | None:
    if "no_sandbox" in result:
        problem = f"its --{which} command cannot run in the sandbox: {result['no_sandbox']}"
        remedy = "mend that and run `now`, or add the task again with --check-outside"
        return Step("blocked", f"{problem}; {remedy}")
    if "error" in result:
        return Step("blocked", f"its --{which} command could not be started: {result['error']}")
    return None


def _with_outcome(context: Context, task: Task, which: Which, result: dict[str, Any]) -> Task:
    outcome = Outcome(
        passed=result.get("exit_code") == 0,
        ending=ending(result),
        exit_code=result.get("exit_code"),
        sandboxed=result.get("sandboxed", False),
        round=task.rounds,
        at=rfc3339(context.now),
    )
    output = "" if outcome["passed"] else result["output"][-_SHOWN_OUTPUT:]
    journal.write(context, task.id, f"The --{which} command {_in_words(outcome)}.\n{output}")
    return task._replace(gate={**task.gate, f"last_{which}": outcome})


def ending(result: dict[str, Any]) -> str:
    if "timeout" in result:
        return f"was stopped after {format_duration(result['timeout'])}"
    if "signal" in result:
        return f"was killed by signal {result['signal']}"
    return f"exited with code {result['exit_code']}"


def fields(task: Task) -> dict[str, Any] | None:
    """For the task's JSON."""
    gate = of(task)
    if "check" not in gate and "prepare" not in gate:
        return None
    names = ("check", "prepare", "last_check", "last_prepare")
    return {name: gate.get(name) for name in names} | {"outside": gate.get("outside", False)}


def lines(shown: dict[str, Any] | None) -> list[str]:
    """`fields`, for a person."""
    if not shown or not shown["check"]:
        return []
    last = shown["last_check"]
    if not last:
        return ["Check: not run yet"]
    return [f"Check after round {last['round']}: {_in_words(last)}"]


def _in_words(outcome: Outcome) -> str:
    how = "passed" if outcome["passed"] else outcome["ending"]
    return f"{how} in the sandbox" if outcome["sandboxed"] else how
