"""Targets for the small files in the state folder, and the pipe on which servers hear requests.

Only wakeline writes the files, each in one step. So they are damaged as a crash or a full disk
would do it, and are not given values of another type.
"""

import contextlib
import functools
import io
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from fuzz import mutate
from fuzz.seeds import NOW, SESSION
from wakeline.core.model import Session
from wakeline.features.task import journal
from wakeline.hosts.claude import observe as claude_observe
from wakeline.hosts.claude import payer
from wakeline.hosts.claude import witness as claude_witness
from wakeline.hosts.codex import witness as codex_witness
from wakeline.hosts.copilot import holders as copilot_holders
from wakeline.hosts.copilot import observe as copilot_observe
from wakeline.hosts.copilot import registry as copilot_registry
from wakeline.hosts.opencode import holders
from wakeline.hosts.opencode import registry as opencode_registry
from wakeline.ipc import doorbell, env_holders, keepers, notices, requests, takeover
from wakeline.ipc.outbox import Outbox
from wakeline.keeper import __main__ as keeper
from wakeline.keeper import env_holder
from wakeline.machines import known
from wakeline.system import confinement, homes, locks, paths, processes, traces


def _fill(data, *places):
    for place in map(Path, places):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(data)


def marks(data):
    """What hooks, plugins and the daemon leave for each other. A damaged one counts as none."""
    names = ("claude", "codex", "copilot")
    claude, codex, copilot = (Outbox(host, "/damaged", SESSION) for host in names)
    _fill(data, *map(claude.path, ("message", "notice", "start", "payer")))
    _fill(data, codex.path("holder"), copilot.path("extension"), copilot.path("left"))
    session = Session("claude", "/damaged", SESSION, presence="closed", outcome="failed")
    assert claude.take() is not None and claude.withdraw("wl-other")
    assert not notices.current(claude)
    assert not claude_witness.of(session) and not claude_witness.ended(claude, "")
    assert payer.of(session, "a") == {"provider": "claude.ai", "account": "a"}
    assert not codex_witness.missed("/damaged", SESSION, NOW)
    assert not copilot_registry.has_extension(copilot)
    assert not copilot_observe._was_cleared_away(session)
    folder = opencode_registry.enrol(os.getpid())
    _fill(data, Path(folder, opencode_registry.PROCESS), Path(folder, f"{SESSION}.{SESSION}.json"))
    assert holders.known(session) is None


def state_files(data):
    """A keeper's and a task's files, the list of homes, a trace, and the daemon's pid."""
    _fill(data, *(keepers.path("k", f"{name}.json") for name in ("result", "progress", "child")))
    assert not (keepers.result("k") or keepers.progress("k") or keepers.child_lives("k"))
    _fill(data, *(Path(journal.folder("t"), name) for name in ("log", "answer", "titles.json")))
    assert journal.read("t", 0)[1] <= len(data) and not journal.titles("t")
    assert len(journal.answer("t")) <= len(data)
    places = [paths.state("homes.json"), paths.state("daemon.pid"), paths.state(traces.FOLDER, "t")]
    _fill(data, *places)
    assert homes.known() == []
    assert all(why for _, why in traces.failures().values())
    with mock.patch.object(locks, "is_held", lambda _: True):
        assert doorbell.daemon_pid() == 0
    for place in places:
        os.remove(place)


def keeper_files(data):
    """A keeper's spec, the files of an environment's holder, and the daemon's walls."""
    names = ("names.json", "walls.json", "requests/k.json")
    _fill(data, paths.state("daemon.walls"), *(keepers.path("holder", name) for name in names))
    env, own_walls = {env_holders.VARIABLE: "holder"}, {"a container": ["own"]}
    with (
        mock.patch.multiple(keepers, phase=lambda _: "starting", start=None, begin=None),
        mock.patch.object(confinement, "walls", lambda: own_walls),
        mock.patch.object(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(data))),
        mock.patch.object(paths, "use_state_dir", lambda _: None),
    ):
        assert not env_holders.supplies(env, "pid") and env_holders.walls(env) == own_walls
        assert not takeover.is_due()
        env_holder._serve("holder", {})  # which could start nothing
        with contextlib.suppress(ValueError):  # a keeper that never begins counts as unstarted
            keeper.main("", "k")
    assert not os.listdir(keepers.path("holder", "requests"))
    os.remove(paths.state("daemon.walls"))


def pid_names(data):
    """The input stands where the name of a lock or of a registry's file has a pid."""
    pid = data[:100].decode(errors="ignore").replace("\0", "").replace("/", "")
    home = Path.home() / "pids"
    places = [
        home / "sessions" / f"1{pid}.json",
        home / "session-state" / SESSION / f"inuse.{pid}.hold",
        Path(copilot_registry.folder(str(home)), f"{SESSION}.{pid}"),
        Path(paths.state("opencode", f"{pid}-0")),
    ]
    _fill(b"{}", *places)
    try:
        with (
            mock.patch.object(locks, "is_held", lambda _: True),
            mock.patch.multiple(processes, birth=lambda _: "1", describe=lambda _: None),
        ):
            assert not list(claude_observe.running(str(home)))
            assert str(places[-1]) not in opencode_registry.live()
            found = copilot_holders.of(Session("copilot", str(home), SESSION), closely=False)
            assert found or not pid.isdecimal()
    finally:
        for place in places:
            place.unlink()


def _damaged(chance):
    whole = json.dumps({"pid": 1, "line": "Ça va", "process": [1, "a"]}, ensure_ascii=False)
    kept = whole.encode()[: chance.randrange(len(whole))]
    length = chance.choice([1, 100, 5000])
    return kept + chance.choice([b"", bytes(length), b"\xff" + chance.randbytes(length)])


def machine_list(data):
    """Its user is told to mend this one by hand, so it may hold anything."""
    try:
        machines = known._parse(data)
    except (ValueError, RecursionError):  # which `known.every` turns into advice
        return
    assert all(field.isprintable() for machine in machines for field in machine)
    assert not any(machine.destination.startswith("-") for machine in machines)


def request_pipe(data):
    """Any sandbox can write here. A request that follows must still be heard, and whole."""
    heard, name = [], requests.digest(b"good")
    with mock.patch.object(sys, "platform", "win32"):  # where it makes no pipe of its own
        listener = requests.Listener("codex", lambda *request: heard.append(request))
    path = Path.home() / "pipe"
    path.write_bytes(data + f"\nlast {name} good\nlast {name} \n".encode())
    listener._listen(os.open(path, os.O_RDONLY))
    assert heard[-1] == ("last", name, b"good")
    assert all(not body or requests.digest(body) == digest for _, digest, body in heard)


MACHINES = [
    [[{"name": "a", "destination": "jo@a.example", "program": "/bin/wakeline", "path": ""}]]
]
_DIGEST = requests.digest(b"AAAABBBB")
PIPED = [f"one {_DIGEST} AAAA\none {_DIGEST} BBBB\none {_DIGEST} \n"]
TARGETS = {
    "marks": (marks, _damaged, 1),
    "state-files": (state_files, _damaged, 1),
    "keeper-files": (keeper_files, _damaged, 1),
    "pid-names": (pid_names, functools.partial(mutate.of_words, seeds=["4242"]), 1),
    "machine-list": (machine_list, functools.partial(mutate.of_rows, seeds=MACHINES), 1),
    "request-pipe": (request_pipe, functools.partial(mutate.of_words, seeds=PIPED), 1),
}
