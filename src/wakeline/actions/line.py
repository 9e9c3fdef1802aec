"""What waits, in one line. A prompt asks all day, so it loads next to nothing.

The line holds only numbers and fixed words, none of which a prompt or tmux reads as markup.
"""

import _sqlite3  # the `sqlite3` package around it takes as long to load as Python does to start
import os
import time

from wakeline.core.durations import format_duration
from wakeline.store import status_line
from wakeline.system import paths

PATIENCE = 0.5  # seconds, for a store that is being written


def line() -> str:
    is_marked_disabled = False
    try:
        is_marked_disabled = os.path.exists(paths.disabled_mark())
        return _read(time.time(), is_marked_disabled)
    except Exception:  # an empty line would claim that nothing waits
        return "wakeline: state unknown" + (", disabled" if is_marked_disabled else "")


def _read(now: float, is_marked_disabled: bool) -> str:
    path = paths.store_file()
    if not os.path.exists(path) or not os.path.getsize(path):
        return ""
    db = _sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)
    try:
        status_line.add_functions(db)
        db.execute("BEGIN")
        waiting, stuck, enabled = status_line.counts(db, enabled_if_unset=not is_marked_disabled)
        due = status_line.next_due(db, now) if waiting and enabled else None
    finally:
        db.close()
    parts = [f"{stuck} need{'s' * (stuck == 1)} you"] if stuck else []
    if waiting:
        parts.append(f"{waiting} waiting" if enabled else f"{waiting} waiting, disabled")
    if due:
        parts.append(f"next in {format_duration(max(round(due - now), 1))}")
    return f"wakeline: {', '.join(parts)}" if parts else ""
