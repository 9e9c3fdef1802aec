"""A scripted stand-in for a model's backend, on loopback, for driving a real host with no account.

Steps and request records are the same for every host. `hosts/NAME/fake.py` has a class `Fake`
that turns them into that host's wire format.
"""

import importlib
import json
import math
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, Literal, Self, TypeVar

Json = dict[str, Any]
Window = Literal["five_hour", "weekly", "model"]
T = TypeVar("T")

WINDOW_SECONDS: dict[Window, int] = {"five_hour": 5 * 3600, "weekly": 7 * 86400}


@dataclass(frozen=True)
class Request:
    """One request for a model's answer."""

    session: str | None  # in a subagent, the root session
    model: str
    effort: str | None
    text: str  # the prompts, context and tool results since the model last spoke
    body: Json = field(repr=False)
    purpose: str = "turn"  # anything else, such as a title, takes no step
    subagent: bool = False
    time: float = field(default_factory=time.time)
    refused: bool = False

    def mentions(self, text: str) -> bool:
        """Whether `text` is anywhere in the request, its history included."""
        return json.dumps(text)[1:-1] in json.dumps(self.body)


@dataclass(frozen=True)
class Bill:
    """The tokens of one answer. No kind is part of another, though a wire format may add some."""

    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0

    @property
    def input(self) -> int:
        return self.fresh + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.input + self.output + self.reasoning


@dataclass(frozen=True, kw_only=True)
class Step:
    """How to answer one request."""

    delay: float = 0
    times: int = 1
    gate: threading.Event | None = None  # the request is logged at once, and answered when set
    session: str | None = None  # other sessions pass this step by
    when: Callable[[Request], bool] | None = None  # and so do requests that this turns down

    def suits(self, request: Request) -> bool:
        return self.session in (None, request.session) and (not self.when or self.when(request))


@dataclass(frozen=True)
class Say(Step):
    """A message, which ends the turn."""

    text: str | Callable[[Request], str] = "ok"
    tokens: int = 100  # of the input, besides those of the cache

    def words(self, request: Request) -> str:
        return self.text if isinstance(self.text, str) else self.text(request)


@dataclass(frozen=True)
class Shell(Step):
    command: str
    args: Json = field(default_factory=dict)  # further arguments of the host's shell tool


@dataclass(frozen=True)
class Mcp(Step):
    """A call to a tool of wakeline's MCP server."""

    tool: str
    args: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Tool(Step):
    """A call to any tool, by the host's name for it."""

    name: str
    args: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Limit(Step):
    """Refuses this request and all others for `seconds`. No step is taken meanwhile."""

    seconds: float = 3600
    window: Window = "five_hour"
    tells_reset: bool = True
    model: str | None = None  # for the "model" window; by default the one that was asked
    resets_at: int = 0  # by default `seconds` after the limit begins


class Credits(Step):
    """A refusal that no waiting mends."""


@dataclass(frozen=True)
class Status(Step):
    code: int = 500


@dataclass(frozen=True)
class Raw(Step):
    """A reply exactly as some service, gateway or proxy sends it. A string is sent as it is."""

    code: int
    body: Json | str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CutShort(Step):
    """An answer that stops at the output limit, or announces a tool call and has none."""

    why: Literal["length", "no_call"] = "length"


class DroppedStream(Step):
    """An answer that begins and is cut off."""


class Hang(Step):
    """An answer that begins and then stays silent."""


class ContextFull(Step):
    """A refusal because the input is too long."""


@dataclass(frozen=True)
class Reply:
    """A body or, with `events`, a stream. A string is sent as an event's bare data."""

    status: int = 200
    body: Json | str = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    events: Sequence[Json | str] | None = None


