"""The `retry-after` of a refused request, which Copilot writes only to its process's log."""

import json
import os
from collections.abc import Iterator
from datetime import datetime

from wakeline.core.model import Session
from wakeline.hosts.kit import records

_REFUSAL = b"Model provider request failed "
_MOST_READ = 64 * 2**20  # of the end of one log


def retry_at(session: Session, status: int, asked_at: float, failed_at: float) -> float | None:
    """When the provider said to try again, if it refused the session between those times."""
    found: list[tuple[float, float | None]] = []
    # A file's time of change can lag behind the clock.
    for path in records.changed_since(_folder(session), asked_at - 2, 0, (".log",)):
        try:
            found += _refusals(path, session.id, status)
        except OSError:
            continue  # Copilot removes old logs
    in_time = [refusal for refusal in found if asked_at <= refusal[0] <= failed_at]
    return max(in_time, key=lambda refusal: refusal[0])[1] if in_time else None


def _folder(session: Session) -> str:
    flags = (session.launch or {}).get("flags", [])
    folder = os.path.join(session.home, "logs")
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        name, joined, value = flag.partition("=")
        if name == "--log-dir":
            folder = os.path.join(session.cwd, value if joined else following)
    return folder


def _refusals(path: str, session_id: str, status: int) -> list[tuple[float, float | None]]:
    """The time of each, and of the next try. They name no session, so the log must do so."""
    is_its_log, lines = False, []
    for line in _lines(path):
        is_its_log = is_its_log or session_id.encode() in line
        if _REFUSAL in line:
            lines.append(line)
    refusals = []
    for line in lines if is_its_log else ():
        try:
            at = datetime.fromisoformat(line.split()[0].decode()).timestamp()
            details = json.loads(line.partition(_REFUSAL)[2])
            wait = details.get("retry_after_ms")
            if details["http_status"] == status:
                refusals.append((at, None if wait is None else records.epoch(at + wait / 1000)))
        except records.MISSHAPEN:
            continue
    return refusals


def _lines(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _MOST_READ, 0))
        yield from file
