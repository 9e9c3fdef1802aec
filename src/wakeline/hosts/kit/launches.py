"""Recording how a host was started, and starting it that way again."""

from __future__ import annotations

import json
import os

from wakeline.system import environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from wakeline.core.launch import Client, ClientName, Launch
    from wakeline.core.model import Session
    from wakeline.hosts.kit.flags import FlagTable

RUN_VARIABLE = "WAKELINE_RUN"  # set in the headless runs that wakeline starts
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")


def record(
    binary: str, env: Mapping[str, str], prefixes: tuple[str, ...], logins: Sequence[str]
) -> Launch:
    """A launch without its flags. `logins` are the variables that hold a host's credential.

    The caller is the host's child or starts it, so its confinement and limits are the host's.
    """
    from wakeline.system import confinement, rlimits

    stored = environment.storable(env, prefixes)
    # Without its proxy's password, a resume would take another route or none.
    proxies = [name for name in env if name.upper() in _PROXIES and name not in stored]
    logins = [*logins, *proxies]
    return {
        "binary": binary,
        "env": stored,
        "flags": [],
        # Its name, never its value.
        "login": next((name for name in logins if env.get(name) and name not in stored), ""),
        # What a resume would need, and cannot be given. An empty `env` is one that is not known.
        "unrestorable": "" if env else "variables that this system does not let wakeline read",
        "walls": confinement.walls(),
        "limits": rlimits.current(),
    }


def client(
    name: ClientName, title: str, is_program: bool, lost: str, env: Mapping[str, str]
) -> Client:
    """For the `client` of a hook's note. `env` is the host's, which its client gave it."""
    opted_in = env.get("WAKELINE_RESUME", "").lower() in ("1", "true", "yes")
    return {
        "name": name,
        "title": title,
        "is_program": is_program,
        "lost": lost,
        "opted_in": opted_in,
    }


def add_needs(
    launch: Launch, provider: str, needs: Mapping[str, bool], env: Mapping[str, str]
) -> None:
    """Keep the variables that a provider's settings name, or name those that may be secret.

    `needs` says of each whether the settings use it as a credential.
    """
    for name, is_credential in needs.items():
        if not (value := env.get(name)):
            continue
        if is_credential or environment.is_secret(name, value) or environment.looks_random(value):
            launch["env"].pop(name, None)
            launch.setdefault("secrets", {}).setdefault(provider, []).append(name)
        else:
            launch["env"][name] = value


def checksum(text: str) -> str:
    """Enough to tell two logins or prompts apart, and far too little to recover either."""
    import binascii

    return f"{binascii.crc32(text.encode(errors='replace')):08x}"


def mark(value: object) -> str:
    """The `checksum` of any value that JSON can hold."""
    return checksum(json.dumps(value, sort_keys=True, default=str))


def endpoint(url: str) -> str:
    """A service's address, without its scheme and whatever may be secret in it."""
    address = url.partition("?")[0].rpartition("://")[2].rpartition("@")[2].rstrip("/")
    server, _, path = address.partition("/")
    return server.lower() + (f"/{checksum(path)}" if path not in ("", "v1") else "")


def chosen(launch: Launch, flags: FlagTable) -> list[tuple[str, list[str]]]:
    """The flags that its user gave a task for an older session. They win over its record."""
    return list(flags.parse(launch.get("chosen", ())))


def note(home: str, session_id: str, record: object, **more: object) -> dict[str, Any]:
    """A hook's note about a session."""
    run = os.environ.get(RUN_VARIABLE, "")
    path = record if isinstance(record, str) else ""
    return {"home": home, "id": session_id, "record": path, "run": run, **more}


def program(session: Session, wrapper: Sequence[str], launch: Launch) -> list[str]:
    """What starts the host: the user's wrapper, else the binary that the session ran on."""
    import shutil

    from wakeline.hosts.values import Refused

    path = launch["env"].get("PATH")
    # An update may have removed that very file, and put its successor on the same PATH.
    names = [os.path.expanduser(wrapper[0])] if wrapper else [launch["binary"], session.host]
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return [found, *wrapper[1:]]
    fix = f"put it back, or set hosts.{session.host}.command"
    raise Refused("failed", f"{names[0]} is missing or not executable; {fix}")


def check(session: Session, wrapper: Sequence[str], launch: Launch) -> None:
    """Refuse a resume that would not have the session's own folder, login and restrictions."""
    from wakeline.hosts.values import Refused
    from wakeline.ipc import env_holders
    from wakeline.system import confinement, private_folders

    if private_folders.is_refused(session.cwd):
        cause = f"macOS does not let wakeline into {private_folders.around(session.cwd)}"
        raise Refused("blocked", f"{cause}; {private_folders.remedy()}")
    if not os.path.isdir(session.cwd):
        raise Refused("failed", f"the session's folder {session.cwd} is gone")
    setting, attach = f"hosts.{session.host}.command", f"wakeline attach {session.id}"
    walls = confinement.lacking(launch.get("walls", {}), env_holders.walls(launch["env"]))
    if walls and not wrapper:
        raise Refused(
            "blocked",
            f"it ran in a sandbox or container ({', '.join(walls)}) that a resume would lack; "
            f"set {setting} to a wrapper that starts it there",
        )
    by_provider = launch.get("secrets", {})
    name = session.provider.partition("@")[0]  # what follows tells namesakes apart
    secrets = [launch.get("login"), *by_provider.get(session.provider, by_provider.get(name, ()))]
    missing = [name for name in secrets if name and not env_holders.supplies(launch["env"], name)]
    if missing and not wrapper:
        raise Refused(
            "blocked",
            f"its login was in {' and '.join(dict.fromkeys(missing))}, which wakeline never "
            f"stores; set {setting} to a wrapper that supplies it",
        )
    if flag := launch.get("unrestorable"):
        raise Refused("blocked", f"it was started with {flag}; reopen it yourself with: {attach}")
    if unknown := ", ".join(entry["flag"] for entry in launch.get("unknown", ())):
        raise Refused(
            "blocked",
            f"it was started with {unknown}, a flag that wakeline does not know; add it to "
            f"hosts.{session.host}.carry_flags or drop_flags, or reopen it with: {attach}",
        )
    if narrower := launch.get("narrower"):
        raise Refused(
            "blocked",
            f"you reopened it with {narrower}, which its task lacks; cancel the task and start it "
            f"again with --session and those flags, or open it once without them: {attach}",
        )


def seen(session: Session) -> Launch:
    """The session's own launch, for a host whose record does not show all that restricts it."""
    from wakeline.hosts.values import Refused

    if session.launch is None:
        reason = "its start was not seen, so the flags and settings that restrict it are not known"
        raise Refused("blocked", f"{reason}; reopen it with: wakeline attach {session.id}")
    return session.launch


def of_home(session: Session) -> Launch:
    """The session's launch if it was seen, else the one that `setup` recorded for its home."""
    from wakeline.system import homes

    if session.launch:
        return session.launch
    for home in homes.known():
        if (home.host, home.path) == (session.host, session.home):
            return {"binary": home.binary, "env": home.env, "flags": []}
    return {"binary": session.host, "env": environment.basic(os.environ), "flags": []}
