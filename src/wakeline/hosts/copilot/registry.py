"""wakeline's own signs that a process has a session open.

Copilot locks a session that it has reopened only at the first prompt. But it starts the
session's MCP server at once, so that server holds a lock in its place: the file SESSION.PID, with
Copilot's pid, in a folder for the home.
"""

from __future__ import annotations

import binascii
import os
import time

from wakeline.hosts.copilot import NAME, PID_VARIABLE
from wakeline.ipc.outbox import Outbox
from wakeline.system import files, locks, paths, processes

_NEW = 60  # seconds in which a file may still be waiting for its lock


def folder(home: str) -> str:
    return paths.state(NAME, f"{binascii.crc32(os.fsencode(home)):08x}")


def is_copilot(binary: str, argv: list[str]) -> bool:
    program = os.path.basename(binary)
    return program.startswith(NAME) or (program.startswith("node") and NAME in "".join(argv[1:2]))


def own_copilot() -> int:
    """The pid of the Copilot that this process works for, or 0.

    Its variable comes last: a Copilot in another's shell passes on the outer one's pid.
    """
    pid = os.getppid()
    while pid > 1 and (process := processes.describe(pid)):
        if is_copilot(process[0], process[1]):
            return pid
        pid = process[3]
    named = os.environ.get(PID_VARIABLE, "")
    return int(named) if named.isdecimal() else 0


def enrol(home: str, session_id: str, pid: int) -> None:
    """Hold the session's lock until this process ends."""
    own = paths.folder(NAME, os.path.basename(folder(home)))
    _prune(own)
    path = os.path.join(own, f"{session_id}.{pid}")
    files.remove(path)  # so that the folder changes, and the file's time is this start's
    locks.acquire(path, patience=1)


def held(home: str, session_id: str = "") -> list[tuple[str, int, float]]:
    """Each open session, or only that one, with its Copilot's pid and the time of its opening."""
    try:
        entries = list(os.scandir(folder(home)))
    except FileNotFoundError:
        return []
    found = []
    for entry in entries:
        session, _, pid = entry.name.rpartition(".")
        if session_id in ("", session) and pid.isdecimal() and locks.is_held(entry.path):
            found.append((session, int(pid), entry.stat().st_mtime))
    return found


def note_extension(box: Outbox, pid: int) -> None:
    paths.folder("outbox")
    files.write_json(box.path("extension"), [pid, processes.birth(pid)])


def has_extension(box: Outbox) -> bool:
    """Whether wakeline's extension listens for that session."""
    process = files.read_json(box.path("extension"))
    return bool(process) and processes.is_alive(*process)


def _prune(own: str) -> None:
    for entry in os.scandir(own):
        try:
            if entry.stat().st_mtime < time.time() - _NEW and not locks.is_held(entry.path):
                os.unlink(entry.path)
        except OSError:
            pass  # another server is doing the same
