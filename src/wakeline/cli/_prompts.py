"""Reading a task's prompt from an argument, a file or stdin."""

import os
import queue
import sys
import threading
from typing import BinaryIO

import click

from wakeline.actions import supervise
from wakeline.core.errors import UserError

SILENT_STDIN = 10  # seconds


def read(text: str | None, file: BinaryIO | None) -> str:
    if (text is None) == (file is None):
        raise click.UsageError("Give one prompt: as text, as - for stdin, or with --prompt-file.")
    if text not in (None, "-"):
        return text or ""
    return _to_the_end(file.fileno() if file else 0).decode("utf-8-sig", "surrogateescape")


def _to_the_end(descriptor: int) -> bytes:
    """Read to the end. A pipe that stays open and silent is given up on."""
    chunks: queue.SimpleQueue[bytes | OSError] = queue.SimpleQueue()

    def pump() -> None:
        room = supervise.MAX_PROMPT + 4  # past a byte order mark, one too many
        try:
            while chunk := os.read(descriptor, room):
                chunks.put(chunk)
                room -= len(chunk)
            chunks.put(b"")
        except OSError as error:
            chunks.put(error)

    def next_chunk() -> bytes:
        if isinstance(chunk := chunks.get(timeout=None if typed else SILENT_STDIN), OSError):
            raise UserError("bad_stdin", f"The prompt cannot be read: {chunk.strerror}.")
        return chunk

    if typed := os.isatty(descriptor):
        end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        click.echo(f"Type the prompt, then {end}.", err=True)
    threading.Thread(target=pump, daemon=True).start()
    try:
        return b"".join(iter(next_chunk, b""))
    except queue.Empty:
        message = f"The prompt's pipe is open, but has been silent for {SILENT_STDIN} s."
        raise UserError("silent_stdin", message, "Close it, or use --prompt-file.") from None
