"""Which live OpenCode process has which session. OpenCode keeps no lock or pid file of its own.

Each process with the plugin has a folder in the state folder, which holds:

    process.json       how it was started, its client, and the folders that it serves
    ROOT.SESSION.json  the plugin's marks for a session that it has run
    screen             its terminal says which sessions it shows
    SESSION.shown      its terminal has shown that session
    SESSION.bell       a delivery waits in the session's outbox
"""

from __future__ import annotations

import binascii
import os

from wakeline.hosts.opencode import NAME
from wakeline.system import paths, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

PROCESS, SCREEN = "process.json", "screen"


def folder_of(pid: int) -> str | None:
    """The path of a live process's folder. No later process with that pid gets the same."""
    born = processes.birth(pid)
    return paths.state(NAME, f"{pid}-{binascii.crc32(born.encode()):08x}") if born else None


def pid_of(folder: str) -> int:
    return int(os.path.basename(folder).partition("-")[0])


def enrol(pid: int) -> str | None:
    folder = folder_of(pid)
    return folder and paths.folder(NAME, os.path.basename(folder))


def live() -> Iterator[str]:
    """The folder of each process that is still running."""
    return (folder for pid, folder in _all() if folder_of(pid) == folder)


def prune(before: float) -> None:
    """Remove the folders of processes that have ended, unless a late hook may still read them."""
    for pid, folder in _all():
        try:
            if folder_of(pid) != folder and os.stat(folder).st_mtime < before:
                for name in os.listdir(folder):
                    os.unlink(os.path.join(folder, name))
                os.rmdir(folder)
        except OSError:
            pass  # another hook is doing the same


def _all() -> Iterator[tuple[int, str]]:
    try:
        names = sorted(os.listdir(paths.state(NAME)))
    except FileNotFoundError:
        return
    for name in names:
        if (pid := name.partition("-")[0]).isdecimal():
            yield int(pid), paths.state(NAME, name)
