"""What has changed in a git work tree. Nothing here changes it."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

from wakeline.system import processes

# An agent has worked there, so no program that the repository names is run.
_QUIET = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false")
_DIFF = ("diff", "--shortstat", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")


def base(folder: str, env: Mapping[str, str]) -> str:
    """The commit that is checked out, the empty tree if there is none, or "" outside git."""
    if _git(folder, env, "rev-parse", "--is-inside-work-tree") != "true":
        return ""
    head = _git(folder, env, "rev-parse", "--verify", "--quiet", "HEAD")
    return head or _git(folder, env, "hash-object", "-t", "tree", "--stdin") or ""


def changes(folder: str, env: Mapping[str, str], since: str) -> dict[str, Any]:
    """The branch, and how the work tree differs from `since`. Empty if git cannot tell."""
    filters = _git(folder, env, "config", "--name-only", "--get-regexp", r"^filter\.") or ""
    off = [word for key in filters.splitlines() for word in ("-c", f"{key}=")]
    if (stat := _git(folder, env, *off, *_DIFF, since, "--")) is None:
        return {}
    counts = {word: int(number) for number, word in re.findall(r"(\d+) (file|ins|del)", stat)}
    untracked = _git(folder, env, "ls-files", "--others", "--exclude-standard") or ""
    return {
        "branch": _git(folder, env, "branch", "--show-current") or "(detached)",
        "files": counts.get("file", 0),
        "insertions": counts.get("ins", 0),
        "deletions": counts.get("del", 0),
        "untracked": len(untracked.splitlines()),
    }


def _git(folder: str, env: Mapping[str, str], *words: str) -> str | None:
    if not (git := shutil.which("git", path=env.get("PATH"))):
        return None
    try:
        done = subprocess.run(
            [git, *_QUIET, *words],
            cwd=folder,
            env={**env, "LC_ALL": "C"},
            input=b"",
            capture_output=True,
            timeout=20,
            creationflags=processes.NO_WINDOW,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").strip()
