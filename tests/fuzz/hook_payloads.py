"""Targets for what each host gives a hook, and for the notes that hooks leave for the daemon."""

import contextlib
import functools
import io
import json
import os
import shutil
import sys
from unittest import mock

from sim.simulation import Simulation

from fuzz import mutate
from fuzz.seeds import SESSION
from wakeline import hook
from wakeline.daemon import intake
from wakeline.daemon.runtime import Runtime
from wakeline.daemon.world import World
from wakeline.hosts.opencode import registry
from wakeline.ipc import doorbell, inbox
from wakeline.store.sessions import SESSIONS
from wakeline.system import files, paths, processes

PID = 7
_VARIABLES = {"claude": {"CLAUDE_PID": str(PID)}, "copilot": {"COPILOT_LOADER_PID": str(PID)}}


def payload(host, data):
    """Each line is one hook's. None may fail its host, or spoil a good session that follows."""
    for folder in ("outbox", "opencode", "inbox"):
        shutil.rmtree(paths.state(folder), ignore_errors=True)
    with _under(host):
        for line in data.splitlines():
            _run_hook(host, line)
        _taken_in()
        for good in payloads(host):
            complaint = _run_hook(host, json.dumps(good).encode())
            assert not complaint, complaint
    [session] = _taken_in()
    assert session.launch


@contextlib.contextmanager
def _under(host):
    """Every pid is that host's, so that no real process is looked into. No daemon is started."""
    process = f"/bin/{host}", [host], {"HOME": os.environ["HOME"]}, 1
    with (
        mock.patch.dict(os.environ, _VARIABLES.get(host, {})),
        mock.patch.multiple(processes, describe=lambda _: process, birth=lambda _: "1"),
        mock.patch.multiple(doorbell, ring=lambda **_: None, ring_soon=lambda: None),
    ):
        yield


def _run_hook(host, line):
    """Returns what it complains of."""
    streams = {"stdin": io.BytesIO(line), "stdout": io.BytesIO(), "stderr": io.BytesIO()}
    wrapped = {
        name: io.TextIOWrapper(stream, "utf-8", "backslashreplace", write_through=True)
        for name, stream in streams.items()
    }
    with mock.patch.multiple(sys, **wrapped):
        assert hook.main([host]) == 0
    assert all(map(os.fstat, (0, 1, 2))), "a number was taken for a file, which was then closed"
    return streams["stderr"].getvalue()


def note(data):
    """A note that stopped the daemon would be met again by every later one."""
    for number, line in enumerate(data.splitlines()):
        files.write(os.path.join(paths.folder("inbox"), f"{number:025}.json"), line)
    inbox.post({"host": "codex", "home": "/good", "id": "good"})
    assert "good" in [session.id for session in _taken_in()]


@functools.cache
def _runtime():
    return Runtime(Simulation().context, World(lambda: None))


def _taken_in():
    """The sessions that the waiting notes make, which are then forgotten."""
    runtime = _runtime()
    try:
        intake.take_notes(runtime)
        assert not inbox.pending()
        found = SESSIONS.select(runtime.db)
    finally:
        shutil.rmtree(paths.state("inbox"), ignore_errors=True)
        runtime.db.execute("DELETE FROM session")
    for session in found:
        assert all(hasattr(part or {}, "get") for part in (session.launch, session.client))
        assert "\0" not in session.home + session.id + session.record + session.cwd
    return found


def payloads(host):
    """One session from its start to its end."""
    if host == "opencode":
        with _under(host):
            folder = os.path.basename(registry.folder_of(PID))
        about = {"session": "ses_one", "root": "ses_one"}
        return [
            {"event": "loaded", "pid": PID, "directory": "/project"},
            {"event": "shown", "pid": PID, **about},
            {"event": "used", "folder": folder, "provider": {"id": "a", "env": ["KEY"]}, **about},
        ]
    record = f"/codex/sessions/rollout-2027-01-01T00-00-00-{SESSION}.jsonl"
    common = {"session_id": SESSION, "transcript_path": record, "cwd": "/project"}
    events = {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": "Go on.", "agent_id": None},
        "StopFailure" if host == "claude" else "Stop": {},
        "SessionEnd": {"reason": "user_exit"},
    }
    if host == "copilot":
        events["ExtensionJoined"] = {"pid": PID}
    return [{"hook_event_name": name, **common, **more} for name, more in events.items()]


def _mutated(host, chance):
    return mutate.of_rows(chance, [payloads(host)])


_ABOUT = {"host": "codex", "home": "/codex", "id": SESSION, "record": "/a.jsonl", "run": ""}
_STARTED = {"launch": {"env": {}}, "client": {"is_program": True}, "headless": True, "cwd": "/"}
NOTES = [
    [{**_ABOUT, **_STARTED, "ignored": False, "stirs_others": True}],
    [{**_ABOUT, "id": "child", "parent": SESSION}, {**_ABOUT, "abandoned": True}],
    [_ABOUT, {**_ABOUT, "id": "fork", "leaves": SESSION}],
    [{"host": "opencode", "home": "/opencode", "may_reopen": True}],
]
TARGETS = {
    **{
        f"{host}-hook": (functools.partial(payload, host), functools.partial(_mutated, host), 1)
        for host in ("codex", "claude", "opencode", "copilot")
    },
    "note": (note, functools.partial(mutate.of_rows, seeds=NOTES), 1),
}
