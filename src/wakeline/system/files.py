"""Small owner-only files that several processes share."""

from __future__ import annotations

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

IN_USE_SECONDS = 3


def patiently(operation: Callable[..., T], *arguments: object) -> T:
    """Windows refuses to replace or remove a file while a reader or a virus scanner has it open,
    and to open one that is being replaced."""
    deadline = time.monotonic() + IN_USE_SECONDS
    while True:
        try:
            return operation(*arguments)
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates the file owner-only."""
    return os.open(path, flags, 0o600)


def write(path: str, data: bytes) -> None:
    """Replace `path` in one step, so that a reader sees the old content or the new."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=private) as file:
            file.write(data)
        patiently(os.replace, draft, path)
    except OSError:
        remove(draft)
        raise


def write_json(path: str, value: object) -> None:
    write(path, json.dumps(value).encode())


def read(path: str) -> bytes:
    """The file's content, or b"" if it is missing."""
    try:
        with patiently(lambda: open(path, "rb")) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def read_json(path: str) -> Any:
    """The file's value, or None if it is missing or damaged."""
    try:
        return json.loads(read(path))
    except (ValueError, RecursionError):
        return None


def remove(path: str) -> bool:
    """Whether this call removed the file. Of callers that race to remove or move it, one wins."""
    if sys.platform == "win32":  # where a name outlasts its removal until every handle is closed
        leaving = f"{path}.{os.urandom(4).hex()}.tmp"
        return move(path, leaving) and _take(os.unlink, leaving)
    else:
        return _take(os.unlink, path)


def move(path: str, target: str) -> bool:
    """Whether this call moved the file. It replaces `target`."""
    return _take(os.replace, path, target)


def _take(operation: Callable[..., None], path: str, *target: str) -> bool:
    try:
        if sys.platform == "win32":  # which opens the file and then acts, so two could succeed
            from wakeline.system import windows

            with windows.Turn(path):
                patiently(operation, path, *target)
        else:
            operation(path, *target)
    except FileNotFoundError:
        return False
    return True


def tail(path: str, size: int) -> str:
    """The last `size` bytes of a file as text, or "" if it is missing."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read(size).decode(errors="replace")
    except FileNotFoundError:
        return ""
