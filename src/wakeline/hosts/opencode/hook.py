"""What the plugin tells `wakeline hook opencode`, and the session behind a shell."""

from __future__ import annotations

import json
import os
import time

from wakeline.hosts import api
from wakeline.hosts.kit import launches
from wakeline.hosts.opencode import NAME, SESSION_VARIABLE, database_file, default_home, registry
from wakeline.ipc import calm, inbox
from wakeline.ipc.outbox import Outbox
from wakeline.system import files, paths, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from wakeline.core.model import Json

_LATE_HOOK = 120  # seconds


class OpenCodeHooks(api.Hooks):
    def on_command(self, payload: Json) -> tuple[int, str, dict[str, Any] | None]:
        home, event = default_home(os.environ), payload["event"]
        if event == "loaded":
            return _register(home, payload["pid"], payload["directory"])
        session = payload["session"]
        if event == "shown":
            _show(payload["pid"], session)
        if not _is_session(session):
            return 0, "", None
        note = launches.note(home, session, database_file(os.environ), haste=inbox.SOON)
        if payload.get("root", session) != session:
            note["parent"] = payload["root"]
        elif event == "used":
            note |= _launch(payload)
        elif event == "shown":  # the screen is told where its line will be
            paths.folder("outbox")
            return 0, Outbox(NAME, home, session).path("notice"), note
        return 0, "", note

    def caller(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        session_id = env.get(SESSION_VARIABLE)
        return (default_home(env), session_id) if session_id else None


ROLE = OpenCodeHooks()


def _register(home: str, pid: int, directory: str) -> tuple[int, str, dict[str, Any] | None]:
    """Prints where the plugin is to write, and to look for deliveries."""
    from wakeline.hosts.opencode import clients, launch

    if not isinstance(directory, str) or len(directory) >= paths.LONGEST:
        raise ValueError("not a folder")  # it would be kept, and fail each later hook
    registry.prune(time.time() - _LATE_HOOK)
    folder, process = registry.enrol(pid), processes.describe(pid)
    if not folder or not process:
        raise ProcessLookupError(f"process {pid} has ended")
    path = os.path.join(folder, registry.PROCESS)
    served = (files.read_json(path) or {}).get("folders", [])
    binary, argv, env, _ = process
    if clients.is_electron(binary):  # it sets variables after its start, and this hook has them
        env = dict(os.environ)
    entry = launch.describe(binary, argv, env)
    if not env:  # they are not known, but this hook has those that tell a program from an editor
        entry["client"] = launch.describe(binary, argv, os.environ)["client"]
    entry |= {"folders": sorted({*served, directory}), "loaded_at": time.time()}
    files.write_json(path, entry)
    paths.folder("outbox")
    stem = Outbox(NAME, home, "_").path("").removesuffix("_.")
    note = {"home": home, "may_reopen": True} if entry["client"] else None
    return 0, json.dumps({"folder": folder, "outbox": stem, "calm": paths.state(calm.FILE)}), note


def _show(pid: int, session: str) -> None:
    if folder := registry.enrol(pid):
        if _is_session(session):
            files.write(os.path.join(folder, f"{session}.shown"), b"")
        files.write(os.path.join(folder, registry.SCREEN), b"")


def _launch(payload: Json) -> dict[str, Any]:
    from wakeline.hosts.opencode import launch

    # By the folder's name, since a short run may be over by now.
    name = os.path.basename(payload["folder"])
    entry = files.read_json(paths.state(NAME, name, registry.PROCESS))
    known = launch.for_provider(entry["launch"], payload["provider"], os.environ)
    for folder in entry["folders"]:
        known = launch.ROLE.completed(known, os.environ, folder)
    client = entry.get("client")
    headless = client["is_program"] if client else entry["headless"]
    return {"launch": known, "headless": headless, "client": client}


def _is_session(text: str) -> bool:
    return text.startswith("ses") and text.replace("_", "").isalnum() and len(text) <= 128
