"""The `codex sandbox` command line that gives a command the rights of a session's shell."""

import glob
import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from wakeline.core.errors import UserError
from wakeline.core.model import Json, Session
from wakeline.hosts.codex import launch, providers, rollout
from wakeline.hosts.kit import install_advice, launches, records
from wakeline.hosts.values import Refused, Sandbox
from wakeline.system import environment

_PROXY = re.compile("network_proxy|experimental_network")
_FULL_ACCESS = "danger-full-access"
_NARROWEST_WORKSPACE = ("-c", "sandbox_workspace_write={writable_roots=[],network_access=false}")
_NO_NETWORK = "The sandbox has no network, so neither has this command."
_NO_PROXY = "This command has no network: Codex's network proxy serves only its own shell."


def of_call(session: Session, call: Json, env: Mapping[str, str]) -> Sandbox:
    try:
        return _of_call(session, call, env)
    except records.MISSHAPEN as error:
        message = "What Codex says of its sandbox cannot be read, so nothing was started."
        raise UserError("no_sandbox", message, "Ask the user to update wakeline.") from error


def _of_call(session: Session, call: Json, env: Mapping[str, str]) -> Sandbox:
    meta = call["meta"]
    state = dict(
        meta.get("codex/sandbox-state") or _last_state(call["arguments"].get("transcript_path"))
    )
    state.pop("codexLinuxSandboxExe", None)  # it is gone once that Codex exits
    profile = state["permissionProfile"]
    # The state of a shell that is confined to the proxy says that its network is open.
    proxied = "CODEX_NETWORK_PROXY_ACTIVE" in env or _has_proxy(session)
    # Codex's own TMPDIR, which its server inherits, is a writable root.
    outer = {**environment.basic(os.environ), "CODEX_HOME": session.home}
    if profile.get("type") == "disabled" and not proxied:
        return Sandbox([], outer, [])
    flags = ["--sandbox-state-json", json.dumps(state)]
    if proxied:
        flags.append("--sandbox-state-disable-network")
    closed = profile.get("network") == "restricted"
    notes = [_NO_NETWORK] if closed else [_NO_PROXY] if proxied else []
    return Sandbox([_binary(session, meta), "sandbox", *flags, "--"], outer, notes)


def of_session(session: Session, program: Sequence[str]) -> list[str]:
    """See `Project.sandbox`. A wrapper may be a sandbox too, so it is never left out."""
    known = launches.of_home(session)
    if session.id:
        try:
            state = _last_state(session.record)
        except UserError:
            raise Refused("blocked", "its record does not show what its sandbox allows") from None
        is_open = state["permissionProfile"].get("type") == "disabled"
        flags = ["--sandbox-state-json", json.dumps(state)]
        if _has_proxy(session):
            is_open, flags = False, [*flags, "--sandbox-state-disable-network"]
    else:
        flags = _before_first_turn(session)
        is_open = _mode_in(known["flags"]) == _FULL_ACCESS
    if is_open and not program:
        return []
    return [*launches.program(session, program, known), "sandbox", *flags, "--"]


def _before_first_turn(session: Session) -> list[str]:
    """With no record yet, Codex works the sandbox out from its settings and the launch's flags."""
    known = launches.of_home(session)
    flags, mode = [], _mode_in(known["flags"]) or _mode_by_settings(session)
    for flag, values in launch.FLAGS.parse(known["flags"]):
        if flag in launch.FOR_TERMINALS:
            flags += [flag, *values]
        elif flag == "--ignore-user-config":  # which `codex sandbox` lacks
            mode = mode or "read-only"
            flags[:0] = _NARROWEST_WORKSPACE
    if mode:
        flags += ["-c", f"sandbox_mode={json.dumps(mode)}"]
    return flags


