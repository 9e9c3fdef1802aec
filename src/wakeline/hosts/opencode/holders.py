"""Which process has a session open. Nothing locks one, so any doubt counts as open."""

import contextlib
import os
import time
from collections.abc import Iterator

from wakeline.core.model import Json, Session
from wakeline.hosts.opencode import NAME, clients, launch, registry, servers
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


def beside_run(session: Session, run: Presence, database: str, directory: str) -> Presence:
    """A session in a headless run is no longer that run's alone once its client is back."""
    is_back = session.client and servers.presence(session, database, directory)
    return Presence("busy") if is_back else run


def presumed(session: Session, database: str, directory: str, closely: bool) -> Presence | None:
    """Where a session may be that no process says it has."""
    doubt, unloaded = _doubted(session, database, directory) if closely else (None, None)
    return doubt or servers.presence(session, database, directory) or unloaded


def _doubted(
    session: Session, database: str, directory: str
) -> tuple[Presence | None, Presence | None]:
    """A process that may have it open and would not say so, and a server that is yet to say."""
    unloaded = None
    for pid, age, entry in _silent_processes(session):
        its_database = entry["database"] or database  # one that is not known may be this one
        if os.path.realpath(its_database) != os.path.realpath(database):
            continue
        near = entry["roams"] and _project(directory) in map(_project, entry["folders"])
        if entry["roams"] and entry.get("client") and not entry["pure"]:
            if near or servers.has_same_client(session, entry):
                unloaded = servers.not_loaded(session, pid)
            continue
        if not near and entry["named"] != session.id:
            continue
        if entry["headless"] or age < STARTING:
            return Presence("busy", headless=entry["headless"]), unloaded
        detail = f"OpenCode (pid {pid}) may have it open, and does not say: restart or close it"
        return Presence("waiting", detail=detail), unloaded
    return None, unloaded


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
        detail = f"OpenCode waits for you ({what}): answer or close it"
        return Presence("waiting", detail=detail, asks=True)
    is_busy = any(map(_is_busy, marks))
    ran_at = max((mark.get("idle", {}).get("at", 0) for mark in marks), default=0) / 1000
    if entry.get("client") and not is_busy and ran_at < session.turn_at:
        return None  # another process has run it since, perhaps with fewer rights
    via = "" if clients.expects_no_turn(entry.get("client")) else folder
    return Presence("busy" if is_busy else "idle", via=via, pid=registry.pid_of(folder))


def _is_busy(marks: Json) -> bool:
    if marks.get("status", "idle") != "idle":
        return True
    # A wait that has just been broken off is over only once it is clear who did that.
    waited = marks.get("retry", {}).get("at", 0) > marks.get("busy", {}).get("at", 0)
    return bool(waited and time.time() * 1000 - marks.get("idle", {}).get("at", 0) < 3 * CLOSING)


def _silent_processes(session: Session) -> Iterator[tuple[int, float, Json]]:
    """Each OpenCode of this user, with its age, unless it is a terminal or server that reports."""
    import psutil

    # A client's server may go by any name, so it is known by the program that it had before.
    former = os.path.basename(session.launch["binary"]) if session.launch and session.client else ""
    for process in psutil.process_iter(["name", "exe"] if former else ["name"]):
        name = (process.info["name"] or "").lower().lstrip(".").removesuffix(".exe")
        is_former = former and os.path.basename(process.info["exe"] or "") == former
        if name != NAME and not is_former:
            continue
        with contextlib.suppress(psutil.Error):
            if not (folder := registry.folder_of(process.pid)):
                continue
            entry = files.read_json(os.path.join(folder, registry.PROCESS))
            if entry and (entry.get("client") or _has_screen(folder)):
                continue
            if not entry:
                if _is_part_of_reporting_app(process.exe()):
                    continue
                env = processes.environment_of(process)
                entry = launch.describe(process.exe(), process.cmdline(), env)
                entry["folders"] = [os.path.join(process.cwd(), entry["place"])]
            if name == NAME or entry.get("client"):
                yield process.pid, time.time() - process.create_time(), entry


def _has_screen(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, registry.SCREEN))


def _is_part_of_reporting_app(binary: str) -> bool:
    """An app runs its program several times over, and only one of those is its server."""
    entries = (files.read_json(os.path.join(each, registry.PROCESS)) for each in registry.live())
    programs = (entry["launch"]["binary"] for entry in entries if entry)
    return clients.is_electron(binary) and binary in programs


def _project(folder: str) -> str:
    """The repository that holds a folder, or else the folder. OpenCode lists sessions by it."""
    above = folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(above, ".git")):
        if above == (above := os.path.dirname(above)):
            return folder
    return above
