"""Asking a machine with nobody to answer a prompt, within a limit on time and on size."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, NamedTuple

from wakeline.core.durations import format_duration
from wakeline.core.text import one_line
from wakeline.machines import scripts, ssh
from wakeline.machines.ssh import NoAnswer

MOST_BYTES = 16 * 2**20
ERRORS_KEPT = 4096  # bytes, from the end
SHARED_FOR = 20  # seconds after its last use, so that it also ends when `top` is killed


class Answer(NamedTuple):
    code: int
    output: bytes
    errors: str


class TooSlow(NoAnswer):
    """The time limit has passed."""


class Deadline:
    """A tenth of the limit, and at most a second, is kept back for starting and for printing."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._end = time.monotonic() + limit - min(limit / 10, 1)

    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)


class Link:
    """The way to one machine. `socket` is where ssh may keep a connection for the next question."""

    def __init__(self, destination: str, socket: str | None = None) -> None:
        self._destination, self._socket = destination, socket
        self._options: list[str] = []
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._is_closed = self._has_failed = False

    def ask(self, script: str, deadline: Deadline) -> Answer:
        """What the script printed after its mark."""
        # A shared connection may be the one that hangs, and it hides a jump host's errors.
        is_shared = self._socket is not None and not self._has_failed
        try:
            answer = self._ask(script, deadline, is_shared)
        except NoAnswer:
            self._has_failed = True
            raise
        self._has_failed = False
        return answer

    def _ask(self, script: str, deadline: Deadline, is_shared: bool) -> Answer:
        target = ["--", self._destination]
        if not (is_shared and self._options):
            extra = {**ssh.NO_PROMPT, "ConnectTimeout": str(math.ceil(deadline.limit) + 1)}
            self._options = ssh.safe_options(target, extra, lambda c: self.read(c, deadline))
        sharing = ssh.as_arguments(self._sharing() if is_shared else ssh.ALONE)
        answer = self._run(
            [ssh.program(), "-T", *self._options, *sharing, *target, script], deadline
        )
        before, mark, output = answer.output.partition(f"{scripts.MARK}\n".encode())
        if not mark and not answer.code:
            said = one_line(before[:400].decode(errors="replace"), 80)
            raise NoAnswer(f"it does not run commands, as with a ForceCommand; it said {said!r}")
        if not mark or answer.code == ssh.FAILED:
            raise NoAnswer(ssh.cause(self._destination, answer.code, answer.errors))
        return answer._replace(output=output)

    def read(self, command: list[str], deadline: Deadline) -> str:
        """What an ssh that asks no machine prints."""
        answer = self._run(command, deadline)
        if answer.code:
            raise NoAnswer(f"ssh refuses its own settings: {one_line(answer.errors, 300)}")
        return os.fsdecode(answer.output)

    def close(self) -> None:
        """End whatever is under way, and the shared connection."""
        if self._socket and os.path.exists(self._socket):
            control = ssh.as_arguments(self._sharing())
            with suppress(NoAnswer):
                self._run([ssh.program(), *control, "-O", "exit", self._destination], Deadline(2))
        with self._lock:
            self._is_closed = True
            for process in self._running:
                _kill(process)

    def _sharing(self) -> dict[str, str]:
        """The path is relative to ssh's folder, since a socket's can only be about 100 bytes."""
        path = f"./{os.path.basename(self._socket or '')}"
        return {"ControlMaster": "auto", "ControlPath": path, "ControlPersist": str(SHARED_FOR)}

    def _run(self, command: list[str], deadline: Deadline) -> Answer:
        process = self._start(command)
        assert process.stdout and process.stderr
        is_over = threading.Event()
        output = _Collector(process.stdout, at_end=is_over, when_full=is_over)
        errors = _Collector(process.stderr, at_end=threading.Event(), when_full=is_over)
        try:
            if not is_over.wait(deadline.left()):
                raise subprocess.TimeoutExpired(command, deadline.limit)
            if output.is_full or errors.is_full:
                raise NoAnswer(f"it sent more than {MOST_BYTES // 2**20} MiB, and was cut off")
            code = process.wait(deadline.left())
        except subprocess.TimeoutExpired:
            limit = format_duration(deadline.limit)
            raise TooSlow(f"it gave no answer within the time limit of {limit}") from None
        finally:
            with self._lock:
                self._running.remove(process)
                _kill(process)
            process.wait()
        if code:  # else nobody reads it, and a program that ssh has started may keep it open
            errors.join(min(deadline.left(), 2))
        said = errors.data[-ERRORS_KEPT:].decode(errors="replace")
        return Answer(code, bytes(output.data), said)

    def _start(self, command: list[str]) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise NoAnswer("it is no longer asked")
            try:
                process = subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=os.path.dirname(self._socket) if self._socket else None,
                    env=ssh.silent_environment(),
                    start_new_session=True,  # which leaves it no terminal to prompt on
                )
            except OSError as error:
                raise NoAnswer(f"ssh cannot be started: {error.strerror}") from None
            self._running.add(process)
        return process


class _Collector(threading.Thread):
    """Reads a pipe to its end, or until it has had too much."""

    def __init__(
        self, pipe: IO[bytes], at_end: threading.Event, when_full: threading.Event
    ) -> None:
        super().__init__(daemon=True)
        self._pipe, self._at_end, self._when_full = pipe, at_end, when_full
        self.data = bytearray()
        self.start()

    @property
    def is_full(self) -> bool:
        return len(self.data) > MOST_BYTES

    def run(self) -> None:
        with self._pipe:
            for chunk in iter(lambda: self._pipe.read(65536), b""):
                self.data += chunk
                if self.is_full:
                    self._when_full.set()
                    break
        self._at_end.set()


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With its ProxyCommand. Until a process is collected, its id cannot go to another."""
    if process.returncode is not None:
        return
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
