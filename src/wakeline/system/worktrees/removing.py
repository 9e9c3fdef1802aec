"""Removing a worktree and its branch, and what would be lost with them."""

import os
import shutil
import stat
from contextlib import suppress

from wakeline.core.text import one_line
from wakeline.system.worktrees import making, snapshots
from wakeline.system.worktrees.repository import Worktree


def losses(tree: Worktree) -> list[str]:
    """In words. Files that git ignores do not count, as for git itself."""
    found = []
    if tree.exists():
        with tree.scratch() as scratch:
            snapshot = snapshots.take(tree, scratch)
            if snapshot.has_changes():
                found.append("changes that are not committed")
        if snapshot.left_out:
            names = one_line(", ".join(snapshot.left_out), 200)
            found.append(f"files that were left out of its commits ({names})")
    if not os.path.isdir(tree.git_dir):
        return found
    head = tree.checkouts().get(tree.path, {}).get("HEAD", "")  # the agent may have detached it
    tips = list(filter(None, map(tree.git.commit_named, (tree.ref, head))))
    # Another task's branch may be dropped next, so being on that is not being merged.
    elsewhere = (tree.base, "--exclude=wakeline/*", "--branches", "--remotes", "--tags")
    count = int(tree.git("rev-list", "--count", *tips, "--not", *elsewhere, "--")) if tips else 0
    if count:
        found.append(f"{count} unmerged commit{'s' if count > 1 else ''}")
    return found


def remove(tree: Worktree) -> None:
    """Not by `git worktree remove`, which would run git by the worktree's own `.git`."""
    has_branch = os.path.isdir(tree.git_dir) and making.has_made_branch(tree)
    if has_branch:
        tree.refuse_if_checked_out_elsewhere()
    _remove_folder(tree.path)
    _remove_folder(tree.own_git_dir)
    if has_branch:
        tree.git("update-ref", "--no-deref", "-d", tree.ref)
    _remove_folder(tree.private)
    with suppress(OSError):  # it has others
        os.rmdir(os.path.dirname(tree.own_git_dir))


def _remove_folder(path: str) -> None:
    if os.path.islink(path):
        os.unlink(path)
    elif os.path.exists(path):
        # Build tools leave read-only folders, and on Windows a read-only file cannot be removed.
        for folder, folders, names in os.walk(path):
            for name in [*folders, *names] if os.name == "nt" else folders:
                if not os.path.islink(os.path.join(folder, name)):
                    os.chmod(os.path.join(folder, name), stat.S_IRWXU)
        shutil.rmtree(path)
