"""Small owner-only files that several processes share."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates the file owner-only."""
    return os.open(path, flags, 0o600)


def write(path: str, data: bytes) -> None:
    """Replace `path` in one step, so that a reader sees the old content or the new."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=private) as file:
            file.write(data)
        os.replace(draft, path)
    except OSError:
        remove(draft)
        raise


def write_json(path: str, value: object) -> None:
    write(path, json.dumps(value).encode())


def read_json(path: str) -> Any:
    """The file's value, or None if it is missing or damaged."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return None


def remove(path: str) -> bool:
    """Whether this call removed the file. Of several racing callers, exactly one does."""
    try:
        os.unlink(path)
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
