"""Ending a wait when its ssh connection has gone. With no terminal, sshd sends no signal."""

import errno
import os
import select
import sys
import time

_watched: list[int] = []  # the descriptors that lead to the connection


def watch_stdout() -> None:
    """A terminal needs no watching, and macOS cannot poll one."""
    if not os.isatty(1):
        _watched.append(1)


def sleep(seconds: float) -> None:
    """As `time.sleep`, but it fails as a write would once nobody reads a watched stdout."""
    if sys.platform == "win32" or not _watched:
        time.sleep(seconds)
        return
    poller = select.poll()
    for descriptor in _watched:
        poller.register(descriptor, select.POLLHUP | select.POLLERR)
    if poller.poll(seconds * 1000):
        raise BrokenPipeError(errno.EPIPE, "the connection has ended")
