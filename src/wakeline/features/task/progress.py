"""What a task has come to, for `status`."""

from collections.abc import Callable
from typing import Any

from wakeline.core.amounts import format_dollars
from wakeline.core.durations import format_duration
from wakeline.core.model import Session
from wakeline.core.text import one_line
from wakeline.core.times import rfc3339
from wakeline.features.task import ceiling, gate, journal, plan_progress, trees
from wakeline.features.task.rounds import Task, denied_tools, last_round, shown_state, waited


def fields(task: Task, session: Session, now: float) -> dict[str, Any]:
    changes = dict(task.changes)
    return {
        "id": task.id,
        "state": shown_state(task),
        "phase": task.phase if task.state == "running" else None,
        "mode": task.mode,
        "stopping": bool(task.stopping),
        "started_at": rfc3339(task.created_at),
        "ended_at": None if task.state == "running" else rfc3339(task.since),
        "deadline": rfc3339(task.deadline) if task.deadline else None,
        "rounds": task.rounds,
        "max_rounds": last_round(task),
        "restarts": sum(task.restarts.values()),
        "restart_causes": dict(task.restarts),
        "waited_seconds": round(waited(task, now), 1),
        "tokens": task.tokens or None,
        "max_tokens": ceiling.most_tokens(task.ceiling),
        "cost_usd": round(ceiling.cost(task.ceiling), 6) or None,
        "max_cost_usd": ceiling.most_cost(task.ceiling),
        "gate": gate.fields(task),
        "denied": denied_tools(task),
        "branch": changes.pop("branch", None),
        "diffstat": changes or None,
        "reopen": f"wakeline attach {session.id}" if session.id else None,
        "log_path": journal.path(task.id),
        "plan": plan_progress.fields(task),
        "hosts": [leg["host"] for leg in task.relay.get("hosts", ())] or [session.host],
        **trees.fields(task),
    }


def _spent(name: str, used: float | None, most: float | None, show: Callable[[float], str]) -> str:
    if most:
        return f"{name}: {show(used or 0)} of {show(most)}"
    return f"{name}: {show(used)}" if used else ""


def lines(task: dict[str, Any]) -> list[str]:
    """`fields`, for a person."""
    if task["state"] == "queued":
        return []
    causes = ", ".join(f"{cause} {times}" for cause, times in task["restart_causes"].items())
    is_bounded = task["max_rounds"] and not task["plan"]  # a plan's bound is for each item
    counts = [
        f"Rounds: {task['rounds']}" + (f" of {task['max_rounds']}" if is_bounded else ""),
        f"restarts: {task['restarts']}" + (f" ({causes})" if causes else ""),
        f"waited: {format_duration(round(task['waited_seconds']))}",
        _spent("tokens", task["tokens"], task["max_tokens"], "{:,}".format),
        _spent("cost", task["cost_usd"], task["max_cost_usd"], format_dollars),
    ]
    found = ["; ".join(filter(None, counts))]
    if task["stopping"]:
        found.append("It stops when this round has ended.")
    found += gate.lines(task["gate"])
    if task["denied"]:
        found.append(f"Denied: {one_line(', '.join(task['denied']))}")
    if stat := task["diffstat"]:
        new = f", {stat['untracked']} untracked" if stat["untracked"] else ""
        changed = f"{stat['files']} changed (+{stat['insertions']} -{stat['deletions']})"
        found.append(f"Branch {task['branch']}; files: {changed}{new}")
    found += plan_progress.summary(task["plan"])
    found += trees.lines(task)
    found.append(f"Its log: wakeline logs --follow {task['id']}")
    return [*found, f"Reopen it: {task['reopen']}"] if task["reopen"] else found
