"""A task's worktree and branch: its `tree`, and the errands that make it and commit in it."""

import os
from collections.abc import Mapping
from typing import Any, TypedDict

from wakeline.core.errors import UserError
from wakeline.core.model import Json
from wakeline.core.text import encodable, one_line, plain
from wakeline.features.api import Context
from wakeline.features.task import host_settings, journal
from wakeline.features.task.errands import Errand, Moment
from wakeline.features.task.rounds import Step, Task
from wakeline.store.sessions import SESSIONS
from wakeline.system.worktrees import snapshots
from wakeline.system.worktrees.repository import Worktree


class Tree(TypedDict, total=False):
    """`Task.tree`. It is emptied by `task drop`."""

    path: str  # of the worktree
    branch: str
    checkout: str  # the top of the user's own
    git_dir: str  # the repository's
    subfolder: str  # where the user was in the checkout, and so where the agent works
    base: str  # the user's commit, which no agent has written; a follower has its leader's
    start_at: str  # a commit, or a task's branch as a ref; if it is not `base`, an agent wrote it
    commit: bool  # false with `--no-commit`
    # Once the worktree is made:
    start: str  # the commit that this task's own work begins at
    # After a round:
    rounds: int  # how many of them had ended at the last commit
    commits: list[dict[str, str]]  # each one's `id` and `subject`, oldest first
    left_out: dict[str, str]  # path -> why


class MakeWorktree(Errand):
    name = "worktree"
    doing = "making its worktree"

    def is_needed(self, task: Task, moment: Moment) -> bool:
        return moment == "start" and bool(task.tree)

    def spec(self, context: Context, task: Task) -> dict[str, Any]:
        work = {"verb": "make", "settings": host_settings.for_worktree(context, task)}
        return {"kind": "worktree", "tree": dict(task.tree), "env": task.env, **work}

    def finish(
        self, context: Context, task: Task, result: dict[str, Any]
    ) -> tuple[Task, Step | None]:
        if "error" in result:
            return task, _blocked("its worktree could not be made", result)
        folder = os.path.normpath(os.path.join(task.tree["path"], task.tree["subfolder"]))
        SESSIONS.update(context.db, SESSIONS.get(context.db, task.session), cwd=folder)
        start = result["start"]
        journal.write(context, task.id, f"It works on {task.tree['branch']}, from {start[:12]}.")
        return task._replace(tree={**task.tree, "start": start}, base=start), None


class Commit(Errand):
    name = "commit"
    doing = "saving its work"
    saves_work = True

    def is_needed(self, task: Task, moment: Moment) -> bool:
        return moment == "round_end" and "start" in task.tree

    def spec(self, context: Context, task: Task) -> dict[str, Any]:
        has_ended = task.rounds > task.tree.get("rounds", 0)
        which = f"round {task.rounds}" if has_ended else f"round {task.rounds + 1}, unfinished"
        work = {"verb": "commit", "subject": f"{task.label or task.id}: {which}"}
        return {"kind": "worktree", "tree": dict(task.tree), "env": task.env, **work}

    def finish(
        self, context: Context, task: Task, result: dict[str, Any]
    ) -> tuple[Task, Step | None]:
        if "error" in result:
            return task, _blocked("its work could not be committed", result)
        if not task.tree["commit"]:
            return task, None
        commits = result["commits"]
        left_out = {encodable(path): why for path, why in result["left_out"].items()}
        if commits and commits != task.tree.get("commits"):
            journal.write(context, task.id, f"Its branch is at {commits[-1]['id'][:12]}.")
        if left_out and left_out != task.tree.get("left_out"):
            journal.write(context, task.id, left_out_line(left_out))
        tree = {**task.tree, "rounds": task.rounds, "commits": commits, "left_out": left_out}
        return task._replace(tree=tree, changes=result["changes"]), None


def counts_its_changes(task: Task) -> bool:
    """Whether its commits keep `Task.changes` up to date, so that nothing else need look."""
    return bool(task.tree.get("commit"))


def has_worktree(task: Task) -> bool:
    return bool(task.tree) and os.path.lexists(task.tree["path"])


def what_is_missing(task: Task) -> str:
    """If its worktree was deleted, that and the remedy."""
    try:
        if "start" in task.tree:
            Worktree(task.tree, {}).require()
    except UserError as error:
        return str(error)
    return ""


def fields(task: Task) -> dict[str, Any]:
    """For the task's JSON."""
    if not task.tree:
        return {"worktree": None, "base": None, "commits": [], "left_out": []}
    follows_branch = task.tree["start_at"].startswith("refs/")
    left_out = task.tree.get("left_out", {})
    return {
        "worktree": task.tree["path"] if has_worktree(task) else None,
        "branch": task.tree["branch"],
        "base": task.tree.get("start") or (None if follows_branch else task.tree["start_at"]),
        "commits": task.tree.get("commits", []),
        "left_out": [{"path": path, "why": why} for path, why in left_out.items()],
    }


def lines(task: Json) -> list[str]:
    """`fields`, for a person."""
    if not task["worktree"] or not task["base"]:
        return []
    found = [
        f"Worktree: {one_line(task['worktree'], 600)}",
        f"Commits since {task['base'][:12]}: {len(task['commits'])}."
        f" Review its work: wakeline task diff {task['id']}",
    ]
    left_out = {each["path"]: each["why"] for each in task["left_out"]}
    return [*found, left_out_line(left_out)] if left_out else found


def left_out_line(left_out: Mapping[str, str]) -> str:
    named = ", ".join(f"{path} ({why})" for path, why in left_out.items())
    return f"Left out, and only in the worktree: {one_line(named, 600)}"


def bounded_diff(tree: Json, env: Mapping[str, str], most: int = 20_000) -> str:
    """The task's work so far, committed or not, as plain text of about `most` characters at most.

    It runs git, so the daemon's own thread must not call it. It raises nothing.
    """
    if "start" not in tree:
        return ""
    try:
        text, _ = snapshots.diff(Worktree(tree, env), tree["start"])
        if len(text) > most:
            summary, _ = snapshots.diff(Worktree(tree, env), tree["start"], summary=True)
            text = f"{summary[-most // 2 :]}\n{text}"[:most] + "\n[The rest is cut off.]"
    except (UserError, OSError) as error:
        text = f"[The diff could not be made: {error}]"
    return plain(text)


def _blocked(what: str, result: Json) -> Step:
    return Step("blocked", f"{what}: {one_line(result['error'], 500).rstrip('.')}")
