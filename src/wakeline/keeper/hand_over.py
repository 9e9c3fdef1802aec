"""Reading what a task has changed so far, for the agent that takes it over."""

from typing import Any

from wakeline.core.text import plain
from wakeline.features.task import trees
from wakeline.system import git

KEPT = 20_000  # characters


def keep(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    if spec["tree"]:
        return {"diff": trees.bounded_diff(spec["tree"], spec["env"], KEPT)}
    diff = plain(git.patch(spec["cwd"], spec["env"], spec["base"]))
    return {"diff": diff if len(diff) <= KEPT else f"{diff[:KEPT]}\n[The rest is cut off.]"}
