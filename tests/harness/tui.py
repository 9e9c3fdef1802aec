"""A host's terminal interface, under a tmux server of its own."""

import re
import shlex
import time

from harness.box import PATIENCE


class Tui:
    def __init__(self, host, name, command, session=None, cwd=None, env=None):
        self._host, self._box, self._session = host, host.box, session
        self._socket = self._box.root / f"{host.name}-{name}.sock"
        self.opened, self.prompts = time.time(), []
        started = self._tmux(
            *("-f", "/dev/null", "start-server", ";"),
            *("set", "-g", "remain-on-exit", "on", ";"),  # keep the last screen of a crash
            *("new-session", "-d", "-x", "160", "-y", "50", "-P", "-F", "#{pane_pid}"),
            f"exec {shlex.join(map(str, command))}",
            cwd=cwd,
            env=env,
        )
        self.pid = int(started)
        self._box.reporters[f"{host.name} {name}"] = lambda: re.sub(r"\n+", "\n", self.screen())

    @property
    def session(self):
        return self._session or self._host.session_of(self)

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, text, timeout=PATIENCE):
        """Wait until the screen shows `text`, a string or a compiled pattern."""
        pattern = text if isinstance(text, re.Pattern) else re.compile(re.escape(text))
        self._box.wait(lambda: pattern.search(self.screen()), timeout, f"{text!r} on the screen")

    def wait_ready(self):
        self.wait_for(re.compile(self._host.ready))

    def keys(self, *names):
        """Press keys by their tmux names: Enter, Down, C-c."""
        self._tmux("send-keys", *names)

    def esc(self):
        self.keys("Escape")

    def type(self, text):
        """Put one line into the input box, without sending it."""
        tail = text[-20:].strip()
        before = self.screen().count(tail)
        # As a paste: a host takes fast keys for one, and the Enter after them for a line break.
        self._tmux("load-buffer", "-", ";", "paste-buffer", "-p", "-d", input=text)
        self._box.wait(lambda: self.screen().count(tail) > before, what=f"the echo of {text!r}")

    def submit(self, text):
        self.type(text)
        self.keys("Enter")
        self.prompts.append(text)

    def ask(self, text):
        """Submit a prompt, and return the model request that carries it."""
        sent = time.time()
        self.submit(text)
        return self._host.model.wait_for(lambda r: r.time >= sent and text in r.text)

    def is_running(self):
        return any(process.pid == self.pid for process in self._box.processes())

    def quit(self):
        """Leave by the host's own command."""
        self.submit("/exit")
        self._box.wait(lambda: not self.is_running(), what="the host to exit")
        self.close()

    def close(self):
        """Close the terminal's window."""
        self._tmux("kill-server")
        self._box.wait(lambda: not self.is_running(), what="the host to hang up")

    def _tmux(self, *args, **options):
        done = self._box.run("tmux", "-u", "-S", self._socket, *args, **options)
        assert done.returncode == 0, f"tmux {args}: {done.stderr}"
        return done.stdout
