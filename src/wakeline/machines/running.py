"""`wakeline --on NAME COMMAND`: run a command there, with this process's own streams."""

import codecs
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import IO, TextIO

from wakeline.core.errors import UserError
from wakeline.core.text import plain
from wakeline.machines import known, remedies, scripts, ssh
from wakeline.machines.known import Machine
from wakeline.machines.links import ERRORS_KEPT, MOST_BYTES, Deadline, Link

CONNECTING = 30  # seconds
_FOR_HOSTS = ("mcp", "hook")
_STARTING_NO_TASK = {"--status", "--stop", "--force-stop", "--help", "-h"}
_NOT_FULL_SCREEN = {"--once", "--json", "--help", "-h"}


def run(name: str, folder: str | None, words: Sequence[str]) -> int:
    """Returns the command's exit code. It may prompt, as ssh does, but not for a host key."""
    machine = known.named(name)
    verb, own = words[0] if words else "", set(own_words(words))
    if verb in _FOR_HOSTS:
        message = f"`{verb}` serves an agent, and no agent may reach another machine."
        raise UserError("not_for_agents", message, "Each machine's own setup installs it there.")
    if verb == "supervise" and folder is None and not own & _STARTING_NO_TASK:
        hint = f"Say where it works: wakeline --on {name} --cd DIR supervise ..."
        raise UserError("no_folder", f"A task on {name} needs a folder there.", hint)
    is_interactive = verb == "attach" or (verb == "top" and os.isatty(1))
    try:
        if is_interactive and os.isatty(0) and not own & _NOT_FULL_SCREEN:
            script = scripts.to_run(machine, words, folder, marked=False)
            return _exit_code(subprocess.call(_command(machine, "-t", script)))
        script = scripts.to_run(machine, words, folder, _screen_size())
        return _relay(machine, script, _home_hint(folder))
    except ssh.NoAnswer as cause:
        raise Unreachable(name, str(cause)) from None


class Unreachable(UserError):
    """The connection failed, so it is not known what the command has done."""

    exit_code = ssh.FAILED

    def __init__(self, name: str, cause: str) -> None:
        super().__init__("unreachable", f"{name}: {cause}")


def own_words(words: Sequence[str]) -> Sequence[str]:
    """What follows `--` is a job's or a host's."""
    return words[: words.index("--")] if "--" in words else words


def _command(machine: Machine, terminal: str, script: str) -> list[str]:
    target, extra = ["--", machine.destination], {"ConnectTimeout": str(CONNECTING)}
    with closing(Link(machine.destination)) as link:
        options = ssh.safe_options(target, extra, lambda c: link.read(c, Deadline(CONNECTING)))
    return [ssh.program(), terminal, *options, *ssh.as_arguments(ssh.ALONE), *target, script]


def _screen_size() -> dict[str, str]:
    """So that a table fits this terminal, although the command has none."""
    if not os.isatty(1):
        return {}
    size = shutil.get_terminal_size()
    return {"COLUMNS": str(size.columns), "LINES": str(size.lines)}


def _relay(machine: Machine, script: str, hint_if_not_started: str) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that ssh is not left behind
    pipe = subprocess.PIPE
    process = subprocess.Popen(_command(machine, "-T", script), 0, stdout=pipe, stderr=pipe)
    assert process.stdout and process.stderr
    output, errors = _Output(sys.stdout), _Errors(process.stderr)
    try:
        first = _after_mark(process.stdout)
        if first is not None:
            errors.pass_on()
            output.write(first)
            for chunk in _chunks(process.stdout):
                output.write(chunk)
        code = _exit_code(process.wait())
    finally:
        process.terminate()  # unlike a kill, it lets ssh mend the terminal after a prompt
    errors.join(2)  # a program that ssh has started may keep the pipe open
    if code == ssh.FAILED:
        raise ssh.NoAnswer(ssh.cause(machine.destination, code, errors.latest()))
    if first is None:
        cause = ssh.cause(machine.destination, code, errors.latest())
        raise UserError("not_started", f"{machine.name}: {cause}", hint_if_not_started)
    if output.has_shown_a_command or errors.output.has_shown_a_command:
        note = f"(That was {machine.name}. Begin its commands with: wakeline --on {machine.name})"
        print(note, file=sys.stderr)
    return code


def _home_hint(folder: str | None) -> str:
    """A shell turns `--cd ~/shop` into this machine's home folder before wakeline sees it."""
    home = os.path.expanduser("~")
    if folder is None or not f"{folder}/".startswith(f"{home}/"):
        return ""
    quoted = scripts.quote(f"~{folder.removeprefix(home)}")
    return f"That is this machine's home folder. For the one there, give: --cd {quoted}"


def _after_mark(pipe: IO[bytes]) -> bytes | None:
    """Skip what the shell's start-up files print. None if the command never began."""
    mark, unread, count = f"{scripts.MARK}\n".encode(), b"", 0
    for chunk in _chunks(pipe):
        _, found, rest = (unread + chunk).partition(mark)
        if found:
            return rest
        unread, count = (unread + chunk)[-len(mark) :], count + len(chunk)
        if count > MOST_BYTES:
            raise ssh.NoAnswer("its shell prints without end, before wakeline has begun")
    return None


def _chunks(pipe: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: pipe.read(65536), b"")


def _exit_code(code: int) -> int:
    return ssh.FAILED if code < 0 else code  # a signal has ended ssh


class _Output:
    """A pipe or a file gets the bytes as they are. A terminal gets only text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._is_terminal = stream, stream.isatty()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.has_shown_a_command = False

    def write(self, data: bytes) -> None:
        if self._is_terminal:
            text = plain(self._decoder.decode(data))
            self.has_shown_a_command |= remedies.are_in(text)
            self._stream.write(text)
        else:
            self._stream.buffer.write(data)
        self._stream.flush()


class _Errors(threading.Thread):
    """ssh's stderr. Until the command begins it is kept back, since it may be a failure's cause."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._pipe, self._latest = pipe, b""
        self.output, self._is_passed_on = _Output(sys.stderr), False
        self._lock = threading.Lock()
        self.start()

    def run(self) -> None:
        for chunk in _chunks(self._pipe):
            with self._lock, suppress(BrokenPipeError):
                self._latest = self._latest[-ERRORS_KEPT:] + chunk
                if self._is_passed_on:
                    self.output.write(chunk)

    def pass_on(self) -> None:
        with self._lock:
            self._is_passed_on = True
            self.output.write(self._latest)

    def latest(self) -> str:
        return self._latest[-ERRORS_KEPT:].decode(errors="replace")
