"""A real host in a box, with only its model faked."""

import itertools
import json
import os
import shlex
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

import pytest

from harness.box import HOST_CACHE, PATIENCE
from harness.tui import Tui
from wakeline.hosts.kit.fakes import Shell

MARK = "[wakeline]"  # every delivered message starts with this

_USUAL_PINS = Path(__file__).parents[2] / "scripts" / "hosts.txt"
_PINS = Path(os.environ.get("WAKELINE_TEST_PINS", _USUAL_PINS))  # by scripts/check --newest


def pinned(pin):
    """The program that scripts/get-hosts has cached under this name."""
    rows = [line.split() for line in _PINS.read_text().splitlines()]
    [(_, _, version, program)] = [row for row in rows if row[0] == pin]
    path = HOST_CACHE / f"{pin}-{version}" / "bin" / Path(program).name
    if not path.exists():
        pytest.fail(f"{pin} {version} is missing from {HOST_CACHE}; run scripts/get-hosts")
    return path.resolve()


class Host(ABC):
    """What is the same for every host. A driver fills in the rest."""

    name: str
    ready: str  # a pattern that the screen matches once the TUI takes a prompt
    interrupted = "nterrupted"  # what the screen says after Esc
    makes_up_titles = True  # else a session goes by its first prompt until it is renamed
    other_model: str  # not the default
    other_effort: str
    login_file: str  # in the user's home

    def __init__(self, box, model, pin=None):
        self.box, self.model = box, model
        self.binary = box.bin / self.name
        self.binary.symlink_to(pinned(pin or self.name))
        self._numbers = itertools.count(1)
        variables = model.prepare(box.home, box.project)
        box.env |= variables
        os.environ.update(variables)
        box.reporters[f"{self.name} requests"] = self._request_list

    @abstractmethod
    def resume_args(self, session):
        """The arguments that open the TUI on an old session."""

    @abstractmethod
    def headless_resume(self, session, *flags):
        """The command with which a person continues a session, with the prompt on stdin."""

    @abstractmethod
    def restricted(self):
        """Flags for `other_model`, `other_effort` and rights under which `can_write` is false."""

    @abstractmethod
    def unrestricted(self):
        """Flags under which the agent's shell runs anything, unasked and with no sandbox."""

    @abstractmethod
    def widen_defaults(self):
        """Change the host's own settings so that, with no flags, `can_write` is true."""

    @abstractmethod
    def records(self):
        """Each session that the host has stored, as a map from its id to its file."""

    @abstractmethod
    def rights(self, session):
        """The sandbox or permission mode that the host recorded, once for each turn or more."""

    @abstractmethod
    def subagent(self, prompt, **options):
        """A step that starts a subagent in the background."""

    def rows(self, session):
        """The finished lines of a session's record."""
        lines = self.records()[session].read_text("utf-8").split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def delete(self, session):
        self.records()[session].unlink()

    def session_of(self, tui):
        """The session in a TUI: by default, the one that sent its first prompt."""
        assert tui.prompts, f"{self.name} has no session before the first prompt"
        return self.model.wait_for(
            lambda r: r.time >= tui.opened and tui.prompts[0] in r.text
        ).session

    def try_write(self, **options):
        """A step in which the agent's shell tries to write outside its project."""
        return Shell(f"touch {shlex.quote(str(self.box.root / 'written'))}", **options)

    def can_write(self):
        """Whether a `try_write` has succeeded."""
        return (self.box.root / "written").exists()

    def sign_in_again(self):
        """Write the login anew, as the host does."""
        path = self.box.home / self.login_file
        path.write_text(path.read_text() if path.exists() else "{}")

    def setup(self, *flags):
        return self.box.wakeline("setup", "--yes", "--no-service", "--host", self.name, *flags)

    def start(self, prompt, *flags, resume=None, **options):
        """Begin a headless run. `options` are `cwd` and `env`."""
        if resume:
            command = self.headless_resume(resume, *flags)
        else:
            command = self.model.headless(str(self.binary), *flags)
        return Run(self, f"run-{next(self._numbers)}", command, prompt, **options)

    def run(self, prompt, *flags, **options):
        """Run headless to the end, however that is, and return the session's id."""
        run = self.start(prompt, *flags, **options)
        run.wait()
        return run.session

    def open(self, *flags, resume=None, **options):
        """Open the TUI, and wait until it takes a prompt."""
        command = [str(self.binary), *(self.resume_args(resume) if resume else []), *flags]
        tui = self.terminal(*command, session=resume, **options)
        tui.wait_ready()
        return tui

    def terminal(self, *command, **options):
        """Run any command, such as `wakeline attach`, in a terminal."""
        return Tui(self, f"tui-{next(self._numbers)}", command, **options)

    def woken(self, session=None):
        """The requests so far whose newest input holds a message from wakeline."""
        return [request for request in self.model.requests(session) if MARK in request.text]

    def wait_woken(self, session=None, count=1, timeout=PATIENCE):
        """Wait for the `count`th of those requests, and return it."""
        return self.model.wait_until(lambda: self.woken(session)[count - 1 :], timeout)[0]

    def _request_list(self):
        return "\n".join(
            f"{r.time:.2f} {r.session} {r.model} {r.effort} refused={r.refused} {r.text[-300:]!r}"
            for r in self.model.requests()
        )


class Run:
    """A headless run that a person started."""

    def __init__(self, host, name, command, prompt, **options):
        self._host, box = host, host.box
        stdin, self._log = (box.root / f"{host.name}-{name}.{end}" for end in ("in", "out"))
        stdin.write_text(prompt, encoding="utf-8")
        with stdin.open() as source, self._log.open("w") as log:
            streams = {"stdin": source, "stdout": log, "stderr": subprocess.STDOUT}
            self.process = box.spawn(*command, **streams, **options)
        box.reporters[f"{host.name} {name}"] = lambda: self.output()[-1500:]

    def output(self):
        return self._log.read_text("utf-8", "replace")

    def events(self):
        lines = self.output().split("\n")[:-1]  # the last may be half written
        return [json.loads(line) for line in lines if line.startswith("{")]

    def wait(self, timeout=PATIENCE):
        """Wait for the end, and return the exit code."""
        return self.process.wait(timeout)

    @property
    def session(self):
        def named():
            ended = self.process.poll() is not None
            session = next(filter(None, map(self._host.model.session_in, self.events())), None)
            assert session or not ended, f"the run ended with no session:\n{self.output()}"
            return session

        return self._host.box.wait(named, what="the run's session id")
