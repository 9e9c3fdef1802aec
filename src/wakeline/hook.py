"""`wakeline hook HOST [--state-dir DIR]`: a host's command hook.

It fails open. Whatever goes wrong it exits 0, because hosts act on other codes.
"""

import json
import os
import sys

from wakeline import hosts
from wakeline.system import doorbell, inbox, paths

MAX_INPUT = 16 * 2**20


def main(arguments: list[str]) -> int:
    try:
        return _answer(*arguments)
    except Exception as error:
        print(f"wakeline hook: ignored: {type(error).__name__}: {error}"[:300], file=sys.stderr)
        return 0


def _answer(host: str, *options: str) -> int:
    if "--state-dir" in options:
        paths.use_state_dir(options[options.index("--state-dir") + 1])
    payload = json.loads(sys.stdin.buffer.read(MAX_INPUT))
    code, output, note = hosts.load(host, "hook").on_command(payload)
    stream = sys.stderr if code else sys.stdout
    stream.buffer.write(output.encode())
    stream.flush()
    if note is not None:
        ignored = os.environ.get("WAKELINE_IGNORE", "0") not in ("", "0")
        inbox.post({**note, "host": host, "ignored": ignored})
        doorbell.ring(exiting=True)
    return int(code)
