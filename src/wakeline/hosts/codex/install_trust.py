"""Codex runs a hook only if `config.toml` holds its hash, under a key made of its position."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wakeline.core.errors import UserError
from wakeline.core.text import one_line
from wakeline.hosts.codex import install_hooks, rpc
from wakeline.hosts.kit import records, toml_edit
from wakeline.hosts.kit.installing import Check, Target
from wakeline.system import user_files

_STATE = ("hooks", "state")
_BOM = "\ufeff"


@contextmanager
def server(target: Target) -> Iterator[rpc.Server]:
    env = {**target.env, "CODEX_HOME": str(target.home)}
    binary = target.binary or "codex"
    try:
        with rpc.private([binary], env) as connection:
            yield connection
    except (OSError, rpc.RpcError) as error:
        cause = _last_words(binary, env) if isinstance(error, ConnectionError) else ""
        raise UserError(
            "host_failed",
            f"Codex could not be asked about {target.home / 'config.toml'}: {cause or error}.",
            "Mend that, so that `codex app-server` starts, and try again.",
        ) from None
    except records.MISSHAPEN as error:
        cause = f"Codex's answer about its settings cannot be read: {one_line(repr(error))}."
        hint = "If Codex is newer than wakeline, run: wakeline update"
        raise UserError("host_failed", cause, hint) from error


def _last_words(binary: str, env: dict[str, str]) -> str:
    """Why the server ends at once, which is usually a setting that Codex rejects."""
    try:
        command = [binary, "app-server"]
        done = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return one_line(done.stderr.decode(errors="replace").strip().rpartition("\n")[2], 400)


def listed(connection: rpc.Server, target: Target) -> tuple[list[dict[str, Any]], list[str]]:
    """The hooks that Codex loads for `target`, and its complaints about their files."""
    (entry,) = connection.call("hooks/list", {"cwds": [str(target.project or target.home)]})["data"]
    return entry["hooks"], [*(error["message"] for error in entry["errors"]), *entry["warnings"]]


def ours(hooks: list[dict[str, Any]], target: Target) -> list[dict[str, Any]]:
    """Those that run exactly what this wakeline writes. A look-alike earns no trust."""
    bare = Target(target.host, target.home, target.binary, target.env)
    lines = {
        handler.get(field)
        for source in (target, bare)
        for of_event in install_hooks.handlers(source).values()
        for handler in of_event
        for field in ("command", "commandWindows")
    }
    return [
        hook
        for hook in hooks
        if (hook["command"] in lines if hook.get("command") else install_hooks.is_ours(hook))
        and (hook["source"] != "project" or target.project)
        and (hook["source"] != "plugin" or hook["pluginId"].startswith("wakeline@"))
    ]


def is_wanted(hook: dict[str, Any], lacks_server: bool) -> bool:
    """With no server to answer them, Codex would show two hooks as failed in each turn."""
    asks_server_each_turn = not hook.get("command") and hook["eventName"] != "postToolUse"
    return not (lacks_server and asks_server_each_turn)


def grant(
    connection: rpc.Server, target: Target, hooks: list[dict[str, Any]], lacks_server: bool
) -> list[Check]:
    """Trust and enable these hooks, or say how where Codex cannot write its settings."""
    if lacks_server and target.project:  # the user's other folders may have the server
        hooks = [hook for hook in hooks if hook["source"] == "project"]
    grants = {}
    for hook in hooks:
        wanted = is_wanted(hook, lacks_server)
        switch = {} if hook["enabled"] == wanted else {"enabled": wanted}
        if switch or hook["trustStatus"] != "trusted":
            grants[hook["key"]] = {"trusted_hash": hook["currentHash"], **switch}
    if not grants:
        return []
    config = target.home / "config.toml"
    if why := user_files.why_read_only(config):
        return [_by_hand(why, grants, hooks)]
    before = config.read_bytes().decode(errors="replace") if config.exists() else ""
    write = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": grants}
    try:
        connection.call("config/value/write", write)
    except rpc.RpcError as error:  # as for a file that is mounted by itself
        return [_by_hand(f"Codex cannot write {config}: {error}.", grants, hooks)]
    _restore_layout(config, before, list(grants))
    return []


def _by_hand(why: str, grants: dict[str, dict[str, Any]], hooks: list[dict[str, Any]]) -> Check:
    message = f"Codex skips wakeline's hooks until it trusts them. {why}"
    if any(hook["source"] == "plugin" for hook in hooks):  # their listed hashes are not enough
        return Check("hook trust", "fail", message, "Use `wakeline setup` in place of the plugin.")
    text = ""
    for key, entry in grants.items():
        text = toml_edit.append(text, (*_STATE, key), entry)
    return Check("hook trust", "fail", message, f"Add this to it:\n{text.strip()}")


def _restore_layout(config: Path, before: str, keys: list[str]) -> None:
    """Codex's writer drops CRLF and a BOM. Put what it stored into the text as it was."""
    stored = user_files.read(config)
    text = before.removeprefix(_BOM)
    for key in keys:
        place = (*_STATE, key)
        text = toml_edit.append(toml_edit.delete(text, place), place, toml_edit.get(stored, place))
    if toml_edit.load(text) == toml_edit.load(stored):  # else somebody wrote in between
        user_files.write_bytes(config, (_BOM * before.startswith(_BOM) + text).encode())


def revoke(text: str, source: Path, events: object) -> str:
    """Drop the trust in our hooks among `events`, the hooks of the file `source`.

    Hooks that stand behind ours move up when ours go, and their trust moves with them.
    """
    mine = install_hooks.ours(events)
    everyone = [position for position, _ in install_hooks.walk(events)]
    emptied = {at[:2] for at in mine} - {at[:2] for at in everyone if at not in mine}
    by_name = {(_snake(event), str(g), str(h)): (event, g, h) for event, g, h in everyone}
    moves: dict[toml_edit.Place, toml_edit.Place] = {}
    trusted = toml_edit.get(text, _STATE)
    for key in trusted if isinstance(trusted, dict) else ():
        file, *name = key.rsplit(":", 3)
        is_of_a_hook = tuple(name) in by_name and "\0" not in file
        if not is_of_a_hook or os.path.realpath(file) != os.path.realpath(source):
            continue
        event, g, h = position = by_name[name[0], name[1], name[2]]
        if position in mine:
            text = toml_edit.delete(text, (*_STATE, key))
            continue
        h -= sum((event, g, earlier) in mine for earlier in range(h))
        g -= sum((event, earlier) in emptied for earlier in range(g))
        if (event, g, h) != position:
            moves[*_STATE, key] = (*_STATE, f"{file}:{name[0]}:{g}:{h}")
    return toml_edit.rename(text, moves)


def _snake(event: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
