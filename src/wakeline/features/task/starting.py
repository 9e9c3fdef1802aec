"""Beginning a task from its spec, and guessing which limits hold it before it has a session."""

import math
import os
import re
from typing import Any

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.features.api import Context
from wakeline.features.limit import holds
from wakeline.features.task import steps, tasks
from wakeline.features.task.rounds import Task, TaskSpec
from wakeline.hosts.kit import launches
from wakeline.store import sessions
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS

_CHOOSING = re.compile("URL|_USE_|CONFIG|PROFILE|REGION|PROJECT")  # in the name of a variable


def begin(context: Context, spec: TaskSpec, base: str, not_before: float = 0, **more: Any) -> Task:
    """Make the task and its first round. `base` is what git has checked out in `spec.cwd`.

    `more` are further fields of `Task`.
    Nothing is taken from the calling process: neither its folder nor its environment.
    """
    session = Session(
        spec.host, spec.home, spec.session_id, cwd=spec.cwd, record=spec.record, launch=spec.launch
    )
    if not spec.session_id:
        session = on_likely_account(context, session)
    session = sessions.ensure(context.db, session)
    refuse_second(context.db, session)
    SESSIONS.update(context.db, session, headless=True, client=None, ignored=False, cwd=spec.cwd)
    terms = {name: value for name, value in spec._asdict().items() if name in Task._fields}
    task = Task(session=session.key, created_at=context.now, base=base, **terms | more)
    return steps.open_wake(context, task, spec.prompt, not_before)


def refuse_second(db: Database, session: Session) -> None:
    if task := tasks.of_session(db, session.key):
        message = f"Session {session.id} already has task {task.id}, which is {task.state}."
        raise UserError("has_task", message, f"End that one first: wakeline cancel {task.id}")


def on_likely_account(context: Context, session: Session, added_at: float = math.inf) -> Session:
    """Only its record will name its account. So that a limit holds it, take that of its like.

    Where there is any doubt it starts: a wrong guess could cost a night, a refusal costs nothing.
    So a want of credit, which has no known end, counts only if it was seen since `added_at`.
    """
    limits = holds.resetting_in(context.db, session.host, session.home, context.now)
    for hold in [
        *limits,
        *holds.out_of_credit_in(context.db, session.host, session.home, added_at),
    ]:
        like = holds.latest_session_on(context.db, holds.account_of(hold))
        if like and _pays_alike(session, _in_its_checkout(context.db, like)):
            return session._replace(provider=like.provider, account=like.account)
    return session


def on_likely_model(context: Context, session: Session) -> Session:
    """The same for a limit on one model. Any flag or variable of its host may choose that."""
    for hold in holds.resetting_in(context.db, session.host, session.home, context.now):
        like = holds.latest_session_on_model(context.db, hold) if hold.model else None
        # A person may have chosen another model inside the session.
        if not like or not like.headless or _given(like) != _given(session):
            continue
        if _pays_alike(session, _in_its_checkout(context.db, like)):
            return session._replace(provider=like.provider, account=like.account, model=like.model)
    return session


def _given(session: Session) -> object:
    launch, prefixes = launches.of_home(session), hosts.info(session.host).env_prefixes
    return launch["flags"], {k: v for k, v in launch["env"].items() if k.startswith(prefixes)}


def _in_its_checkout(db: Database, session: Session) -> Session:
    """A task's worktree has the settings of the checkout that it was made from."""
    task = tasks.newest_of(db, session.key) or tasks.that_left(db, session.key)
    return session._replace(cwd=task.folder) if task else session


def _pays_alike(new: Session, old: Session) -> bool:
    """Whether nothing that can choose a provider or a login differs between the two."""
    known, prefixes = hosts.launcher(new.host), hosts.info(new.host).env_prefixes

    def choices(session: Session) -> object:
        launch = launches.of_home(session)
        options = known.FLAGS.parse(launch["flags"])
        flags = [option for option in options if known.chooses_provider(*option)]
        own = {name: value for name, value in launch["env"].items() if name.startswith(prefixes)}
        chosen = {name: value for name, value in own.items() if _CHOOSING.search(name)}
        return launch.get("login", ""), launch.get("chose_provider", False), flags, chosen

    def settings(session: Session) -> dict[str, float]:
        paths = (name.format(home=session.home, cwd=session.cwd) for name in known.SETTINGS_FILES)
        return {path: os.stat(path).st_mtime for path in paths if os.path.exists(path)}

    unchanged = (
        settings(new) == settings(old) and max(settings(old).values(), default=0) <= old.active_at
    )
    return unchanged and choices(new) == choices(old)
