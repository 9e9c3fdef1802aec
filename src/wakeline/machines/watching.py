"""What `top --everywhere` does beside drawing: keep asking each machine, and act on one."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Sequence

from wakeline.core.text import one_line
from wakeline.machines import everywhere, known, remedies, scripts
from wakeline.machines.everywhere import Reply
from wakeline.machines.links import Deadline, Link
from wakeline.machines.ssh import NoAnswer
from wakeline.system import paths

PAUSE = 3  # seconds between an answer and the next question
LONGEST_PAUSE = 120  # a server may ban an address that keeps failing to log in


class Watch:
    """Each machine has its own thread, so a slow one holds up neither the others nor the keys."""

    def __init__(self, limit: float) -> None:
        self._machines = {machine.name: machine for machine in known.every()}
        self._limit, self._is_over = limit, threading.Event()
        # Whoever can open a socket can use its connection, so they are not in a temporary folder.
        self._sockets = tempfile.mkdtemp(dir=paths.folder("ssh-sockets"))
        self._links, self._latest = {}, {}
        self._hurry = {name: threading.Event() for name in self._machines}
        for number, (name, machine) in enumerate(self._machines.items()):
            # OpenSSH for Windows cannot share a connection.
            socket = None if sys.platform == "win32" else os.path.join(self._sockets, str(number))
            self._links[name] = Link(machine.destination, socket)
            self._latest[name] = Reply(name, {}, "it has not answered yet")
        for name in self._machines:
            threading.Thread(target=self._keep_asking, args=(name,), daemon=True).start()

    def latest(self) -> list[Reply]:
        return list(self._latest.values())

    def run(self, name: str, words: Sequence[str]) -> str:
        """Run a command on that machine, and return what it said."""
        script = scripts.to_run(self._machines[name], words)
        try:
            answer = self._links[name].ask(script, Deadline(self._limit))
            said = answer.errors if answer.code else answer.output[:4000].decode(errors="replace")
        except NoAnswer as cause:
            said = str(cause)
        self._hurry[name].set()
        line = one_line(said.removeprefix("wakeline: "), 600)
        return f"{name}: {remedies.aimed_at(name, line)}"

    def last_answer(self, name: str, wake_id: str) -> str:
        reply = everywhere.for_screen(self._ask(name, "report", [wake_id]))
        if reply.error:
            return f"It cannot be read from {name}: {reply.error}"
        answers = (row["answer"] for row in reply.data["sessions"])
        return next(answers, None) or "It has given no answer yet."

    def close(self) -> None:
        self._is_over.set()
        for link in self._links.values():
            link.close()
        shutil.rmtree(self._sockets, ignore_errors=True)

    def _keep_asking(self, name: str) -> None:
        pause = PAUSE
        while not self._is_over.is_set():
            self._hurry[name].clear()
            reply = self._latest[name] = everywhere.for_screen(self._ask(name, "top", ()))
            pause = min(pause * 2, LONGEST_PAUSE) if reply.error else PAUSE
            self._hurry[name].wait(pause)

    def _ask(self, name: str, verb: str, flags: Sequence[str]) -> Reply:
        deadline = Deadline(self._limit)
        return everywhere.ask(self._machines[name], self._links[name], verb, flags, deadline)
