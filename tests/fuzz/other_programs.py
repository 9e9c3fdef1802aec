"""Targets for a Codex app server's replies, a worker's frames, and the summaries of records."""

import contextlib
import functools
import io
import json
import math
import os
from unittest import mock

from harness import records
from sim.simulation import Simulation

from fuzz import mutate, seeds
from wakeline import hosts
from wakeline.features.job.jobs import JOBS, Job
from wakeline.hosts.codex import rpc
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
    session, summariser = records.place(host, data), hosts.summariser(host)
    with contextlib.suppress(UnreadableRecord):
        assert summariser.heading(session)
    with contextlib.suppress(UnreadableRecord):
        assert isinstance(summariser.answer(session).text, str)
    with contextlib.suppress(UnreadableRecord):
        spent = summariser.spending(session, 0)
        assert 0 <= spent.tokens < 2**63 and math.isfinite(spent.cost_usd or 0)  # a task stores it
    os.remove(session.record)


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
TARGETS = {
    "codex-rpc": (app_server, functools.partial(mutate.of_rows, seeds=REPLIES), 1),
    "frames": (frames, _framed, 1),
    **{
        f"{host}-summary": (
            functools.partial(summary, host),
            functools.partial(mutate.of_rows, seeds=seeds.captured(host)),
            1,
        )
        for host in ("codex", "claude")
    },
}
