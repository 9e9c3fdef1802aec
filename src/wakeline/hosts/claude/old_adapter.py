"""Zed's older ACP adapter. Its own Claude Code loads no plugin and keeps no entry in `sessions/`.

That process also overwrites its command line, so only its debug log names the session.
"""

import os

from wakeline.core.model import Session

ADVICE = (
    "it is open in Zed's older adapter, claude-code-acp, which cannot be woken; reopen it with "
    "the newer one, @agentclientprotocol/claude-agent-acp"
)
_START_SLACK = 2  # seconds by which the system's time of a process's start may be late


def has_open(session: Session) -> bool:
    """Whether such a process works in the session's folder, and may have written its log."""
    try:
        logged_at = os.path.getmtime(os.path.join(session.home, "debug", f"{session.id}.txt"))
    except OSError:
        return False
    import psutil

    for adapter in psutil.process_iter(["cmdline"]):
        if not any("claude-code-acp" in word for word in (adapter.info["cmdline"] or ())[:2]):
            continue
        try:
            for host in adapter.children():
                is_there = not session.cwd or host.cwd() == os.path.realpath(session.cwd)
                if is_there and host.create_time() <= logged_at + _START_SLACK:
                    return True
        except psutil.Error:
            continue
    return False
