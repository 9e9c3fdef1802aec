"""Talking to a Codex app server: the shared daemon, or a private one started for a few calls."""

import json
import logging
import os
import queue
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from wakeline import __version__
from wakeline.core.text import encodable
from wakeline.system import batch, processes

CONTROL_SOCKET = os.path.join("app-server-control", "app-server-control.sock")


class RpcError(Exception):
    """The server answered with an error, so the request had no effect."""


class Server:
    """An initialised connection. A call raises OSError if the server is gone or silent."""

    def __init__(self, send: Callable[[str], object], receive: Callable[[], str | bytes]) -> None:
        self._send, self._receive, self._calls = send, receive, 0
        client = {"name": "wakeline", "version": __version__}
        self.call("initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}})
        send(json.dumps({"method": "initialized"}))

    def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        self._calls += 1
        self._send(json.dumps({"id": self._calls, "method": method, "params": params}))
        while True:
            try:
                reply = json.loads(self._receive())
            except (ValueError, RecursionError):
                continue  # a wrapper's own output
            # The server's own requests, such as approvals, are for a person and get no answer.
            if isinstance(reply, dict) and reply.get("id") == self._calls and "method" not in reply:
                if "error" in reply:
                    raise RpcError(_message_of(reply["error"]))
                return reply.get("result")


def _message_of(error: object) -> str:
    message = error.get("message") if isinstance(error, dict) else None
    return encodable(message) if message and isinstance(message, str) else "unknown error"


@contextmanager
def private(
    command: Sequence[str], env: Mapping[str, str], timeout: float = 30
) -> Iterator[Server]:
    """Start `command app-server`. It makes no model request by itself."""
    child = subprocess.Popen(
        batch.safe([*command, "app-server"], env),
        env=env,
        cwd=os.path.expanduser("~"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        creationflags=processes.NO_WINDOW,
    )
    assert child.stdin and child.stdout
    requests, replies = child.stdin, open(child.stdout.fileno(), "rb", closefd=False)  # noqa: SIM115
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        for line in replies:
            lines.put(line)
        lines.put(b"")

    def receive() -> bytes:
        try:
            if line := lines.get(timeout=timeout):
                return line
        except queue.Empty:
            raise TimeoutError(f"codex app-server gave no answer in {timeout:g} s") from None
        raise ConnectionError("codex app-server ended without an answer")

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        yield Server(lambda text: requests.write(text.encode() + b"\n"), receive)
    finally:
        requests.close()
        try:
            child.wait(3)
        except subprocess.TimeoutExpired:
            processes.end_tree(child.pid)
            child.wait()
        reader.join(3)
        child.stdout.close()


@contextmanager
def shared(home: str, timeout: float = 10) -> Iterator[Server]:
    """Connect to the daemon that serves the terminals of `home`."""
    path = os.path.realpath(os.path.join(home, CONTROL_SOCKET))
    if os.name == "nt" or not os.path.exists(path):
        raise ConnectionRefusedError("the Codex daemon is not running")

    from websockets.exceptions import WebSocketException  # 10 MB that a closed session never needs
    from websockets.sync.client import unix_connect

    # It would log a traceback for each notification that crosses our hanging up.
    logging.getLogger("websockets.client").disabled = True
    try:
        with unix_connect(
            path, open_timeout=timeout, close_timeout=0, max_size=None, compression=None
        ) as socket:
            yield Server(socket.send, lambda: socket.recv(timeout))
    except WebSocketException as error:
        raise ConnectionError(f"the Codex daemon hung up: {error}") from error