class FakeModel(ABC):
    """The server, its script and its log. An empty script says "ok". Safe from any thread."""

    def __init__(self) -> None:
        self.quota: dict[Window, float] = {"five_hour": 10, "weekly": 10}  # percent used
        self.resets_at = 0  # of the newest limit
        self.still_shown: Limit | None = None
        self.out_of_credits = False  # from a `Credits` step until the next turn's answer or `lift`
        self._started = int(time.time())
        self._script: list[Step] = []
        self._log: list[Request] = []
        self._bills: list[tuple[Request, Bill]] = []
        self._limit: Limit | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    @abstractmethod
    def prepare(self, home: Path, project: Path) -> dict[str, str]:
        """Give an unused home a made-up login for this backend; return the variables to add."""

    @abstractmethod
    def headless(self, binary: str, *flags: str) -> list[str]:
        """The command for a first headless run, which reads its prompt from stdin."""

    @abstractmethod
    def session_in(self, event: Json) -> str | None:
        """The session that a line of that command's output names."""

    @abstractmethod
    def parse(self, path: str, headers: Mapping[str, str], body: Json) -> Request | None:
        """Read a POST, or return None if it does not ask for a model's answer."""

    @abstractmethod
    def render(self, step: Step, request: Request) -> Reply:
        """Put a step into the wire format."""

    def verbatim(self, step: Raw, request: Request) -> Reply:
        return Reply(step.code, step.body, step.headers)

    def other(self, path: str, headers: Mapping[str, str]) -> Reply:
        """Answer anything but a model request."""
        return Reply(404)

    def push(self, *steps: Step) -> None:
        with self._changed:
            self._script += [step for step in steps for _ in range(step.times)]

    def clear(self) -> None:
        """Drop the rest of the script."""
        with self._changed:
            self._script.clear()

    def limit(self, seconds: float = 3600, window: Window = "five_hour", **fields: Any) -> int:
        """Begin a `Limit` now, and return the time of its reset."""
        return self._begin(Limit(seconds, window, **fields)).resets_at

    def lift(self, unseen: bool = False) -> None:
        """End the limit. If `unseen`, a reading of the quota goes on showing it."""
        self.still_shown = self.active_limit() if unseen else None
        self._limit, self.out_of_credits = None, False

    def active_limit(self) -> Limit | None:
        limit = self._limit
        return limit if limit and time.time() < limit.resets_at else None

    def usage(self, window: Window, limit: Limit | None) -> tuple[float, int]:
        """A window's used percentage and the time of its reset."""
        if limit and limit.window == window and limit.tells_reset:
            return 100, limit.resets_at
        return self.quota[window], self._started + WINDOW_SECONDS[window]

    def requests(self, session: str | None = None, purpose: str = "turn") -> list[Request]:
        """The requests so far, oldest first."""
        with self._changed:
            return [r for r in self._log if r.purpose == purpose and session in (None, r.session)]

    def bill(self, step: Step, request: Request) -> Bill:
        """Charge for an answer. Each of a hundred in a row has figures of its own."""
        with self._changed:
            extra = len(self._bills) % 100
            fresh = step.tokens if isinstance(step, Say) else 100
            bill = Bill(fresh + extra, 700 + 7 * extra, 50 + 3 * extra, 10 + 2 * extra, 5 + extra)
            self._bills.append((request, bill))
        return bill

    def bills(self, session: str | None = None) -> list[int]:
        """The tokens of each answer in a turn so far, those of subagents included."""
        with self._changed:
            of_turns = [pair for pair in self._bills if pair[0].purpose == "turn"]
        return [bill.total for request, bill in of_turns if session in (None, request.session)]

    def billed(self, session: str | None = None) -> int:
        return sum(self.bills(session))

    def wait_for(self, predicate: Callable[[Request], object], timeout: float = 60) -> Request:
        """The first request of a turn, past or future, that satisfies `predicate`."""
        return self.wait_until(lambda: next(filter(predicate, self.requests()), None), timeout)

    def wait_until(self, check: Callable[[], T | None], timeout: float = 60) -> T:
        """The first true result of `check`, which is asked again after every request."""
        with self._changed:
            if result := self._changed.wait_for(check, timeout):
                return result
        raise TimeoutError(f"the expected model request did not come in {timeout:g} s")

    def _begin(self, limit: Limit) -> Limit:
        self.resets_at = limit.resets_at or math.ceil(time.time() + limit.seconds)
        self._limit = Limit(
            limit.seconds, limit.window, limit.tells_reset, limit.model, self.resets_at
        )
        return self._limit

    def _next(self, request: Request) -> Step:
        limit = self.active_limit()
        if limit and limit.model in (None, request.model):
            return limit
        for index, step in enumerate(self._script if request.purpose == "turn" else []):
            if step.suits(request):
                return self._script.pop(index)
        return Say()

    def _play(self, request: Request) -> Step:
        """Choose the step for a request, log the request, and wait until the answer is due."""
        with self._changed:
            step = self._next(request)
            held = step.gate or step.delay
            if not held:  # so that whoever sees the request also sees the limit
                step = self._apply(step, request)
            refused = isinstance(step, Limit | Credits | Status | Raw | ContextFull)
            self._log.append(replace(request, refused=refused))
            self._changed.notify_all()
        while step.gate and not step.gate.wait(0.2) and not self._closed.is_set():
            pass
        self._closed.wait(step.delay)
        return self._apply(step, request) if held else step

    def _apply(self, step: Step, request: Request) -> Step:
        if request.purpose == "turn":
            self.out_of_credits = isinstance(step, Credits)
        if not isinstance(step, Limit) or step is self._limit:
            return step
        model = (step.model or request.model) if step.window == "model" else None
        return self._begin(replace(step, model=model))


def load(host: str) -> FakeModel:
    """A new backend for the host of that name; `with` serves it."""
    fake = importlib.import_module(f"wakeline.hosts.{host}.fake").Fake()
    assert isinstance(fake, FakeModel)
    return fake


def create(path: Path, content: str | Json) -> None:
    """Write a new file. One that exists may be a real login or setting, so that is an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, fake: FakeModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.fake = fake

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # an interrupted host hangs up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        fake, path = self.server.fake, self.path.partition("?")[0]
        headers = {name.lower(): value for name, value in self.headers.items()}
        data = self.rfile.read(int(headers.get("content-length", 0)))
        is_json = data and "json" in headers.get("content-type", "")
        request = fake.parse(path, headers, json.loads(data)) if is_json else None
        if request is None:
            self._send(fake.other(path, headers))
            return
        step = fake._play(request)
        reply = (
            fake.verbatim(step, request) if isinstance(step, Raw) else fake.render(step, request)
        )
        if isinstance(step, DroppedStream):  # promise more than is sent, as a broken line does
            reply = replace(reply, headers={**reply.headers, "Content-Length": "1000000"})
        self._send(reply)
        if isinstance(step, Hang):
            fake._closed.wait()

    do_GET = do_HEAD = do_POST

    def _send(self, reply: Reply) -> None:
        if reply.events is None:
            data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
            own = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        else:
            data = "".join(map(_event, reply.events)).encode()
            own = {"Content-Type": "text/event-stream"}
        self.send_response(reply.status)
        for name, value in {**own, "Connection": "close", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)


def _event(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
