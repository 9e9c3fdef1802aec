"""Making a worktree and its branch. One that was cut off half way is begun again."""

import os
import shutil
from collections.abc import Callable

from wakeline.core.errors import UserError
from wakeline.system import files
from wakeline.system.worktrees.repository import (
    Git,
    Worktree,
    filters_of,
    is_attributes,
    joined,
    write_new,
)

INCLUDE_FILE = ".worktreeinclude"


def make(
    tree: Worktree, start_at: str, subfolder: str, at_base: Callable[[], list[str]] = list
) -> str:
    """Returns the commit that the branch starts at. `start_at` is a commit or a branch's ref.

    `at_base` is called while the worktree holds the base alone. It names more files to copy.
    """
    os.makedirs(os.path.dirname(tree.path), 0o700, exist_ok=True)
    os.makedirs(tree.private, 0o700, exist_ok=True)
    finished = os.path.join(tree.private, "made")
    if os.path.exists(finished):
        tree.require()
        return tree.tip()
    if not os.path.isdir(tree.checkout):  # the user's untracked rules would be lacking
        message = f"The checkout that it was added in is gone from {tree.checkout}."
        raise UserError("no_repository", message, "Put it back, or add the task again.")
    start = _make_branch(tree, start_at)
    for leftover in (tree.path, tree.own_git_dir):
        shutil.rmtree(leftover, ignore_errors=True)
    files.remove(tree.index)
    files.remove(f"{tree.index}.lock")
    tree.git("worktree", "add", "--no-checkout", tree.path, tree.branch)
    _share_git_crypt_keys(tree)
    # The base is the user's own, so its filters may run here.
    tree.git_in(tree.path, tree.index)("read-tree", "--reset", "-u", tree.base)
    also_copied = at_base()
    if start != tree.base:
        _add_agents_work(tree, start)
    tree.share_index()
    files.write_json(tree.copied_list, _copy(tree, [*_included(tree), *also_copied]))
    folder = os.path.join(tree.path, subfolder)
    if not tree.contains(folder):
        raise UserError("bad_folder", f"On its branch, {subfolder} leads out of the worktree.")
    os.makedirs(folder, exist_ok=True)
    files.write(finished, b"")
    return start


def has_made_branch(tree: Worktree) -> bool:
    """Otherwise a branch of that name is somebody else's."""
    return os.path.exists(_start_file(tree))


def _start_file(tree: Worktree) -> str:
    return os.path.join(tree.private, "start.json")


def _make_branch(tree: Worktree, start_at: str) -> str:
    present = tree.git.commit_named(tree.ref)
    if present and present == files.read_json(_start_file(tree)):
        return present
    if present:
        message = f"The branch {tree.branch} has been taken since the task was added."
        raise UserError("branch_taken", message, "Rename that branch.")
    start = tree.git.commit_named(start_at)
    if not start:
        name = start_at.removeprefix("refs/heads/")
        raise UserError("unknown_base", f"It starts from {name}, which does not exist.")
    files.write_json(_start_file(tree), start)
    tree.git("update-ref", "-m", "wakeline: start of a task", tree.ref, start, "")
    return start


def _share_git_crypt_keys(tree: Worktree) -> None:
    """git-crypt looks in each work tree's own git folder, so `git status` would fail there."""
    keys = os.path.join(tree.git_dir, "git-crypt")
    if os.path.isdir(keys) and os.name == "posix":
        os.symlink(keys, os.path.join(tree.own_git_dir, "git-crypt"))


def _add_agents_work(tree: Worktree, start: str) -> None:
    """Go from the base to an earlier task's commit, with the filters that the base chooses."""
    tree.git_in(tree.path, tree.index).without_filters()("read-tree", "--reset", "-u", start)
    before, after = tree.git.entries(tree.base), tree.git.entries(start)
    with tree.scratch() as scratch:
        git = tree.attribute_folder(scratch)
        # Where a folder has no such file, git would take the agent's from the index.
        for path in filter(is_attributes, after):
            write_new(os.path.join(git.folder, path), b"")
        # Any file with a filter may have been written anew, even if it has not changed.
        filtered = filters_of(git, after) if before != after else {}
        git.without_filters()("read-tree", start)
        prefix = f"--prefix={tree.path}/"
        git("checkout-index", "--force", prefix, "-z", "--stdin", stdin=joined(filtered))


def _included(tree: Worktree) -> list[str]:
    patterns = os.path.join(tree.checkout, INCLUDE_FILE)
    if not os.path.isfile(patterns):
        return []
    listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    return Git(tree.checkout, tree.env).names(*listing)


def _copy(tree: Worktree, paths: list[str]) -> list[str]:
    """Returns the paths of those that were copied, which are never committed."""
    copied = []
    for path in paths:
        source, target = os.path.join(tree.checkout, path), os.path.join(tree.path, path)
        if os.path.isfile(source) and not os.path.lexists(target) and tree.contains(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copy2(source, target)  # not as a link, which would let the user's be changed
            copied.append(path)
    return copied
