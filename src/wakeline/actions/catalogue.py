"""The sessions that a person may mean, and what each is called.

Titles and answers can quote a prompt. They are read from the host each time that they are shown,
and must never be stored, logged or sent in a notification.
"""

import os
import re
from itertools import islice
from typing import NamedTuple

from wakeline import hosts
from wakeline.actions import callers
from wakeline.core import names
from wakeline.core.model import Session
from wakeline.core.text import one_line, plain
from wakeline.features.task import tasks, wording
from wakeline.hosts.values import Answer, Heading, UnreadableRecord
from wakeline.store import sessions
from wakeline.store.database import Database
from wakeline.system import homes

RECENT = 7 * 86400  # seconds for which a session is listed
MOST = 50  # recent sessions, not counting those that are owed something
NAME_WIDTH = 60


class Listed(NamedTuple):
    session: Session  # its key is 0 if the store does not know it
    label: str  # of its newest task that has one
    title: str  # the host's own, as one plain line, or ""
    last_active_at: float
    problem: str = ""  # why its record cannot be read

    @property
    def name(self) -> str:
        return one_line(self.label or self.title, NAME_WIDTH) or names.project(self.session.cwd)


def recent(db: Database, now: float, everything: bool = False) -> list[Listed]:
    """The root sessions of every host and home, newest first.

    Those with an open wake or task are always among them, however old.
    """
    return recent_and_problems(db, now, everything)[0]


def recent_and_problems(
    db: Database, now: float, everything: bool = False
) -> tuple[list[Listed], list[str]]:
    """`recent`, and a sentence for each home whose sessions cannot be listed."""
    since, most = (0, None) if everything else (now - RECENT, MOST)
    headings: list[Heading] = []
    problems = []
    for host, home in _homes(db):
        try:
            headings += islice(hosts.summariser(host).roots(home, since), most)
        except (UnreadableRecord, OSError) as error:
            problems.append(one_line(f"{hosts.info(host).title}'s sessions are missing: {error}"))
    headings.sort(key=lambda heading: heading.last_active_at, reverse=True)
    found = {}
    for heading in headings[:most]:
        identity = heading.session[:3]
        found[identity] = _listed(db, sessions.find(db, *identity) or heading.session, heading)
    # The host no longer lists a session whose record is gone.
    known = sessions.woken_since(db, since, -1 if everything else MOST)
    for session in [*sessions.with_open_wake_or_task(db), *known]:
        if session[:3] not in found:
            found[session[:3]] = describe(db, session)
    newest_first = sorted(found.values(), key=lambda listed: listed.last_active_at, reverse=True)
    return newest_first, problems


def describe(db: Database, session: Session) -> Listed:
    """One session as `recent` would list it."""
    heading = Heading(session, "", session.active_at or session.stirred_at)
    if session.id and session.host in hosts.NAMES:
        try:
            heading = hosts.summariser(session.host).heading(session)
        except UnreadableRecord as error:
            is_unused = session.presence in ("idle", "busy") and not session.turn_at
            heading = heading._replace(problem="" if is_unused else str(error))
    return _listed(db, session, heading)


def name_of(db: Database, session: Session) -> str:
    """Its task's label, else the host's title, else its folder."""
    return one_line(tasks.label_of(db, session.key), NAME_WIDTH) or describe(db, session).name


def last_answer(db: Database, session: Session) -> str:
    """What the model last said, as plain text, or "" if that cannot be read."""
    try:
        return answer_of(db, session).text
    except UnreadableRecord:
        return ""


def answer_of(db: Database, session: Session) -> Answer:
    """The same with its time. Raises `UnreadableRecord`."""
    if not session.id or session.host not in hosts.NAMES or not may_read(session):
        return Answer()
    answer = hosts.summariser(session.host).answer(session)
    text = plain(answer.text).strip()
    if tasks.newest_of(db, session.key):
        # The task's own code may be that of a later round by now.
        for code in re.findall(r"\b[0-9a-f]{8}\b", text[-40:])[-1:]:
            text = wording.without_signal(text, code)
    return answer._replace(text=text)


def may_read(session: Session) -> bool:
    """A sandboxed shell is shown the title and the answers of its own session only."""
    return not callers.is_sandboxed() or callers.agent() == session[:3]


def _listed(db: Database, session: Session, heading: Heading) -> Listed:
    return Listed(
        session._replace(cwd=session.cwd or heading.session.cwd),
        one_line(tasks.label_of(db, session.key)),
        heading.title if may_read(session) else "",
        heading.last_active_at,
        one_line(heading.problem),
    )


def _homes(db: Database) -> list[tuple[str, str]]:
    places = [(home.host, home.path) for home in homes.known()]
    places += [(host, hosts.info(host).default_home(os.environ)) for host in hosts.NAMES]
    places += sessions.homes(db)
    return [(host, home) for host, home in dict.fromkeys(places) if host in hosts.NAMES]
