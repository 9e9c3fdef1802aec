"""`reply` to a finished task: more work on its branch, as a new task in its session."""

import os

from wakeline import hosts
from wakeline.actions import access, callers, queueing, resolver, tasks
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.core.result import Result
from wakeline.core.times import rfc3339
from wakeline.features.api import Context
from wakeline.features.task import ceiling, gate, items, relay, shell_environment, starting
from wakeline.features.task.rounds import Task, TaskSpec
from wakeline.features.task.tasks import in_worktree
from wakeline.store.sessions import SESSIONS
from wakeline.system.environment import storable
from wakeline.system.worktrees.repository import Worktree

_OF_ITS_OWN_WORK = ("start", "rounds", "commits", "left_out")  # in `Task.tree`
_BOUNDS = ("max_tokens", "max_cost")  # in `Task.ceiling`
_SAME_TERMS = ("folder", "label", "mode", "until", "max_rounds", "stall_after", "tool_timeout")


def finished_task(context: Context, given: str) -> Task | None:
    """The last task in the worktree that `given` names, if it has ended."""
    try:
        named = resolver.tasks_named(context.db, given)
    except UserError:
        return None  # the name is tried as a session's next
    if not named or "start" not in named[0].tree:
        return None
    last = in_worktree(context.db, named[0].tree["path"])[-1]
    return last if last.ended_at is not None else None


def add(earlier: Task, text: str) -> Result:
    """It has the earlier task's hosts, flags, check and bounds, and this shell's environment."""
    if ceiling.is_set(earlier.ceiling):  # the new task has as much again
        callers.require_right_to_raise_ceilings()
    Worktree(earlier.tree, os.environ).require()
    with access.changing() as context:
        session = SESSIONS.get(context.db, earlier.session)
        if session.id:
            starting.refuse_second(context.db, session)
        spec = _spec(context, earlier, session, text)
        others = relay.listed(earlier.relay, session)[1:]
        spec, digest = shell_environment.share_for(context, spec, others)
        tree = {name: value for name, value in earlier.tree.items() if name not in _OF_ITS_OWN_WORK}
        more = {
            "tree": {**tree, "start_at": f"refs/heads/{tree['branch']}"},
            "gate": gate.for_more_work(earlier, session),
            "ceiling": {name: value for name, value in earlier.ceiling.items() if name in _BOUNDS},
            "relay": relay.with_answer(earlier.relay, items.last_answer(earlier)),
            "allowed": earlier.allowed,
            "env_digest": digest,
            **(queueing.fields(context.now, 0, None) if earlier.in_queue else {}),
        }
        task = starting.begin(context, spec, "", 0, **more)
        if session.id and session.launch != earlier.launch:
            # Its user has opened it since, and the daemon keeps what they denied it then.
            SESSIONS.update(
                context.db, SESSIONS.get(context.db, task.session), launch=session.launch
            )
    data = {"id": task.id, "host": session.host, "session_id": session.id, "task": task.id}
    lines = [f"That is more work on {tree['branch']}.", *tasks.report(task.id).text.split("\n")[:2]]
    return Result({**data, "due_at": rfc3339(task.created_at)}, "\n".join(lines))


def _spec(context: Context, earlier: Task, session: Session, text: str) -> TaskSpec:
    return TaskSpec(
        context.new_id(),
        text,
        session.host,
        session.home,
        session.cwd,
        earlier.launch,
        session.id,
        session.record,
        env=storable(os.environ, hosts.info(session.host).env_prefixes),
        **{name: getattr(earlier, name) for name in _SAME_TERMS},
    )
