"""Reading the start or the end of a file of JSON lines, for a `Summariser`."""

import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from wakeline.core.model import Json, Session
from wakeline.core.text import one_line
from wakeline.core.wording import tokens_in
from wakeline.hosts.kit import records
from wakeline.hosts.values import Heading, UnreadableRecord

HEAD = 2**20  # bytes in which a first prompt or a title is looked for
MOST = 64 * 2**20  # bytes in which an answer is looked for, and tokens are counted
TITLE_WIDTH = 200
DELETED = "its record was deleted"
DAMAGED = "its record is damaged"
PARTLY_DAMAGED = "a damaged part of its record was skipped"
TOO_LARGE = "its record is too large to read whole"
_BLOCK = 256 * 2**10


def title(text: object) -> str:
    """`text` as a title, or "" if it is a message of wakeline's."""
    if not isinstance(text, str) or text.lstrip().startswith("[wakeline]") or tokens_in(text):
        return ""
    return one_line(text[: 20 * TITLE_WIDTH], TITLE_WIDTH)


@contextmanager
def reading() -> Iterator[None]:
    """Turn whatever a bad record can raise into `UnreadableRecord`."""
    try:
        yield
    except FileNotFoundError as error:
        raise UnreadableRecord(DELETED) from error
    except OSError as error:
        raise UnreadableRecord(f"its record cannot be read ({error.strerror})") from error
    except records.MISSHAPEN as error:
        raise UnreadableRecord(DAMAGED) from error


def written_at(path: str) -> float:
    """When a record last changed. Ask before opening it, since a pipe would never open."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableRecord("its record is not a file")
    return status.st_mtime


def newest_first(
    sessions: Iterable[Session], read: Callable[[Session], Heading | None]
) -> Iterator[Heading]:
    """The headings of sessions that have a file each. `read` gives None for one to leave out."""
    dated = []
    for session in sessions:
        try:
            dated.append((os.stat(session.record).st_mtime, session))
        except OSError:
            continue  # it has gone since it was listed
    for at, session in sorted(dated, key=lambda pair: pair[0], reverse=True):
        try:
            heading = read(session)
        except UnreadableRecord as error:
            heading = Heading(session, "", at, str(error))
        if heading:
            yield heading


def first_rows(file: BinaryIO, *marks: bytes) -> Iterator[Json]:
    """The rows near the start whose line holds one of `marks`."""
    left = HEAD
    while left > 0:
        line = file.readline(left)
        if not line:
            return
        left -= len(line)
        row = _row(line) if any(mark in line for mark in marks) else None
        if row:
            yield row


class LastRows:
    """The rows whose line holds one of `marks`, newest first, within the last `most` bytes."""

    def __init__(self, file: BinaryIO, *marks: bytes, most: int = MOST) -> None:
        self._file, self._marks, self._most = file, marks, most
        self.gap = ""  # why some of the rows so far may be missing

    def __iter__(self) -> Iterator[Json]:
        for line in self._lines():
            if not (line.startswith(b"{") and line.endswith(b"}")):
                self.gap = PARTLY_DAMAGED
            elif any(mark in line for mark in self._marks):
                row = _row(line)
                if row is None:
                    self.gap = PARTLY_DAMAGED
                else:
                    yield row

    def _lines(self) -> Iterator[bytes]:
        end = self._file.seek(0, os.SEEK_END)
        floor = max(end - self._most, 0)
        pieces: list[bytes] = []  # of the line whose start has not been reached, last first
        is_last = True  # what follows the last line break is still being written
        while end > floor:
            start = self._file.seek(max(end - _BLOCK, floor))
            first, *others = self._file.read(end - start).split(b"\n")
            for piece in reversed(others):
                if not is_last:
                    yield from self._joined([*pieces, piece])
                pieces, is_last = [], False
            pieces.append(first)
            end = start
        if floor:
            self.gap = TOO_LARGE
        elif not is_last:
            yield from self._joined(pieces)
        elif pieces:
            self.gap = DAMAGED

    def _joined(self, pieces: list[bytes]) -> Iterator[bytes]:
        if sum(map(len, pieces)) > records.MAX_ROW:
            self.gap = TOO_LARGE
            return
        line = b"".join(reversed(pieces)).strip()
        if line:
            yield line


def _row(line: bytes) -> Json | None:
    try:
        return dict(json.loads(records.loadable(line).decode(errors="replace")))
    except records.MISSHAPEN:
        return None
