"""`top --everywhere`: the rows of all machines, and keys that act on the row's own."""

import os
import sys
from collections.abc import Callable, Sequence

from wakeline.actions import status, top
from wakeline.actions.status import Row
from wakeline.cli._top_keys import Source
from wakeline.hosts.values import Command
from wakeline.machines import everywhere, remedies
from wakeline.machines.everywhere import Reply
from wakeline.machines.watching import Watch


def as_json(limit: float) -> Row:
    return everywhere.merge("top", _ask_once(limit))


def _ask_once(limit: float) -> list[Reply]:
    return everywhere.ask_all("top", (), lambda: top.overview(status.TITLES_IN_JSON), limit)


def to_draw(replies: Sequence[Reply]) -> Row:
    """Merged, with all that is amiss as `problems`. A missing machine comes first."""
    data = everywhere.merge("top", replies)
    data["history"] = sorted(data["history"], key=lambda row: row["at"])[-top.EVENTS :]
    data["problems"] = [f"{reply.title}: {reply.error}" for reply in replies if reply.error]
    for reply in replies:
        for problem in () if reply.error else top.problems(reply.data):
            text = remedies.aimed_at(reply.machine, problem) if reply.machine else problem
            data["problems"].append(f"{reply.title}: {text}")
    return data


class Everywhere(Source):
    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._watch: Watch | None = None

    def once(self) -> Row:
        return to_draw([everywhere.for_screen(reply) for reply in _ask_once(self._limit)])

    def latest(self) -> Row:
        return to_draw([everywhere.ask_here(top.overview), *self._watching().latest()])

    def last_answer(self, row: Row) -> str:
        if not row["machine"]:
            return super().last_answer(row)
        return self._watching().last_answer(row["machine"], row["id"])

    def send_now(self, row: Row) -> str:
        if not row["machine"]:
            return super().send_now(row)
        return self._watching().run(row["machine"], ["now", row["id"]])

    def cancel(self, row: Row) -> str:
        if not row["machine"]:
            return super().cancel(row)
        return self._watching().run(row["machine"], ["cancel", row["id"]])

    def attach(self, row: Row, say: Callable[[str], None]) -> Command:
        if not row["machine"]:
            return super().attach(row, say)
        words = ["-P", "-m", "wakeline", "--on", row["machine"], "attach", row["id"]]
        return Command([sys.executable, *words], dict(os.environ), os.getcwd())

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    def _watching(self) -> Watch:
        self._watch = self._watch or Watch(self._limit)
        return self._watch
