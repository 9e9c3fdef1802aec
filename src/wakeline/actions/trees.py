"""`--worktree`: planning a task's worktree and branch, and refusing what could not work."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from wakeline import hosts
from wakeline.actions import access
from wakeline.core.errors import UserError
from wakeline.core.model import Json, Session
from wakeline.core.names import is_under
from wakeline.core.text import encodable, one_line
from wakeline.features.api import Context
from wakeline.features.task import tasks
from wakeline.features.task.rounds import Task, TaskSpec
from wakeline.features.task.trees import Tree
from wakeline.hosts.kit import project_files
from wakeline.system import paths
from wakeline.system.worktrees import checking
from wakeline.system.worktrees.repository import Git, Worktree

_CHOOSING_A_FOLDER = ("-C", "--cd", "--worktree", "-w")  # flags of hosts


class Branching(NamedTuple):
    """`--worktree`, `--base` and `--no-commit`."""

    wanted: bool | None = None  # None leaves it to the task that it follows
    base: str | None = None
    commit: bool = True
    typed: Sequence[str] = ()  # the options that were typed, and mean nothing without a worktree

    def applies(self, leader: Task | None = None) -> bool:
        return bool(leader and leader.tree) if self.wanted is None else self.wanted


def refuse_misfits(branching: Branching, leader: Task | None, session: str | None) -> None:
    if branching.applies(leader) and session:
        message = "A session cannot move to a worktree, so --session does not go with one."
        raise UserError("bad_flags", message, "Leave out --session, or give --no-worktree.")
    if branching.typed and not branching.applies(leader):
        raise UserError("bad_flags", f"{branching.typed[0]} needs a worktree.", "Add --worktree.")


def plan(branching: Branching, spec: TaskSpec, leader: Task | None) -> tuple[Tree, list[str]]:
    """The task's `tree`, and what its user should know. Nothing is made yet."""
    if not branching.applies(leader):
        return {}, []
    for flag, _ in hosts.launcher(spec.host).FLAGS.parse(spec.launch.get("flags", ())):
        if flag in _CHOOSING_A_FOLDER:
            message = f"With {flag} the agent would not work in the task's worktree."
            raise UserError("bad_flags", message, "Leave it out, and add the task in that folder.")
    git = Git(os.getcwd(), os.environ)
    place = checking.place_of(git)
    earlier = leader.tree if leader and branching.base is None else {}
    if earlier.get("git_dir") == place.git_dir:
        base, start_at = earlier["base"], f"refs/heads/{earlier['branch']}"
        notes = (
            [] if earlier["commit"] else [f"Nothing is committed to {earlier['branch']} for it."]
        )
    else:
        start_at = checking.base_commit(git, branching.base)
        base = _users_base(git, place.git_dir, start_at)
        is_dirty = checking.has_uncommitted_files(git)
        notes = ["Your uncommitted files stay behind, in your checkout."] if is_dirty else []
    tree: Tree = {
        "path": _new_path(place.checkout, spec),
        "branch": f"wakeline/{spec.label or spec.id}",
        "checkout": place.checkout,
        "git_dir": place.git_dir,
        "subfolder": place.subfolder,
        "base": base,
        "start_at": start_at,
        "commit": branching.commit,
    }
    with access.reading() as context:
        refuse_taken_branch(context, tree)
    worktree = Worktree(tree, os.environ)
    if branching.commit:
        checking.check_commits(worktree)
    if names := one_line(", ".join(checking.submodules(worktree))):
        problem = "stay empty in the worktree, and no work in them is committed"
        notes.append(f"Submodules ({names}) {problem}. --prepare can fill them.")
    start = earlier["branch"] if start_at.startswith("refs/") else start_at[:12]
    return tree, [f"It will work on the branch {tree['branch']}, from {start}.", *notes]


def rules_left_behind(tree: Json, sessions: Sequence[Session]) -> str:
    """A warning, if the base has another version of a file with the user's rules."""
    if not tree:
        return ""
    places = project_files.rules_of(sessions, tree["subfolder"])
    rules = project_files.paths_in(tree["checkout"], places)
    names = one_line(", ".join(checking.unlike_base(Worktree(tree, os.environ), rules)), 300)
    return names and f"Your changes to {names} are not in its base, so they do not hold for it."


def refuse_taken_branch(context: Context, tree: Tree) -> None:
    """Asked again as the task is stored, since another may have been added meanwhile."""
    if tree:
        reserved = tasks.reserved_branches(context.db, tree["git_dir"])
        checking.check_branch(Git(tree["checkout"], os.environ), tree["branch"], reserved)


def _users_base(git: Git, git_dir: str, commit: str) -> str:
    """`commit`, unless it is a task's unmerged work. Then it is that task's base."""
    with access.reading() as context:
        earlier = [task.tree for task in tasks.with_tree(context.db)]
    branches = checking.only_branches_with(git, commit)
    for tree in earlier:
        is_its_branch = tree["git_dir"] == git_dir and tree["branch"] in branches
        if is_its_branch and git("rev-list", "-1", commit, f"^{tree['base']}", "--"):
            return str(tree["base"])
    return commit


def _new_path(checkout: str, spec: TaskSpec) -> str:
    folder = os.path.realpath(paths.worktrees_dir())
    hint = "Set XDG_DATA_HOME to another folder."
    for other in (checkout, os.path.realpath(paths.state_dir())):
        if is_under(folder, other):
            raise UserError("bad_folder", f"The worktrees' folder would be inside {other}.", hint)
    nearest = folder
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK) or encodable(folder) != folder:
        raise UserError("bad_folder", f"No worktree can be made in {encodable(folder)}.", hint)
    words = re.findall(r"[A-Za-z0-9_]+", f"{os.path.basename(checkout)[:30]} {spec.label[:30]}")
    return os.path.join(folder, "-".join([*words, spec.id]))
