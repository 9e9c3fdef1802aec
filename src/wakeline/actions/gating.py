"""Giving a task its `gate`, and refusing a `--check` or `--prepare` that could not run safely."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from wakeline import hosts
from wakeline.actions import access, callers
from wakeline.core.errors import UserError
from wakeline.core.model import Json, Session, Wake
from wakeline.core.names import is_under
from wakeline.core.text import one_line
from wakeline.features.api import Context
from wakeline.features.task import host_settings, tasks
from wakeline.features.task.gate import Gate
from wakeline.features.task.host_settings import Watch, as_it_stands, top_of
from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS
from wakeline.hosts.kit import sandboxes
from wakeline.hosts.values import Refused
from wakeline.store import settings


class Gating(NamedTuple):
    check: str = ""
    prepare: str = ""
    outside: bool = False

    def applies(self) -> bool:
        return bool(self.check or self.prepare)


def column(
    given: Gating, sessions: Sequence[Session], leader: Task | None, more: Json, queued: bool
) -> dict[str, Any]:
    """`Task.gate`. `sessions` has one for each host that may work on the task, in their order.

    `more` has the task's other columns.
    """
    gate, tree = Gate(), more.get("tree", {})
    checkout = tree["checkout"] if tree else top_of(sessions[0].cwd)
    # Another task may work in the user's own checkout before this one starts.
    is_shared = bool(leader and not leader.tree) or (queued and _has_task_in(checkout))
    # It starts from what another task has left, on that one's branch or in the same checkout.
    inherits = tree["start_at"] != tree["base"] if tree else is_shared
    if given.check:
        gate["check"] = given.check
    if given.prepare:
        gate["prepare"] = given.prepare
        gate["agents_tree"] = inherits or bool(sessions[0].id)
    if given.outside and given.applies():
        gate["outside"] = True
    elif given.check:
        _require_sandboxes("--check", sessions)
    elif gate.get("agents_tree"):
        _require_sandboxes("--prepare", sessions if queued else sessions[:1])
    try:
        if is_shared:
            gate["settings"] = _leaders_watch(leader, tree) or as_it_stands(sessions, tree)
        elif inherits or more.get("plan") or more.get("relay"):
            gate["settings"] = Watch(top=tree["path"] if tree else checkout)
    except OSError as error:
        message = f"The project's agent settings could not be read: {error}."
        raise UserError("unreadable_settings", message, "Mend that, and try again.") from error
    return dict(gate)


def accept_changed_settings(context: Context, named: Sequence[Wake]) -> str:
    """For `now`. Returns what its user should know of that."""
    paths = []
    for wake in named:
        task = TASKS.find(context.db, wake.source) if wake.kind == "task" else None
        if task and host_settings.blocking(task):
            callers.require_right_to_accept_settings()
            paths += host_settings.blocking(task)
            TASKS.update(context.db, task, gate=host_settings.accepted(task).gate)
    return f" Any change to {one_line(', '.join(paths), 300)} is accepted." if paths else ""


def _has_task_in(checkout: str) -> bool:
    with access.reading() as context:
        return any(is_under(folder, checkout) for folder in tasks.folders_in_use(context.db))


def _leaders_watch(leader: Task | None, tree: Json) -> Watch | None:
    """With no worktree, the settings count as they stood before the first agent that is known."""
    if tree or not leader or leader.tree or leader.folder != os.getcwd():
        return None
    earlier: Watch = leader.gate.get("settings", {})
    return Watch(top=earlier["top"], trusted=earlier["trusted"]) if "trusted" in earlier else None


def _require_sandboxes(flag: str, sessions: Sequence[Session]) -> None:
    wrappers = settings.load(hosts.NAMES).commands
    for session in sessions:
        try:
            sandboxes.way_in(session, wrappers.get(session.host, ()), os.environ)
        except Refused as refusal:
            problem = f"{flag} runs code that an agent wrote, and cannot run in the agent's sandbox"
            hint = "To run it with your own rights, add --check-outside."
            raise UserError("no_sandbox", f"{problem}: {refusal}.", hint) from refusal
