"""Telling the daemon to look at the store, and starting one if none runs. A ring has no data."""

from __future__ import annotations

import os
import sys
import time

from wakeline.system import files, locks, paths

STARTING_SECONDS = 5  # how long one caller's start spares the others theirs
_MARKER = "daemon.starting"


def lock_file() -> str:
    return paths.state("daemon.lock")


def address() -> str:
    """A FIFO. On Windows the path only names an event."""
    return paths.state("doorbell")


def ring(start: bool = True, exiting: bool = False) -> None:
    """Call this after a change is committed. A sandboxed caller must not `start` a daemon.

    A caller that is `exiting` has no child to collect, which allows a quicker start.
    """
    signal(address())
    if start and not locks.is_held(lock_file()) and _claim_start():
        _start(exiting)


def daemon_pid() -> int | None:
    """The running daemon's pid: 0 while it is not known yet, None if no daemon runs."""
    if not locks.is_held(lock_file()):
        return None
    try:
        return int(files.read(paths.state("daemon.pid")))
    except ValueError:
        return 0


def is_starting() -> bool:
    try:
        return abs(time.time() - os.stat(paths.state(_MARKER)).st_mtime) < STARTING_SECONDS
    except FileNotFoundError:
        return False


def started() -> None:
    """A new daemon calls this before it first reads the store, so that no ring goes unheard."""
    try:
        files.remove(paths.state(_MARKER))
    except PermissionError:
        pass


def signal(bell: str) -> None:
    """Ring the bell at that path, if anybody listens."""
    if sys.platform == "win32":
        from wakeline.system import windows

        windows.ring(bell)
    else:
        try:
            descriptor = os.open(bell, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(descriptor, b".")
            finally:
                os.close(descriptor)
        except OSError:
            pass  # nobody listens, or it has been rung plenty


def _claim_start() -> bool:
    """Keep fifty hooks at once from starting fifty daemons."""
    marker = os.path.join(paths.folder(), _MARKER)
    try:
        os.close(os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        try:
            if abs(time.time() - os.stat(marker).st_mtime) < STARTING_SECONDS:
                return False
            os.utime(marker)
        except (FileNotFoundError, PermissionError):
            pass
    except PermissionError:  # on Windows, while it is being removed
        pass
    return True


def _start(exiting: bool) -> None:
    from wakeline.system import environment, processes

    command = [*processes.own_command("wakeline.daemon"), "--state-dir", paths.state_dir()]
    env = environment.basic(os.environ)
    if exiting and sys.platform == "linux":  # importing subprocess costs a hook a sixth of its time
        streams = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
        inherited = [(os.POSIX_SPAWN_CLOSE, int(fd)) for fd in os.listdir("/proc/self/fd")]
        os.posix_spawn(command[0], command, env, file_actions=inherited + streams, setsid=True)
    else:
        processes.detach(command, env)
