"""`top` in a terminal: read the store, draw, wait for a key, and do what it asks."""

import re
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Literal, NamedTuple

from rich.console import Console
from rich.live import Live
from rich.text import Text

from wakeline.actions import attach, sandbox_requests, send_now, top
from wakeline.actions.status import Row
from wakeline.cli._top import Frame
from wakeline.core.errors import UserError
from wakeline.core.text import one_line
from wakeline.hosts.values import Command
from wakeline.system import keys

Verb = Literal["now", "cancel", "attach"]

READING_SHARE = 0.015  # of a core: the more there is to read, the less often it is read
_KEY = re.compile(r"\x1b[\[O][0-9;]*.|.", re.DOTALL)
_STEPS = {"j": 1, "\x1b[B": 1, "\x1bOB": 1, "k": -1, "\x1b[A": -1, "\x1bOA": -1}
_PAGES = {" ": 1, "\x1b[6~": 1, "b": -1, "\x1b[5~": -1}
_VERBS: dict[str, Verb] = {"n": "now", "c": "cancel", "a": "attach"}
_QUESTIONS: dict[Verb, str] = {
    "now": "Send now, past any limit or budget",
    "cancel": "Cancel",
    "attach": "Attach, ending any headless turn",
}


class Handover(NamedTuple):
    """The session that the user has attached to. It is opened once the terminal is restored."""

    command: Command
    notes: list[str]


class Source:
    """Where the rows come from, and what the keys do: by default, on this machine."""

    def once(self) -> Row:
        return top.overview(None)

    def latest(self) -> Row:
        return top.overview()

    def last_answer(self, row: Row) -> str:
        return top.last_answer(row)

    def send_now(self, row: Row) -> str:
        return send_now.now(row["id"]).text

    def cancel(self, row: Row) -> str:
        return sandbox_requests.cancel(row["id"], everything=False, kill=False).text

    def attach(self, row: Row, say: Callable[[str], None]) -> Command:
        return attach.attach(row["id"], False, say)

    def close(self) -> None:
        """This machine needs no connection."""


class _Leave(Exception):
    def __init__(self, handover: Handover | None = None) -> None:
        self.handover = handover


def run(live: bool, source: Source) -> Handover | None:
    with closing(source):
        return _run(live, source)


def _run(live: bool, source: Source) -> Handover | None:
    console = Console(markup=False, emoji=False, highlight=False)
    live = live and not console.is_dumb_terminal
    frame = Frame(
        source.latest() if live else source.once(), time.time(), console.options.ascii_only
    )
    if not live:
        console.print(_page(frame.draw(time.time(), console.width, None)))
        return None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the terminal is restored
    try:
        with keys.reader() as pressed, Live(console=console, screen=True, auto_refresh=False) as on:
            _Screen(console, on, frame, source).follow(pressed)
    except _Leave as leave:
        return leave.handover
    except (KeyboardInterrupt, EOFError):
        pass
    return None


class _Screen:
    def __init__(self, console: Console, live: Live, frame: Frame, source: Source) -> None:
        self._console, self._live, self._frame, self._source = console, live, frame, source
        self._drawn: object = None
        self._read_at = time.monotonic() + 0.5
        self._asked: tuple[Verb, Row] | None = None  # the row is the one that the question names

    def follow(self, pressed: keys.Reader) -> None:
        while True:
            if time.monotonic() >= self._read_at:
                self._read()
            self._draw()
            for key in _KEY.findall(pressed(1 - time.time() % 1)):
                self._press(key)
                if self._asked:  # what came with that key was typed before the question was seen
                    break

    def _read(self) -> None:
        began = time.thread_time()
        try:
            self._frame.take(self._source.latest(), time.time())
        except UserError as error:
            self._frame.trouble = str(error)
        self._read_at = time.monotonic() + max((time.thread_time() - began) / READING_SHARE, 0.5)

    def _draw(self) -> None:
        size = self._console.size
        lines = self._frame.draw(time.time(), *size)
        if self._drawn != (size, lines):
            self._drawn = (size, lines)
            self._live.update(_page(lines), refresh=True)

    def _press(self, key: str) -> None:
        frame, asked = self._frame, self._asked
        frame.notice, self._asked = "", None
        if asked:
            if key in ("y", "Y"):
                self._act(*asked)
        elif key in _STEPS or key in _PAGES:
            frame.move(_STEPS.get(key, 0), _PAGES.get(key, 0))
        elif frame.is_showing_answer():
            frame.show_answer(None)
        elif key in ("q", "Q", "\x04"):
            raise _Leave
        elif key in _VERBS and frame.chosen:
            self._ask(_VERBS[key], frame.chosen)
        elif key in ("\n", "\r") and frame.chosen:
            frame.show_answer(self._source.last_answer(frame.chosen))

    def _ask(self, verb: Verb, row: Row) -> None:
        self._asked = (verb, row)
        label = f" ({one_line(row['label'], 30)})" if row["label"] else ""
        what = "" if verb == "attach" else f"the {row['kind']}{label} of "
        where = f" on {row['machine']}" if row.get("machine") else ""
        self._frame.notice = f"{_QUESTIONS[verb]}{where}: {what}{self._frame.name(row)}? [y/N]"

    def _act(self, verb: Verb, row: Row) -> None:
        notes: list[str] = []

        def say(text: str) -> None:
            notes.append(text)
            self._show(text)

        self._show("One moment...")
        try:
            if verb == "attach":
                raise _Leave(Handover(self._source.attach(row, say), notes))
            outcome = self._source.send_now(row) if verb == "now" else self._source.cancel(row)
        except (UserError, OSError) as error:
            outcome = str(error)
        self._read()
        self._show(outcome)

    def _show(self, notice: str) -> None:
        self._frame.notice = notice
        self._draw()


def _page(lines: list[Text]) -> Text:
    return Text("\n", no_wrap=True, overflow="crop").join(lines)
