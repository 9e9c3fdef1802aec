"""Taking the fingerprints of the hosts' project settings. See `features/task/host_settings.py`."""

import os
from typing import Any

from wakeline.core.errors import UserError
from wakeline.hosts.kit import project_files
from wakeline.hosts.kit.project_files import Fingerprints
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


def note_base(
    tree: Worktree, places: list[str], rules: list[str], originals: Fingerprints | None
) -> list[str]:
    """For a worktree that holds the user's base, and nothing of an agent's yet.

    Returns the user's files with rules that it lacks, which are to be copied. Their fingerprints
    are taken from the originals, so that a file which an agent has put in their place differs.
    `originals` has them as they were when the task was added, if an agent may have changed them.
    """
    present = project_files.contents(tree.checkout, rules)
    trusted = present if originals is None else dict.fromkeys(present, "") | originals
    lacking = [path for path in trusted if not os.path.lexists(os.path.join(tree.path, path))]
    base = project_files.fingerprints(tree.path, places) | {path: trusted[path] for path in lacking}
    files.write_json(_base_file(tree), base)
    return lacking


def _base_file(tree: Worktree) -> str:
    return os.path.join(tree.private, "host-settings.json")
