"""`wakeline hook HOST [--report-only] [--state-dir DIR]`: a host's command hook.

With `--report-only` the host does not wait for an answer, and only the daemon is told.

It fails open. Whatever goes wrong it exits 0, because hosts act on other codes. It leaves a
trace instead, which `status` and `doctor` show until the same hook has worked.
"""

from __future__ import annotations

import json
import os
import sys

from wakeline import hosts
from wakeline.ipc import calm, doorbell, inbox
from wakeline.system import paths, traces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wakeline.core.model import Json

MAX_INPUT = 16 * 2**20


def main(arguments: list[str]) -> int:
    host, event = "", ""
    try:
        host, *options = arguments
        if "--state-dir" in options:
            paths.use_state_dir(options[options.index("--state-dir") + 1])
        given = sys.stdin.buffer.read(MAX_INPUT)
        if not given:
            raise BrokenPipeError
        payload = json.loads(given)
        event = _event_of(payload)
        if "--report-only" in options:
            payload["report_only"] = True
        if _is_run_by_another(host):
            return 0
        code = _answer(host, payload)
    except Exception as error:
        # A host may have ended before its hook, and then there is nothing to serve.
        if host in hosts.NAMES and not isinstance(error, ProcessLookupError | BrokenPipeError):
            traces.record(traces.of_hook(host, event), error)
        print(f"wakeline hook: ignored: {traces.describe(error)}"[:300], file=sys.stderr)
        return 0
    traces.clear(traces.of_hook(host))
    traces.clear(traces.of_hook(host, event))
    return code


def _event_of(payload: Json) -> str:
    """The event's name, if it is fit to be part of a file's name."""
    name = str(payload.get("hook_event_name") or payload.get("event") or "")
    return name if name.isascii() and name.isalpha() and len(name) <= 32 else ""


def _is_run_by_another(host: str) -> bool:
    """Whether another host has loaded this one's hooks, and so runs them for its own sessions."""
    others = (hosts.info(name) for name in hosts.NAMES if name != host)
    return any(other.hook_variable in os.environ for other in others if other.hook_variable)


def _answer(host: str, payload: Json) -> int:
    code, output, note = hosts.hooks(host).on_command(payload)
    stream = sys.stderr if code else sys.stdout
    stream.buffer.write(output.encode())
    stream.flush()
    if note is not None:
        _tell(host, note)
    return code


def _is_daemon_needed() -> bool:
    return (
        not calm.is_recent()
        or doorbell.daemon_pid() is not None  # it costs nothing to ring one that runs
        or len(inbox.pending()) >= inbox.MOST_WAITING
        or traces.is_left(traces.HOOK_START)  # to learn whether that is mended
    )


def _tell(host: str, note: Json) -> None:
    ignored = os.environ.get("WAKELINE_IGNORE", "0") not in ("", "0")
    inbox.post({**note, "host": host, "ignored": ignored})
    haste = note.get("haste")
    if haste == inbox.SOON:
        doorbell.ring_soon()
    elif haste != inbox.IF_NEEDED or _is_daemon_needed():
        doorbell.ring(exiting=True)
