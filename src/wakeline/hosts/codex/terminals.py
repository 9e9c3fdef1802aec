"""Whether a thread's terminal has left it.

Codex does not say which terminal shows which thread, and fires no hook for `/quit` or `/clear`.
It only unloads a thread that has been idle with no terminal for a minute. Until then there are
two clues: which terminals run, and the list of the commands that were last typed in any of them.
"""

import os
import time
from dataclasses import dataclass

from wakeline.core.model import Json, Session
from wakeline.hosts.codex import clients, launch, providers
from wakeline.system import files

_COMMANDS = "slash_command_usage.json"
_DISCARDING = {"clear", "new"}
_SWITCHING = {"resume", "fork", "agents"}  # after which the user may well come back
_UNLOAD_SLACK = 5.0
_SCAN_EVERY = 2.0


@dataclass
class _Watch:
    terminals: set[int]
    commands: list[str]
    doubted_at: float | None


_watches: dict[tuple[str, str], _Watch] = {}
_scans: dict[str, tuple[float, set[int]]] = {}


def snapshot(home: str) -> Json:
    """The clues as they are while the user is known to be at a thread."""
    return {"terminals": sorted(_running(home)), "commands": _commands(home)}


def cleared(session: Session, before: Json, stopped_at: float) -> bool:
    """Whether the thread's own terminal has had `/clear` or `/new` since its turn stopped."""
    typed = _added(before["commands"], _commands(session.home))
    if not typed & _DISCARDING or typed & _SWITCHING:
        return False
    typed_at = os.stat(os.path.join(session.home, _COMMANDS)).st_mtime
    if typed_at < stopped_at:
        return False
    then, now = set(before["terminals"]), _running(session.home)
    only_terminal = len(then) == 1 and now <= then
    if session.presence == "closed":  # unloaded, and not because its terminal has ended
        return only_terminal or (bool(then) and then <= now)
    return only_terminal and time.time() - typed_at < _unload_time(session.home)


def may_have_left(session: Session) -> bool:
    """Whether the thread should be let alone, so that Codex unloads it if no terminal has it."""
    now, terminals, commands = time.time(), _recent_scan(session.home), _commands(session.home)
    first = _Watch(terminals, commands, doubted_at=None if terminals else now)
    watch = _watches.setdefault((session.home, session.id), first)
    moved = _added(watch.commands, commands) & (_DISCARDING | _SWITCHING)
    if moved or watch.terminals - terminals:
        watch.doubted_at = now
    elif terminals and not watch.terminals:  # it has been reopened, or this was another thread's
        watch.doubted_at = now if _opened_afresh(terminals) else None
    watch.terminals, watch.commands = terminals, commands
    if watch.doubted_at is None:
        return False
    patience = _unload_time(session.home)
    typed_in_since = not session.woken and session.turn_at > watch.doubted_at
    if typed_in_since or now - max(watch.doubted_at, session.active_at) > patience:
        watch.doubted_at = None
        return False
    return now - session.active_at < patience and (session.woken or not terminals)


def _opened_afresh(terminals: set[int]) -> bool:
    """Whether none of them was started to resume a thread."""
    import psutil

    try:
        return not any("resume" in psutil.Process(pid).cmdline() for pid in terminals)
    except psutil.Error:
        return True


def _unload_time(home: str) -> float:
    delay = providers.settings(home, {}).get("thread_unload_delay_secs")
    return (delay if isinstance(delay, int) else 60) + _UNLOAD_SLACK


def _commands(home: str) -> list[str]:
    listed = files.read_json(os.path.join(home, _COMMANDS))
    return [str(name) for name in listed] if isinstance(listed, list) else []


def _added(before: list[str], after: list[str]) -> set[str]:
    """The list grows at its end, and may lose its oldest entries."""
    remnants = (before[lost:] for lost in range(len(before) + 1))
    kept = next(remnant for remnant in remnants if after[: len(remnant)] == remnant)
    return set(after[len(kept) :])


def _recent_scan(home: str) -> set[int]:
    if home not in _scans or time.monotonic() - _scans[home][0] > _SCAN_EVERY:
        _scans[home] = time.monotonic(), _running(home)
    return _scans[home][1]


def _running(home: str) -> set[int]:
    """The process ids of the home's terminals, each of which has its databases open."""
    import psutil

    found = set()
    for process in psutil.process_iter():
        try:
            if "codex" not in process.name().lower():
                continue
            argv = process.cmdline()
            if launch.is_exec(argv) or "app-server" in argv or clients.ADAPTER in process.name():
                continue
            if any(file.path.startswith(home + os.sep) for file in process.open_files()):
                found.add(process.pid)
        except psutil.Error:
            continue
    return found
