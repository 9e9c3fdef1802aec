"""Which editor, app or program drives a Codex thread. Hooks load this module.

A client gives Codex its name, the originator, which a rollout keeps of the thread's creator only.
"""

from __future__ import annotations

import json
import os

from wakeline.hosts.codex import launch
from wakeline.hosts.kit import launches
from wakeline.system import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from wakeline.core.launch import Client, ClientName
    from wakeline.core.model import Json

ADAPTER = "codex-acp"  # the program of the ACP adapter, and of its predecessor from Zed
_NAME_VARIABLE = "CODEX_INTERNAL_ORIGINATOR_OVERRIDE"
_NO_CLIENTS = ("", "codex-tui", "codex_cli_rs", "codex_exec", "wakeline")
# The `config` of `thread/start` is in neither the rollout nor the state database.
_LOST = "disabled tools or other settings of the thread's own"
_TITLES: Mapping[ClientName, str] = {
    "vscode": "the editor extension",
    "desktop": "the desktop app",
    "acp": "an editor on ACP",
    "sdk": "a program on the Codex SDK",
    "other": "a client of Codex's app server",
}


def of_hook(home: str, record: str, is_new: bool) -> Client | None:
    """The client of the Codex that runs this hook. `is_new` says that it has made the thread."""
    if not (process := processes.describe(launch.ancestor_pid())):
        return None
    _, argv, env, parent = process
    env = env or dict(os.environ)  # which a hook inherits, where the system shows no other's
    if launch.is_exec(argv):
        return _sdk_on_exec(env) if _is_run_by_sdk(argv, env) else None
    address = launch.server_address(argv)
    if address is None:
        return None
    head = _head_of(record)
    if address != launch.STDIO:
        return _on_server("other", env) if _is_clients_on_socket(home, head, is_new) else None
    creator = str(head.get("originator") or "")
    if _runs_under_adapter(parent):  # which gives Codex its editor's name
        return _on_server("acp", env)
    # A program is likely to be the one that reopens its own thread.
    is_creators = is_new or _kind_of(creator) == "sdk"
    return _on_server(_kind_of(env.get(_NAME_VARIABLE) or (creator if is_creators else "")), env)


def of_record(head: Json) -> Client | None:
    """The client that made the thread, by the first row of its rollout."""
    creator, source = str(head.get("originator") or ""), head.get("source")
    if is_of_old_adapter(head):
        return _on_server("acp", {})
    if source == "exec" and _kind_of(creator) == "sdk":
        return _sdk_on_exec({})
    if source == "vscode" and creator not in _NO_CLIENTS:  # the source of every app server
        return _on_server(_kind_of(creator), {})
    return None


def is_of_old_adapter(head: Json) -> bool:
    return (head.get("originator"), head.get("source")) == ("codex_cli_rs", "unknown")


def _head_of(record: str) -> Json:
    """Not `rollout.read_head`, whose module is too slow to load at every terminal's start."""
    try:
        with open(record, "rb") as file:
            return dict(json.loads(file.readline())["payload"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return {}


def _is_clients_on_socket(home: str, head: Json, is_new: bool) -> bool:
    """Terminals share such a server, and all its threads bear the name of whoever came first."""
    if head.get("source") != "vscode":
        return False
    is_unmarked = "thread_source" not in head  # which a terminal always gives
    if is_unmarked and is_new:
        return True
    if not is_unmarked and head.get("originator") in _NO_CLIENTS:
        return False
    from wakeline.hosts.codex import terminals

    return not terminals.snapshot(home)["terminals"]


def _kind_of(originator: str) -> ClientName:
    """OpenAI's own names are in codex-rs/login/src/auth/default_client.rs, and in its SDKs."""
    name = originator.lower()
    if name == "codex_vscode":
        return "vscode"
    if name.startswith("codex") and name.endswith("desktop"):
        return "desktop"
    if name.endswith(ADAPTER):
        return "acp"
    return "sdk" if "sdk" in name.replace("-", "_").split("_") else "other"


def _on_server(name: ClientName, env: Mapping[str, str]) -> Client:
    return launches.client(name, _TITLES[name], name == "sdk", _LOST, env)


def _sdk_on_exec(env: Mapping[str, str]) -> Client:
    """All that it sets is in flags, which a resume repeats."""
    return launches.client("sdk", _TITLES["sdk"], True, "", env)


def _is_run_by_sdk(argv: Sequence[str], env: Mapping[str, str]) -> bool:
    """An agent's shell inherits the name, and the SDK keeps one that it finds. Its flag tells."""
    name, is_inherited = env.get(_NAME_VARIABLE, ""), "CODEX_THREAD_ID" in env
    if name and "--experimental-json" in argv:
        return True
    return _kind_of(name) == "sdk" and not is_inherited


def _runs_under_adapter(pid: int) -> bool:
    for _step in range(3):  # past npm's launcher and a shell
        if not (process := processes.describe(pid)):
            break
        _, argv, _, pid = process
        if any(ADAPTER in word for word in argv[:2]):  # the program, or the script of `node`
            return True
    return False
