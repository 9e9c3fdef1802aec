"""Who is calling, and what they may touch.

- A person may do anything.
- An agent cannot start a job for another session, nor see or change its schedules.
- An agent cannot accept that a resume lacks what a client had restricted.
- An agent cannot accept a change to the project settings that a task's next session would load.
- An agent cannot renew a task's ceiling, nor change the one on all tasks.
- An agent, a job or a task cannot reach another machine, nor see or change the list of them.
- A subagent's MCP call cannot touch any schedule.
- A sandboxed shell also cannot start a task, the daemon or a host.
- One that is shut out of the store changes only its own session's wakes, by `sandbox_requests`.
"""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.hosts.api import AttachedShell, ConfirmedShell
from wakeline.ipc import env_holders
from wakeline.store import sessions
from wakeline.store.database import Database
from wakeline.system import paths, processes

ASK_THE_USER = "Ask the user to run it in their own terminal."
_IN_JOB_OR_TASK = ("WAKELINE_JOB_ID", "WAKELINE_CONDITION_ID", env_holders.VARIABLE)


class Caller(NamedTuple):
    """The agent whose shell this command runs in."""

    host: str
    home: str
    id: str


def agent(env: Mapping[str, str] = os.environ) -> Caller | None:
    named = ((host, hosts.hooks(host).caller(env)) for host in hosts.NAMES)
    found = {host: Caller(host, *identity) for host, identity in named if identity}
    pid = os.getppid()
    # One agent has started another, and left its variables behind: the nearer one is calling.
    while len(found) > 1 and (process := processes.describe(pid)):
        names = f"{process[0]} {process[1][:1]}"
        if nearest := next((host for host in found if host in names), None):
            return found[nearest]
        pid = process[3]
    return next(iter(found.values()), None)


def is_sandboxed(env: Mapping[str, str] = os.environ) -> bool:
    return any(hosts.hooks(host).sandboxed(env) for host in hosts.NAMES)


def is_shut_out() -> bool:
    """Whether this is a sandboxed shell that cannot write the store."""
    return is_sandboxed() and not os.access(paths.state_dir(), os.W_OK)


def sandboxed_shell() -> tuple[str, ConfirmedShell | AttachedShell] | None:
    """The calling agent's host and its way out of the sandbox, if this shell may be in one."""
    caller = agent()
    if not caller or not hosts.hooks(caller.host).sandboxed(os.environ):
        return None
    shell = hosts.shell(caller.host)
    return (caller.host, shell) if shell else None


def may_start_programs() -> bool:
    """A daemon, a host or a keeper that a sandbox started would be confined by it."""
    return not is_sandboxed()


def own_session(db: Database) -> Session:
    """The calling agent's. Its key is 0 if it is not stored yet."""
    if not (caller := agent()):
        hint = "Pass --session NAME, or run this from an agent's shell."
        raise UserError("no_session", "No session is named.", hint)
    return sessions.find(db, *caller) or Session(*caller)


def require_store(action: str = "do this", hint: str = ASK_THE_USER) -> None:
    if is_shut_out():
        raise UserError("sandboxed", f"An agent's sandboxed shell cannot {action}.", hint)


def require_right_to_start_daemon() -> None:
    if not may_start_programs():
        raise UserError("sandboxed", "An agent's sandboxed shell cannot do this.", ASK_THE_USER)


def require_right_to_start_tasks() -> None:
    if not may_start_programs():
        message = "An agent's sandboxed shell cannot start a task, which would have more rights."
        raise UserError("sandboxed", message, ASK_THE_USER)


def require_right_to_accept_rights() -> None:
    if agent() or is_sandboxed():
        message = "An agent's shell cannot accept that a session is resumed without its client."
        raise UserError("not_yours_to_accept", message, ASK_THE_USER)


def require_right_to_accept_settings() -> None:
    if agent() or is_sandboxed():
        message = "An agent's shell cannot accept a change to the project's agent settings."
        raise UserError("not_yours_to_accept", message, ASK_THE_USER)


def require_right_to_raise_ceilings() -> None:
    if agent() or is_sandboxed():
        message = "An agent's shell cannot renew or change a ceiling on tokens or cost."
        raise UserError("not_yours_to_grant", message, ASK_THE_USER)


def require_right_to_reach_machines() -> None:
    """A job or a task's check may lack the agent's variables, and still run the agent's code."""
    if agent() or is_sandboxed() or any(name in os.environ for name in _IN_JOB_OR_TASK):
        message = "An agent's shell, a job or a task cannot reach other machines through wakeline."
        raise UserError("not_for_agents", message, ASK_THE_USER)


def require_right_to_cancel_all() -> None:
    if is_shut_out():
        hint = "Leave out --all, to cancel this session's wakes."
        raise UserError("sandboxed", "A sandboxed shell cannot cancel other sessions' wakes.", hint)


def require_own_session(given: str | None, verb: str) -> None:
    """`given` is the value of `--session`."""
    caller = agent()
    if not caller or given is None:
        return
    shell = sandboxed_shell()
    own = (caller.id, shell[1].address(os.environ) if shell else caller.id)
    if not (given and any(name.startswith(given) for name in own)):
        message = f"An agent's shell can only {verb} its own session."
        raise UserError("other_session", message, "Leave out --session.")


def refuse_own_session(db: Database, session: int) -> None:
    """A session takes no wake while its own shell is waiting for that."""
    if agent() and sessions.root_of(db, own_session(db)).key == session:
        message = "An agent's shell cannot wait for its own session to be woken."
        raise UserError("own_session", message, "End your turn instead.")


def require_right_to_speak_for_user(action: str) -> None:
    if is_sandboxed():
        raise UserError("sandboxed", f"An agent's sandboxed shell cannot {action}.", ASK_THE_USER)


def require_own_wakes(asker: Session, owners: set[int]) -> None:
    """For a request from a sandbox. `owners` are the keys of the sessions that it would touch."""
    if owners - {asker.key}:
        message = "A sandboxed shell can only cancel its own session's wakes."
        raise UserError("other_session", message, ASK_THE_USER)


def require_own_schedules(db: Database, owner: Session) -> None:
    if agent() and owner[:3] != sessions.root_of(db, own_session(db))[:3]:
        message = "An agent cannot see or change another session's schedules."
        raise UserError("other_session", message, ASK_THE_USER)


def spare_others_schedules(db: Database, touched: Iterable[Wake]) -> None:
    """The same rule, for the verbs that reach a schedule through its wake."""
    owners = {wake.session for wake in touched if wake.kind == "schedule"}
    if owners and agent() and owners != {sessions.root_of(db, own_session(db)).key}:
        message = "An agent cannot change another session's schedules."
        raise UserError("other_session", message, ASK_THE_USER)


def require_no_subagent(is_subagent: bool) -> None:
    if is_subagent:
        hint = "Ask your parent agent to do this."
        raise UserError("subagent", "A subagent cannot make, list or delete schedules.", hint)
