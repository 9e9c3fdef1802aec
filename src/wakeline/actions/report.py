"""`report`: what needs the user, and what each woken session has done."""

import os
import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from wakeline import hosts
from wakeline.actions import access, callers, catalogue, looking, naming, needs, resolver, waits
from wakeline.actions.catalogue import Listed
from wakeline.actions.needs import Need
from wakeline.actions.sessions import identity, state_of
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.core.text import one_line
from wakeline.core.times import rfc3339
from wakeline.features.api import Context
from wakeline.features.task import progress, rounds, tasks, trees
from wakeline.features.task.rounds import Task
from wakeline.hosts.values import Answer, Spending, UnreadableRecord
from wakeline.store import sessions, wakes
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS
from wakeline.system import git

Row = dict[str, Any]

DEFAULT_PERIOD = 12 * 3600.0
TYPED_TITLE = 28  # characters of a title that are offered in a command, if they are enough


def report(period: float, given: str | None) -> Row:
    """The value of `report --json`. `period` is in seconds before now."""
    with access.reading() as context:
        since = max(context.now - period, 0)
        if given is None:
            shown = sessions.woken_since(context.db, since)
            others = _possibly_in_need(context, since)
        else:
            shown, others = [_named(context.db, given)], []
        always = {session.key for session in shown}
        found = {s.key: s for s in (*shown, *others) if catalogue.may_read(s)}
        names = _Names(context)
        rows = [
            row
            for session in found.values()
            for row in _row(context, session, names, since, session.key in always)
        ]
        waiting = sum(wake.state in ("waiting", "sending") for wake in wakes.listed(context.db))
    rows.sort(key=lambda row: row["needs_you"] is None)
    return {"since": rfc3339(since), "sessions": rows, "wakes_waiting": waiting}


def _named(db: Database, given: str) -> Session:
    session = sessions.root_of(db, resolver.session_named(db, given))
    if not catalogue.may_read(session):
        message = "An agent's sandboxed shell can only have the report of its own session."
        raise UserError("other_session", message, callers.ASK_THE_USER)
    return session


def _possibly_in_need(context: Context, since: float) -> list[Session]:
    """A wake or an approval counts however old it is. A question or a stop counts for a week."""
    db = context.db
    owed = wakes.listed(db)
    owners = sessions.brief(db, {wake.session for wake in owed})
    keys = [w.session for w in owed if needs.may_need_user(context, w, owners[w.session])]
    keys += [session.key for session in sessions.asking_in_woken_turn(db)]
    left = sessions.left_since(db, min(since, context.now - catalogue.RECENT), catalogue.MOST)
    return [*(SESSIONS.get(db, key) for key in dict.fromkeys(keys)), *left]


def _row(
    context: Context, session: Session, names: "_Names", since: float, always: bool
) -> Iterator[Row]:
    """The session's row. Unless `always`, it has one only if it needs its user."""
    db = context.db
    listed = catalogue.describe(db, session)
    answer, problem = _answer(db, listed)
    is_readable = session.id and not listed.problem and not problem
    has_news = is_readable and listed.last_active_at > session.active_at
    if has_news and not wakes.running(db, session.key):
        session = looking.with_later_turns(session)
    state = state_of(listed)
    wanted = needs.of_session(context, session, state, answer)
    if not wanted and not always:
        return
    spending = _spending(listed, since)
    waited = waits.by_cause(context, session.key, since)
    name = names.to_type(listed) if any(need.remedies for need in wanted) else ""
    task = tasks.newest_of(db, session.key)
    if task and task.ended_at is not None and task.ended_at < session.turn_at:
        task = None  # the session has worked since
    left_by = tasks.that_left(db, session.key)
    yield {
        **identity(listed, naming.short_id(db, session)),
        "state": state,
        "task_state": rounds.shown_state(task) if task else None,
        "task": _task(context, task, session) if task else None,
        "continued_by_task": left_by.id if left_by else None,
        "last_result": session.last_result or None,
        "wakes": len(wakes.open_for(db, session.key)),
        "needs_you": "; ".join(map(_in_words, wanted)) or None,
        "needs": [_need(need, name) for need in wanted],
        "answer": answer.text or None,
        "git": _changes(db, listed.session, since) or None,
        "waited_seconds": round(sum(waited.values()), 1),
        "waited_for": waited,
        "tokens": spending.tokens,
        "cost_usd": None if spending.cost_usd is None else round(spending.cost_usd, 6),
        "problem": one_line(problem or spending.gap) or None,
    }


