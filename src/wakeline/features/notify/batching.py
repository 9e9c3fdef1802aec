"""Telling the user what history has gained, in batches.

The cursor moves before a message is sent, so that a crash has no event told twice. For one that
needs the user it moves afterwards, since to hear that twice is better than not at all.
"""

from functools import partial

from wakeline.core.holds import applies
from wakeline.core.model import NEEDS_PERSON, Entry, Session
from wakeline.core.names import project
from wakeline.features.api import Chore, Runtime
from wakeline.features.continues.rule import CONTINUES, left_alone
from wakeline.features.limit import holds
from wakeline.features.notify import wording
from wakeline.features.notify.wording import Notice
from wakeline.features.task.tasks import TASKS
from wakeline.store import history, wakes
from wakeline.store.database import get_meta, set_meta
from wakeline.store.sessions import BRIEF_SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import notifications
from wakeline.system.notifications import Channel

QUIET = 2.0  # a batch goes once nothing has joined it for this long
LONGEST = 10.0  # or once it is this old
LONGEST_RESUMING = 120.0  # the sessions of one reset start a few at a time
RECENT = 60.0  # what is older at the first start is not news
_WARNINGS = ("attention", "unresumable", "unplaced", "held", "keep_open")
_AS_THEY_ARE = (*_WARNINGS, "task_done", *NEEDS_PERSON)
_NEWS = (*_AS_THEY_ARE, "limited", "delivered", "cancelled", "queue_ended")


class Notifying(Chore):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._in_rounds = {kind.name for kind in self.context.kinds.values() if kind.in_rounds}
        self._read: int | None = None  # the last entry that has been looked at
        self._told = 0  # the last entry that is in no batch still to be sent
        self._urgent: set[str] = set()  # the labels of the sendings that the cursor waits for
        self._batch: list[Notice] = []
        self._resets: dict[str, float] = {}  # those that the batch announces
        self._first = self._last = 0.0  # when the batch began, and when it last grew

    def tick(self) -> None:
        now = self.context.now
        self._gather(now)
        if self._batch and self._is_ready(now):
            self._send(now)
        self.pending = bool(self._batch)
        self.next_at = now + QUIET / 2 if self._batch else None

    def _gather(self, now: float) -> None:
        if self._read is None:
            self._read = self._cursor(now)
        entries = history.after(self.db, self._read, _NEWS)
        if not entries:
            return
        self._read = entries[-1].id
        found = list(filter(None, map(self._notice, entries))) if self._channels() else []
        if found:
            self._first, self._last = self._first if self._batch else now, now
            self._batch += found
        elif not self._batch:
            self._told = self._read
            self._move_cursor()

    def _move_cursor(self) -> None:
        self._urgent &= self.runtime.working
        if not self._urgent:
            set_meta(self.db, "notified", self._told)

    def _cursor(self, now: float) -> int:
        if (cursor := get_meta(self.db, "notified")) is None:
            cursor = history.last_id_before(self.db, now - RECENT)
            set_meta(self.db, "notified", cursor)
        return int(cursor)

    def _notice(self, entry: Entry) -> Notice | None:
        if entry.what == "queue_ended":
            return Notice(entry.what, entry.detail)  # which is only counts
        if (
            entry.what == "task_done"
            and (task := TASKS.find(self.db, entry.wake))
            and task.in_queue
        ):
            return None  # the end of the queue is told instead
        if not (session := BRIEF_SESSIONS.find(self.db, entry.session)):
            return Notice("trouble", "wakeline itself") if entry.what == "attention" else None
        notice = Notice(entry.what, project(session.cwd), session.key)
        if entry.what in _AS_THEY_ARE:
            return notice
        if entry.what == "limited":
            return self._limited(entry, session, notice)
        return notice._replace(what="resumed") if self._resumed(entry, session) else None

    def _limited(self, entry: Entry, session: Session, notice: Notice) -> Notice | None:
        """Each reset is announced once, however many sessions and prompts run into it."""
        limits = holds.on(self.db, holds.account_of(session))
        if not limits or left_alone(session, self.context.settings):
            return None
        # A limit on some other model says nothing about when this session goes on.
        stopped_by = max(limits, key=lambda hold: hold.seen_at).model
        bearing = [hold for hold in limits if applies(hold.model, session.model, stopped_by)]
        hold = max(bearing, key=lambda hold: hold.until or 0)
        until, name = hold.until or 0, " ".join(["announced", *holds.account_of(hold), hold.model])
        if until <= entry.at or until == get_meta(self.db, name):
            return None
        self._resets[name] = until
        return notice._replace(until=until)

    def _resumed(self, entry: Entry, session: Session) -> bool:
        """A job's or a schedule's wake is routine, and so is a task's unless a limit held it."""
        if entry.what == "cancelled":  # as when the host has continued by itself
            wake = WAKES.find(self.db, entry.wake) if entry.kind == "limit" else None
            return wake is not None and session.progress_at > wake.created_at
        if entry.kind in self._in_rounds:
            before = history.before(self.db, entry, ("limited", "delivered"))
            return before is not None and before.what == "limited"
        return entry.kind in CONTINUES

    def _is_ready(self, now: float) -> bool:
        age, quiet = abs(now - self._first), abs(now - self._last) >= QUIET
        if any(notice.what != "resumed" for notice in self._batch):
            return quiet or age >= LONGEST
        more = wakes.kinds_on_their_way(self.db) & {"limit", *self._in_rounds}
        return (quiet and not more) or age >= LONGEST_RESUMING

    def _send(self, now: float) -> None:
        batch, self._batch = self._batch, []
        self._told = self._read or 0
        while self._resets:
            set_meta(self.db, *self._resets.popitem())
        message = wording.compose(batch, now)
        if not message.urgent or not self._channels():
            self._move_cursor()
        for channel in self._channels():
            work = partial(self.runtime.world.notify, channel, message)
            label = f"notify {self._read} {channel.name}"
            self.runtime.plan(label, work, partial(self._sent, channel))
            if message.urgent:
                self._urgent.add(label)

    def _sent(self, channel: Channel, problem: str | Exception) -> None:
        self._move_cursor()
        if problem:
            self.context.log(None, "unnotified", f"{channel.name}: {problem}")

    def _channels(self) -> list[Channel]:
        settings = self.context.settings
        desktop = settings.notify_desktop and not notifications.no_desktop()
        return notifications.channels(desktop, settings.notify_urls)
