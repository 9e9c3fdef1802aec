"""Single key presses from the terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Waits at most that many seconds, and returns what was typed, if anything.
Reader = Callable[[float], str]


@contextmanager
def reader() -> Iterator[Reader]:
    if not os.isatty(0):
        yield _none
    elif sys.platform == "win32":
        yield _pressed
    else:
        import termios
        import tty

        before = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield _pressed
        finally:
            try:
                termios.tcsetattr(0, termios.TCSAFLUSH, before)
            except termios.error:
                pass  # the terminal has gone


def _none(seconds: float) -> str:
    time.sleep(seconds)
    return ""


def _pressed(seconds: float) -> str:
    if sys.platform == "win32":
        import msvcrt

        deadline = time.monotonic() + seconds
        while not msvcrt.kbhit() and time.monotonic() < deadline:
            time.sleep(0.1)
        key = msvcrt.getwch() if msvcrt.kbhit() else ""
        if key in ("\0", "\xe0"):  # the first half of a special key
            return {"H": "\x1b[A", "P": "\x1b[B"}.get(msvcrt.getwch(), "")
        return key
    else:
        import select

        if not select.select([0], [], [], seconds)[0]:
            return ""
        if not (typed := os.read(0, 256)):
            raise EOFError
        return typed.decode(errors="replace")
