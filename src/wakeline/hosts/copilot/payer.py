"""Who pays for a Copilot session's requests. Sessions share a limit only if they share that."""

from pathlib import Path

from wakeline.core.model import Json, Session
from wakeline.hosts.copilot import launch
from wakeline.hosts.kit import install_advice, launches, records
from wakeline.hosts.kit.services import Service

GITHUB = "github"
_BY_VARIABLES = "own provider"


def of(session: Session) -> dict[str, str]:
    """The session's `provider` and `account`."""
    known = launches.of_home(session)
    key = next(iter(known.get("keys", {}).values()), "")
    url = known["env"].get(launch.PROVIDER_URL, "")
    if named := _named_provider(session):
        provider, url, secret = str(named["name"]), str(named.get("baseUrl")), _key_in(named)
        key = secret and launches.checksum(secret)
    elif url or known.get("login", "").startswith("COPILOT_PROVIDER_"):
        provider = _BY_VARIABLES
    else:
        return {"provider": GITHUB, "account": f"key-{key}" if key else signed_in(session)}
    account = (f"key-{key}" if key else "") + (f"@{launches.endpoint(url)}" if url else "")
    return {"provider": records.string(provider), "account": records.string(account)}


def signed_in(session: Session) -> str:
    """The GitHub account that a Copilot in this home would now use, or ""."""
    user = install_advice.json_in(Path(session.home, "config.json")).get("lastLoggedInUser")
    if not isinstance(user, dict) or not user.get("login"):
        return ""
    return records.string(f"{user['login']}@{launches.endpoint(str(user.get('host')))}")


def has_switched(session: Session) -> bool:
    """It counts with the user's own provider too, since GitHub's tools act as that account."""
    if launches.of_home(session).get("login") in launch.GITHUB_LOGINS:
        return False  # a wrapper supplies that token, whoever is signed in
    own = (session.cursor or {}).get("signed_in")
    return bool(own) and signed_in(session) not in ("", own)


def service(session: Session) -> Service:
    """What providers.json gives the session's model. The variables are in its launch."""
    named = _named_provider(session)
    return Service(launches.endpoint(str(named.get("baseUrl") or "")), _key_in(named))


def providers_file(session: Session) -> Path:
    chosen = launches.of_home(session)["env"].get("COPILOT_PROVIDERS_CONFIG", "").strip()
    return Path(session.cwd, chosen) if chosen else Path(session.home, "providers.json")


def _named_provider(session: Session) -> Json:
    """The entry for a model that is called PROVIDER/MODEL, or none."""
    name, has_provider, _ = session.model.partition("/")
    listed = (
        install_advice.json_in(providers_file(session)).get("providers") if has_provider else []
    )
    if not isinstance(listed, list):
        return {}
    entries = (entry for entry in listed if isinstance(entry, dict))
    return next((entry for entry in entries if entry.get("name") == name), {})


def _key_in(provider: Json) -> str:
    return str(provider.get("bearerToken") or provider.get("apiKey") or "")
