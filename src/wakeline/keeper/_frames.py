"""What a worker in a sandbox tells its keeper: output, progress, and at last the result.

Each frame starts with a key that only the two know, since other sandboxes can write to a FIFO.
"""

from __future__ import annotations

import json
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

    from wakeline.keeper._work import Report

_OUTPUT, _PROGRESS, _RESULT = b"o", b"p", b"r"
_MAX_FRAME = 2**20
_SHAPES = {
    **dict.fromkeys(("exit_code", "signal", "checks", "first_exit_code"), int),
    **dict.fromkeys(("error", "outcome", "output"), str),
    "final": bool,
}


class Sender:
    def __init__(self, stream: IO[bytes], key: str) -> None:
        self._stream, self._key = stream, key.encode()
        self._sending = threading.Lock()

    def output(self, data: bytes) -> None:
        self._send(_OUTPUT, data)

    def progress(self, fields: dict[str, Any]) -> None:
        self._send(_PROGRESS, json.dumps(fields).encode())

    def result(self, fields: dict[str, Any]) -> None:
        self._send(_RESULT, json.dumps(fields).encode())

    def _send(self, kind: bytes, data: bytes) -> None:
        with self._sending:
            self._stream.write(self._key + kind + len(data).to_bytes(4) + data)
            self._stream.flush()


def relay(stream: IO[bytes], key: str, report: Report) -> dict[str, Any] | None:
    """Pass frames on up to the result. None if the stream ends, or makes no sense, before it."""
    while (head := stream.read(len(key) + 5))[:-5] == key.encode():
        kind, size = head[-5:-4], int.from_bytes(head[-4:])
        if size > _MAX_FRAME:
            break
        data = stream.read(size)
        if kind == _OUTPUT:
            report.output(data)
            continue
        try:
            given = json.loads(data).items()
        except (ValueError, AttributeError, RecursionError):
            break
        fields = {name: value for name, value in given if type(value) is _SHAPES.get(name)}
        if kind == _RESULT:
            return fields
        report.progress(fields)
    return None
