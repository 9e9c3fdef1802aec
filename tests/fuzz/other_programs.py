"""Targets for a Codex server's replies, a worker's frames, and records' summaries and captures."""

import contextlib
import functools
import io
import json
import math
import os
import sqlite3
from pathlib import Path
from unittest import mock

from harness import copilot_rows, records
from sim.simulation import Simulation

from fuzz import mutate, seeds
from wakeline import hosts
from wakeline.core.model import Session
from wakeline.features.job.jobs import JOBS, Job
from wakeline.hosts.codex import rpc
from wakeline.hosts.copilot import callers
from wakeline.hosts.kit import captures
from wakeline.hosts.values import UnreadableRecord
from wakeline.ipc import keepers
from wakeline.keeper import _frames

KEY = "0123456789abcdef"


def app_server(data):
    """The first two calls meet the input, and a third must still get its own answer."""
    good = [json.dumps({"id": number, "result": number}) for number in (1, 2, 3)]
    lines = [good[0], *data.splitlines(), *good[1:]]
    server = rpc.Server(lambda text: None, functools.partial(lines.pop, 0))
    try:
        server.call("thread/read")
    except rpc.RpcError as error:
        assert str(error).encode()  # it becomes a wake's reason, which is stored
    lines[:] = good[2:]
    assert server.call("thread/read") == 3


def frames(data):
    """What a sandboxed command could send, followed as far as the wake's delivery."""
    report = mock.Mock()
    result = _frames.relay(io.BytesIO(data), KEY, report)
    assert sum(len(call.args[0]) for call in report.output.mock_calls) <= len(data)
    progress = {
        name: value for c in report.progress.mock_calls for name, value in c.args[0].items()
    }
    for kind in ("job", "condition") if result is not None else ():
        _deliver(kind, result, progress)


def _deliver(kind, result, progress):
    sim = Simulation()
    known = {
        "phase": lambda name: "ended",
        "result": lambda name: {**result, "ended_at": sim.now},
        "progress": lambda name: progress,
    }
    with contextlib.closing(sim.db), mock.patch.multiple(keepers, **known):
        key = sim.session(sim.agent()).key
        with sim.command() as context:
            JOBS.insert(sim.db, Job("j", key, kind, "build", ["make"], "/", "", sim.now, math.inf))
            context.owe(key, kind, None, id="j", source="j")
        sim.advance(0)
        [given] = sim.inputs()
        assert len(given.text.encode()) < 100_000


def _framed(chance):
    stream = io.BytesIO()
    sender = _frames.Sender(stream, KEY)
    sender.output(chance.randbytes(chance.choice([0, 10, 5000])))
    *earlier, last = mutate.of_rows(chance, REPORTS).rstrip(b"\n").split(b"\n")
    for kind, line in [*((b"p", line) for line in earlier), (b"r", last)]:
        sender._send(kind, line)
    data = bytearray(stream.getvalue())
    if chance.random() < 0.2:  # the first frame's key, kind or size
        data[chance.randrange(len(KEY) + 5)] = chance.randrange(256)
    return bytes(data[: chance.choice([None] * 9 + [chance.randrange(len(data))])])


def summary(host, data):
    session = _in_database(data) if host == "opencode" else records.place(host, data)
    summariser = hosts.summariser(host)
    with contextlib.suppress(UnreadableRecord):
        assert summariser.heading(session)
    with contextlib.suppress(UnreadableRecord):
        answer = summariser.answer(session)
        assert isinstance(answer.text, str) and abs(answer.at) < 1e12
    with contextlib.suppress(UnreadableRecord):
        spent = summariser.spending(session, 0)
        assert 0 <= spent.tokens < 2**63 and math.isfinite(spent.cost_usd or 0)  # a task stores it
    if host == "copilot":  # whose record also tells who is calling a tool
        with mock.patch.object(callers, "_PATIENCE", -1):
            assert callers.is_subagent(session.home, session.id) in (True, False)
    os.remove(session.record)


