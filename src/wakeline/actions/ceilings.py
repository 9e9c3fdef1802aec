"""A task's ceilings: checking them when it is added, and granting more."""

from collections.abc import Iterable
from typing import NamedTuple

from wakeline import hosts
from wakeline.actions import access, callers
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.features.api import Context
from wakeline.features.task import ceiling, counting, journal
from wakeline.features.task.ceiling import Ceiling
from wakeline.features.task.tasks import TASKS
from wakeline.hosts.values import Refused


class Ceilings(NamedTuple):
    max_tokens: int | None = None
    max_cost: float | None = None

    def applies(self) -> bool:
        return bool(self.max_tokens or self.max_cost)


def column(given: Ceilings, sessions: Iterable[Session]) -> Ceiling:
    """For a new task. `sessions` has one for each host that may work on it, with its launch."""
    own = Ceiling()
    if given.max_tokens:
        own["max_tokens"] = given.max_tokens
    if given.max_cost:
        for session in sessions:
            _require_cost(session)
        own["max_cost"] = given.max_cost
    return own


def _require_cost(session: Session) -> None:
    with access.reading() as context:
        wrapper = context.settings.commands.get(session.host, ())
    try:
        why = hosts.summariser(session.host).lacks_cost(session, wrapper)
    except Refused as error:
        why = str(error)
    if why:
        message = f"--max-cost cannot hold on {hosts.info(session.host).title}: {why}."
        raise UserError("no_cost", message, "Give --max-tokens instead, such as: --max-tokens 5M")


def renew(context: Context, wake: Wake) -> None:
    """For `now`: a task that is out of budget gets as much again."""
    task = TASKS.find(context.db, wake.id)
    if not task or not ceiling.is_set(task.ceiling):
        return
    task = counting.count(context, task)
    if ceiling.excess(task.ceiling):
        callers.require_right_to_raise_ceilings()
        TASKS.update(context.db, task, ceiling=ceiling.granted(task.ceiling))
        journal.write(context, task.id, "You granted it as much again.")
