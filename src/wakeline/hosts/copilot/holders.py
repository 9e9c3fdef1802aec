"""Which live Copilot processes have a session open. A resume beside one would fork it."""

import glob
import os
from pathlib import Path
from typing import NamedTuple

import psutil

from wakeline.core.model import Session
from wakeline.hosts.copilot import NAME, default_home, launch, record_file, registry
from wakeline.hosts.kit import install_advice
from wakeline.system import confinement, locks, processes

_NAMING = ("-r", "--resume", "--session-id")
_SHORTEST_PREFIX = 7  # of an id that Copilot accepts


class Holder(NamedTuple):
    pid: int  # 0 if it cannot be seen from here
    headless: bool
    since: float


def of(session: Session, closely: bool) -> list[Holder]:
    opened = {pid: since for _, pid, since in registry.held(session.home, session.id)}
    opened = dict.fromkeys(_locking(session), 0.0) | opened
    if closely and not opened:
        return _naming(session)
    return [_described(session, pid, since) for pid, since in opened.items()]


def is_working(session: Session) -> bool | None:
    """What its terminal last said, or None. A command in the background counts as work."""
    terminals = install_advice.json_in(Path(session.home, "open-sessions-state.json"))
    working = install_advice.value(terminals, session.id, "working")
    return working if isinstance(working, bool) else None


def _locking(session: Session) -> list[int]:
    """The files outlive a kill, so only a lock counts."""
    folder = os.path.dirname(record_file(session.home, session.id))
    holds = filter(locks.is_held, glob.glob(os.path.join(glob.escape(folder), "inuse.*.hold")))
    pids = (os.path.basename(path).split(".")[1] for path in holds)
    return [int(pid) for pid in pids if pid.isdecimal()]


def _naming(session: Session) -> list[Holder]:
    """Those that were told to open it, but are still starting or run no server of wakeline's.

    Each is described only once, since a child that Copilot has just forked looks like it too.
    """
    found = []
    for process in psutil.process_iter():
        described = processes.describe(process.pid) if _is_copilot(process) else None
        if not described or not _names(described[1], session):
            continue
        if described[2] and default_home(described[2]) != session.home:
            continue
        if not _has_moved_on(session, process.pid):
            headless = launch.is_plain_run(process.pid, described[1])
            found.append(Holder(process.pid, headless, _start_of(process)))
    return found


def _is_copilot(process: psutil.Process) -> bool:
    """By its program, since Node gives the process the name of its thread."""
    try:
        return os.path.basename(process.exe()).startswith(NAME)
    except (psutil.Error, OSError):
        return False


def _start_of(process: psutil.Process) -> float:
    try:
        return process.create_time()
    except psutil.Error:
        return 0


def _names(argv: list[str], session: Session) -> bool:
    given = [
        values[0] for flag, values in launch.FLAGS.parse(argv[1:]) if flag in _NAMING and values
    ]
    return any(len(word) >= _SHORTEST_PREFIX and session.id.startswith(word) for word in given)


def _has_moved_on(session: Session, pid: int) -> bool:
    """Whether it has left the session that its command line names, as by /clear."""
    return any(holder == pid for _, holder, _ in registry.held(session.home))


def _described(session: Session, pid: int, since: float) -> Holder:
    process = processes.describe(pid)
    if process and any(process[1]) and registry.is_copilot(process[0], process[1]):
        return Holder(pid, launch.is_plain_run(pid, process[1]), since)
    # Unless a container hides it, it is ending, and must not be taken for a reopened terminal.
    known = session.launch
    may_be_hidden = not known or confinement.lacking(known.get("walls", {}), confinement.walls())
    return Holder(0, session.headless or not may_be_hidden, since)