def _mode_by_settings(session: Session) -> str:
    """`codex sandbox` heeds a permission profile, but is otherwise read-only unless it is told.

    Not every layer of the settings is read here, so they never give more than the workspace.
    """
    settings, folder = (
        providers.settings(session.home, launches.of_home(session)),
        Path(session.cwd),
    )
    above = [folder, *folder.parents]
    top = next((place for place in above if (place / ".git").exists()), folder)
    inside = above[: above.index(top) + 1]
    of_project = "".join(_text(place / ".codex" / "config.toml") for place in inside)
    if "default_permissions" in settings or re.search("default_permissions|read-only", of_project):
        return ""
    # A worktree is trusted if the checkout that it was made from is.
    checkouts = re.findall(r"^gitdir: (.+)/\.git/worktrees/", _text(top / ".git"))
    trusts = (
        install_advice.value(settings, "projects", str(place), "trust_level")
        for place in inside + checkouts
    )
    is_trusted = next(filter(None, trusts), "") == "trusted"
    mode = settings.get("sandbox_mode", "workspace-write" if is_trusted else "")
    return "workspace-write" if mode in ("workspace-write", _FULL_ACCESS) else ""


def _text(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def _mode_in(flags: Sequence[str]) -> str:
    """The sandbox that these flags choose, or "" if they leave that to the settings."""
    mode = ""
    for flag, values in launch.FLAGS.parse(flags):
        if flag in ("--dangerously-bypass-approvals-and-sandbox", "--yolo"):
            return _FULL_ACCESS
        if flag in launch.FOR_RIGHTS:
            mode = values[0] if values else mode or "workspace-write"
    return mode


def _last_state(record: str | None) -> Json:
    """The sandbox of the rollout's latest turn. An older Codex gives its hooks no other."""
    try:
        with open(record or "", "rb") as file:
            found = records.last_match(file, rollout.TURN_CONTEXT, 0, file.seek(0, os.SEEK_END))
        turn = json.loads(found[1] if found else b"{}")["payload"]
        cwd = Path(turn["cwd"]).as_uri()
        return {"permissionProfile": dict(turn["permission_profile"]), "sandboxCwd": cwd}
    except (OSError, *records.MISSHAPEN):
        message = "This Codex does not show what its sandbox allows, so nothing was started."
        raise UserError("no_sandbox", message, "Ask the user to update Codex.") from None


def _binary(session: Session, meta: Json) -> str:
    if binary := (meta.get("codex/sandbox-launcher") or {}).get("codexExecutable"):
        return str(binary)
    try:
        return launches.program(session, (), launches.of_home(session))[0]
    except Refused as error:
        raise UserError("no_sandbox", f"The sandbox cannot be started: {error}.") from None


def _has_proxy(session: Session) -> bool:
    """Whether any setting that may apply turns the proxy on. A request could deny it."""
    codex = launch.ancestor()
    for words in (launches.of_home(session)["flags"], codex[1][1:] if codex else ()):
        for flag, values in launch.FLAGS.parse(words):
            value = "".join(values)
            turns_on = flag in ("-c", "--config", "--enable") and not value.endswith("false")
            if turns_on and _PROXY.search(value):
                return True
    project = Path(session.cwd).absolute()  # until that is known, the server's own folder
    places = {place for start in (project, Path.cwd()) for place in (start, *start.parents)}
    folders = [session.home, "/etc/codex", *(os.path.join(place, ".codex") for place in places)]
    paths = (p for f in folders for p in glob.glob(os.path.join(glob.escape(f), "*.toml")))
    return any(map(_file_has_proxy, paths))


def _file_has_proxy(path: str) -> bool:
    def is_on(table: object) -> bool:
        return isinstance(table, dict) and any(
            (value.get("enabled", True) if isinstance(value, dict) else value)
            if _PROXY.fullmatch(key)
            else is_on(value)
            for key, value in table.items()
        )

    try:
        return is_on(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (OSError, ValueError):
        return False  # Codex cannot read it either
    except RecursionError:
        return True  # it cannot be ruled out
