"""Giving a task its shell's environment, which holds secrets and so is never stored."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from wakeline import hosts
from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session
from wakeline.features.api import Context
from wakeline.features.task import relay, tasks
from wakeline.features.task.rounds import Task, TaskSpec
from wakeline.features.task.tasks import TASKS
from wakeline.ipc import env_holders
from wakeline.store.sessions import SESSIONS
from wakeline.system import confinement
from wakeline.system.environment import is_secret

_PASSING = ("_", "PWD", "OLDPWD")  # they differ from one command of a shell to the next


def hold_for(spec: TaskSpec) -> TaskSpec:
    """Start a keeper that holds this shell's environment for the task's rounds and checks."""
    return spec._replace(**_start_holder(spec.host, spec.launch, spec.env))


def share_for(
    context: Context, spec: TaskSpec, others: Sequence[Session] = ()
) -> tuple[TaskSpec, str]:
    """The same for a queued task, with a keeper that others may have. Also gives its digest.

    `others` are on the further hosts that the task lists.
    """
    import hashlib  # it loads OpenSSL, which a daemon that only waits can do without

    held = _for_all(spec.host, spec.launch, others)
    held = {name: value for name, value in held.items() if name not in _PASSING}
    whole = json.dumps([held, confinement.walls()], sort_keys=True)
    digest = hashlib.blake2b(whole.encode(), digest_size=8).hexdigest()
    name = tasks.holder_of(context.db, digest)
    name = name if env_holders.lives(name) else env_holders.start(held)
    return spec._replace(**_naming(name, spec.launch, spec.env)), digest


def renew(context: Context, task: Task) -> Task:
    """The same for a task that has begun, unless it is running and its environment is held."""
    if task.state == "running" and env_holders.lives(task.env_holder):
        return task
    earlier, task = task.env_holder, TASKS.update(context.db, task, env_holder="", env_digest="")
    if earlier and not tasks.uses_keeper(context.db, earlier):
        env_holders.dismiss(earlier)
    session = SESSIONS.get(context.db, task.session)
    fields = _start_holder(
        session.host, task.launch, task.env, relay.listed(task.relay, session)[1:]
    )
    if session.launch == task.launch:  # else its user has opened it since, which the daemon heeds
        SESSIONS.update(context.db, session, launch=fields["launch"])
    return TASKS.update(context.db, task, **fields)


def _start_holder(
    host: str, launch: Launch, env: Json, others: Sequence[Session] = ()
) -> dict[str, Any]:
    name = env_holders.start(_for_all(host, launch, others))
    return _naming(name, launch, env)


def _naming(name: str, launch: Launch, env: Json) -> dict[str, Any]:
    """The fields of a task or a spec that name that keeper."""
    mark = {env_holders.VARIABLE: name}
    marked = {**launch, "env": {**launch["env"], **mark}}
    return {"launch": marked, "env": {**env, **mark}, "env_holder": name}


def _for_all(host: str, launch: Launch, others: Sequence[Session]) -> dict[str, str]:
    """One holder serves all of a task's hosts, and each keeps the login that it was added with."""
    held = _to_hold(host, launch.get("login", ""), os.environ)
    for other in others:
        recorded = other.launch or {}
        # The other hosts' tools may need these too, and have no other source for them.
        shared = {k: v for k, v in held.items() if recorded["env"].get(k) == v}
        held = _to_hold(other.host, recorded.get("login", ""), held) | shared
    if others:
        held |= {k: v for k, v in os.environ.items() if launch["env"].get(k) == v}
    return held


def _to_hold(host: str, login: str, env: Mapping[str, str]) -> dict[str, str]:
    """`env`, less what would change the session's account or pass for another session's."""
    prefixes = ("WAKELINE_", *hosts.info(host).env_prefixes)
    # Those of the host's variables that can be stored come from the recorded launch.
    held = {k: v for k, v in env.items() if not k.startswith(prefixes) or is_secret(k, v)}
    while (found := hosts.launcher(host).record("", held)["login"]) not in ("", login):
        del held[found]
    return held
