"""The commands that a machine's login shell is given. That may be sh, bash, zsh or fish."""

import re
from collections.abc import Iterable, Mapping, Sequence

from wakeline.core.errors import UserError
from wakeline.machines.known import Machine
from wakeline.system.paths import OVER_SSH_VARIABLE, STATE_VARIABLE

# A shell's start-up files may print anything. What follows this line is wakeline's own output.
MARK = "==wakeline-begins=="
LONGEST = 120_000  # bytes; Linux lets one argument, and so a shell's command, have 128 KiB

# Start-up files often set PATH only in a login shell, or only in an interactive one.
_ASK_LOGIN_SHELL = """\
login=$("${SHELL:-/bin/sh}" -l -i -c 'echo; exec /usr/bin/env' </dev/null 2>/dev/null)
PATH=$(printf '%s\\n' "$login" | sed -n 's/^PATH=//p' | tail -n 1):$PATH
state=$(printf '%s\\n' "$login" | sed -n 's/^WAKELINE_STATE_DIR=//p' | tail -n 1)
PATH=${PATH#:}
[ -z "$state" ] || export WAKELINE_STATE_DIR="$state"
"""
_DESCRIBE = """\
usual=$PATH
PATH=$PATH:$HOME/.local/bin:$HOME/bin:/usr/local/bin:/opt/homebrew/bin
PATH=$PATH:${XDG_DATA_HOME:-$HOME/.local/share}/wakeline/venv/bin
program=$(command -v "$program")
printf '%s\\n' "path=$usual" "state_dir=${WAKELINE_STATE_DIR-}" "program=$program" \\
  "uv=$(command -v uv)" "pipx=$(command -v pipx)"
[ -n "$program" ] || exit 0
version=$("$program" --version) && settings=$("$program" config --path) || exit
printf '%s\\n' "version=$version" "homes=$(cat "${settings%/*}/homes.json" 2>/dev/null)"
"""


def quote(word: str) -> str:
    """As `shlex.quote`, but that fish reads a backslash as an escape even within single quotes."""
    if re.fullmatch(r"[A-Za-z0-9_./:@,+-]+", word):
        return word
    pieces = filter(None, re.split(r"(['\\])", word))
    return "".join(f"\\{p}" if p in ("'", "\\") else f"'{p}'" for p in pieces) or "''"


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


def to_describe(program: str | None) -> str:
    """Prints a `name=value` line for each thing that `machines add` has to know."""
    search = f"program={_from_home(program)}\n" if program else "program=wakeline\n"
    login = "" if program else _ASK_LOGIN_SHELL
    return _in_sh(f"{search}{login}echo {quote(MARK)}\n{_DESCRIBE}", ())


def to_run(
    machine: Machine,
    words: Sequence[str],
    folder: str | None = None,
    variables: Mapping[str, str] | None = None,
    marked: bool = True,
) -> str:
    """Runs `wakeline WORDS`. If that cannot begin, it says why on stderr and prints no mark."""
    exported = {OVER_SSH_VARIABLE: "1", **(variables or {})}
    if machine.state_dir:
        exported[STATE_VARIABLE] = machine.state_dir
    steps = [f"export {name}={quote(value)}" for name, value in exported.items()]
    if machine.path:
        steps.append(f'export PATH={quote(machine.path)}:"$PATH"')
    again = join(["wakeline", "machines", "add", machine.destination, "--name", machine.name])
    gone = _refusal(f"{machine.program} is gone; install wakeline there, then run: {again}")
    steps.append(f"[ -x {quote(machine.program)} ] || {gone}")
    if folder is not None:
        missing = _refusal(f"it has no folder {folder} that can be entered")
        steps.append(f"cd {_from_home(folder)} 2>/dev/null || {missing}")
    if marked:
        steps.append(f"echo {quote(MARK)}")
    steps.append(f'exec {quote(machine.program)} "$@"')
    command = _in_sh("; ".join(steps), words)
    if len(command.encode(errors="surrogateescape")) > LONGEST:
        message = f"A command for another machine can have {LONGEST:,} bytes."
        raise UserError("too_long", message, "Give - for the prompt, and pipe it in.")
    return command


def _in_sh(script: str, words: Sequence[str]) -> str:
    return join(["exec", "/bin/sh", "-c", script, "sh", *words])


def _from_home(path: str) -> str:
    if path.startswith("/"):
        return quote(path)
    return '"$HOME"/' + quote("" if path == "~" else path.removeprefix("~/"))


def _refusal(cause: str) -> str:
    return f"{{ printf '%s\\n' {quote(cause)} >&2; exit 1; }}"
