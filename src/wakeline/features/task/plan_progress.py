"""Where each item of a task's plan stands, for `status` and `task show`."""

from typing import Any

from wakeline.core.text import one_line
from wakeline.features.task import journal
from wakeline.features.task.rounds import Task


def fields(task: Task) -> list[dict[str, Any]] | None:
    if not task.plan:
        return None
    kept = {} if "text" in task.plan else dict(enumerate(journal.titles(task.id)))
    current = None if task.phase == "queued" else task.plan["current"]
    rows = []
    for index, item in enumerate(task.plan["items"]):
        is_parked = item["state"] == "parked"
        rows.append(
            {
                "number": index + 1,
                "line": item["line"],
                "title": item.get("title") or kept.get(index, ""),
                "state": "current" if index == current else item["state"],
                "reason": item.get("why") if is_parked else None,
                "question": item.get("question") if is_parked else None,
            }
        )
    return rows


def lines(items: list[dict[str, Any]] | None) -> list[str]:
    """Every item."""
    return [f"{item['number']:>3}. {item['state']:<7}  {item['title']}" for item in items or ()]


def summary(items: list[dict[str, Any]] | None) -> list[str]:
    """How far it has come, and what each parked item asks."""
    if not items:
        return []
    found = [f"Plan: {sum(item['state'] == 'done' for item in items)} of {len(items)} items done"]
    for item in items:
        if item["reason"]:
            said = f" It said: {one_line(item['question'], 1000)}" if item["question"] else ""
            found.append(f"Item {item['number']} is parked: {item['reason']}.{said}")
    return found
