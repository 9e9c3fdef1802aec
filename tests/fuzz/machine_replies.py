"""Whatever a machine replies is refused with a cause, or else is shown as text in every view."""

import json
import time
from unittest import mock

from wakeline.cli import _everywhere, _top_everywhere
from wakeline.cli._top import Frame
from wakeline.core.text import plain
from wakeline.machines import everywhere, replies
from wakeline.machines.known import Machine
from wakeline.machines.links import MOST_BYTES, Answer

_AT = "2031-01-05T17:12:02Z"
_WHO = {
    "host": "codex",
    "session_id": "01a2ad1b-3d",
    "short_id": "01a2",
    "name": "Fix",
    "cwd": "/a",
}
_WAKE = _WHO | {"id": "6cf9", "kind": "job", "state": "waiting", "due_at": _AT, "reason": "Later."}
_WAKE |= {"rule": "limited", "label": "tests", "session_state": "closed", "attempts": 1}
_WAKE |= {"obstacle": None, "last_result": "failed", "notes": ["A note."], "running": True}
_WAKE |= {"last_output": "one\ntwo", "log_path": "/a/log"}
_WINDOW = {"name": "5h", "used_percent": 50.5, "resets_at": _AT, "has_reset": False}
_ACCOUNT = {"host": "codex", "home": "/h", "account": "me", "read_at": _AT, "age_seconds": 3}
_ACCOUNT |= {"windows": [_WINDOW], "limited": True, "limited_until": _AT}
_EVENT = _WHO | {"at": _AT, "event": "delivered", "kind": "limit", "detail": "Sent."}
_TASK = {"id": "7d1e", "label": "night", "host": "codex", "folder": "/a", "state": "done"}
_TASK |= {"branch": "b", "worktree": "/w", "base": "c", "reason": "Done.", "due_at": _AT}
_TASK |= {"review": "wakeline task diff night", "tokens": 5, "max_tokens": 9, "cost_usd": 0.5}
_TASK |= {"left_out": [{"path": ".env"}], "gate": {"check": "make", "last_check": {"passed": True}}}
_CALM = _WHO | {
    "state": "closed",
    "last_active_at": _AT,
    "wakes": 1,
    "problem": "Odd.",
    "needs": [],
}
_CALM |= {"task_state": "done", "task": _TASK, "continued_by_task": "1", "last_result": "finished"}
_CALM |= {"answer": "Yes.\nWhy?", "waited_for": {"limit": 9.5}, "tokens": 7, "cost_usd": 1.2}
_CALM["git"] = dict.fromkeys(("commits", "files", "insertions", "deletions", "untracked"), 1)
_NEED = {"why": "it asks", "commands": [{"to": "Answer", "run": 'wakeline reply night "..."'}]}
_IN_NEED = _CALM | {"needs": [_NEED | {"question": "Why?"}, _NEED | {"question": None}]}
_STATUS = {"enabled": True, "daemon": {"running": True, "pid": 7}, "problems": ["Odd."]}
_STATUS |= {"wakes": [_WAKE, _WAKE | {"state": "blocked"}], "sleep_warning": "It may sleep."}

# Each is one line, which every view that has its lists can read.
SEEDS = [
    [_STATUS | {"accounts": [_ACCOUNT], "history": [_EVENT]}],
    [{"sessions": [_CALM, _IN_NEED], "wakes_waiting": 2, "problems": ["Odd."]}],
    [{"tasks": [_TASK], "accounts": [_ACCOUNT], "enabled": False}],
]


def read_and_show(data):
    assert all(not _reply(verb, data).error for verb, data in _good())
    with mock.patch.object(everywhere, "ask_all", lambda verb, *_: [_reply(verb, data)]):
        results = [
            *(_everywhere.status(True, 1), _everywhere.task_list(1), _everywhere.turn(False, 1)),
            *(_everywhere.sessions(True, 1), _everywhere.report(3600, 1)),
            _everywhere.usage(50, (), 1),
        ]
    for result in results:
        json.dumps(result.data, allow_nan=False)
        assert plain(result.text) == result.text
    shown = _top_everywhere.to_draw([everywhere.for_screen(_reply("top", data))])
    for height in (None, 30):
        for line in Frame(shown, time.time()).draw(time.time(), 120, height):
            assert plain(line.plain) == line.plain and "\n" not in line.plain


def past_the_limits():
    yield b"[" * MOST_BYTES
    yield json.dumps({"tasks": [_TASK | {"more": [0] * (replies.MOST_ITEMS + 1)}]}).encode()
    yield json.dumps(
        {"sessions": [_IN_NEED | {"answer": "a " * 2**20, "name": "b" * 2**20}]}
    ).encode()
    yield json.dumps(_STATUS | {"wakes": [_WAKE | {"attempts": True, "notes": None}]}).encode()
    yield b'{"error": {"message": ["\\u001b[2J"]}}'


def _good():
    verbs = (("status", "top", "usage"), ("sessions", "report"), ("task list", "disable"))
    for [seed], readers in zip(SEEDS, verbs, strict=True):
        yield from ((verb, json.dumps(seed).encode()) for verb in readers)


def _reply(verb, data):
    link = mock.Mock(**{"ask.return_value": Answer(0, data, "")})
    return everywhere.ask(Machine("desk", "desk", "/wakeline"), link, verb, (), None)