def capture(host, data):
    """For a bug report, which is most wanted when a record is odd."""
    session = _in_database(data) if host == "opencode" else records.place(host, data, None, "a")
    assert isinstance(hosts.capture(host).version(session), str)
    assert json.dumps(captures.last_rows(hosts.capture(host), session, ()), indent=1)


def _captured(chance):
    """The first line names the host. Its record's first row and its last one follow."""
    host = chance.choice(list(SUMMARISED))
    rows = chance.choice(SUMMARISED[host])
    rows = rows if host == "opencode" else [rows[0], rows[-1]]
    return f"{host}\n".encode() + mutate.of_rows(chance, [rows])[:20_000]


def _capture_of_any(data):
    host, _, record = data.partition(b"\n")
    capture(host.decode(), record)


def _in_database(data):
    """The lines are an OpenCode session, then messages, each followed by its one part."""
    path = Path.home() / "summarised.db"
    path.unlink(missing_ok=True)
    heading, *rows = data.splitlines() or [b""]
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; BEGIN; {records.OPENCODE_TABLES}")
        db.execute("INSERT INTO session (id) VALUES ('ses_one')")
        for column in ("title", "time_created", "time_updated"):
            db.execute(f"ALTER TABLE session ADD {column}")
        for column in ("directory", "title", "time_created", "time_updated"):
            with contextlib.suppress(sqlite3.OperationalError):  # it is not JSON
                value = f"json_extract(CAST(? AS TEXT), '$.{column}')"
                db.execute(f"UPDATE session SET {column} = {value}", [heading])
        for at, (message, part) in enumerate(zip(rows[::2], rows[1::2], strict=False), 1):
            text = "CAST(?2 AS TEXT)"
            db.execute(f"INSERT INTO message VALUES (?1, 'ses_one', ?1, 0, {text})", [at, message])
            db.execute(f"INSERT INTO part VALUES (?1, ?1, {text})", [at, part])
        db.commit()
    return Session("opencode", str(Path.home()), "ses_one", record=str(path))


def _copilot_rows():
    made = copilot_rows
    call = made.row("tool.execution_start", toolName="wakeline-CronList", toolCallId="c")
    turn = [made.start(), made.prompt(), *made.step(made.usage(), made.says(), call)]
    return [made.stamped(turn), *seeds.copilot()]


REPLIES = [
    [{"method": "turn/started", "params": {}}, {"id": 2, "result": {"thread": {"id": "a"}}}],
    [{"id": 2, "method": "approve"}, {"id": 2, "error": {"code": -32600, "message": "Not found"}}],
]
_CHECKED = {"checks": 2, "exit_code": 1, "first_exit_code": 1, "output": "Not yet."}
REPORTS = [
    [_CHECKED, {**_CHECKED, "outcome": "met", "final": True}],
    [{"exit_code": 0}],
    [{"signal": 9, "outcome": "timeout"}],
    [{"error": "not found"}],
]
_TOKENS = {"input": 10, "output": 5, "reasoning": 0, "cache": {"read": 1, "write": 1}}
OPENCODE_ROWS = [
    {"directory": "/project", "title": "Shop", "time_created": 1, "time_updated": 2},
    {"role": "assistant", "time": {"completed": 2}, "tokens": _TOKENS, "cost": 0.5},
    {"type": "text", "text": "Done."},
]
SUMMARISED = {
    "codex": seeds.captured("codex"),
    "claude": seeds.captured("claude"),
    "opencode": [OPENCODE_ROWS],
    "copilot": _copilot_rows(),
}
TARGETS = {
    "codex-rpc": (app_server, functools.partial(mutate.of_rows, seeds=REPLIES), 1),
    "bug-report": (_capture_of_any, _captured, 1),
    "frames": (frames, _framed, 1),
    **{
        f"{host}-summary": (
            functools.partial(summary, host),
            functools.partial(mutate.of_rows, seeds=good),
            1,
        )
        for host, good in SUMMARISED.items()
    },
}
