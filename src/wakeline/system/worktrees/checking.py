"""What can be known, when a task is added, of whether its worktree and commits will work."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wakeline.core.errors import UserError
from wakeline.core.text import one_line
from wakeline.system.worktrees import committing, snapshots
from wakeline.system.worktrees.repository import SUBMODULE, SYMLINK, Git, Worktree

_NO_COMMIT = "Or give --no-commit."


class Place(NamedTuple):
    checkout: str
    git_dir: str  # the one that all of the repository's work trees share
    subfolder: str


def place_of(git: Git) -> Place:
    try:
        checkout = git("rev-parse", "--show-toplevel")
    except UserError as error:
        message = f"A worktree needs a git repository, and here {error.message}"
        hint = "Run it in one, or give --no-worktree."
        raise UserError("no_repository", message, hint) from error
    git_dir = os.path.realpath(os.path.join(git.folder, git("rev-parse", "--git-common-dir")))
    return Place(os.path.realpath(checkout), git_dir, git("rev-parse", "--show-prefix").rstrip("/"))


def base_commit(git: Git, given: str | None) -> str:
    commit = git.commit_named("HEAD" if given is None else given)
    if not commit and given is None:
        message = "The repository has no commit yet, so a worktree has nothing to start from."
        raise UserError("no_commit", message, "Make a first commit.")
    if not commit:
        message = f"The base {one_line(given or '', 80)!r} is no commit of this repository."
        raise UserError("unknown_base", message, "Give a branch, a tag or a commit's id.")
    return commit


def only_branches_with(git: Git, commit: str) -> list[str]:
    """The tasks' branches that have the commit, unless a branch of the user's own has it too."""
    listing = ("for-each-ref", "--format=%(refname:lstrip=2)", f"--contains={commit}")
    branches = list(filter(None, git(*listing, "refs/heads/").split("\n")))
    return branches if all(name.startswith("wakeline/") for name in branches) else []


def check_branch(git: Git, branch: str, reserved: Mapping[str, str]) -> None:
    """`reserved` has the branches that other tasks have yet to make, with those tasks' ids."""
    too_long = len(os.fsencode(branch)) > 200  # for the name of its file
    if too_long or git.ask("check-ref-format", "--normalize", branch) != branch:
        message = f"The label cannot be used: git takes no branch called {branch!r}."
        raise UserError("bad_label", message, "Use letters, digits, - and _.")
    existing = git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/").split("\n")
    for other in (*existing, *reserved):
        # A branch is a file, so it cannot also be a folder, nor on some systems differ in case.
        ours, theirs = f"{branch}/".lower(), f"{other}/".lower()
        if ours.startswith(theirs) or theirs.startswith(ours):
            owner = f"task {reserved[other]} will make" if other in reserved else "there is"
            message = f"The branch {branch} is taken: {owner} a branch {other}."
            raise UserError("branch_taken", message, "Give another --label.")


def check_commits(tree: Worktree) -> None:
    try:
        _check_filters(tree)
    except UserError as error:
        raise UserError(error.code, error.message, f"{error.hint} {_NO_COMMIT}") from error
    with tempfile.TemporaryDirectory() as scratch:
        git = tree.git.but(GIT_OBJECT_DIRECTORY=scratch)  # so that the trial leaves nothing
        if not git.ask("var", "GIT_AUTHOR_IDENT") or not git.ask("var", "GIT_COMMITTER_IDENT"):
            hint = f"Set user.name and user.email with git config. {_NO_COMMIT}"
            raise UserError("no_identity", "git does not know whom to commit as.", hint)
        try:
            committing.write_commit(git, scratch, "A trial", git("mktree"))
        except UserError as error:
            message = f"A commit cannot be made and signed without a prompt: {error.message}"
            hint = f"Unlock the key, or set commit.gpgSign to false here. {_NO_COMMIT}"
            raise UserError("cannot_sign", message, hint) from error


def submodules(tree: Worktree) -> list[str]:
    return [path for path, (mode, _) in tree.git.entries(tree.base).items() if mode == SUBMODULE]


def unlike_base(tree: Worktree, paths: Sequence[str]) -> list[str]:
    """Those of these files of the user's checkout that the base has with another content."""
    if not paths:
        return []
    entries, git = tree.git.entries(tree.base), Git(tree.checkout, tree.env).without_filters()
    return [
        path
        for path in paths
        if path in entries
        and entries[path][0] not in (SYMLINK, SUBMODULE)
        and git.ask("hash-object", "--", path) != entries[path][1]
    ]


def has_uncommitted_files(git: Git) -> bool:
    quiet = git.without_filters().but(GIT_OPTIONAL_LOCKS="0")
    return bool(quiet.ask("status", "--porcelain", "--ignore-submodules=all"))


def _check_filters(tree: Worktree) -> None:
    """Each filter that the base names has to work with none of the worktree's files."""
    names = tree.filters_of_base()
    snapshots.require_filters(tree.git, names)
    for name in sorted(names):
        commands = tree.git.filters()[name]
        command = commands.get("process") or commands["clean"]
        words = re.findall(r"[^\s'\"]+", command)
        for word in words:
            is_relative = not os.path.isabs(word) and os.path.isfile(f"{tree.checkout}/{word}")
            if is_relative and re.search(r"[./]", word):
                message = f"The git filter {name!r} uses {word}, which the agent could rewrite."
                raise UserError("unsafe_filter", message, "Name it by its full path.")
        is_program = re.match(r"[\w./-]+(\s|$)", command) and os.name != "nt"
        if is_program and not shutil.which(words[0], path=tree.env.get("PATH")):
            message = f"The git filter {name!r} runs {words[0]}, which is not installed."
            raise UserError("unsafe_filter", message, "Install it.")
