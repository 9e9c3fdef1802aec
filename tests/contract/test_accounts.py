"""A limit holds the sessions of its own account, and no session is moved to another."""

import json
import socket
import tomllib

import pytest
from harness.tasks import ending, supervise, wait_task

from wakeline.hosts.kit import fakes
from wakeline.hosts.kit.fakes import Credits, Limit, Status


def sign_in(box, account):
    path = box.home / ".claude.json"
    owner = {"accountUuid": account, "organizationUuid": "made-up-organisation"}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"oauthAccount": owner}))


def elsewhere(host, url):
    """Flags and options of a run that keeps its provider's name, and reaches another service."""
    folder = host.box.folder("other")
    if host.name == "claude":
        (folder / "other.json").write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": url}}))
        return ["--settings", "other.json"], {"cwd": folder}
    if host.name == "copilot":
        return [], {"env": {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1"}}
    options = {"provider": {"fake": {"options": {"baseURL": f"{url}/v1"}}}}
    (folder / "opencode.json").write_text(json.dumps(options))
    return [], {"cwd": folder}


@pytest.mark.parametrize("name", ["claude", "copilot", "opencode"])
def test_a_turn_at_another_service_lifts_no_hold(add_host, box, name):
    host = add_host(name)
    host.model.push(Limit(3600))
    limited = host.run("Begin.")
    box.wait_wake(session_id=limited, rule="limited")

    with fakes.load(name) as other:
        flags, options = elsewhere(host, other.url)
        free = host.run("Begin elsewhere.", *flags, **options)
        message = box.json("send", "--session", free, "Not held back.")["id"]
        other.wait_for(lambda request: "Not held back." in request.text)
        box.wait_wake(id=message, state="delivered")
    assert box.wakes(session_id=limited)[0]["rule"] == "limited"
    assert host.woken() == []


@pytest.mark.parametrize("refusal", [Credits(), Limit(3600)], ids=["no credit", "limit"])
def test_a_new_task_inherits_no_hold_of_another_provider(opencode, box, refusal):
    opencode.model.push(refusal)
    opencode.run("Begin.", "--model", opencode.other_model)
    box.wait_wake(kind="limit")
    opencode.model.lift()

    opencode.model.push(ending())
    supervise(opencode, "Do the work.")
    wait_task(box, state="done")


def test_a_new_sign_in_releases_what_a_failed_one_has_blocked(host, box):
    if host.name == "codex":  # a key, since a token is renewed at a service that is not faked
        (host.home / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": "made-up"}))
    session = host.run("Begin.")
    host.model.push(Status(401, times=20))
    box.wakeline("send", "--session", session, "Go on.")
    box.wait_wake(kind="retry", state="blocked")
    box.wait(lambda: not box.named(host.name))
    host.model.clear()

    host.sign_in_again()
    box.wait_wake(kind="retry", state="delivered")
    box.wait_quiet()
    assert not host.model.requests()[-1].refused


def test_a_token_that_could_not_be_renewed_with_no_network_is_tried_again(codex, box):
    box.wakeline("config", "retry_delay", "1s")
    codex.model.push(Status(401, times=2))
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unanswered.getsockname()[1]}/token"
        session = codex.run("Begin.", env={"CODEX_REFRESH_TOKEN_URL_OVERRIDE": address})
    assert not codex.wait_woken(session).refused


def log_in(host, account, token="first"):
    """Write the host's files as a sign-in to that account does."""
    path = host.box.home / host.login_file
    if host.name == "claude":
        sign_in(host.box, account)
        login = json.loads(path.read_text())
        login["claudeAiOauth"]["accessToken"] = f"made-up-{token}"
    elif host.name == "codex":
        host.model.account = account
        login = host.model.login()
        login["tokens"]["refresh_token"] = f"made-up-{token}"
    elif host.name == "copilot":
        user = {"host": "https://github.com", "login": account}
        host.configure({"lastLoggedInUser": user, "loggedInUsers": [user]}, "config.json")
        return  # its token goes into the system's keychain
    else:
        tokens = {"access": f"made-up-{token}", "refresh": f"made-up-{token}", "expires": 2**42}
        login = {"fake": {"type": "oauth", "accountId": account, **tokens}}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(login))


def limited(host):
    """A session that met a limit which is now over, and its wake."""
    host.model.push(Limit(3600))
    session = host.run("Begin.")
    wake = host.box.wait_wake(session_id=session, rule="limited")["id"]
    host.model.lift(unseen=True)
    return session, wake


@pytest.mark.parametrize(
    "wrapped",
    [
        pytest.param(False, id="plain"),
        pytest.param(True, id="with a command", marks=pytest.mark.usually_on("claude", "codex")),
    ],
)
def test_a_session_is_resumed_only_on_the_account_that_it_had(host, box, wrapped):
    if wrapped:
        box.wakeline("config", f"hosts.{host.name}.command", host.name)
    log_in(host, "first-account")
    session, wake = limited(host)

    log_in(host, "second-account")
    box.wakeline("now", wake)
    assert "another account" in box.wait_wake(id=wake, state="blocked")["reason"]
    assert host.woken() == []
    log_in(host, "first-account", token="renewed")
    box.wakeline("now", wake)
    host.wait_woken(session)


def give_key(host, key, url=None):
    """Put a key, and an address, into the host's own settings."""
    url = url or host.model.url
    if host.name == "claude":
        host.configure({"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": key}})
    elif host.name == "codex":
        providers = tomllib.loads((host.home / "config.toml").read_text())["model_providers"]
        providers["fake"] |= {"base_url": f"{url}/v1", "experimental_bearer_token": key}
        host.configure({"model_providers": providers})
    elif host.name == "copilot":
        provider = {"name": "fake", "type": "openai", "baseUrl": f"{url}/v1", "apiKey": key}
        models = [{"id": "usual", "provider": "fake"}]
        host.configure({"providers": [provider], "models": models}, "providers.json")
        host.set_variables(COPILOT_PROVIDER_BASE_URL="", COPILOT_MODEL="fake/usual")
    else:
        providers = json.loads((host.home / "opencode.json").read_text())["provider"]
        providers["fake"]["options"] = {"baseURL": f"{url}/v1", "apiKey": key}
        host.configure({"provider": providers})


