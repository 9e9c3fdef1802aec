"""Reading a machine's JSON. It may be of another version, or not wakeline's at all.

A shape lists what the merged views read, and nothing else. Other fields are passed on as they are.
"""

import json
import math
import re
import shlex
from typing import Any, NamedTuple

from wakeline.core.errors import UserError
from wakeline.core.names import SHORT, project
from wakeline.core.text import one_line, plain
from wakeline.core.times import YEAR_3000, parse_rfc3339
from wakeline.machines import remedies, scripts, ssh
from wakeline.machines.known import Machine
from wakeline.machines.links import Answer
from wakeline.machines.ssh import NoAnswer

Row = dict[str, Any]

MOST_BRACKETS = 200_000  # each may take 60 bytes of memory
MOST_ITEMS = 10_000  # of one list
DEEPEST = 20
LONGEST_LINE, LONGEST_ANSWER = 1000, 100_000  # characters that are shown
_SPOKEN = ("answer", "question", "last_output")  # the fields that keep their line breaks
# The fields that are wakeline's own sentences, and so may suggest a command.
_ADVISING = (
    *("reason", "notes", "obstacle", "why", "detail"),
    *("problem", "problems", "sleep_warning", "last_result"),
)


class Maybe(NamedTuple):
    """A field that may be null, or that an older wakeline lacks."""

    shape: object
    default: object = None


class Each(NamedTuple):
    """An object with any names."""

    shape: object


def _number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e15


def _words(value: object) -> bool:
    return isinstance(value, str) and bool(one_line(value))


def _id(value: object) -> bool:
    """It is put into commands, both to be copied and to be run."""
    return isinstance(value, str) and bool(re.fullmatch(r"[A-Za-z0-9][\w.-]{0,127}", value))


def _time(value: object) -> bool:
    try:
        return isinstance(value, str) and 0 <= parse_rfc3339(value) < YEAR_3000
    except UserError:
        return False


def _strings(names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), str)


def _maybe(shape: object, names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), Maybe(shape))


_WAKE = {
    "id": _id,
    **_strings("kind host session_id state reason label cwd session_state"),
    **_maybe(str, "rule obstacle last_result name short_id"),
    "due_at": Maybe(_time),
    "attempts": _number,
}
# Only some kinds of wake have these, so they are checked but not filled in.
_SOME_WAKES = {"notes": [str], "last_output": Maybe(str)}
_STATUS = {
    "enabled": bool,
    "daemon": {"running": bool, "pid": Maybe(_number)},
    "wakes": [_WAKE],
    "problems": Maybe([str], []),
    **_maybe(str, "version sleep_warning"),
}
_WINDOW = {"name": str, "used_percent": _number, "resets_at": Maybe(_time), "has_reset": bool}
_ACCOUNT = {
    **_strings("host home"),
    **_maybe(_time, "read_at limited_until"),
    "account": Maybe(str),
    "age_seconds": Maybe(_number),
    "windows": [_WINDOW],
    "limited": bool,
}
_EVENT = {
    "at": _time,
    **_strings("event detail"),
    **_maybe(str, "host session_id cwd kind name short_id"),
}
_SESSION = {
    **_strings("host session_id name cwd state"),
    **_maybe(str, "short_id problem"),
    "last_active_at": Maybe(_time),
    "wakes": _number,
}
_ITS_TASK = {
    "id": _id,
    **_maybe(str, "review branch"),
    **_maybe(_number, "tokens max_tokens cost_usd"),
    "left_out": Maybe([{"path": str}]),
    "gate": Maybe({"check": Maybe(str), "last_check": Maybe({"passed": bool})}),
}
_GIT = {
    "branch": Maybe(str, ""),
    **dict.fromkeys(
        ("commits", "files", "insertions", "deletions", "untracked"), Maybe(_number, 0)
    ),
}
_REPORTED = {
    **_SESSION,
    **_maybe(str, "answer needs_you task_state continued_by_task last_result"),
    "needs": [{"why": _words, "question": Maybe(str), "commands": [_strings("to run")]}],
    "task": Maybe(_ITS_TASK),
    "git": Maybe(_GIT),
    "waited_for": Maybe(Each(_number), {}),
    "tokens": _number,
    "cost_usd": Maybe(_number),
}
_TASK = {
    "id": _id,
    **_strings("label host folder state reason"),
    **_maybe(str, "branch worktree base"),
    "due_at": Maybe(_time),
}
SHAPES: dict[str, dict[str, Any]] = {
    "status": _STATUS,
    "top": {**_STATUS, "accounts": [_ACCOUNT], "history": [_EVENT]},
    "usage": {"accounts": [_ACCOUNT]},
    "sessions": {"sessions": [_SESSION], "problems": Maybe([str], [])},
    "report": {"sessions": [_REPORTED], "wakes_waiting": Maybe(_number, 0)},
    "task list": {"tasks": [_TASK]},
    "disable": {"enabled": lambda value: value is False},
    "enable": {"enabled": lambda value: value is True},
}


class _Misfit(Exception):
    """The message is the field's place."""


