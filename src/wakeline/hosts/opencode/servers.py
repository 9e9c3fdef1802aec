"""A live server that serves a session's folder, though another process last ran the session.

Its client may be showing the session, which sends the plugin no event. So the session counts as
open there, and is woken there if that gives it no more rights than it had.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from wakeline.core.model import Json, Session
from wakeline.hosts.opencode import clients, default_home, launch, registry
from wakeline.hosts.values import Presence
from wakeline.system import confinement, files


class Server(NamedTuple):
    folder: str  # in the registry
    entry: Json


def presence(session: Session, database: str, directory: str) -> Presence | None:
    serving = list(_serving(session, database, directory))
    if not serving:
        return None
    if clients.expects_no_turn(session.client):
        return Presence("idle", joinable=True)  # its wakes go with a prompt, in any process
    serving.sort(key=lambda server: not has_same_client(session, server.entry))
    for server in serving:
        if not _objection(session, server):
            pid = registry.pid_of(server.folder)
            return Presence("idle", via=server.folder, joinable=True, pid=pid)
    detail = (
        f"OpenCode's server (pid {registry.pid_of(serving[0].folder)}) may have it open, but "
        f"{_objection(session, serving[0])}: send it a prompt there yourself, or stop that server"
    )
    return Presence("waiting", detail=detail, joinable=True)


def not_loaded(session: Session, pid: int) -> Presence:
    """For a server that has not loaded the plugin, which it does at its first request."""
    if clients.expects_no_turn(session.client):
        return Presence("idle", joinable=True)
    detail = (
        f"OpenCode's server (pid {pid}) loads wakeline's plugin at its first request, and has not "
        "yet: open the session in its client, or stop the server"
    )
    return Presence("waiting", detail=detail, joinable=True)


def has_same_client(session: Session, entry: Json) -> bool:
    return bool(session.client and session.client["name"] == entry["client"]["name"])


def _serving(session: Session, database: str, directory: str) -> Iterator[Server]:
    if session.supervised:  # a task's rounds need its own flags, and nobody there to approve
        return
    for folder in registry.live():
        entry = files.read_json(os.path.join(folder, registry.PROCESS))
        if not entry or not entry.get("client"):
            continue
        if os.path.realpath(entry["database"] or database) != os.path.realpath(database):
            continue
        is_same = has_same_client(session, entry)
        if entry["client"]["is_program"] and not is_same:
            continue  # a program shows no list of other people's sessions
        # The app has one server for all of its projects, which loads each when it is asked to.
        serves_all = is_same and entry["client"]["name"] == "desktop"
        if serves_all or os.path.realpath(directory) in map(os.path.realpath, entry["folders"]):
            yield Server(folder, entry)


def _objection(session: Session, server: Server) -> str:
    """Why a wake must not go through that server, or ""."""
    own, theirs = session.launch, server.entry["launch"]
    if clients.expects_no_turn(server.entry["client"]):
        return "its program expects no unasked turn"
    if own is None:
        return "what restricted the session is not known"
    if not own["env"] or not theirs["env"]:
        return "its environment or the session's could not be read"
    if default_home(theirs["env"]) != session.home:
        return "it has another config folder"
    if variables := launch.differing_rights(own, theirs):
        return f"it could give it more rights, with another {' and '.join(variables)}"
    if walls := confinement.lacking(own.get("walls", {}), theirs.get("walls", {})):
        return f"it lacks the session's sandbox or container ({', '.join(walls)})"
    if _has_older_settings(session, server):
        return "it read its settings before they were changed"
    return ""


def _has_older_settings(session: Session, server: Server) -> bool:
    """Whether the session's last turn had a rule that the server may never have read."""
    paths = [name.format(home=session.home, cwd=session.cwd) for name in launch.ROLE.SETTINGS_FILES]
    changes = [os.path.getmtime(path) for path in paths if os.path.exists(path)]
    return any(server.entry["loaded_at"] < changed < session.turn_at for changed in changes)
