"""Whether a session or one of its subagents is calling wakeline's tools. Only the record tells."""

import time

from wakeline.hosts.copilot import record, record_file
from wakeline.hosts.kit import records, summaries

_SERVER = "wakeline"
_RECENT = 4 * 2**20  # bytes of the record in which a running call is looked for
_PATIENCE = 3  # seconds for a call's row to be written
_ENDS_EVERY_CALL = ("abort", "session.resume")


def is_subagent(home: str, session_id: str) -> bool:
    """If both are calling at once, the call counts as the subagent's, which may do less."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            by_subagent = _running_calls(record_file(home, session_id))
        except (OSError, *records.MISSHAPEN):
            return False
        if by_subagent or time.monotonic() > deadline:
            return any(by_subagent)
        time.sleep(0.02)


def _running_calls(path: str) -> list[bool]:
    """For each call that has begun and not ended, whether a subagent made it."""
    marks = (b'"tool.execution_', *(f'"{kind}"'.encode() for kind in _ENDS_EVERY_CALL))
    ended, found = set(), []
    with open(path, "rb") as file:
        for row in summaries.LastRows(file, *marks, most=_RECENT):
            kind, data = row["type"], row["data"]
            if kind in _ENDS_EVERY_CALL and record.is_own(row):
                break
            if kind == "tool.execution_complete":
                ended.add(data["toolCallId"])
            is_ours = kind == "tool.execution_start" and data["toolName"].startswith(f"{_SERVER}-")
            if is_ours and data["toolCallId"] not in ended:
                found.append(not record.is_own(row))
    return found
