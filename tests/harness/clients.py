"""Clients that drive a host over its stdin and stdout, as editors and apps do.

Each keeps every line that the host prints in `events`. A question of the host's, such as an
approval, is kept in `questions` and passed to `answer`, which refuses by default.
"""

import contextlib
import itertools
import json
import subprocess
import threading

from harness.box import PATIENCE


class HostError(Exception):
    """The host refused a request, or ended before the event that was awaited."""


def says(text):
    """A test for an event that holds this text anywhere."""
    return lambda event: json.dumps(text)[1:-1] in json.dumps(event)


class LineClient:
    """A child process that speaks one JSON object a line. `options` are `cwd` and `env`."""

    def __init__(self, box, argv, **options):
        self.box, self.events, self.questions = box, [], []
        self._news, self._writing, self._ended = threading.Condition(), threading.Lock(), False
        self._numbers = itertools.count(1)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = box.spawn(*argv, **pipes, **options)
        box.reporters[f"client {self.process.pid}"] = self._last_events
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def send(self, message):
        with self._writing:
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()

    def seen(self, test, since=0):
        return [event for event in self.events[since:] if test(event)]

    def wait(self, test, since=0, timeout=PATIENCE):
        """The first event, from the index `since` on, that passes the test."""
        with self._news:
            if not self._news.wait_for(lambda: self.seen(test, since) or self._ended, timeout):
                raise TimeoutError(f"no such event in {timeout:g} s")
        if not (found := self.seen(test, since)):
            raise HostError(f"the host ended with status {self.process.wait()}")
        return found[0]

    def close(self):
        """End the input, as a closing window does. A host that stays is killed."""
        with self._writing, contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def reply_to(self, event):
        """What to send back at once, if anything."""
        return None

    def _read(self):
        with self.process.stdout as lines:
            for event in (json.loads(line) for line in lines if line.startswith(b"{")):
                if reply := self.reply_to(event):
                    with contextlib.suppress(OSError, ValueError):  # closed meanwhile
                        self.send(reply)
                with self._news:
                    self.events.append(event)
                    self._news.notify_all()
        with self._news:
            self._ended = True
            self._news.notify_all()

    def _last_events(self):
        return "\n".join(json.dumps(event)[:300] for event in self.events[-15:])


class RpcClient(LineClient):
    """JSON-RPC on stdio: Codex's app server, and any agent that speaks ACP."""

    def __init__(self, box, argv, answer, **options):
        self.answer = answer
        super().__init__(box, argv, **options)

    def call(self, method, **params):
        number = next(self._numbers)
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        reply = self.wait(lambda event: event.get("id") == number and "method" not in event)
        if "error" in reply:
            raise HostError(json.dumps(reply["error"]))
        return reply["result"]

    def reply_to(self, event):
        if "method" not in event or "id" not in event:
            return None
        self.questions.append(event)
        answer = self.answer(event)
        return None if answer is None else {"jsonrpc": "2.0", "id": event["id"], "result": answer}


def refuse_acp(request):
    return {"outcome": {"outcome": "cancelled"}}


class AcpClient(RpcClient):
    """An editor's side of the Agent Client Protocol."""

    def __init__(self, box, *argv, answer=refuse_acp, **options):
        super().__init__(box, argv, answer, **options)
        self.agent = self.call("initialize", protocolVersion=1, clientCapabilities={})

    def start(self, **settings):
        """A new session's id. `settings` are those of `session/new`."""
        given = {"cwd": str(self.box.project), "mcpServers": [], **settings}
        return self.call("session/new", **given)["sessionId"]

    def load(self, session):
        self.call("session/load", sessionId=session, cwd=str(self.box.project), mcpServers=[])

    def ask(self, session, text):
        """A failed turn, such as one that met a limit, may raise HostError."""
        prompt = [{"type": "text", "text": text}]
        return self.call("session/prompt", sessionId=session, prompt=prompt)
