"""Starting, recognising and ending processes. psutil is loaded only where it is needed."""

from __future__ import annotations

import os
import sys
import time

from wakeline.system import platforms

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Mapping, Sequence
    from typing import Any

    import psutil

NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0
_NEW_GROUP, _BREAK_AWAY = 0x00000200, 0x01000000


def own_command(module: str) -> list[str]:
    """The command that runs a module of this installation, whatever the folder holds."""
    return [sys.executable, "-P", "-m", module]


def as_orphan(command: Sequence[str]) -> list[str]:
    """A command that starts this one in a session of its own and ends at once. Not for Windows.

    Another Python does the forking, which is not safe in a caller that has threads.
    """
    code = "import os, sys\nif not os.fork(): os.setsid(); os.execv(sys.argv[1], sys.argv[1:])"
    return [sys.executable, "-S", "-P", "-c", code, *command]


def detach(
    command: Sequence[str], env: Mapping[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    """Start a process that outlives its caller and holds none of the caller's streams."""
    import subprocess

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    options = {"env": env, "cwd": os.path.abspath(os.sep), **streams, **options}
    if sys.platform == "win32":
        from wakeline.system import batch

        command = command if options.get("shell") else batch.safe(command, env)
        flags = NO_WINDOW | _NEW_GROUP
        try:
            return subprocess.Popen(command, creationflags=flags | _BREAK_AWAY, **options)
        except PermissionError:  # the caller's job object allows no breakaway
            return subprocess.Popen(command, creationflags=flags, **options)
    else:
        return subprocess.Popen(command, start_new_session=True, **options)


def leave_own_group() -> None:
    """Empty the group that this process leads, by moving to a new one. Call it before any thread.

    A group bears the number of its founder, so a child founds the new one and ends.
    """
    if sys.platform != "win32" and os.getpgrp() == os.getpid() != os.getsid(0):
        held_open, release = os.pipe()
        founder = os.fork()
        if not founder:
            try:
                os.close(release)
                os.read(held_open, 1)
            finally:
                os._exit(0)
        try:
            os.setpgid(founder, founder)
            os.setpgid(0, founder)
        finally:
            os.close(release)
            os.close(held_open)
            os.waitpid(founder, 0)


def birth(pid: int) -> str | None:
    """A mark that tells this process from any other with its pid, or None if it has ended."""
    if platforms.is_linux():
        # Ticks since boot, which no change of the clock moves.
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
            with open("/proc/sys/kernel/random/boot_id") as file:
                return None if fields[0] == b"Z" else f"{int(fields[19])}@{file.read(8)}"
        except (OSError, IndexError):
            return None
    elif sys.platform == "win32":
        from wakeline.system import windows

        return windows.birth(pid)
    else:
        import psutil

        try:
            process = psutil.Process(pid)
            has_ended = process.status() == psutil.STATUS_ZOMBIE
        except psutil.Error:
            return None
        # Since psutil 7.1, `create_time` moves when macOS corrects its boot time: see
        # `adjust_proc_create_time` in its _psosx.py. What it tells processes apart by does not.
        started = process._ident[1]  # type: ignore[attr-defined]
        return None if has_ended or started is None else str(started)


def is_alive(pid: int, born: str | None) -> bool:
    return born is not None and birth(pid) == born


def is_suspended(pid: int) -> bool:
    """Whether the process is stopped, as by Ctrl-Z."""
    if platforms.is_linux():
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                return file.read().rpartition(b")")[2].split()[0] == b"T"
        except (OSError, IndexError):
            return False
    else:
        import psutil

        try:
            return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
        except psutil.Error:
            return False


def reads_terminal(pid: int) -> bool:
    """Whether a terminal is the process's input. Only Linux tells that from having one at all."""
    if sys.platform == "win32":
        return True
    if platforms.is_linux():
        try:
            return os.readlink(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))
        except OSError:
            return True
    import psutil

    try:
        return psutil.Process(pid).terminal() is not None
    except psutil.Error:
        return True


def describe(pid: int) -> tuple[str, list[str], dict[str, str], int] | None:
    """A process's program, arguments, starting environment and parent, or None if unreadable.

    An empty environment is one that is not known: see `environment_of`.
    """
    if platforms.is_linux():

        def words(name: str) -> list[str]:
            with open(f"/proc/{pid}/{name}", "rb") as file:
                return os.fsdecode(file.read()).removesuffix("\0").split("\0")

        try:
            program = os.readlink(f"/proc/{pid}/exe").removesuffix(" (deleted)")
            env = dict(pair.partition("=")[::2] for pair in words("environ") if pair)
            parent = int(words("stat")[0].rpartition(")")[2].split()[1])
            return program, words("cmdline"), env, parent
        except OSError:
            return None
    else:
        import psutil

        try:
            process = psutil.Process(pid)
            return process.exe(), process.cmdline(), environment_of(process), process.ppid()
        except (psutil.Error, OSError):
            return None


def environment_of(process: psutil.Process) -> dict[str, str]:
    """Empty means "not known", never "no variables".

    macOS leaves out those of a restricted program, and reports no error.
    """
    import psutil

    try:
        return process.environ()
    except (psutil.AccessDenied, OSError):
        return {}


class Group:
    """A process that leads a group, and all that it starts: also orphans, which leave its tree.

    Windows keeps no groups by itself, so the leader's starter makes this at once, with `new`.
    Another process may make it too, while the leader lives.
    """

    def __init__(self, leader: int, new: bool = False) -> None:
        self._leader = leader
        if sys.platform == "win32":
            from wakeline.system import windows

            self._job = windows.Job(f"{leader}-{birth(leader)}")
            if new:
                self._job.add(leader)

    def kill(self) -> None:
        if sys.platform == "win32":
            self._job.kill()
            self._job.close()
        else:
            try:
                os.killpg(self._leader, 9)
            except OSError:
                pass


def end_tree(pid: int, born: str | None = None, grace: float = 5) -> None:
    """End a process and its descendants: politely, then by force after `grace` seconds.

    With `born`, a process that merely has the same pid is left alone.
    """
    import psutil

    if born is not None and not is_alive(pid, born):
        return
    try:
        root = psutil.Process(pid)
        # Listed first: once the root is gone, its children can no longer be found.
        tree = {member: birth(member.pid) for member in _family(root)}
    except psutil.Error:
        return
    for stop, patience in ((psutil.Process.terminate, grace), (psutil.Process.kill, 2)):
        for member in tree:
            try:
                stop(member)
            except psutil.Error:
                pass
        deadline = time.monotonic() + patience
        # Not psutil.wait_procs, which would take a child's exit status from its owner.
        while any(is_alive(member.pid, mark) for member, mark in tree.items()):
            if time.monotonic() > deadline:
                break
            time.sleep(0.02)


def _family(root: psutil.Process) -> list[psutil.Process]:
    """`root` and its descendants, less the keepers and the daemon, which outlive their parents."""
    import psutil

    members, spared = [root], set()
    try:
        descendants = root.children(recursive=True)
    except (psutil.AccessDenied, OSError):  # a sandbox on macOS cannot list processes
        return members
    for member in descendants:  # a parent comes before its children
        try:
            detached = {"wakeline.keeper", "wakeline.daemon"} & set(member.cmdline()[:4])
            if detached or member.ppid() in spared:
                spared.add(member.pid)
                continue
        except psutil.Error:
            pass
        members.append(member)
    return members
