"""Telling the daemon to look at the store, and starting one if none runs. A ring has no data."""

from __future__ import annotations

import os
import sys
import time

from wakeline.ipc import calm, inbox, takeover
from wakeline.system import files, locks, paths, platforms, traces

STARTING_SECONDS = 5  # how long one caller's start spares the others theirs
SOON_SECONDS = 1
_MARKER = "daemon.starting"


def lock_file() -> str:
    return paths.state("daemon.lock")


def address() -> str:
    """A FIFO. On Windows the path only names an event."""
    return paths.state("doorbell")


def ring(start: bool = True, exiting: bool = False) -> None:
    """Call this after a change is committed. A sandboxed caller must not `start` a daemon.

    A caller that is `exiting` is a hook. It has no child to collect, which allows a quicker start.
    """
    calm.end()
    signal(address())
    if not start:
        return
    # After a failure a hook tries again even beside a running daemon, to learn if it is mended.
    failed_before = exiting and traces.is_left(traces.HOOK_START)
    if (failed_before or not locks.is_held(lock_file()) or takeover.is_due()) and _claim_start():
        _start(exiting)


def ring_soon() -> None:
    """For a hook that has posted a note: `ring`, but let a new daemon keep out of the host's way.

    A copy of this process waits for that moment. It claims no start until then, so a host that
    kills it with its hook keeps no other hook from starting the daemon.
    """
    if sys.platform == "win32" or locks.is_held(lock_file()):
        ring(exiting=True)
    else:
        lock = locks.acquire(paths.state("daemon.soon"))
        if lock is None:
            return  # another hook's copy is waiting
        if not os.fork():
            _ring_later(lock)
        os.close(lock)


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
    traces.daemon_runs()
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
    trace = traces.HOOK_START if exiting else traces.OTHER_START
    stderr = traces.open_start(trace)
    try:
        if sys.platform == "linux" and exiting and platforms.is_linux():
            _fork_and_run(command, env, stderr)
        elif exiting or sys.platform == "win32":
            processes.detach(command, env, stderr=stderr)
        else:  # the caller stays, and a host may end all that descends from its MCP server or shell
            processes.detach(processes.as_orphan(command), env, stderr=stderr).wait()
    except Exception as error:
        os.write(stderr, f"{traces.describe(error)}\n".encode())
        raise
    finally:
        os.close(stderr)


if sys.platform != "win32":

    def _ring_later(lock: int) -> None:
        """In a hook's copy, which ends here."""
        try:
            _leave_host(keep=lock)
            deadline = time.monotonic() + SOON_SECONDS
            while inbox.pending() and time.monotonic() < deadline:
                time.sleep(0.1)
            os.close(lock)  # before the last look, so that it covers the hooks that gave way
            if inbox.pending():
                ring(exiting=True)
        except Exception as error:
            traces.record(traces.HOOK_START, error)
        finally:
            os._exit(0)

    def _leave_host(keep: int) -> None:
        """Hold on to nothing of the host's, which waits for a hook's pipes."""
        os.setsid()
        os.chdir(os.sep)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        os.closerange(3, keep)
        os.closerange(keep + 1, max(map(int, os.listdir("/dev/fd"))) + 1)


if sys.platform == "linux":

    def _fork_and_run(command: list[str], env: dict[str, str], stderr: int) -> None:
        """`processes.detach` without importing subprocess, which costs a hook a sixth of its time.

        Not `os.posix_spawn`: a Python that was built for an old C library, as conda-forge's is,
        cannot start a new session with it.
        """
        if os.fork():
            return
        try:
            os.setsid()
            os.dup2(stderr, 2)
            nowhere = os.open(os.devnull, os.O_RDWR)
            os.dup2(nowhere, 0)
            os.dup2(nowhere, 1)
            os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
            os.execve(command[0], command, env)
        except Exception as error:
            os.write(2, f"{traces.describe(error)}\n".encode())
        finally:
            os._exit(1)
