"""Targets for what is typed at `top` or before a Tab, and for the lines of a watched file."""

import contextlib
import functools
import io
import json
import os
import shlex
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from click.shell_completion import CompletionItem

from fuzz import machine_replies, mutate
from wakeline.cli import _completing, _top_everywhere, _top_keys
from wakeline.cli._top import Frame
from wakeline.core.text import plain
from wakeline.keeper._file_watch import FileWatch
from wakeline.machines import everywhere


@functools.cache
def _overview():
    reply = machine_replies._reply("top", json.dumps(machine_replies.SEEDS[0][0]).encode())
    return _top_everywhere.to_draw([everywhere.for_screen(reply)])


def top_keys(data):
    """It all arrives at once, as when it is pasted, so it can answer no question."""
    source = SimpleNamespace(latest=_overview, last_answer=lambda _: "Done.")  # it cannot act
    screen = _top_keys._Screen(None, None, Frame(_overview(), time.time()), source)
    screen._draw = lambda: None
    typed = io.BytesIO(data[:256])

    def pressed(_):
        if not (read := typed.read()):
            raise EOFError
        return read.decode(errors="replace")

    with contextlib.suppress(EOFError, _top_keys._Leave):
        screen.follow(pressed)


def completion(data):
    """As a name that is offered to bash, and as the word that has been typed so far."""
    text = os.fsdecode(data[:1000].replace(b"\0", b""))
    for quote in ("", "'", '"'):
        assert shlex.split(_completing._for_bash(text[:100], quote)) == [text[:100]]
    with mock.patch.dict(os.environ, COMP_WORDS=f"wakeline\n{text}", COMP_CWORD="1"):
        bash = _completing._Bash(None, {}, "wakeline", "")
        assert bash.format_completion(CompletionItem("a b", is_name=True)).startswith("plain,")


def watched_file(data):
    """It is written in two parts. The line that follows must still be found."""
    path = Path.home() / "watched"
    work = {"cwd": "/", "file": str(path), "match": "^the end$", "check_timeout": 0, "since": None}
    watch, half = FileWatch(work), len(data) // 2
    with path.open("wb", buffering=0) as file:
        for part in (data[:half], data[half:] + b"\nthe end\n"):
            file.write(part)
            result, _ = watch.check()
            assert plain(result["output"]) == result["output"]
    watch._file.close()
    assert result == {"exit_code": 0, "output": "the end"}


KEYS = ["jk\x1b[B\x1bOA\x1b[6~ b\rj\rq", "cy", "\njny", "ay"]
WORDS = ["fix 'the", 'a\\ "b $(c) `d`!', "'a'\"b\\\"\"'"]
LINES = ["\ufeffone\r\n\x1b[31mtwo\x1b[0m\n", "10%\r20%\x1b]0;a\x07"]
TARGETS = {
    name: (target, functools.partial(mutate.of_words, seeds=good), 1)
    for name, target, good in (
        ("top-keys", top_keys, KEYS),
        ("completion", completion, WORDS),
        ("watched-file", watched_file, LINES),
    )
}
