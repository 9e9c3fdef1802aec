"""Keeping a new session from loading project settings that an earlier agent has written."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

from wakeline import hosts
from wakeline.core.model import Json, Session
from wakeline.core.names import is_under
from wakeline.core.text import one_line
from wakeline.features.api import Context
from wakeline.features.task import journal, relay, tasks
from wakeline.features.task.errands import Errand, Moment
from wakeline.features.task.rounds import Step, Task
from wakeline.features.task.tasks import TASKS
from wakeline.hosts.kit import project_files
from wakeline.hosts.kit.project_files import Fingerprints
from wakeline.store.sessions import SESSIONS

_MOST_NAMED = 3  # in the reason; the task's log names more


class Watch(TypedDict, total=False):
    """`Task.gate["settings"]`, for a task that starts a session where an agent has worked."""

    top: str  # of its worktree, or of the user's own checkout
    trusted: Fingerprints  # the user's own, once they are known
    originals: Fingerprints  # of the rules to be copied, if an agent works in the user's checkout
    resumes: bool  # it starts in the session of an earlier task
    changed: Fingerprints  # those that it is blocked by; "" stands for a file that is gone
    accepted: bool  # the user has accepted `changed`


class Compare(Errand):
    name = "settings"
    doing = "comparing the project's agent settings with yours"

    def is_needed(self, task: Task, moment: Moment) -> bool:
        is_new = moment == "new_session" or (moment == "start" and not _watch(task).get("resumes"))
        return is_new and "settings" in task.gate

    def spec(self, context: Context, task: Task) -> dict[str, Any]:
        session = SESSIONS.get(context.db, task.session)
        listed = relay.listed(task.relay, session)
        places = project_files.loaded_by_any(listed, _subfolder(task, session))
        where = {"top": _watch(task)["top"], "places": places, "tree": dict(task.tree)}
        return {"kind": "host_settings", "env": task.env, **where}

    def finish(
        self, context: Context, task: Task, result: dict[str, Any]
    ) -> tuple[Task, Step | None]:
        if "error" in result:
            why = one_line(result["error"], 400).rstrip(".")
            return task, Step("blocked", f"the project's agent settings could not be read: {why}")
        session, found = SESSIONS.get(context.db, task.session), result["found"]
        trusted = self._trusted(task, result)
        places = project_files.loaded_by(session, _subfolder(task, session))
        changed = {
            path: found.get(path, "")
            for path in sorted({*found, *trusted})
            if found.get(path, "") != trusted.get(path, "") and project_files.is_in(path, places)
        }
        watch = Watch(top=_watch(task)["top"], trusted=trusted, changed=changed)
        task = task._replace(gate={**task.gate, "settings": watch})
        if not changed:
            return task, None
        journal.write(context, task.id, "These differ from your own:\n" + "\n".join(changed))
        return task, Step("blocked", _reason(task, session))

    def _trusted(self, task: Task, result: dict[str, Any]) -> Fingerprints:
        """Only the very files that the user was told of are accepted, and only as they were."""
        watch, found = _watch(task), result["found"]
        trusted: Fingerprints = watch.get("trusted", result.get("base", found))
        told = watch["changed"] if watch.get("accepted") else {}
        return trusted | {path: mark for path, mark in told.items() if found.get(path, "") == mark}


class ComparePrepared(Compare):
    """What `--prepare` writes is the user's own, unless it has run an agent's code."""

    name = "prepared_settings"

    def is_needed(self, task: Task, moment: Moment) -> bool:
        return moment == "start" and "settings" in task.gate and "prepare" in task.gate

    def _trusted(self, task: Task, result: dict[str, Any]) -> Fingerprints:
        return super()._trusted(task, result) if task.gate.get("agents_tree") else result["found"]


def as_it_stands(sessions: Sequence[Session], tree: Json) -> Watch:
    """The settings in the user's own checkout, before an agent works there. May raise OSError."""
    if tree:
        rules = project_files.rules_of(sessions, tree["subfolder"])
        return Watch(top=tree["path"], originals=project_files.contents(tree["checkout"], rules))
    top = top_of(sessions[0].cwd)
    subfolder = os.path.relpath(os.path.realpath(sessions[0].cwd), top)
    places = project_files.loaded_by_any(sessions, subfolder)
    return Watch(top=top, trusted=project_files.fingerprints(top, places))


def guard_the_queue(context: Context, starting: Task) -> None:
    """Before a task works in the user's own checkout: it may have overtaken some queued there."""
    for task in [] if starting.tree else tasks.queued_unguarded(context.db):
        session = SESSIONS.get(context.db, task.session)
        checkout = task.tree.get("checkout") or top_of(session.cwd)
        if task.id == starting.id or not is_under(starting.folder, checkout):
            continue
        try:
            watch = as_it_stands(relay.listed(task.relay, session), task.tree)
        except OSError:  # so nothing that is found later counts as the user's
            watch = Watch(top=task.tree.get("path", checkout), trusted={})
        inherits = {} if task.tree or "prepare" not in task.gate else {"agents_tree": True}
        gate = {**task.gate, **inherits, "settings": {**_watch(task), **watch}}
        TASKS.update(context.db, task, gate=gate)


def top_of(cwd: str) -> str:
    folder = Path(cwd).resolve()
    tops = (above for above in (folder, *folder.parents) if (above / ".git").exists())
    return str(next(tops, folder))


def for_worktree(context: Context, task: Task) -> dict[str, Any]:
    """For the keeper that makes it: the places to take fingerprints of, and those with rules."""
    listed = relay.listed(task.relay, SESSIONS.get(context.db, task.session))
    subfolder = task.tree["subfolder"]
    places = project_files.loaded_by_any(listed, subfolder) if "settings" in task.gate else []
    rules = project_files.rules_of(listed, subfolder)
    return {"places": places, "rules": rules, "originals": _watch(task).get("originals")}


def blocking(task: Task) -> list[str]:
    """The changed files that the task waits for its user to judge."""
    return list(_watch(task).get("changed", ())) if task.state == "blocked" else []


def accepted(task: Task) -> Task:
    return task._replace(gate={**task.gate, "settings": {**_watch(task), "accepted": True}})


def _watch(task: Task) -> Watch:
    return cast(Watch, task.gate.get("settings", {}))


def _subfolder(task: Task, session: Session) -> str:
    return os.path.relpath(os.path.realpath(session.cwd), _watch(task)["top"])


def _reason(task: Task, session: Session) -> str:
    paths, title = list(_watch(task)["changed"]), hosts.info(session.host).title
    named = ", ".join(one_line(path, 80) for path in paths[:_MOST_NAMED])
    if len(paths) > _MOST_NAMED:
        named += f" and {len(paths) - _MOST_NAMED} more"
    return (
        f"{title} would load settings that are not as you left them: {named}, in "
        f"{_watch(task)['top']}; read them or put them back, then run `wakeline now {task.id}`, "
        "which accepts the change"
    )
