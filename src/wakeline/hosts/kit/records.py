"""Following a record that is a file of JSON lines, from a cursor or from its end, never whole."""

import binascii
import json
import logging
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, BinaryIO, ClassVar

from wakeline.core.events import Event, Progress, Quota, Received, TurnStarted
from wakeline.core.model import Json, Session
from wakeline.hosts.values import Observation

TAIL = 256 * 2**10  # read at first sight, and when far behind
BATCH = 4 * 2**20  # read in one look
MAX_ROW = 16 * 2**20  # a longer row is skipped
MAX_BRACKETS = 10**6  # and so is one with more, which could take 700 MiB to load
MAX_DEPTH = 100  # of a value that is stored
MARKED = 256  # bytes before the cursor, by which it knows its file again
MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)

_log = logging.getLogger("wakeline")

Seed = tuple[re.Pattern[bytes], Callable[[Json], object]]


class Reader:
    """Turns one host's rows into events. `state` is kept in the cursor between looks."""

    # What the end of a record may not show. The last row that matches each is fed first.
    SEEDS: ClassVar[tuple[Seed, ...]] = ()

    def __init__(self, session: Session) -> None:
        self.session = session
        self.state: dict[str, Any] = dict(session.cursor or {})
        self.fields: dict[str, Any] = {}

    def feed(self, row: Json) -> Iterable[Event]:
        raise NotImplementedError

    def current(self, field: str) -> Any:
        return self.fields.get(field, getattr(self.session, field))

    def pin(self, **values: object) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        self.fields["pins"] = {**self.current("pins"), **shallow(given)}


def follow(reader: Reader, path: str, skip: bool) -> Observation:
    with open(path, "rb") as file:
        return follow_in(file, reader, path, skip)


def follow_in(file: BinaryIO, reader: Reader, path: str, skip: bool) -> Observation:
    """Go on from the cursor if `file` is the same record, wherever it lies now, else afresh."""
    session, events = reader.session, list[Event]()
    size = file.seek(0, os.SEEK_END)
    rewritten = not _fits(file, reader, path, size)
    position = 0 if rewritten else reader.state.get("position", 0)
    far_behind = size - position > BATCH
    jump = (skip and (far_behind or not position)) or (rewritten and far_behind)
    lines: list[bytes] = []
    if jump:
        floor, position = position, _line_start(file, size - TAIL)
        lines = _seeds(file, reader.SEEDS, floor, position)
    fresh, position = read_lines(file, position, size)
    for line in lines + fresh:
        events += _feed(reader, line, path)
    more = bool(fresh) and position < size
    if position < size and not more and session.presence == "closed":
        reader.fields["warning"] = f"the last row of {path} is half written"
    if jump:  # earlier turns are over and done with
        last = max((i for i, e in enumerate(events) if isinstance(e, TurnStarted)), default=0)
        reader.fields.update(earlier_progress(events[:last]))
        events = [e for i, e in enumerate(events) if i >= last or isinstance(e, (Received, Quota))]
    if rewritten:
        events = [event for event in events if event.at > session.active_at]
    cursor = {**reader.state, "position": position, "mark": mark(file, position)}
    return Observation(events, {**reader.fields, "record": path, "cursor": cursor}, more=more)


def _fits(file: BinaryIO, reader: Reader, path: str, size: int) -> bool:
    """Whether the cursor was made in this file, or in one that began the same."""
    position = reader.state.get("position", 0)
    if not position:
        return True
    if "mark" not in reader.state:  # the cursor of an earlier release
        same_name = os.path.basename(path).startswith(os.path.basename(reader.session.record))
        return same_name and position <= size
    return bool(position <= size and reader.state["mark"] == mark(file, position))


def mark(file: BinaryIO, position: int) -> int:
    start = file.seek(max(position - MARKED, 0))
    return binascii.crc32(file.read(position - start))


def _feed(reader: Reader, line: bytes, path: str) -> list[Event]:
    """A row's events. Only a line that is no JSON object is known to be the record's fault."""
    try:
        row = json.loads(line.decode("utf-8-sig", "replace"))
    except MISSHAPEN:
        row = None
    if not isinstance(row, dict):
        reader.fields["warning"] = f"a damaged row of {path} was skipped"
        return []
    try:
        return list(reader.feed(row))
    except MISSHAPEN as error:
        cause = string(f"{type(error).__name__}: {error}")[:200]
        warning = f"wakeline failed on a row of {path} and skipped it ({cause})"
        if not reader.fields.get("warning", "").startswith("wakeline"):  # one trace for each look
            _log.info("failed on a row of %s", path, exc_info=error)
        reader.fields["warning"] = warning
        return []


