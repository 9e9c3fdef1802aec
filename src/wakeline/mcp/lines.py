"""Lines from a descriptor, in bounded memory."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

MAX_LINE = 4 * 2**20
_CHUNK = 2**16
_TAIL = 512


def read(descriptor: int, when_drained: Callable[[], None]) -> Iterator[tuple[bytearray, bool]]:
    """Each line, and whether it is whole. Of one that is too long, only the two ends are kept.

    `when_drained` is called before each read at which this process holds no unanswered input.
    """
    line, whole = bytearray(), True
    while True:
        if not line:
            when_drained()
        chunk = os.read(descriptor, _CHUNK)
        for index, part in enumerate((chunk or b"\n").split(b"\n")):
            if index:
                if line and not line.isspace():
                    yield line, whole
                line, whole = bytearray(), True
            line += part
            if len(line) > MAX_LINE or not whole:
                del line[_CHUNK:-_TAIL]
                whole = False
        if not chunk:
            return
