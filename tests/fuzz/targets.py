"""Each target takes bytes, and fails unless they are read or refused and good input still is."""

import base64
import contextlib
import functools
import io
import json
import math
import os
import sqlite3
import sys
import warnings
import zlib
from pathlib import Path
from unittest import mock

from harness import records
from sim.simulation import Simulation

from fuzz import (
    codex_sessions,
    git_output,
    hook_payloads,
    hosts_files,
    installing,
    machine_replies,
    mutate,
    other_programs,
    own_files,
    seeds,
    surroundings,
    typed,
    users_text,
)
from fuzz.seeds import NOW, SESSION
from wakeline.actions import sandbox_replies, sandbox_requests
from wakeline.core import events, times
from wakeline.core.durations import parse_duration
from wakeline.core.errors import UserError
from wakeline.core.model import Run, Session
from wakeline.core.reading import read_message
from wakeline.daemon import runs, watchdog, watching
from wakeline.daemon.runtime import Runtime
from wakeline.daemon.world import World
from wakeline.features.job import orders
from wakeline.features.schedule.calendar import Cron
from wakeline.hosts.opencode.database import Unreadable
from wakeline.hosts.values import Observation
from wakeline.ipc import keepers, requests
from wakeline.ipc.outbox import Outbox
from wakeline.keeper._file_watch import FileWatch
from wakeline.mcp import lines, rpc
from wakeline.mcp.server import Server
from wakeline.store import database, sessions
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import RUNS
from wakeline.system import paths

ZONE = times.zone("America/New_York")


