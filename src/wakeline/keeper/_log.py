"""A log that keeps its start and its end within a cap."""

from __future__ import annotations

from wakeline.system import files

TAIL = 16384  # bytes kept in memory: a wake's worth, even where most are escape codes
_STEP = 65536
_GAP = b"\n[wakeline: output was dropped here, to keep this log within log_cap]\n"


class Log:
    def __init__(self, path: str, cap: int) -> None:
        self._file = open(path, "w+b", buffering=0, opener=files.private)  # noqa: SIM115
        self._cap, self._tail = cap, b""

    def write(self, data: bytes) -> None:
        self._tail = (self._tail + data[-TAIL:])[-TAIL:]
        quarter = self._cap // 4
        try:
            for start in range(0, len(data), quarter):
                piece = data[start : start + quarter]
                if self._file.tell() + len(piece) > self._cap:
                    self._drop_middle(quarter)
                self._file.write(piece)
        except OSError:
            pass  # the disk is full; the job goes on, and the wake still has the tail

    def close(self) -> None:
        self._file.close()

    def tail(self) -> str:
        return self._tail.decode(errors="replace")

    def _drop_middle(self, quarter: int) -> None:
        """In place, so that the log never takes more than its cap, and keeps its path."""
        file, end = self._file, self._file.tell()
        file.seek(quarter)
        target = quarter + (file.write(_GAP) or 0)
        for source in range(end - quarter, end, _STEP):
            file.seek(source)
            piece = file.read(_STEP) or b""
            file.seek(target)
            target += file.write(piece) or 0
        file.truncate(target)
