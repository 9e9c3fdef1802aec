"""What the tests that kill real processes share."""

import contextlib
import subprocess
import sys
from pathlib import Path

import psutil


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def start_pausing_daemon(box, step):
    """Put pausing_daemon.py in the place of the daemon, which must be owed something."""
    script = Path(__file__).with_name("pausing_daemon.py")
    daemon = None
    while not daemon or box.daemon_pid() != daemon.pid:
        if not daemon or daemon.poll() is not None:  # a hook's daemon took the lock first
            box.kill_daemon()
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            daemon = box.spawn(sys.executable, script, step, **pipes)
            box.wait(lambda: daemon.poll() is not None or _has_lock(box, daemon))  # noqa: B023
    return daemon


def _has_lock(box, daemon):
    with contextlib.suppress(OSError):
        return (box.state / "daemon.pid").read_text() == str(daemon.pid)
