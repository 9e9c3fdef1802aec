"""Targets for what tells a Codex session's sandbox, network proxy, client and login."""

import contextlib
import functools
import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from fuzz import mutate
from fuzz.seeds import SESSION
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.hosts.codex import act, clients, commands, confinement, launch
from wakeline.hosts.values import Refused
from wakeline.system import processes


def _session(name, data):
    """Its home, which is its folder too, has `data` in that file."""
    home = Path.home() / f"codex-{Path(name).stem}"
    home.mkdir(exist_ok=True)
    (home / name).write_bytes(data)
    known = {"binary": sys.executable, "env": {}, "flags": []}
    places = {"record": str(home / name), "cwd": str(home)}
    return Session("codex", str(home), SESSION, launch=known, **places)


def _object_in(data):
    with contextlib.suppress(ValueError, RecursionError):
        found = json.loads(data)
        return found if isinstance(found, dict) else {}
    return {}


def sandbox_state(data):
    """As a rollout, and as a call's `_meta`. Only a state that says so leaves the sandbox out."""
    session = _session("rollout.jsonl", data.replace(b'": ', b'":'))
    call = {"meta": _object_in(data), "arguments": {"transcript_path": session.record}}
    with mock.patch.object(confinement, "_has_proxy", lambda _: False):
        with contextlib.suppress(Refused):
            assert confinement.of_session(session, ()) or b'"disabled"' in data
        with contextlib.suppress(UserError):
            assert confinement.of_call(session, call, {})[0] or b'"disabled"' in data


def sandbox_settings(data):
    """As config.toml, which never gives a session that has yet to run more than its workspace."""
    session = _session("config.toml", data[:2500])
    assert confinement._file_has_proxy(session.record) in (True, False)
    assert confinement._mode_by_settings(session) in ("", "workspace-write")


def client_and_login(data):
    """As the first row of a rollout, and as the reply to `account/read`."""
    session, row = _session("head.jsonl", data), _object_in(data)
    process = "/bin/codex", ["codex", "app-server"], {"HOME": "/"}, 1
    with (
        mock.patch.object(launch, "ancestor_pid", lambda: 7),
        mock.patch.object(processes, "describe", lambda _: process),
    ):
        assert clients.of_hook(session.home, session.record, True)
    client = clients.of_record(clients._head_of(session.record))
    assert client is None or client["name"]
    with (
        mock.patch.object(commands, "login_of", lambda _: {"account": "a", "user": "u"}),
        contextlib.suppress(Refused),
    ):
        act._check_login(SimpleNamespace(call=lambda *_: row.get("result")), session)


_PROFILE = {"type": "managed", "network": "restricted"}
_TURN = {"type": "turn_context", "payload": {"cwd": "/project", "permission_profile": _PROFILE}}
_META = {
    "codex/sandbox-state": {"permissionProfile": _PROFILE, "sandboxCwd": "file:///project"},
    "codex/sandbox-launcher": {"codexExecutable": "/bin/codex"},
}
STATES = [[{"timestamp": "2027-01-01T00:00:00Z", **_TURN}], [_META]]
SETTINGS = [
    'sandbox_mode = "danger-full-access"\n[features.network_proxy]\nenabled = true\n',
    'a.b.experimental_network = [1]\n[projects."/a"]\ntrust_level = "trusted"\n',
]
_LOGIN = {"account": {"type": "chatgpt"}, "workspaceRouting": {"chatgptAccountId": "a"}}
HEADS = [
    [{"payload": {"originator": "codex_sdk_ts", "source": "vscode"}}],
    [{"result": {**_LOGIN, "userId": "u"}}],
]
TARGETS = {
    "sandbox-state": (sandbox_state, functools.partial(mutate.of_rows, seeds=STATES), 1),
    "sandbox-settings": (sandbox_settings, functools.partial(mutate.of_words, seeds=SETTINGS), 1),
    "client-and-login": (client_and_login, functools.partial(mutate.of_rows, seeds=HEADS), 1),
}
