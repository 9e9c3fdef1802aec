"""A throwaway user who has wakeline installed."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil

from harness import shims
from wakeline.actions import access, status
from wakeline.core.errors import UserError
from wakeline.ipc import doorbell, inbox
from wakeline.selftest.scratch import Scratch
from wakeline.system import desktops, files, platforms

PATIENCE = 60  # seconds; it only bounds a failure

# Found at import, before any test replaces the environment.
WAKELINE = shutil.which("wakeline", path=sysconfig.get_path("scripts"))
TOOLS = {name: shutil.which(name) for name in ("git", "tmux", "node", "bwrap", "socat")}
REAL_HOME = Path.home().resolve()
HOST_CACHE = Path(
    os.environ.get("WAKELINE_TEST_HOSTS")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "wakeline-dev")
).absolute()


class Box(Scratch):
    def __init__(self):
        super().__init__()
        self.reporters = {}  # title -> function giving text, for the report of a failed test
        self.env["TZ"] = "UTC"
        if os.name == "nt":
            self.env["PATH"] += os.pathsep + sysconfig.get_path("scripts")
            return
        for name, path in {**TOOLS, "wakeline": WAKELINE, "python3": sys.executable}.items():
            if path:
                (self.bin / name).symlink_to(path)
        if sys.platform == "darwin" or desktops.is_windows():  # any home reaches these desktops
            for name in ("osascript", "powershell.exe", "wsl.exe"):
                self.script(name, "cat >/dev/null")
        for profile in (".profile", ".zprofile"):  # the system's own profile resets PATH
            (self.home / profile).write_text(f'export PATH="{self.bin}:$PATH"\n')

    def refuse_unless_private(self, env):
        """Raise unless `env` keeps a program's home and state inside this box."""
        on_windows = ("USERPROFILE", "APPDATA", "LOCALAPPDATA") if os.name == "nt" else ()
        for name in ("HOME", "WAKELINE_STATE_DIR", *on_windows):
            path = Path(env.get(name) or REAL_HOME).resolve()
            if not path.is_relative_to(self.root) or REAL_HOME.is_relative_to(self.root):
                raise RuntimeError(f"refusing to run: {name} is {path}, outside {self.root}")

    def make_portable(self):
        """From now on, every wakeline process of this user takes the ways of macOS."""
        self.state.mkdir(mode=0o700, exist_ok=True)
        (self.state / platforms.SWITCH).touch()

    def folder(self, name):
        """A new git repository beside the project; "project" is the project itself."""
        path = self.root / name
        for part in ("objects", "refs"):  # what `git init` makes, without needing git
            (path / ".git" / part).mkdir(parents=True)
        (path / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        return path

    def script(self, name, text):
        """Put a shell script on PATH. On Windows it is a batch file, so `echo` and `exit` work."""
        if os.name == "nt":
            (path := self.bin / f"{name}.cmd").write_text(f"@echo off\n{text}\n")
            return path
        path = self.bin / name
        path.unlink(missing_ok=True)  # never write through a link to a real program
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def program(self, name, code):
        """Put a Python program on PATH. On Windows it is behind a shim, as npm installs one."""
        (source := self.bin / f"{name}.py").write_text(code, encoding="utf-8")
        if os.name != "nt":
            return self.script(name, f'exec {shlex.join([sys.executable, str(source)])} "$@"')
        (path := self.bin / f"{name}.cmd").write_text(shims.for_script("python", source.name))
        return path

    def run(self, *command, env=None, **options):
        """Run a command to its end. `env` adds variables."""
        self.refuse_unless_private(self.env | (env or {}))
        return super().run(*map(str, command), env=env, **options)

    def spawn(self, *command, env=None, cwd=None, **options):
        """Start a command; the box ends it if the test does not."""
        env = self.env | (env or {})
        self.refuse_unless_private(env)
        options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.Popen(command, env=env, cwd=cwd or self.project, **options)

    def wakeline(self, *args, check=True, **options):
        """Run the installed command. Unless `check` is false, it must succeed."""
        assert WAKELINE, "wakeline is not installed beside this Python; run scripts/check"
        done = self.run(WAKELINE, *args, **options)
        if check:
            assert done.returncode == 0, f"wakeline {args}:\n{done.stdout}{done.stderr}"
        return done

    def json(self, *args, **options):
        """Run the command with --json, and parse what it prints."""
        cut = args.index("--") if "--" in args else len(args)
        return json.loads(self.wakeline(*args[:cut], "--json", *args[cut:], **options).stdout)

    def wakes(self, all=False, **fields):
        """The wakes in `status` that have these field values."""
        wakes = self._status(all)["wakes"]
        return [wake for wake in wakes if fields.items() <= wake.items()]

    def wait_wake(self, timeout=PATIENCE, **fields):
        """Wait for a wake, open or ended, that has these field values."""
        return self.wait(lambda: self.wakes(True, **fields), timeout, f"a wake with {fields}")[0]

    def settings(self, text):
        """Replace wakeline's settings file."""
        self.state.mkdir(mode=0o700, exist_ok=True)
        draft = self.tmp / "config.toml"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.state / "config.toml")

    def files_holding(self, text):
        """The files in the state folder that have this text in them."""
        found = [path for path in _all_in(self.state) if os.path.isfile(path)]
        assert found, "the state folder has no files"
        return [path for path in found if text.encode() in files.read(path)]

    def open_to_others(self, folder=""):
        """What other users have any right to, in the state folder or in one folder of it."""
        found = []
        for path in [self.state / folder, *_all_in(self.state / folder)]:
            with contextlib.suppress(FileNotFoundError):
                found += [path] if os.stat(path).st_mode & 0o077 else []
        return found

    def wait(self, predicate, timeout=PATIENCE, what=None):
        """The first true result of `predicate`, for state that gives no signal."""
        deadline, pause = time.monotonic() + timeout, 0.05
        while not (result := predicate()):
            assert time.monotonic() < deadline, f"waited {timeout} s for {what or predicate}"
            time.sleep(pause)
            pause = min(pause * 1.5, 0.5)
        return result

    def processes(self):
        """Windows gives each console a process of its own, which ends with its last client."""
        found = super().processes()
        for process in found.copy() if os.name == "nt" else ():
            with contextlib.suppress(psutil.Error, OSError):
                if process.name().lower() == "conhost.exe":
                    found.remove(process)
        return found

    def running(self, wanted):
        """The processes for which `wanted` is true. Any of them can end while it is asked."""
        found = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                found += [process] if wanted(process) else []
        return found

    def named(self, name):
        return self.running(lambda process: process.name() == name)

    def daemon_pid(self):
        daemon = self._status()["daemon"]
        return daemon["pid"] if daemon["running"] else None

    def kill_daemon(self):
        """SIGKILL the daemon, once there is one."""

        def find():  # for a moment after a daemon's start, the recorded pid is still the last one's
            pid = self.daemon_pid()
            return self.running(lambda process: process.pid == pid)

        [daemon] = self.wait(find, what="the daemon")
        daemon.kill()
        self.wait(lambda: daemon not in self.processes(), what="the daemon's end")
        # Its last thread, and with it the lock, can outlast its entry in the list.
        self.wait(lambda: doorbell.daemon_pid() != daemon.pid, what="the daemon's lock")

    def is_quiet(self):
        """Whether no process is left, after which nothing more can happen."""
        # Twice, since one list can miss both a process that ends and the one that it has started.
        return not (self.processes() or self.processes())

    def wait_quiet(self):
        self.wait(self.is_quiet, what="every process to end")

    def report(self):
        """Yield (title, text) for everything that helps to understand a failure."""
        reporters = {"processes": self._process_list}
        if self.state.exists():
            reporters |= {
                "daemon.log": lambda: (self.state / "daemon.log").read_text("utf-8")[-8000:],
                "wakeline status": lambda: self._output("status", "--all"),
                "wakeline history": lambda: self._output("history"),
            }
        for title, read in (reporters | self.reporters).items():
            try:
                yield title, read()
            except Exception as error:
                yield title, repr(error)

    def _status(self, all=False):
        """`status --json`. Polling through the command would cost more than all the hosts do."""
        if os.environ.get("WAKELINE_STATE_DIR") == self.env.get("WAKELINE_STATE_DIR"):
            with contextlib.suppress(UserError), access.reading() as context:
                report = json.loads(json.dumps(status.snapshot(context, all)))
                owed = any(wake["state"] in ("waiting", "sending") for wake in report["wakes"])
                if report["daemon"]["running"] or not (owed or inbox.pending()):
                    return report  # else the command would start a daemon
        return self.json("status", *(["--all"] if all else []))

    def _output(self, *args):
        done = self.wakeline(*args, check=False, timeout=15)
        return done.stdout + done.stderr

    def _process_list(self):
        lines = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                lines.append(f"{process.pid} {' '.join(process.cmdline())[:300]}")
        return "\n".join(lines)


def _all_in(folder):
    """Any of them can be gone by the time it is read, as a journal is after its commit."""
    return [
        os.path.join(parent, name)
        for parent, folders, names in os.walk(folder)
        for name in folders + names
    ]
