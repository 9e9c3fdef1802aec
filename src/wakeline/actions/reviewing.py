"""`task diff` and `task drop`: reading a task's work, and removing its worktree and branch."""

import os

from wakeline.actions import access, callers, cancelling, resolver
from wakeline.core.errors import UserError
from wakeline.core.model import EMPTY
from wakeline.core.result import Result
from wakeline.core.text import encodable, visible
from wakeline.features.api import Context
from wakeline.features.task import tasks, trees
from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS
from wakeline.store import wakes
from wakeline.store.wakes import WAKES
from wakeline.system.worktrees import making, removing, snapshots
from wakeline.system.worktrees.repository import Worktree


def diff(given: str, summary: bool) -> Result:
    callers.require_store()
    with access.reading() as context:
        task = _with_tree(context, given)
        # A reply adds a task to the branch, and a merge would take the work of them all.
        start = tasks.in_worktree(context.db, task.tree["path"])[0].tree.get("start")
    if not start:
        raise UserError("not_started", f"Task {_name(task)} has not begun, so it has no work yet.")
    tree = Worktree(task.tree, os.environ)
    text, left_out = snapshots.diff(tree, start, summary=summary)
    data = {
        "id": task.id,
        "branch": tree.branch,
        "base": start,
        "diff": text,
        "left_out": [{"path": encodable(path), "why": why} for path, why in left_out.items()],
    }
    shown = visible(text).removesuffix("\n") or "It has changed nothing."
    return Result(data, f"{shown}\n{trees.left_out_line(left_out)}" if left_out else shown)


def drop(given: str, force: bool) -> Result:
    callers.require_right_to_speak_for_user("drop a task's work")
    with access.reading() as context:
        task = _with_tree(context, given)
        _refuse_if_running(context, task)
        needed_by = tasks.starting_from(context.db, task.tree["git_dir"], task.tree["branch"])
    tree = Worktree(task.tree, os.environ)
    if needed_by and not force:
        message = f"Task {_name(needed_by[0])} has yet to start from {tree.branch}."
        raise UserError("branch_in_use", message, "Stop that one first, or give --force.")
    if not force and (tree.exists() or making.has_made_branch(tree)):
        _refuse_losses(task, tree)
    with access.changing() as context:
        _refuse_if_running(context, task)
        sharing = tasks.in_worktree(context.db, tree.path)
        unfinished = [each for each in sharing if each.ended_at is None]
        for each in unfinished:
            cancelling.withdraw(context, WAKES.get(context.db, each.id))
    removing.remove(tree)
    with access.changing() as context:
        for each in tasks.in_worktree(context.db, tree.path):
            TASKS.update(context.db, each, tree=EMPTY, base="")
    data = {"id": task.id, "branch": tree.branch, "worktree": tree.path}
    lines = [f"Dropped the worktree of task {_name(task)}, and {tree.branch}."]
    lines += [f"Task {_name(each)} had not ended, so it is stopped." for each in unfinished]
    return Result(data, "\n".join(lines))


def _refuse_losses(task: Task, tree: Worktree) -> None:
    hint = f"See: wakeline task diff {task.id}. To drop it all the same, give --force."
    try:
        losses = removing.losses(tree)
    except (UserError, OSError) as error:
        cause = error.message if isinstance(error, UserError) else f"{error}."
        raise UserError("would_lose_work", f"Its work cannot be checked: {cause}", hint) from error
    if losses:
        raise UserError("would_lose_work", f"That would lose {' and '.join(losses)}.", hint)


def _refuse_if_running(context: Context, task: Task) -> None:
    """A reply adds another task to the same worktree."""
    for each in tasks.in_worktree(context.db, task.tree["path"]):
        is_working = each.state == "running" and each.phase != "queued"
        if is_working or wakes.running(context.db, each.session):
            hint = f"Stop it first: wakeline task stop {each.id}"
            raise UserError("still_running", f"Task {_name(each)} is running.", hint)


def _with_tree(context: Context, given: str) -> Task:
    task = resolver.task(context.db, given)
    if not task.tree:
        message = f"Task {_name(task)} has no worktree: it was added without one, or dropped."
        raise UserError("no_worktree", message, "See: wakeline task list")
    return task


def _name(task: Task) -> str:
    return task.label or task.id
