"""What the hooks keep of a session's start and end, for a daemon that first looks much later.

By then the settings may name another service, and a launch that fired no hook may have gone on
with the session. Hooks load this module.
"""

from __future__ import annotations

import os
import time

from wakeline.hosts.claude import NAME
from wakeline.ipc.outbox import Outbox
from wakeline.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from wakeline.core.launch import Launch
    from wakeline.core.model import Json, Session

MOST_READ = 4 * 2**20  # bytes; beside a longer session, a daemon's start is no cost
# In a prompt or an answer these quotes would be escaped.
_FAILED, _FINISHED = b'"isApiErrorMessage":true', b'"stop_reason":"end_turn"'


def started(box: Outbox, known: Launch, record: str, service: Sequence[str]) -> None:
    """`service` has the checksums of the address and the key that the settings give now."""
    size = os.path.getsize(record) if os.path.exists(record) else 0
    start = {"process": known["process"], "at": time.time(), "size": size, "service": service}
    files.write_json(box.path("start"), start)


def ended(box: Outbox, record: str) -> bool:
    """Returns whether the transcript shows that the process's turns have ended well."""
    start = files.read_json(box.path("start"))
    if not start or str(start["process"][0]) != os.environ.get("CLAUDE_PID"):
        return False
    files.write_json(box.path("start"), start | {"ended_at": time.time()})
    try:
        with open(record, "rb") as file:
            file.seek(start["size"])
            rows = file.read(MOST_READ)
    except FileNotFoundError:
        return False
    return len(rows) < MOST_READ and _FINISHED in rows and _FAILED not in rows


def of(session: Session) -> Json:
    """What was kept of the process in the session's launch, or nothing."""
    start = files.read_json(Outbox(NAME, session.home, session.id).path("start"))
    process = (session.launch or {}).get("process")
    return start if isinstance(start, dict) and start.get("process") == process else {}
