"""What has changed in a git work tree. Nothing here changes it."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

from wakeline.system import processes

# An agent has worked there, so no program that the repository names is run.
_QUIET = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false")
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")
_ENV = {"LC_ALL": "C", "GIT_ALLOW_PROTOCOL": "none"}  # or a missing object would be fetched


def base(folder: str, env: Mapping[str, str]) -> str:
    """The commit that is checked out, the empty tree if there is none, or "" outside git."""
    if _git(folder, env, "rev-parse", "--is-inside-work-tree") != "true":
        return ""
    head = _git(folder, env, "rev-parse", "--verify", "--quiet", "HEAD")
    return head or _git(folder, env, "hash-object", "-t", "tree", "--stdin") or ""


def branch(folder: str, env: Mapping[str, str]) -> str:
    return _git(folder, env, "branch", "--show-current") or "(detached)"


def changes(folder: str, env: Mapping[str, str], since: str) -> dict[str, Any]:
    """The branch, and how the work tree differs from `since`. Empty if git cannot tell."""
    off = _without_filters(folder, env)
    if off is None or (stat := _git(folder, env, *off, *_DIFF, "--shortstat", since, "--")) is None:
        return {}
    counts = {word: int(number) for number, word in re.findall(r"(\d+) (file|ins|del)", stat)}
    untracked = _git(folder, env, "ls-files", "--others", "--exclude-standard") or ""
    return {
        "branch": branch(folder, env),
        "files": counts.get("file", 0),
        "insertions": counts.get("ins", 0),
        "deletions": counts.get("del", 0),
        "untracked": len(_lines(untracked)),
    }


def patch(folder: str, env: Mapping[str, str], since: str) -> str:
    """The names of the untracked files, and the diff of the work tree against `since`."""
    if (off := _without_filters(folder, env)) is None:
        return ""
    untracked = _git(folder, env, "ls-files", "--others", "--exclude-standard", "--directory") or ""
    names = [f"Untracked: {name}" for name in _lines(untracked)[:100]]
    diff = _git(folder, env, *off, *_DIFF, "--no-color", "--stat", "--patch", since, "--") or ""
    return "\n".join([*names, diff]).strip()


def changes_since(
    folder: str, env: Mapping[str, str], at: float, start: str = ""
) -> dict[str, Any]:
    """Like `changes`, for what has happened since that time, and with the number of commits.

    `start` is what was checked out then, if that is known. A file that was already changed, and
    has been neither written nor committed since, is left out.
    """
    top = _git(folder, env, "rev-parse", "--show-toplevel")
    off = _without_filters(folder, env) if top else None
    if not top or off is None:
        return {}
    start = start or _commit_at(folder, env, at)
    diff = (*off, *_DIFF, "--no-renames", "--no-relative", "-z")
    numbers = _git(folder, env, *diff, "--numstat", start, "--")
    if numbers is None:
        return {}
    names = _git(folder, env, *diff, "--name-only", start, "HEAD", "--") or ""
    committed = set(names.split("\0"))
    changed = [
        (added, removed)
        for added, removed, name in re.findall(r"([\d-]+)\t([\d-]+)\t([^\0]+)\0", numbers)
        if name in committed or _written_since(top, name, at)
    ]
    listing = ("ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/")
    untracked = filter(None, (_git(folder, env, *listing) or "").split("\0"))
    return {
        "branch": branch(folder, env),
        "commits": int(_git(folder, env, "rev-list", "--count", "HEAD", f"^{start}", "--") or 0),
        "files": len(changed),
        "insertions": sum(int(added) for added, _ in changed if added != "-"),  # "-" is binary
        "deletions": sum(int(removed) for _, removed in changed if removed != "-"),
        "untracked": sum(_written_since(top, name, at) for name in untracked),
    }


def _commit_at(folder: str, env: Mapping[str, str], at: float) -> str:
    """What was checked out then, or the empty tree.

    A reflog that does not reach so far back gives a later commit, so its ancestors are searched.
    """
    when = f"{int(at)} +0000"
    logged = _git(folder, env, "rev-parse", "--verify", "--quiet", f"HEAD@{{{when}}}")
    found = _git(folder, env, "rev-list", "-1", f"--before={when}", logged or "HEAD", "--")
    return found or _git(folder, env, "hash-object", "-t", "tree", "--stdin") or ""


def _written_since(top: str, name: str, at: float) -> bool:
    """For a file that is gone, the nearest folder tells."""
    path = os.path.join(top, name)
    while path != os.path.dirname(path):
        try:
            status = os.lstat(path)
        except OSError:
            path = os.path.dirname(path)
        else:
            return max(status.st_mtime, status.st_ctime) >= at
    return False


def _without_filters(folder: str, env: Mapping[str, str]) -> list[str] | None:
    """The options that switch every filter off, or None if `-c` could not name them all."""
    if (keys := _git(folder, env, "config", "--list", "--name-only", "--null")) is None:
        return None
    filters = [key for key in keys.split("\0") if key.startswith("filter.")]
    if not all(re.fullmatch(r"(?a)[\w.-]+", key) for key in filters):
        return None
    return [word for key in filters for word in ("-c", f"{key}=")]


def _lines(printed: str) -> list[str]:
    """Not `splitlines`, which also cuts at characters that git leaves in a name."""
    return printed.split("\n") if printed else []


def _git(folder: str, env: Mapping[str, str], *words: str) -> str | None:
    if not (git := shutil.which("git", path=env.get("PATH"))):
        return None
    try:
        done = subprocess.run(
            [git, *_QUIET, *words],
            cwd=folder,
            env={**env, **_ENV},
            input=b"",
            capture_output=True,
            timeout=20,
            creationflags=processes.NO_WINDOW,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").removesuffix("\n")
