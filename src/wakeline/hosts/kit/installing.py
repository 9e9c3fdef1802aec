"""How an `Installer` describes its host's files to `setup`, `uninstall` and `doctor`.

A host only describes its files. `wakeline.setup` reads them, shows the change, writes it, backs
it up and rolls it back, the same way for every host.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Target:
    """One place to install into: a host's home, or a project that is used with that home."""

    host: str
    home: Path
    binary: str | None  # None when the host's program is not installed
    env: Mapping[str, str]
    project: Path | None = None
    # A project is shared between machines, so it gets the bare name and no state folder.
    program: str = "wakeline"
    state_dir: str | None = None
    extension: bool | None = None  # whether its user wants the host's; None leaves it as it is

    def command(self, *arguments: str) -> list[str]:
        """The command with which the host calls wakeline."""
        state = ["--state-dir", self.state_dir] if self.state_dir else []
        return [self.program, *arguments, *state]


class Unusable(Exception):
    """A file cannot be edited. The message completes a sentence that starts with its name."""


class Edited(Exception):
    """The user has changed one of wakeline's own files, so it stays as it is."""


class Piece(NamedTuple):
    """wakeline's part of one file. None stands for a file that does not exist.

    `add(text)` must be idempotent. `remove(text, original)` undoes it; `original` is the file as
    it was without wakeline, which tells what to restore. `shared` marks a file of the user's.
    `still_works(text)` knows a form that an earlier release wrote, and that is only slower.
    """

    path: Path
    add: Callable[[str | None], str | None]
    remove: Callable[[str, str | None], str | None]
    shared: bool = False
    still_works: Callable[[str], bool] = lambda _: False


class Check(NamedTuple):
    """One finding of `doctor`. Anything but `ok` carries its fix.

    In a fix, `{setup}` stands for the command that sets this very target up.
    """

    name: str
    status: Literal["ok", "warn", "fail"]
    message: str
    fix: str = ""


DESCRIPTION = "Wakes this session after a usage limit, a job, a condition or a schedule"
FOREIGN = "is named after wakeline but was not written by it"
_STAMP = re.compile(r"(.*)\n<!-- written by wakeline: (\w+) -->\s*", re.DOTALL)


def own_file(path: Path, text: str, mark: str = "wakeline") -> Piece:
    """A file that is wakeline's alone. One that lacks `mark` is somebody else's."""

    def add(current: str | None) -> str:
        if current is not None and mark not in current:
            raise Unusable(FOREIGN)
        return current if current and _unix(current) == text else text

    return Piece(path, add, lambda current, _: None if mark in current else current)


def leftover(path: Path) -> Piece:
    """A file that appears while wakeline runs, and goes when it is uninstalled."""
    return Piece(path, lambda current: current, lambda _current, _original: None)


def skill(path: Path, text: str) -> Piece:
    """A skill, stamped with its digest so that an edit by the user is noticed and kept."""

    def is_ours(current: str) -> bool:
        stamp = _STAMP.fullmatch(_unix(current))
        if "<!-- written by wakeline" in current and not (stamp and _digest(stamp[1]) == stamp[2]):
            raise Edited
        return stamp is not None

    def add(current: str | None) -> str:
        if current is not None and not is_ours(current):
            raise Unusable(FOREIGN)
        stamped = f"{text}\n<!-- written by wakeline: {_digest(text)} -->\n"
        return current if current and _unix(current) == stamped else stamped

    def remove(current: str, _original: str | None) -> str | None:
        return None if is_ours(current) else current

    return Piece(path, add, remove, still_works=is_ours)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _unix(text: str) -> str:
    """Git may check a project's files out with CRLF, which is no edit."""
    return text.replace("\r\n", "\n")
