"""Making a task's worktree, or committing in it."""

import os
from functools import partial
from typing import Any

from wakeline.core.errors import UserError
from wakeline.ipc import keepers
from wakeline.keeper import host_settings
from wakeline.system.worktrees import committing, making
from wakeline.system.worktrees.repository import Worktree


def keep(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    fields = spec["tree"]
    tree = Worktree(fields, spec["env"])
    try:
        keepers.note_child(name, os.getpid())  # git runs below this process, and ends with it
        if spec["verb"] == "make":
            at_base = partial(host_settings.note_base, tree, **spec["settings"])
            return {"start": making.make(tree, fields["start_at"], fields["subfolder"], at_base)}
        if fields["commit"]:
            return committing.commit(tree, spec["subject"], fields["start"])
        committing.mend_git_file(tree)
    except (UserError, OSError) as error:
        return {"error": str(error)}
    return {}