def read(machine: Machine, verb: str, answer: Answer) -> Row:
    """The reply to `wakeline VERB --json`, or else NoAnswer with the cause."""
    update = f"wakeline --on {machine.name} update --yes"
    if answer.code == 2 and re.search("No such (command|option)", answer.errors):
        raise NoAnswer(f"its wakeline is too old or too new for `{verb}`; run: {update}")
    if answer.code and not answer.output.strip():
        raise NoAnswer(ssh.cause(machine.destination, answer.code, answer.errors))
    reply = _parse(answer.output)
    if isinstance(reply.get("error"), dict):
        said = (str(reply["error"].get(part) or "") for part in ("message", "hint"))
        sentence = remedies.aimed_at(machine.name, one_line(" ".join(said), 400))
        raise NoAnswer(f"its wakeline says: {sentence}")
    try:
        _check_limits(reply, DEEPEST)
        _fit(reply, SHAPES[verb], "reply")
        _complete(machine, verb, reply)
    except _Misfit as place:
        cause = f"its reply cannot be read ({one_line(str(place), 80)})"
        raise NoAnswer(f"{cause}; if the versions differ, update the older wakeline") from None
    return reply


def for_screen(machine: str, value: Any, name: str = "") -> Any:
    """A copy in which no string can move the cursor, or pass for a line of another machine's."""
    if isinstance(value, dict):
        return {one_line(key): for_screen(machine, item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [for_screen(machine, item, name) for item in value]
    if not isinstance(value, str):
        return value
    if name in _SPOKEN:
        return plain(value if len(value) < LONGEST_ANSWER else _both_ends(value))
    if name in ("run", "review"):  # they are to be copied, so their spaces stay
        return plain(value).replace("\n", " ")
    line = one_line(value, LONGEST_LINE)
    return remedies.aimed_at(machine, line) if name in _ADVISING else line


def _both_ends(text: str) -> str:
    half = LONGEST_ANSWER // 2
    return f"{text[:half]}\n…\n{text[-half:]}"


def _parse(output: bytes) -> Row:
    """The reply is one line. A shell may print more as it exits."""
    line = output.partition(b"\n")[0]
    if line.count(b"[") + line.count(b"{") > MOST_BRACKETS:
        raise NoAnswer("its reply is too large to be read")
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        said = one_line(output[:400].decode(errors="replace"), 80)
        raise NoAnswer(f"it sent something other than wakeline's reply: {said!r}")
    return reply


def _check_limits(value: object, depth: int) -> None:
    """Also for the fields that are only passed on, which have to be printable as JSON."""
    if isinstance(value, float) and not math.isfinite(value):
        raise _Misfit("a number that is not finite")
    if isinstance(value, dict | list):
        if not depth or len(value) > MOST_ITEMS:
            raise _Misfit("too many items or levels")
        for member in value.values() if isinstance(value, dict) else value:
            _check_limits(member, depth - 1)


def _fit(value: Any, shape: Any, place: str) -> Any:
    """`value`, with the defaults filled in."""
    if isinstance(shape, Maybe):
        return shape.default if value is None else _fit(value, shape.shape, place)
    if isinstance(shape, Each) and isinstance(value, dict):
        return _fit(value, dict.fromkeys(value, shape.shape), place)
    if isinstance(shape, dict) and isinstance(value, dict):
        for name, inner in shape.items():
            value[name] = _fit(value.get(name), inner, f"{place}.{name}")
        return value
    if isinstance(shape, list) and isinstance(value, list):
        return [_fit(item, shape[0], f"{place}[]") for item in value]
    if isinstance(value, shape) if isinstance(shape, type) else callable(shape) and shape(value):
        return value
    raise _Misfit(place)


def _complete(machine: Machine, verb: str, reply: Row) -> None:
    """Add what the released wakeline leaves out, and aim the commands at that machine."""

    def rows(name: str) -> list[Row]:
        return reply[name] if name in SHAPES[verb] else []

    for row in rows("wakes"):
        _fit(row, {name: _SOME_WAKES[name] for name in _SOME_WAKES.keys() & row}, "reply.wakes[]")
    for row in (*rows("wakes"), *rows("history"), *rows("sessions")):
        if row["host"] is not None:
            row["name"] = row["name"] or project(row["cwd"] or "")
            row["short_id"] = row["short_id"] or (row["session_id"] or "")[:SHORT]
    for row in rows("accounts"):
        if (row["windows"] and not row["read_at"]) or (
            row["read_at"] and row["age_seconds"] is None
        ):
            raise _Misfit("reply.accounts[].read_at")
    for row in rows("sessions") if verb == "report" else ():
        for command in (command for need in row["needs"] for command in need["commands"]):
            command["run"] = _aimed(machine, command["run"])
        if row["task"] and row["task"]["review"]:
            row["task"]["review"] = _aimed(machine, row["task"]["review"])
            row["task"]["branch"] = row["task"]["branch"] or ""


def _aimed(machine: Machine, command: str) -> str:
    """It is quoted anew, so that whatever a machine suggests can only run on that machine."""
    try:
        words = shlex.split(plain(command[:LONGEST_LINE]))
    except ValueError:
        words = []
    if len(words) < 2 or words[0] != "wakeline" or not _id(words[1]):
        raise _Misfit("a command that is not wakeline's")
    return scripts.join(["wakeline", "--on", machine.name, *words[1:]])