def earlier_progress(skipped: Iterable[Event]) -> dict[str, float]:
    """The field of a session which says that a model has answered it, in turns that are skipped."""
    times = [event.at for event in skipped if isinstance(event, Progress)]
    return {"progress_at": times[-1]} if times else {}


def read_lines(file: BinaryIO, position: int, size: int) -> tuple[list[bytes], int]:
    """A batch of the whole lines after `position`, and the position after them."""
    lines, stop = [], min(size, position + BATCH)
    file.seek(position)
    while position < stop:
        line = rest = file.readline(MAX_ROW)
        while len(rest) == MAX_ROW and not rest.endswith(b"\n"):
            line, rest = b"", file.readline(MAX_ROW)
        if not rest.endswith(b"\n"):
            break
        position = file.tell()
        lines.append(loadable(line))
    return lines, position


def loadable(line: bytes) -> bytes:
    """The line, or an empty row in place of one that is blank or too crowded."""
    crowded = len(line) > MAX_BRACKETS and line.count(b"[") + line.count(b"{") > MAX_BRACKETS
    return line if line.strip() and not crowded else b"{}"


def _blocks_backward(file: BinaryIO, floor: int, end: int) -> Iterator[tuple[int, bytes]]:
    while end > floor:
        start = max(floor, end - TAIL)
        file.seek(start)
        yield start, file.read(end - start + 64)  # overlapped, for a match across two blocks
        end = start


def _line_start(file: BinaryIO, position: int) -> int:
    for start, block in _blocks_backward(file, 0, position):
        if (index := block.rfind(b"\n", 0, position - start)) >= 0:
            return start + index + 1
    return 0


def _seeds(file: BinaryIO, seeds: Iterable[Seed], floor: int, tail: int) -> list[bytes]:
    size = file.seek(0, os.SEEK_END)
    found = dict(filter(None, (last_match(file, seed, floor, size) for seed in seeds)))
    return [line for start, line in sorted(found.items()) if start < tail]


def last_match(file: BinaryIO, seed: Seed, floor: int, size: int) -> tuple[int, bytes] | None:
    pattern, wanted = seed
    tried = size
    for start, block in _blocks_backward(file, floor, size):
        for match in reversed(list(pattern.finditer(block))):
            if start + match.start() >= tried:
                continue
            file.seek(tried := _line_start(file, start + match.start()))
            line = loadable(file.readline(MAX_ROW))
            try:
                if wanted(json.loads(line)):
                    return tried, line
            except MISSHAPEN:
                pass
    return None


def changed_since(
    folder: str, since: float, depth: int, suffixes: tuple[str, ...] = (".jsonl",)
) -> Iterator[str]:
    """The records exactly `depth` folders below `folder` that were written since then."""
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if depth:
                    yield from changed_since(entry.path, since, depth - 1, suffixes)
                elif entry.name.endswith(suffixes) and entry.stat().st_mtime >= since:
                    yield entry.path
    except (FileNotFoundError, NotADirectoryError):
        pass


def moment(row: Json) -> float:
    return instant(datetime.fromisoformat(row["timestamp"]).timestamp())


def instant(value: object) -> float:
    if (at := epoch(value)) is None:
        raise ValueError("not a time")
    return at


def epoch(value: object) -> float | None:
    """A reset time as a record gives it, if it is one."""
    return float(value) if isinstance(value, (int, float)) and 0 < value < 1e10 else None


def percent(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("not a percentage")
    return float(value)


def count(value: Any) -> int:
    if not 0 <= value < 1e12:
        raise ValueError("not a count")
    return int(value)


def string(value: Any) -> str:
    """JSON can hold a NUL or half of a surrogate pair, which a path or the store cannot."""
    return re.sub(r"[\x00\ud800-\udfff]", "\ufffd", value)


def shallow(value: Json) -> Json:
    """A value that was only just read here could fail to load from the store."""
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        groups = (v.values() if isinstance(v, dict) else v for v in level)
        if not (level := [v for group in groups for v in group if isinstance(v, (dict, list))]):
            return value
    raise ValueError("nested too deeply")


def first_rows(path: str) -> Iterator[Json]:
    """The rows of a short record. A long one has done some work, and gives none."""
    with open(path, "rb") as file:
        size = file.seek(0, 2)
        lines = read_lines(file, 0, size)[0] if size <= BATCH else []
    for line in lines:
        try:
            yield dict(json.loads(line))
        except MISSHAPEN:
            continue
