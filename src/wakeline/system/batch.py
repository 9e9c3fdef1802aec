"""Starting a `.cmd` or `.bat` file with its arguments intact.

Windows hands such a file to cmd.exe, for which quotes, `&`, `^` and `%` are syntax.
"""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_NPM_START = "@ECHO off\nGOTO start\n:find_dp0\nSET dp0=%~dp0\nEXIT /b\n:start\nSETLOCAL\n"
_NPM_FOR_PROGRAM = r'CALL :find_dp0\n"%dp0%\\([^"%]+\.exe)" +%\*\n'
_NPM_FOR_SCRIPT = (
    r'CALL :find_dp0\n\nIF EXIST "%dp0%\\(\w+)\.exe" \(\n(?:.*\n){3,4}\)\n\n'
    r'endLocal & .*"%_prog%" +"%dp0%\\([^"%]+)" %\*\n'
)


def safe(argv: Sequence[str], env: Mapping[str, str]) -> Sequence[str]:
    """What to give `subprocess` for `argv`. Raises OSError if an argument would be changed."""
    if sys.platform != "win32" or not argv[0].lower().endswith((".cmd", ".bat")):
        return argv
    if program := behind_npm_shim(argv[0], env):
        return [*program, *argv[1:]]
    shell = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    return f'"{shell}" /d /v:off /s /c "{line_for_cmd([os.path.normpath(argv[0]), *argv[1:]])}"'


def behind_npm_shim(path: str, env: Mapping[str, str]) -> list[str] | None:
    """The command that the file would run, if it is a shim as npm writes them."""
    import shutil

    with open(path, encoding="utf-8", errors="replace") as file:
        text = file.read(4096)
    folder = os.path.dirname(os.path.abspath(path))
    if found := re.fullmatch(re.escape(_NPM_START) + _NPM_FOR_PROGRAM, text):
        return [os.path.join(folder, found[1])]
    if found := re.fullmatch(re.escape(_NPM_START) + _NPM_FOR_SCRIPT, text):
        # Whole paths, or `which` would look in the current folder first.
        places = filter(None, [folder, *os.get_exec_path(env)])
        names = (os.path.join(place, f"{found[1]}.exe") for place in places)
        if interpreter := next(filter(None, map(shutil.which, names)), None):
            return [interpreter, os.path.join(folder, found[2])]
    return None


def line_for_cmd(argv: Sequence[str]) -> str:
    for word in argv:
        if found := re.search(r"[%\r\n]", word):
            what = "the %" if found[0] == "%" else "the line break"
            raise OSError(
                f"{os.path.basename(argv[0])} is a batch file, and cmd.exe would change {what} in "
                f"{word[:60]!r}; name the program that it starts instead"
            )
    return " ".join(map(_quoted, argv))


def _quoted(word: str) -> str:
    """A quote is doubled: after a backslash, cmd.exe would take it for the end of the quoting."""
    if re.fullmatch(r"[\w./:\\@+-]+", word):
        return word
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'
