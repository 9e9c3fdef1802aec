"""Committing a worktree's files to its branch. If that fails, the files stay as they are."""

import os
import shlex
import tempfile
from typing import Any

from wakeline.system import files
from wakeline.system.worktrees import snapshots
from wakeline.system.worktrees.repository import Git, Worktree, write_new

SIGNING_PATIENCE = 30.0  # seconds; a signer that takes longer is waiting for a person
MOST_LISTED = 200


def commit(tree: Worktree, subject: str, start: str) -> dict[str, Any]:
    """Returns the `commits` and `changes` since `start`, and what was `left_out`."""
    mend_git_file(tree)
    with tree.scratch() as scratch:
        snapshot = snapshots.take(tree, scratch)
        git, tip = snapshot.outside, snapshot.tip
        if snapshot.has_changes():
            tree.refuse_if_checked_out_elsewhere()
            tip = write_commit(git, scratch, subject, snapshot.tree, "-p", snapshot.tip)
            git("update-ref", "--no-deref", "-m", subject, tree.ref, tip, snapshot.tip)
        os.replace(snapshot.index_file, tree.index)
        tree.share_index()
        changes = snapshots.diffstat(git, start, tip)
        return {
            "commits": _commits(git, start, tip),
            "left_out": dict(sorted(snapshot.left_out.items())[:MOST_LISTED]),
            "changes": {**changes, "branch": tree.branch, "untracked": len(snapshot.left_out)},
        }


def write_commit(git: Git, scratch: str, subject: str, *words: str) -> str:
    """A commit on no branch yet. It is signed if the user's commits are."""
    if git.ask("config", "--type=bool", "commit.gpgSign") == "true":
        git, words = _signing_without_prompt(git, scratch), ("-S", *words)
    return git("commit-tree", *words, stdin=f"{subject}\n".encode(), patience=SIGNING_PATIENCE)


def mend_git_file(tree: Worktree) -> None:
    """The host and the user run git in the worktree too, and would follow a changed `.git`."""
    tree.require()
    path = os.path.join(tree.path, ".git")
    if not os.path.isdir(tree.own_git_dir) or os.path.islink(tree.own_git_dir):
        return
    if os.path.isdir(path) and not os.path.islink(path):  # it may hold work, so it is kept
        os.rename(path, os.path.join(tempfile.mkdtemp(prefix="set-aside-", dir=tree.path), ".git"))
    pointers = {
        path: f"gitdir: {tree.own_git_dir}\n".replace(os.sep, "/"),
        os.path.join(tree.own_git_dir, "commondir"): "../..\n",
    }
    for pointer, text in pointers.items():
        if not _holds(pointer, os.fsencode(text)):
            files.remove(pointer)
            write_new(pointer, os.fsencode(text))


def _holds(path: str, content: bytes) -> bool:
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(content) + 1) == content


def _signing_without_prompt(git: Git, scratch: str) -> Git:
    """GnuPG's agent may open a window of its own, and git cannot pass the option against that."""
    named = git.ask("config", "gpg.openpgp.program") or git.ask("config", "gpg.program") or "gpg"
    if os.path.basename(named).removesuffix(".exe") not in ("gpg", "gpg2"):
        return git
    script = os.path.join(scratch, "gpg-without-prompt")
    text = f'#!/bin/sh\nexec {shlex.quote(named)} --pinentry-mode error "$@"\n'
    files.write(script, os.fsencode(text))
    os.chmod(script, 0o700)
    return git.but(f"gpg.openpgp.program={script}")


def _commits(git: Git, start: str, tip: str) -> list[dict[str, str]]:
    """Oldest first."""
    # The format starts with a space, or a subject could be taken for git's own "commit" line.
    options = ("--reverse", f"--max-count={MOST_LISTED}", "--format= %s")
    printed = git.output(["rev-list", *options, tip, f"^{start}", "--"])
    found: list[dict[str, str]] = []
    for block in f"\n{printed.decode(errors='replace')}".split("\ncommit ")[1:]:
        name, _, subject = block.partition("\n")
        found.append({"id": name, "subject": subject.strip()[:200]})
    return found
