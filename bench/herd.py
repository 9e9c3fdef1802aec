"""A hundred real sessions that are due at one reset, while fifty hooks fire at once."""

import collections
import json
import subprocess
import time

from harness.box import WAKELINE

from bench.tools import ask_store, real_host
from wakeline.core.settings import Settings

SESSIONS, HOOKS = 100, 50
LIMIT = 120  # seconds in which all of them must have met it


def measure(rounds):
    with real_host("codex") as (host, box):
        host.model.limit(LIMIT)
        for batch in range(SESSIONS // 10):  # of those with one prompt, only the last would go on
            for run in [host.start(f"Task {batch}.{number}.") for number in range(10)]:
                run.wait()
        box.wait(lambda: len(box.wakes(state="waiting")) == SESSIONS)
        records = list(host.records().items())
        streams = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        hooks = [box.spawn(WAKELINE, "hook", "codex", **streams) for _ in range(HOOKS)]

        began = host.model.resets_at + Settings().margin
        time.sleep(began - time.time())
        for hook, (session, path) in zip(hooks, records, strict=False):
            event = {"session_id": session, "transcript_path": str(path), "hook_event_name": "Stop"}
            hook.stdin.write(json.dumps(event).encode())
            hook.stdin.close()
        errors = sum(bool(hook.stderr.read() or hook.wait()) for hook in hooks)
        last = host.wait_woken(count=SESSIONS, timeout=600)
        box.wait_quiet()

        times = collections.Counter(request.session for request in host.woken())
        starts = ask_store(
            "SELECT started_at, ended_at FROM delivery JOIN wake ON delivery = token"
        )
        together = max(sum(a <= start < b for a, b in starts) for start, _ in starts)
        errors += (box.state / "daemon.log").read_text().count("locked")
        once = sum(count == 1 for count in times.values())
        figures = (
            f"{once} woken once in {last.time - began:.0f} s, "
            f"at most {together} starting together, {errors} hook or lock errors"
        )
        yield f"{SESSIONS} sessions at one reset, {HOOKS} hooks at once", figures, ""
