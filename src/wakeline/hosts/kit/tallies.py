"""Counting the tokens in a session's files of JSON lines, going on from a cursor."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, NamedTuple

from wakeline.core.model import Json
from wakeline.hosts.kit import records, summaries

REMEMBERED = 200  # answers; a host writes one again only while it is recent


class Use(NamedTuple):
    """What a row says of one answer of a model."""

    answer: str  # its id
    at: float
    tokens: int
    is_copy: bool = False  # of another session's, as a fork begins with


class Place(NamedTuple):
    """How far one file has been counted."""

    position: int
    mark: int
    size: int  # on the disk
    at: float  # of its last answer


class Tally(ABC):
    """A host's subclass reads its rows. An answer counts once, at its highest figure."""

    WANTED: re.Pattern[bytes]  # in the line of every row that matters

    def __init__(self, since: float, cursor: Json) -> None:
        self.since = since
        self.tokens: int = cursor.get("tokens", 0)
        self.gap: str = cursor.get("gap", "")
        self._answers: dict[str, int] = dict(cursor.get("answers", {}))
        self._places = {name: Place(*place) for name, place in cursor.get("places", {}).items()}

    @abstractmethod
    def use_in(self, row: Json, path: str) -> Use | None: ...

    def begin(self, file: BinaryIO, path: str, position: int) -> None:
        """A file is about to be read for the first time, from `position`."""
        return

    def note(self, row: Json, path: str, use: Use | None) -> None:
        """Hears of each wanted row, in order."""
        return

    def cursor(self) -> dict[str, Any]:
        return {
            "tokens": self.tokens,
            "gap": self.gap,
            "answers": dict(list(self._answers.items())[-REMEMBERED:]),
            "places": {name: list(place) for name, place in self._places.items()},
        }

    def count(self, path: str, opened: Callable[[str], AbstractContextManager[BinaryIO]]) -> None:
        """Add what is new in the file, which is known by its name wherever it lies."""
        name, size = os.path.basename(path).partition(".")[0], os.path.getsize(path)
        place = self._places.get(name)
        if place and place.size == size:
            return
        with opened(path) as file:
            end, at = file.seek(0, os.SEEK_END), place.at if place else self.since
            if not place:
                position = self._start(file, path, end, at)
                self.begin(file, path, position)
            elif place.position <= end and place.mark == records.mark(file, place.position):
                position = place.position
            else:  # the host has written it anew
                position = self._start(file, path, end, at)
            while position < end:
                lines, position = records.read_lines(file, position, end)
                if not lines:
                    break  # the rest is still being written
                at = max([at, *(use.at for use in self._take(lines, path))])
            self._places[name] = Place(position, records.mark(file, position), size, at)

    def _start(self, file: BinaryIO, path: str, end: int, since: float) -> int:
        """The position after the last answer that is older than `since`."""

        def is_older(row: Json) -> bool:
            use = self.use_in(row, path)
            return use is not None and (use.at < since or use.is_copy)

        floor = max(end - summaries.MOST, 0)
        found = records.last_match(file, (self.WANTED, is_older), floor, end)
        if found:
            return found[0] + len(found[1])
        if floor:
            self.gap = summaries.TOO_LARGE
        return floor

    def _take(self, lines: list[bytes], path: str) -> Iterator[Use]:
        for line in map(bytes.strip, lines):
            if line.startswith(b"{") and line.endswith(b"}") and not self.WANTED.search(line):
                continue
            try:
                row = json.loads(line.decode(errors="replace"))
                use = self.use_in(row, path)
                self.note(row, path, use)
            except records.MISSHAPEN:
                self.gap = self.gap or summaries.PARTLY_DAMAGED
                continue
            if use and not use.is_copy:
                before = self._answers.get(use.answer, 0)
                self._answers[use.answer] = max(use.tokens, before)
                self.tokens += max(use.tokens - before, 0)
                yield use