def test_a_resume_follows_no_address_or_key_that_was_put_into_the_settings_since(host, box):
    give_key(host, "made-up-first-key")
    session = host.run("Begin.")
    box.wait_quiet()

    with fakes.load(host.name) as other:
        give_key(host, "made-up-second-key", other.url)
        wake = box.json("send", "--session", session, "Go on.")["id"]
        assert "another service" in box.wait_wake(id=wake, state="blocked")["reason"]
        assert other.requests() == []
    give_key(host, "made-up-second-key")
    box.wakeline("now", wake)
    box.wait(lambda: "another key" in box.wakes(id=wake)[0]["reason"])
    box.wait_wake(id=wake, state="blocked")
    give_key(host, "made-up-first-key")
    box.wakeline("now", wake)
    host.wait_woken(session)
    box.wait_quiet()
    assert box.files_holding("made-up-first-key") == []


def test_a_gateway_that_is_set_during_a_limit_gets_no_conversation(claude, box):
    _, wake = limited(claude)
    with fakes.load("claude") as other:
        give_key(claude, "made-up-key", other.url)
        box.wakeline("now", wake)
        assert "wakeline attach" in box.wait_wake(id=wake, state="blocked")["reason"]
        assert other.requests() == []


@pytest.mark.usually_on("claude", "codex")
def test_a_key_that_was_turned_down_may_be_replaced(host, box):
    give_key(host, "made-up-old-key")
    host.model.push(Status(401, times=20))
    session = host.run("Begin.")
    box.wait_quiet()
    host.model.clear()

    give_key(host, "made-up-new-key")
    box.wakeline("send", "--session", session, "Go on.")
    assert not host.wait_woken(session).refused


@pytest.mark.parametrize("differs", ["key", "path"])
def test_an_opencode_turn_with_another_key_or_path_lifts_no_hold(opencode, box, differs):
    session, wake = limited(opencode)
    options = {"apiKey": "made-up-other-key"}
    if differs == "path":
        options = {"baseURL": f"{opencode.model.url}/team/v1"}
        parse = opencode.model.parse
        opencode.model.parse = lambda path, *rest: parse(path.removeprefix("/team"), *rest)
    folder = box.folder("other")
    (folder / "opencode.json").write_text(json.dumps({"provider": {"fake": {"options": options}}}))

    free = opencode.run("Begin elsewhere.", cwd=folder)
    box.wait(lambda: box.json("explain", free)["last_result"] == "the turn finished")
    assert box.wakes(id=wake)[0]["rule"] == "limited"
    opencode.run("Begin with the first.")
    opencode.wait_woken(session)


def test_a_good_turn_on_the_account_releases_what_a_failed_sign_in_has_blocked(claude, box):
    session = claude.run("Begin.")
    claude.model.push(Status(401, times=20, session=session))
    box.wakeline("send", "--session", session, "Go on.")
    wake = box.wait_wake(kind="retry", state="blocked")["id"]
    box.wait(lambda: not box.named("claude"))
    claude.model.clear()
    written = (box.home / claude.login_file).stat().st_mtime

    claude.run("Another session.")
    box.wait_wake(id=wake, state="delivered")
    assert (box.home / claude.login_file).stat().st_mtime == written
