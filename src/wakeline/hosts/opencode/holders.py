"""Which process has a session open. Nothing locks one, so any doubt counts as open."""

import contextlib
import os
import time
from collections.abc import Iterator

from wakeline.core.model import Json, Session
from wakeline.hosts.opencode import NAME, launch, registry
from wakeline.hosts.opencode.turns import CLOSING
from wakeline.hosts.values import Presence
from wakeline.system import files, processes

STARTING = 60  # seconds that a new process gets to load the plugin
_URGENCY = ("waiting", "busy", "idle")


def known(session: Session) -> Presence | None:
    """Where the session is, if a process with the plugin says that it has it."""
    found = [_in_process(session, folder) for folder in registry.live()]
    # A person's process first, so that a headless run beside it is stopped.
    return min(
        filter(None, found), key=lambda p: (p.headless, _URGENCY.index(p.state)), default=None
    )


def doubted(session: Session, database: str, directory: str) -> Presence | None:
    """A process that may have the session open, and would not have said so."""
    for pid, age, entry in _silent_processes():
        its_database = entry["database"] or database  # one that is not known may be this one
        if os.path.realpath(its_database) != os.path.realpath(database):
            continue
        near = entry["roams"] and _project(directory) in map(_project, entry["folders"])
        if not near and entry["named"] != session.id:
            continue
        if entry["headless"] or age < STARTING:
            return Presence("busy", headless=entry["headless"])
        detail = f"OpenCode (pid {pid}) may have it open, and does not say: restart or close it"
        return Presence("waiting", detail=detail)
    return None


def _in_process(session: Session, folder: str) -> Presence | None:
    try:
        names = [name for name in os.listdir(folder) if session.id in name.split(".")]
    except FileNotFoundError:
        return None
    entry = files.read_json(os.path.join(folder, registry.PROCESS))
    names = [name for name in names if name.endswith((".json", ".shown"))]
    if not entry or not (names or entry["named"] == session.id):
        return None
    if entry["headless"]:
        return Presence("busy", headless=True)
    # Its subagents' marks are among these: their questions and their waits are the session's.
    marks = [files.read_json(os.path.join(folder, name)) or {} for name in names]
    if what := next((kind for mark in marks for kind in mark.get("asking", {}).values()), None):
        return Presence("waiting", detail=f"OpenCode waits for you ({what}): answer or close it")
    pid = int(os.path.basename(folder).partition("-")[0])
    return Presence("busy" if any(map(_is_busy, marks)) else "idle", via=folder, pid=pid)


def _is_busy(marks: Json) -> bool:
    if marks.get("status", "idle") != "idle":
        return True
    # A wait that has just been broken off is over only once it is clear who did that.
    waited = marks.get("retry", {}).get("at", 0) > marks.get("busy", {}).get("at", 0)
    return bool(waited and time.time() * 1000 - marks.get("idle", {}).get("at", 0) < 3 * CLOSING)


def _silent_processes() -> Iterator[tuple[int, float, Json]]:
    """Each OpenCode of this user, with its age, unless it reports every session that it shows."""
    import psutil

    for process in psutil.process_iter(["name"]):
        if (process.info["name"] or "").lower().lstrip(".").removesuffix(".exe") != NAME:
            continue
        with contextlib.suppress(psutil.Error):
            if not (folder := registry.folder_of(process.pid)):
                continue
            entry = files.read_json(os.path.join(folder, registry.PROCESS))
            if entry and os.path.exists(os.path.join(folder, registry.SCREEN)):
                continue
            if not entry:
                entry = launch.describe("", process.cmdline(), processes.environment_of(process))
                entry["folders"] = [os.path.join(process.cwd(), entry["place"])]
            yield process.pid, time.time() - process.create_time(), entry


def _project(folder: str) -> str:
    """The repository that holds a folder, or else the folder. OpenCode lists sessions by it."""
    above = folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(above, ".git")):
        if above == (above := os.path.dirname(above)):
            return folder
    return above
