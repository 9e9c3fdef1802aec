"""Adding a task with `--check` or `--prepare`: what could not be run safely is refused now."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.features.task.gate import Gate
from wakeline.hosts.kit import sandboxes
from wakeline.hosts.values import Refused
from wakeline.store import settings


class Gating(NamedTuple):
    check: str = ""
    prepare: str = ""
    outside: bool = False

    def applies(self) -> bool:
        return bool(self.check or self.prepare)


def column(given: Gating, sessions: Sequence[Session], follows_agent: bool) -> dict[str, Any]:
    """`Task.gate`. `sessions` has one for each host that may work on the task, in their order."""
    gate = Gate()
    if given.check:
        gate["check"] = given.check
    if given.prepare:
        gate["prepare"] = given.prepare
        gate["agents_tree"] = follows_agent or bool(sessions[0].id)
    if given.outside and given.applies():
        gate["outside"] = True
    elif given.check:
        _require_sandboxes("--check", sessions)
    elif gate.get("agents_tree"):
        _require_sandboxes("--prepare", sessions[:1])
    return dict(gate)


def _require_sandboxes(flag: str, sessions: Sequence[Session]) -> None:
    wrappers = settings.load(hosts.NAMES).commands
    for session in sessions:
        try:
            sandboxes.way_in(session, wrappers.get(session.host, ()), os.environ)
        except Refused as refusal:
            problem = f"{flag} runs code that an agent wrote, and cannot run in the agent's sandbox"
            hint = "To run it with your own rights, add --check-outside."
            raise UserError("no_sandbox", f"{problem}: {refusal}.", hint) from refusal
