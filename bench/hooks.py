"""What a host pays for each hook, against `python -c pass`."""

import json
import os
from functools import partial

from harness.box import WAKELINE
from harness.records import limited_session

from bench.tools import BARE, McpClient, medians, ms, seconds, user


def measure(rounds):
    with user() as box:
        session = limited_session()
        box.env["CLAUDE_PID"] = str(os.getpid())

        def hook(host, event, stop_daemon=False):
            if stop_daemon:
                box.end_processes()
                (box.state / "daemon.starting").unlink(missing_ok=True)
            payload = {"session_id": session.id, "transcript_path": session.record, "cwd": "/"}
            payload = json.dumps({**payload, "hook_event_name": event}).encode()
            return seconds(box, WAKELINE, "hook", host, input=payload)

        box.wakeline("enable")
        box.wait_wake(state="waiting")
        cases = {
            "Each tool call, nothing due": McpClient(box).hook,
            "Command hook: Codex `SessionEnd`": partial(hook, "codex", "SessionEnd"),
            "Command hook: Claude Code `UserPromptSubmit`": partial(
                hook, "claude", "UserPromptSubmit"
            ),
            "Command hook: Claude Code `SessionStart`": partial(hook, "claude", "SessionStart"),
            "Command hook that starts the daemon": partial(hook, "codex", "UserPromptSubmit", True),
        }
        for name, case in cases.items():
            floor, cost = medians(rounds, partial(seconds, box, *BARE), case)
            yield name, f"{ms(cost)}, {cost / floor:.{3 if cost < floor / 10 else 2}f}x", ms(floor)
