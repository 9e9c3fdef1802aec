"""The loop of `top`: read the store, draw, wait for a key."""

import re
import signal
import sys
import time

from rich.console import Console
from rich.live import Live
from rich.text import Text

from wakeline.actions import top
from wakeline.cli._frame import Frame
from wakeline.core.errors import UserError
from wakeline.system import keys

READING_SHARE = 0.015  # of a core: the more there is to read, the less often it is read
_KEY = re.compile(r"\x1b[\[O][0-9;]*.|.", re.DOTALL)
_STEPS = {"j": 1, "\x1b[B": 1, "\x1bOB": 1, "k": -1, "\x1b[A": -1, "\x1bOA": -1}
_PAGES = {" ": 1, "\x1b[6~": 1, "b": -1, "\x1b[5~": -1}


def run(live: bool) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    frame = Frame(top.overview(), time.time(), console.options.ascii_only)
    if not live or console.is_dumb_terminal:
        console.print(_page(frame.draw(time.time(), console.width, None)))
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the terminal is restored
    try:
        with keys.reader() as pressed, Live(console=console, screen=True, auto_refresh=False) as on:
            _follow(console, on, frame, pressed)
    except (KeyboardInterrupt, EOFError):
        pass


def _follow(console: Console, screen: Live, frame: Frame, pressed: keys.Reader) -> None:
    read_at, drawn = time.monotonic() + 0.5, None
    while True:
        if time.monotonic() >= read_at:
            began = time.process_time()
            try:
                frame.take(top.overview(), time.time())
            except UserError as error:
                frame.trouble = str(error)
            read_at = time.monotonic() + max((time.process_time() - began) / READING_SHARE, 0.5)
        size = console.size
        lines = frame.draw(time.time(), *size)
        if drawn != (drawn := (size, lines)):
            screen.update(_page(lines), refresh=True)
        for key in _KEY.findall(pressed(1 - time.time() % 1)):
            if key in ("q", "Q", "\x04"):
                return
            frame.scroll(_STEPS.get(key, 0), _PAGES.get(key, 0))


def _page(lines: list[Text]) -> Text:
    return Text("\n", no_wrap=True, overflow="crop").join(lines)
