"""The command lines that start Codex with a session's own rights."""

import json
import os
from collections.abc import Sequence

from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session
from wakeline.hosts.codex import default_home, launch, logins, providers
from wakeline.hosts.codex.rollout import RESERVE
from wakeline.hosts.kit import launches, services
from wakeline.hosts.values import Command, Refused

_WORKSPACE_DEFAULTS = {
    "writable_roots": [],
    "network_access": False,
    "exclude_slash_tmp": False,
    "exclude_tmpdir_env_var": False,
}


def environment_of(session: Session, known: Launch) -> dict[str, str]:
    env = dict(known["env"])
    # On Windows, or with no variables, Codex asks the system for the user's folder.
    if os.name == "nt" or not env or default_home(env) != session.home:
        env["CODEX_HOME"] = session.home
    return env


def headless(session: Session, prompt: str, program: Sequence[str]) -> Command:
    known = launches.of_home(session)
    launches.check(session, program, known)
    if not session.launch and not program and _has_full_access(session):
        # In a sandbox of the user's own, the hooks may not have been able to write.
        reason = "its start was not seen, and it had full access, perhaps inside another sandbox"
        raise Refused("blocked", f"{reason}; set hosts.codex.command to what should start it")
    if obstacle := _obstacle(session):
        raise Refused("blocked", f"{obstacle}; reopen it with: wakeline attach {session.id}")
    if logins.differ(login_of(session), saved_login(session)):
        raise services.other_account("Codex", session)
    services.check(session, service_of)
    argv = [*launches.program(session, program, known), "exec", "--json"]
    if session.id:
        argv += ["--skip-git-repo-check", *_restored(session, known), "resume", session.id]
    else:
        argv += [flag for flag in known["flags"] if flag != "--json"]
        argv += ["--"]
    return Command([*argv, "-"], environment_of(session, known), session.cwd, prompt)


def interactive(session: Session, program: Sequence[str]) -> Command:
    known = launches.of_home(session)
    restorable = session.pins and not session.pins.get("changed")
    flags = _restored(session, {"flags": []}) if restorable else []
    for flag, values in launch.FLAGS.parse(known["flags"]):
        if flag in launch.FOR_TERMINALS:
            flags[:0] = [flag, *values]
    argv = [*launches.program(session, program, known), "resume", *flags, session.id]
    return Command(argv, environment_of(session, known), session.cwd)


def _has_full_access(session: Session) -> bool:
    sandbox = session.pins.get("sandbox_policy", {})
    return sandbox.get("type") in ("danger-full-access", "external-sandbox")


def _obstacle(session: Session) -> str:
    if session.pins.get("mode") == "plan":
        return "it was in plan mode, which a headless run cannot restore"
    if session.pins.get("changed"):
        return "its sandbox was changed after its last turn began"
    return ""


def service_of(session: Session) -> services.Service:
    name = providers.name_of(session.provider)
    return services.Service(*providers.address_and_key(name, session.home, session.launch or {}))


def login_of(session: Session) -> Json:
    """The sign-in that the session ran on. Empty if that is unknown, or if it used none."""
    known = session.launch or {}
    if not providers.uses_sign_in(session.provider, session.home, known):
        return {}
    created_by = {"account": session.account, "user": (session.cursor or {}).get("user", "")}
    return known.get("signed_in") or (created_by if session.account else {})


def saved_login(session: Session) -> Json:
    """The sign-in that a Codex started now would use, if a file says."""
    store = providers.settings(session.home, session.launch or {}).get("cli_auth_credentials_store")
    return {} if store == "keyring" else logins.in_file(session.home)


def _restored(session: Session, known: Launch) -> list[str]:
    """Unpinned, a resume takes the model, the effort and a workspace sandbox from the config."""
    pins = session.pins
    if not pins.keys() >= {"model", "approval_policy", "sandbox_policy"}:
        raise Refused("blocked", f"{session.record} does not show the session's sandbox and model")
    if pins["model"] == RESERVE:
        raise Refused("blocked", "Codex moved it to its reserve model, and its own is not known")
    overrides = {
        "model_provider": providers.name_of(session.provider) or None,
        "model_reasoning_effort": pins.get("effort"),
        "approval_policy": pins["approval_policy"],
        "approvals_reviewer": pins.get("approvals_reviewer"),
    }
    flags = [*launch.without_replaced(known["flags"]), "-C", session.cwd]
    model, sandbox, own_sandbox = pins["model"], pins["sandbox_policy"], []
    for flag, values in launches.chosen(known, launch.FLAGS):
        if flag in ("-m", "--model"):
            model = values[0]
        elif flag in ("-c", "--config"):
            overrides.pop(values[0].partition("=")[0].strip(), None)
        elif flag == "--add-dir":
            flags += [flag, *values]
        elif flag in launch.FOR_RIGHTS:
            own_sandbox += [flag, *values]
    flags += ["-m", model, *own_sandbox]
    if own_sandbox:
        overrides.update(approval_policy=None, approvals_reviewer=None)
    elif profile := pins.get("active_permission_profile", {}).get("id"):
        overrides["default_permissions"] = profile  # not -s, which drops a profile's deny rules
    else:
        flags += ["-s", sandbox["type"]]
        if sandbox["type"] == "workspace-write":
            settings = {name: sandbox.get(name, d) for name, d in _WORKSPACE_DEFAULTS.items()}
            overrides["sandbox_workspace_write"] = settings
    for root in pins.get("roots", ()):
        flags += ["--add-dir", root] if root != session.cwd else []
    for key, value in overrides.items():
        flags += ["-c", f"{key}={_toml(value)}"] if value is not None else []
    return flags


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
