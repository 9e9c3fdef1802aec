"""A thousand queued tasks that a limit holds, beside a thousand sessions that wait for a reset."""

import sys
import time

import psutil

from bench.tools import ask_store, mib, real_host, user
from bench.waiting import WINDOW, limited, wake_ups

COUNT = 1000
# One process runs the command line's own code for each task, which spares a thousand starts.
ADD = f"""
from wakeline import cli
for number in range({COUNT}):
    words = ["supervise", "--queue", "--host", "codex", "--label", f"task-{{number}}", "Work."]
    cli.main(words, standalone_mode=False)
"""


def measure(rounds):
    with real_host("codex") as (host, queue):
        host.model.limit(5 * 3600)
        queue.run(sys.executable, "-c", ADD, timeout=900).check_returncode()
        held = "SELECT count(*) FROM wake WHERE deferred_to > due_at + 3600"
        queue.wait(lambda: ask_store(held) == [(COUNT,)], 300)
        with user() as waiting:
            limited(waiting, COUNT)
            yield f"{COUNT:,} tasks queued from one shell", *at_rest(queue, waiting)
        yield "Requests that they made during the limit", str(len(host.model.requests())), ""


def at_rest(*boxes):
    time.sleep(15)  # let the notifications go out
    daemons = [psutil.Process(box.daemon_pid()) for box in boxes]
    before = [wake_ups(daemon) for daemon in daemons]
    time.sleep(WINDOW)
    for box, daemon, earlier in zip(boxes, daemons, before, strict=True):
        memory = sum(process.memory_full_info().pss for process in box.processes())
        woken = wake_ups(daemon) - earlier
        yield f"{len(box.processes())} processes, {mib(memory)} PSS, {woken} daemon wake-ups"
