"""Zed's earlier ACP adapter, whose built-in Codex has no queue and takes no writer lock.

So no wake can reach a thread that it has open, and nothing else keeps a resume from forking one.
"""

import os

from wakeline.core.model import Session
from wakeline.hosts.codex import clients, rollout, storage

NO_ROUTE = (
    "it is open in @zed-industries/codex-acp, which no wake can reach; close it there, and have "
    "your editor use @agentclientprotocol/codex-acp instead"
)


def made(session: Session) -> bool:
    """Whether the thread is the adapter's own, and no other Codex has reported it since."""
    if session.launch or session.record.endswith(storage.PACKED):
        return False
    try:
        with open(session.record, "rb") as file:
            return clients.is_of_old_adapter(rollout.read_head(file))
    except FileNotFoundError:
        return False


def has_open(session: Session) -> bool:
    """The only sign is the rollout among its open files."""
    import psutil

    for process in psutil.process_iter():
        try:
            files = process.open_files() if process.name().startswith(clients.ADAPTER) else []
        except psutil.Error:
            continue
        if any(session.id in os.path.basename(file.path) for file in files):
            return True
    return False
