"""`python -m wakeline.keeper.worker`: does a job's work inside a sandbox, for a keeper outside.

It reads one line of JSON, and reports on stdout, or on the FIFO that the line names as `feed`.
"""

import json
import os
import select
import sys
import threading
import time

from wakeline.keeper import _frames, _work
from wakeline.system import platforms, processes

_KNOCK_EVERY = 2.0  # seconds


def main() -> int:
    spec = json.loads(sys.stdin.buffer.readline())
    stream = open(spec["feed"], "wb") if "feed" in spec else sys.stdout.buffer  # noqa: SIM115
    sender = _frames.Sender(stream, spec["key"])
    children: list[int] = []
    done = threading.Lock()

    def end_with_keeper() -> None:
        if "feed" not in spec:
            os.read(0, 1)
        elif platforms.is_linux():
            select.select([stream], [], [])  # a writer's end is "readable" once the reader is gone
        else:
            _knock_until_unheard(sender)
        give_up()

    def give_up() -> None:
        with done:
            for pid in children:
                processes.end_tree(pid)
                processes.Group(pid).kill()  # also where its children cannot be listed
            os._exit(1)

    threading.Thread(target=end_with_keeper, daemon=True).start()
    try:
        result = _work.do(spec["work"], sender, children.append)
        with done:
            children.clear()
            sender.result(result)
            # A host shows this code for an attached job, so a failure must not look like success.
            met = result.get("outcome") in ("met", "changed") and result.get("exit_code") == 0
            os._exit(0 if met or result == {"exit_code": 0} else 1)
    except BrokenPipeError:
        give_up()
    return 1


def _knock_until_unheard(sender: _frames.Sender) -> None:
    """On macOS a writer's end is "readable" while any output is unread: see XNU's fifo_select."""
    try:
        while True:
            time.sleep(_KNOCK_EVERY)
            sender.output(b"")
    except OSError:
        return


if __name__ == "__main__":
    sys.exit(main())
