"""The shell lines with which hosts call `wakeline hook`.

Each ends with 0 and says nothing once the program is gone, and otherwise passes its exit code on.
"""

import re
import shlex
from pathlib import PureWindowsPath

from wakeline.hosts.kit.installing import Target

REPORT_ONLY = "--report-only"  # see `wakeline.hook`


def posix(target: Target, *options: str) -> str:
    """For sh and its kin, fish, and Git Bash on Windows."""
    command = target.command("hook", target.host, *options)
    program = shlex.quote(target.program)
    present = f"[ -x {program} ]" if target.state_dir else f"command -v {program} >/dev/null"
    return f"{present} || exit 0; exec {shlex.join(command)}"


def powershell(target: Target, *options: str) -> str:
    words = [_powershell_word(word) for word in target.command("hook", target.host, *options)]
    test = "Test-Path -LiteralPath" if target.state_dir else "Get-Command -ErrorAction Ignore"
    return f"if ({test} {words[0]}) {{ & {' '.join(words)}; exit $LASTEXITCODE }}; exit 0"


def _powershell_word(word: str) -> str:
    if re.fullmatch(r"[a-z-]+", word):
        return word
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"  # curly quotes close a string too


def is_ours(line: object, host: str) -> bool:
    """Whether a hook line is wakeline's, wherever the program was when it was written."""
    try:
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError:
        return False
    if words[4:8] == ["||", "exit", "0;", "exec"]:
        words = words[8:]
    if words[3:4] == [REPORT_ONLY]:
        del words[3]
    plain = len(words) == 3 or (len(words) == 5 and words[3] == "--state-dir")
    return plain and is_program(words[0]) and words[1:3] == ["hook", host]


def is_program(path: object) -> bool:
    return isinstance(path, str) and PureWindowsPath(path).stem.lower() == "wakeline"