def _task(context: Context, task: Task, session: Session) -> Row:
    """What the task has come to over all its sessions, and the command that shows its work."""
    is_named = task.label and not task.label.startswith("-")
    name = task.label if is_named and tasks.labelled(context.db, task.label)[0] == task else task.id
    review = f"wakeline task diff {shlex.quote(name)}" if trees.has_worktree(task) else None
    return {**progress.fields(task, session, context.now), "review": review}


def _answer(db: Database, listed: Listed) -> tuple[Answer, str]:
    """The last answer, and what is wrong with the record."""
    try:
        return catalogue.answer_of(db, listed.session), listed.problem
    except UnreadableRecord as error:
        return Answer(), listed.problem or str(error)


def _spending(listed: Listed, since: float) -> Spending:
    session = listed.session
    if not session.id or session.host not in hosts.NAMES:
        return Spending()
    try:
        return hosts.summariser(session.host).spending(session, since)
    except UnreadableRecord as error:
        return Spending(gap=str(error))


def _changes(db: Database, session: Session, since: float) -> Row:
    """What has changed in its folder since its first wake of the period."""
    if not session.cwd:
        return {}
    task = tasks.newest_of(db, session.key) or tasks.that_left(db, session.key)
    if task and task.tree:  # whose `.git` file an agent can write, so git is not asked there
        counts = {"commits": len(task.tree.get("commits", ())), "branch": task.tree["branch"]}
        return {**task.changes, **counts} if task.changes else {}
    first = wakes.first_received(db, session.key, since)
    began = first.started_at if first else since
    start = task.base if task and since <= task.created_at <= began else ""
    changes = git.changes_since(session.cwd, os.environ, began, start)
    return changes and {**changes, "branch": one_line(changes["branch"])}


def _in_words(need: Need) -> str:
    return one_line(f"{need.why}: {need.question}" if need.question else need.why, 1000)


def _need(need: Need, name: str) -> Row:
    commands = [
        {"to": purpose, "run": "wakeline " + words.format(name=need.wake or shlex.quote(name))}
        for purpose, words in need.remedies
    ]
    return {"why": one_line(need.why, 600), "question": need.question or None, "commands": commands}


class _Names:
    """How the report's sessions are named in commands."""

    def __init__(self, context: Context) -> None:
        self._db, self._now = context.db, context.now

    def to_type(self, listed: Listed) -> str:
        """The handiest name that the resolver takes for this session and no other."""
        session = listed.session
        for name in self._candidates(listed):
            # In fish, a backslash is not plain text even within single quotes.
            is_plain = name not in ("", ".") and not name.startswith("-") and "\\" not in name
            if is_plain and self._means(name, session):
                return name
        return session.id or wakes.open_for(self._db, session.key)[0].id

    @cached_property
    def _recent(self) -> list[Listed]:
        return catalogue.recent(self._db, self._now)

    def _candidates(self, listed: Listed) -> Iterator[str]:
        yield listed.label
        # To find an older session by its title, every record would have to be read.
        if any(other.session.key == listed.session.key for other in self._recent):
            title = listed.title or listed.name
            if len(title) > TYPED_TITLE:
                yield title[:TYPED_TITLE].rsplit(" ", 1)[0]
            yield title
        yield naming.short_id(self._db, listed.session)

    def _means(self, name: str, session: Session) -> bool:
        try:
            return resolver.session_named(self._db, name, self._recent).key == session.key
        except UserError:
            return False
