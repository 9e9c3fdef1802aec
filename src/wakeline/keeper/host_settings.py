"""Taking the fingerprints of the hosts' project settings. See `features/task/host_settings.py`."""

import os
from typing import Any

from wakeline.core.errors import UserError
from wakeline.hosts.kit import project_files
from wakeline.system import files
from wakeline.system.worktrees import committing
from wakeline.system.worktrees.repository import Worktree


def keep(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    try:
        if not os.path.isdir(spec["top"]):
            return {"error": f"{spec['top']} is gone"}
        found = project_files.fingerprints(spec["top"], spec["places"])
        if not spec["tree"]:
            return {"found": found}
        tree = Worktree(spec["tree"], spec["env"])
        committing.mend_git_file(tree)  # no commit has followed a round that a limit ended
        copied = files.read_json(tree.copied_list) or ()
        base = {path: found[path] for path in copied if path in found}
        return {"found": found, "base": base | (files.read_json(_base_file(tree)) or {})}
    except (UserError, OSError, RecursionError) as error:
        return {"error": str(error)}


def note_base(tree: Worktree, places: list[str], rules: list[str]) -> list[str]:
    """For a worktree that holds the user's base, and nothing of an agent's yet.

    Returns the user's files with rules that it lacks, which are to be copied. Their fingerprints
    are taken from the originals, so that a file which an agent has put in their place differs.
    """
    base, lacking = project_files.fingerprints(tree.path, places), []
    for path in project_files.paths_in(tree.checkout, rules):
        original = os.path.join(tree.checkout, path)
        if os.path.isfile(original) and not os.path.lexists(os.path.join(tree.path, path)):
            base[path] = project_files.of_content(original)
            lacking.append(path)
    files.write_json(_base_file(tree), base)
    return lacking


def _base_file(tree: Worktree) -> str:
    return os.path.join(tree.private, "host-settings.json")