def dump(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


class Daemon:
    """The daemon's own reading and storing, for one session that has a headless run."""

    def __init__(self, session):
        simulation = Simulation()
        simulation.now = NOW
        self.runtime = Runtime(simulation.context, World(lambda: None))
        self.db = simulation.db
        self.key = sessions.ensure(self.db, session).key
        RUNS.insert(self.db, Run("run", self.key, "turn", NOW, 600, 600))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.db.close()

    def look(self):
        """The last turn's end. What cannot be stored would be met again at every look."""
        found, seen = [], Observation([], {}, more=True)
        while seen.more:
            session = SESSIONS.get(self.db, self.key)
            seen = self.runtime.world.observer(session.host).observe(session, skip=False)
            with _little_stack():
                session = watching.take_in(self.runtime.context, session, seen)
            found += seen.events
        names = [session.cwd, session.model, session.provider, session.account]
        assert "\0" not in "".join(names)
        for event in found:
            assert math.isfinite(event.at)
            if failure := getattr(event, "failure", None):
                assert failure.reset_at is None or abs(failure.reset_at) < 1e12
        return next((e for e in reversed(found) if isinstance(e, events.TurnEnded)), None)

    def read_output(self):
        session, run = SESSIONS.get(self.db, self.key), RUNS.get(self.db, "run")
        output = runs.read(self.runtime, session, run)
        with _little_stack():
            runs.take_in(self.runtime, session, run, output)
        run = RUNS.get(self.db, "run")
        assert watchdog.complaint(run, 1e12), "it could hang for ever"
        return output.events


@contextlib.contextmanager
def _little_stack():
    """A value that only just loads in one place would not in another."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(300)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)


def record(host, good, data):
    """`good` ends in a limit."""
    session = records.place(host, data + b"\n")
    with Daemon(session) as daemon, open(session.record, "ab", buffering=0) as file:
        daemon.look()
        file.write(good)
        assert daemon.look().failure.kind == "limit"
    os.remove(session.record)


def opencode(data):
    path = Path.home() / "opencode.db"
    path.unlink(missing_ok=True)
    session = Session("opencode", str(Path.home()), "ses_one", record=str(path))
    marks = Path(Outbox(*session[:3]).touch("marks"))
    with contextlib.closing(sqlite3.connect(path)) as db, Daemon(session) as daemon:
        db.executescript(f"PRAGMA synchronous = OFF; BEGIN; {records.OPENCODE_TABLES}")
        db.execute("INSERT INTO session VALUES ('ses_one', NULL, '/project', 'build', NULL, NULL)")
        _store(db, marks, data, 1798226424000)
        with contextlib.suppress(Unreadable):  # the answer to a model that cannot be read
            daemon.look()
        _store(db, marks, records.capture("opencode", "normal-finish"), 1798226425000)
        assert daemon.look().outcome == "ok"


def _store(db, marks, data, at):
    marks.write_bytes(b"{}")
    for number, line in enumerate(data.splitlines()):
        kind, _, value = line.partition(b": ")
        text = "CAST(? AS TEXT)"
        if kind == b'{"model"':
            db.execute(f"UPDATE session SET model = {text}", [value[:-1]])
        elif kind == b'{"message"':
            at += 1
            row = [f"msg_{at}", at, value[:-1]]
            db.execute(f"INSERT INTO message VALUES (?, 'ses_one', ?, 0, {text})", row)
        elif kind == b'{"part"':
            row = [f"prt_{at}_{number:04}", f"msg_{at}", value[:-1]]
            db.execute(f"INSERT INTO part VALUES (?, ?, {text})", row)
        else:
            marks.write_bytes(line)
    db.commit()


def output(host, data):
    path = Path(paths.folder("keepers", "run"), "output")
    path.write_bytes(data + b"\n")
    with Daemon(Session(host, "/home", "")) as daemon, open(path, "ab", buffering=0) as file:
        while RUNS.get(daemon.db, "run").position <= len(data):
            daemon.read_output()
        file.write(dump(seeds.OUTPUT[host]))
        assert len(daemon.read_output()) == len(seeds.OUTPUT[host])


def message(data):
    for at in (NOW, times.EARLIEST, times.LATEST, -1e13):
        reset_at = read_message(_text(data), at, ZONE).reset_at
        assert reset_at is None or abs(reset_at - at) <= 400 * 86400
        if len(data) > 1000:
            break


def duration(data):
    with _or_refused("bad_duration"):
        assert 0 <= parse_duration(_text(data)) < 4e9


def time(data):
    with _or_refused("bad_time"):
        assert times.format_local(times.parse_when(_text(data), NOW, ZONE), NOW, ZONE)
    with _or_refused("bad_time"):
        assert times.rfc3339(times.parse_rfc3339(_text(data)))
    with _or_refused("bad_zone"):
        assert times.zone(_text(data)).key


def cron(data):
    with _or_refused("bad_cron"):
        assert Cron(_text(data), "America/Santiago").after(NOW) > NOW


def pattern(data):
    match = _text(data)[:10_000]  # Python's own compiler can take minutes over a longer one
    with _or_refused("bad_regex"), warnings.catch_warnings(action="ignore"):
        orders.check(orders.Order("condition", [], "/", file="log", match=match))


def _text(data):
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="surrogateescape")


@contextlib.contextmanager
def _or_refused(*codes):
    try:
        yield
    except UserError as error:
        assert error.code in codes and error.hint


@contextlib.contextmanager
def _starting_nothing():
    """No mutated command is ever run, and no daemon. Gives what would have gone to keepers."""
    specs = []
    with (
        mock.patch("wakeline.ipc.doorbell.ring", lambda **_: None),
        mock.patch.object(keepers, "start", lambda _, spec: specs.append(spec)),
        mock.patch.object(keepers, "phase", lambda _: "lost"),
        mock.patch("time.time", lambda: NOW),
    ):
        yield specs
    with database.opened() as db:
        db.executescript("DELETE FROM wake; DELETE FROM job; DELETE FROM schedule")


@functools.cache
def _server():
    return Server("codex", None)


def json_rpc(data):
    path = Path.home() / "input"
    path.write_bytes(data + b'\n{"id": "last", "method": "ping"}')
    with open(path, "rb") as file, _starting_nothing():
        read = lines.read(file.fileno(), lambda: None)
        replies = [rpc.answer(*line, _server().handle) for line in read]
    assert replies[-1] == {"jsonrpc": "2.0", "id": "last", "result": {}}
    for reply in filter(None, replies):
        for one in reply if isinstance(reply, list) else [reply]:
            assert ("result" in one) != ("error" in one)
            assert "wakeline failed" not in json.dumps(one, allow_nan=False), one


def request(data):
    """Packed as a shell does it, then not packed, and then a good one."""
    bodies = [base64.b64encode(zlib.compress(data, 1)), data.hex().encode()[:999]]
    bodies.append(sandbox_requests.pack(seeds.REQUESTS[2][0]))
    state = {"permissionProfile": {"type": "disabled"}}
    call = {
        "arguments": {"transcript_path": "sessions/a.jsonl", "session_id": SESSION},
        "meta": {"codex/sandbox-state": state},
    }
    asked = [(SESSION, requests.digest(body), body.decode()) for body in bodies]
    given = json.dumps({"host": "codex", "requests": asked, "call": call}).encode()
    streams = {"stdin": io.BytesIO(given), "stdout": io.BytesIO()}
    wrapped = {name: io.TextIOWrapper(stream) for name, stream in streams.items()}
    with _starting_nothing() as specs, mock.patch.multiple(sys, **wrapped):
        sandbox_replies.main()
    answers = streams["stdout"].getvalue().decode()
    assert answers.rpartition("\n\n")[2].startswith("wakeline: Message ")
    assert "MemoryError" not in answers and len(answers) < 10_000
    for spec in specs:  # a keeper must be able to work with it
        os.remove(spec["log"])
        with _little_stack():
            work = json.loads(json.dumps(spec["work"]))
        assert all(isinstance(word, str) for word in [*work["argv"], *work["env"].values()])
        if work["kind"] == "job" or work["file"] is None:
            assert work["argv"]
        else:
            FileWatch(work)


def _rows(target, good):
    return target, functools.partial(mutate.of_rows, seeds=good), 1


def _record(host, limited, good):
    return _rows(functools.partial(record, host, limited), good)


def _words(target, good):
    return target, functools.partial(mutate.of_words, seeds=good), 10


# name: (target, what makes an input for it from a `random.Random`, its share of inputs)
TARGETS = {
    **other_programs.TARGETS,
    **users_text.TARGETS,
    **hook_payloads.TARGETS,
    **hosts_files.TARGETS,
    **own_files.TARGETS,
    **surroundings.TARGETS,
    **git_output.TARGETS,
    **installing.TARGETS,
    **codex_sessions.TARGETS,
    **typed.TARGETS,
    "codex": _record("codex", records.capture("codex", "usage-limit"), seeds.codex()),
    "claude": _record(
        "claude", records.capture("claude", "five-hour-limit"), seeds.captured("claude")
    ),
    "copilot": _record("copilot", dump(seeds.copilot()[0]), seeds.copilot()),
    "opencode": _rows(opencode, seeds.opencode()),
    **{
        f"{host}-output": _rows(functools.partial(output, host), [rows])
        for host, rows in seeds.OUTPUT.items()
    },
    "message": _words(message, seeds.MESSAGES),
    "duration": _words(duration, seeds.DURATIONS),
    "time": _words(time, seeds.TIMES),
    "cron": _words(cron, seeds.CRONS),
    "pattern": _words(pattern, seeds.PATTERNS),
    "machine": _rows(machine_replies.read_and_show, machine_replies.SEEDS),
    "json-rpc": _rows(json_rpc, seeds.CALLS),
    "request": _rows(request, seeds.REQUESTS),
}
