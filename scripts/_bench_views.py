"""The CPU time of `status --line`, `status --json` and `top`, with 10 and 1,000 open wakes.

Usage: PYTHONPATH=tests scripts/isolate .venv/bin/python scripts/_bench_views.py [KIND...]
"""

import os
import pty
import resource
import select
import statistics
import sys
import termios
import time
from collections import defaultdict

import psutil
from harness.box import WAKELINE, Box

from wakeline import triggers
from wakeline.core.model import Hold, Session
from wakeline.core.schedule import Request, plan
from wakeline.core.settings import Settings
from wakeline.store import database, holds, sessions
from wakeline.store.jobs import JOBS, Job
from wakeline.system import doorbell, locks
from wakeline.triggers.schedule import changes

ROUNDS, WATCH = 11, 12
KINDS = ("limit", "job", "schedule")
SPELLING = defaultdict(lambda: ("", ""))
LAUNCH = {"binary": "codex", "flags": [], "env": {f"NAME_{n}": "x" * 40 for n in range(30)}}


def fill(box: Box, count: int, kinds: list[str]) -> None:
    os.environ.update(box.env)
    with database.opened() as db, database.transaction(db):
        context, now = triggers.context(db, Settings()), time.time()
        holds.put(db, Hold("codex", "/limited", "openai", "", "", now, now + 1800, "exact"))
        for n in range(count):
            kind, name = kinds[n % len(kinds)], context.new_id()
            home = "/limited" if kind == "limit" else "/free"
            owner = Session("codex", home, name * 3, cwd=f"/p{n}", launch=LAUNCH, provider="openai")
            owner = sessions.ensure(db, owner._replace(stirred_at=now))
            if kind == "schedule":
                changes.add(context, plan(Request("Look.", every=1800 + n), now, SPELLING), owner)
            elif kind == "job":
                log = box.root / "job.log"
                log.write_text("a line of output\n" * 200)
                job = Job(name, owner.key, kind, "tests", ["make"], "/", str(log), now, now + 3600)
                JOBS.insert(db, job)
                context.owe(owner.key, kind, None, id=name, source=name)
            else:
                context.owe(owner.key, kind, now, data={"stopped_at": now, "model": ""})
    locks.acquire(doorbell.lock_file())  # so that no daemon acts on made-up sessions


def cpu_ms(box: Box, *command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert box.run(*command).returncode == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (sum(after[:2]) - sum(before[:2])) * 1000


def top_percent(box: Box) -> float:
    ours, its = pty.openpty()
    termios.tcsetwinsize(its, (40, 120))
    top = psutil.Process(box.spawn(WAKELINE, "top", stdin=its, stdout=its).pid)

    def watch(seconds: float) -> float:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([ours], [], [], left)[0]:
                os.read(ours, 65536)
        return sum(top.cpu_times()[:2])

    os.read(ours, 1)
    start = watch(2)
    used = watch(WATCH) - start
    top.terminate()
    return used / WATCH * 100


with Box() as few, Box() as many:
    boxes = {10: few, 1000: many}
    commands = {"python -c pass": (few, sys.executable, "-c", "pass")}
    for count, box in boxes.items():
        fill(box, count, sys.argv[1:] or list(KINDS))
        for flag in ("--line", "--json"):
            commands[f"status {flag}, {count} wakes"] = (box, WAKELINE, "status", flag)
    rounds = [{name: cpu_ms(*call) for name, call in commands.items()} for _ in range(ROUNDS)]
    for name in commands:
        print(f"{name}: {statistics.median(times[name] for times in rounds):.1f} ms")
    for count, box in boxes.items():
        print(f"top, {count} wakes: {top_percent(box):.1f}% of a core")
