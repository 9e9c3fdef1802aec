"""Who pays for a Claude Code session's requests. Sessions share a limit only if they share that.

A hook works it out, since only a hook sees the variables that any of the settings have added.
"""

from __future__ import annotations

import json
import os

from wakeline.hosts.claude import NAME, default_home, launch
from wakeline.hosts.kit import launches
from wakeline.ipc.outbox import Outbox
from wakeline.system import files, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from wakeline.core.launch import Launch
    from wakeline.core.model import Json, Session
    from wakeline.hosts.kit.services import Service

SUBSCRIPTION = "claude.ai"
_OWN_SERVICE = "api.anthropic.com"
_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_SOURCES = ("user", "project", "local")  # what --setting-sources calls the usual settings files
_CLOUD_ACCOUNT = (
    *("AWS_PROFILE", "AWS_REGION", "AWS_BEARER_TOKEN_BEDROCK"),
    *("ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION", "ANTHROPIC_FOUNDRY_RESOURCE"),
)


def note(box: Outbox, known: Launch, cwd: str) -> None:
    """In a hook: write it down beside the session's outbox."""
    process = processes.describe(known["process"][0])
    env = {**(process[2] if process else {}), **os.environ}  # hooks do not get the token
    if launch.declined(env):
        del env["ANTHROPIC_API_KEY"]
    key = next(filter(None, map(env.get, launch.API_LOGINS)), "")
    key = key or _key_helper(settings(known, default_home(env), cwd))
    url = env.get("ANTHROPIC_BASE_URL", "")
    if provider := launch.cloud(env):
        login = " ".join(env.get(name, "") for name in _CLOUD_ACCOUNT)
        url = env.get(f"ANTHROPIC_{provider.upper()}_BASE_URL", "")
    else:
        provider, login = (
            "api" if key else SUBSCRIPTION,
            key or env.get(_TOKEN, ""),
        )
    server = launches.endpoint(url)
    payer = {
        "provider": provider,
        "login": f"key-{launches.checksum(login)}" if login.strip() else "",
        "server": "" if server == _OWN_SERVICE else server,
    }
    box.touch("payer")
    files.write_json(box.path("payer"), payer)


def of(session: Session, owner: str) -> dict[str, str]:
    """The session's `provider` and `account`. `owner` is the account that its transcript names."""
    payer = files.read_json(Outbox(NAME, session.home, session.id).path("payer"))
    if not payer:  # no hook has told
        known = session.launch or {}
        paid = "api" if known.get("login") in launch.API_LOGINS else SUBSCRIPTION
        payer = {"provider": launch.cloud(known.get("env", {})) or paid, "login": "", "server": ""}
    signed_in = owner if payer["provider"] == SUBSCRIPTION else ""
    account = payer["login"] or signed_in
    account += f"@{payer['server']}" if payer["server"] else ""
    return {"provider": payer["provider"], "account": account}


def owner_in(fields: Json) -> str:
    """The account in a `session-owner` row or in `oauthAccount`. Each organisation has a limit."""
    return "/".join(
        str(fields[name]) for name in ("accountUuid", "organizationUuid") if fields.get(name)
    )


def has_switched(session: Session, known: Launch) -> bool:
    """Whether Claude Code is now signed in to another account than the session's latest turn."""
    owner = session.account.partition("@")[0]
    if session.provider != SUBSCRIPTION or not owner or owner.startswith("key-"):
        return False
    if known.get("login") == _TOKEN:  # which a wrapper supplies, whoever is signed in
        return False
    state = files.read_json(state_file(session, known))
    account = state.get("oauthAccount") if isinstance(state, dict) else None
    signed_in = owner_in(account) if isinstance(account, dict) else ""
    # Either may lack the organisation.
    return any(a != b for a, b in zip(owner.split("/"), signed_in.split("/"), strict=False) if b)


def state_file(session: Session, known: Launch) -> str:
    """`.claude.json`, which lies in Claude Code's home only if that has been moved."""
    env = known["env"]
    moved = env.get("CLAUDE_CONFIG_DIR") or default_home(env) != session.home
    user = env.get("HOME") or os.path.expanduser("~")
    return os.path.join(session.home if moved else user, ".claude.json")


def service(session: Session) -> Service:
    """Where its launch and the settings, as they are now, would send it, and with what key."""
    from wakeline.hosts.kit.services import Service

    return Service(*address_and_key(launches.of_home(session), session.home, session.cwd))


def address_and_key(known: Launch, home: str, cwd: str) -> tuple[object, object]:
    layers = list(settings(known, home, cwd))
    env = dict(known["env"])
    for layer in reversed(layers):
        if isinstance(layer.get("env"), dict):
            env |= {name: str(value) for name, value in layer["env"].items()}
    if cloud := launch.cloud(env):
        address = launches.endpoint(env.get(f"ANTHROPIC_{cloud.upper()}_BASE_URL", ""))
        return [cloud, address], [env.get(name, "") for name in _CLOUD_ACCOUNT]
    address = launches.endpoint(env.get("ANTHROPIC_BASE_URL", "")) or _OWN_SERVICE
    keys = [env.get(name, "") for name in (*launch.API_LOGINS, _TOKEN)]
    return address, [*keys, _key_helper(layers)]


def _key_helper(layers: Iterable[Json]) -> str:
    return next((str(layer["apiKeyHelper"]) for layer in layers if layer.get("apiKeyHelper")), "")


def settings(known: Launch, home: str, cwd: str) -> Iterator[Json]:
    """Each of the settings that the launch reads, the one that counts most first."""
    for place in _places(known, home, cwd):
        try:
            inline = place.lstrip().startswith("{")
            layer = json.loads(place) if inline else files.read_json(os.path.join(cwd, place))
        except (OSError, ValueError):
            continue  # Claude Code has not read it either
        if isinstance(layer, dict):
            yield layer


def settings_changed_at(known: Launch, home: str, cwd: str) -> float:
    paths = (os.path.join(cwd, place) for place in _places(known, home, cwd))
    return max((os.stat(path).st_ctime for path in paths if os.path.exists(path)), default=0)


def _places(known: Launch, home: str, cwd: str) -> list[str]:
    """Each is a path, or the settings themselves."""
    options = dict(launch.FLAGS.parse(known["flags"]))
    sources = "".join(options.get("--setting-sources", _SOURCES))
    usual = [
        name.format(home=home, cwd=cwd)
        for source, name in zip(_SOURCES, launch.ROLE.SETTINGS_FILES, strict=True)
        if source in sources
    ]
    return [*options.get("--settings", ()), *reversed(usual)]
