"""What a name fits, once the resolver has found it to be neither a task's label nor an id."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from wakeline.actions import callers, catalogue, naming
from wakeline.actions.catalogue import Listed
from wakeline.actions.naming import Fit
from wakeline.core import names
from wakeline.core.errors import UserError
from wakeline.core.model import Session, Wake
from wakeline.core.text import encodable, one_line
from wakeline.store import database, sessions, wakes
from wakeline.store.database import Database
from wakeline.store.sessions import SESSIONS

HERE = "."


class Search:
    """Each method gives the one thing that fits, or None. If several fit, it refuses."""

    def __init__(self, db: Database, given: str, recent: list[Listed] | None = None) -> None:
        """`recent` is the catalogue's, for a caller that has read it already."""
        self._db, self._given, self._known = db, given, recent

    def whole_name(self) -> Session | None:
        """Among the recent sessions."""
        return self._here() if self._given == HERE else self._whole(self._recent)

    def part_of_name(self) -> Session | None:
        """The older sessions can be thousands, so they are read only if no recent one fits."""
        if found := self._part(self._recent):
            return found
        every = catalogue.recent(self._db, time.time(), everything=True)
        return self._whole(every) or self._part(every)

    def labelled_wake(self) -> Wake | None:
        """By a job's label or a schedule's name: the one that is open, else the newest."""
        db, found = self._db, wakes.newest_with_a_label(self._db)
        found = [w for w in found if w.kind != "task" and names.is_label(self._given, w.label)]
        if callers.agent():  # many an agent has a job called "tests"
            own = sessions.root_of(db, callers.own_session(db))
            found = [wake for wake in found if wake.session == own.key]
        owed = [wake for wake in found if wakes.open_from(db, wake.source)]
        if len(owed) > 1:
            fits = [Fit(SESSIONS.get(db, w.session), f"{w.kind} {w.source}") for w in owed]
            raise naming.ambiguous(db, self._given, fits)
        return next(iter(owed or found), None)

    @cached_property
    def _recent(self) -> list[Listed]:
        return self._known or catalogue.recent(self._db, time.time())

    def _here(self) -> Session:
        if found := latest_here(self._db):
            return found
        raise UserError("unknown_session", "This folder has no session.", "See: wakeline sessions")

    def _whole(self, among: Sequence[Listed]) -> Session | None:
        in_this_case = self._one(among, names.is_whole, _names)
        return in_this_case or self._one(among, names.is_whole_in_any_case, _names)

    def _part(self, among: Sequence[Listed]) -> Session | None:
        by_start = self._one(among, names.is_start, _names)
        return by_start or self._one(among, names.is_whole_in_any_case, _folder)

    def _one(
        self,
        among: Sequence[Listed],
        fits: Callable[[str, str], bool],
        names_of: Callable[[Listed], Iterator[str]],
    ) -> Session | None:
        found = [
            listed.session
            for listed in among
            if any(fits(self._given, name) for name in names_of(listed))
        ]
        if len(found) > 1:
            raise naming.ambiguous(self._db, self._given, [Fit(session) for session in found])
        return found[0] if found else None


def latest_here(db: Database) -> Session | None:
    """This folder's latest session, whether or not a hook has reported it."""
    folder = encodable(os.getcwd())

    def first_here(among: Sequence[Listed]) -> Session | None:
        return next((each.session for each in among if each.session.cwd == folder), None)

    return (
        first_here(catalogue.recent(db, time.time()))
        or sessions.latest_in(db, folder)
        or first_here(catalogue.recent(db, time.time(), everything=True))
    )


def to_offer(with_sessions: bool, kinds: Sequence[str]) -> list[str]:
    """For a shell's completion: the recent sessions' names, and the labels of those kinds."""
    now, found = time.time(), []
    with database.opened(read_only=True) as db:
        for listed in catalogue.recent(db, now) if with_sessions else ():
            name = listed.label or listed.title or listed.name
            # A command would take such a name for an option.
            found.append(naming.short_id(db, listed.session) if name.startswith("-") else name)
        labels = [wake.label for wake in wakes.newest_with_a_label(db) if wake.kind in kinds]
    found += [label for label in map(one_line, labels[: catalogue.MOST]) if label[:1] != "-"]
    return list(dict.fromkeys(filter(None, found)))


def _names(listed: Listed) -> Iterator[str]:
    """Not `listed.name`, where that is cut short: two long titles can differ only at the end."""
    yield listed.label
    yield listed.title or ("" if listed.label else listed.name)


def _folder(listed: Listed) -> Iterator[str]:
    yield names.project(listed.session.cwd)
