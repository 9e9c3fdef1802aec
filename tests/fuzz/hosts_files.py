"""Targets for what the hosts keep beside their records: logins, providers, registries and logs."""

import base64
import functools
import json
import math
import os
from pathlib import Path
from unittest import mock

from fuzz import mutate
from fuzz.seeds import NOW, SESSION
from fuzz.users_text import LONGEST_OWN
from wakeline.core.model import Session
from wakeline.hosts.claude import launch as claude_launch
from wakeline.hosts.claude import observe as claude_observe
from wakeline.hosts.claude import payer as claude_payer
from wakeline.hosts.codex import launch as codex_launch
from wakeline.hosts.codex import logins, terminals
from wakeline.hosts.codex import providers as codex_providers
from wakeline.hosts.copilot import agents, holders, process_log
from wakeline.hosts.copilot import payer as copilot_payer
from wakeline.hosts.opencode import payer as opencode_payer
from wakeline.hosts.opencode import prices
from wakeline.hosts.opencode import providers as opencode_providers


def _session(host, data, *names, **fields):
    """A session whose home has `data` in each of those files."""
    home = Path.home() / f"{host}-files"
    for name in names:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(data)
    env = {"HOME": str(Path.home()), "CLAUDE_CONFIG_DIR": str(home)}
    launch = {"binary": host, "env": env, "flags": []}
    return Session(host, str(home), SESSION, launch=launch, **fields)


def _can_be_stored(*texts):
    return all(b"\0" not in text.encode() for text in texts)


def _are_variables(needs):
    return all(isinstance(name, str) for names in needs.values() for name in names)


def claude_registry(data):
    session = _session("claude", data, f"sessions/{os.getpid()}.json")
    with mock.patch("time.sleep"):  # for a file that is being rewritten
        presence = claude_observe.ROLE.presence(session, True)
        found = list(claude_observe.ROLE.find(session.home, ""))
    assert presence.pid in (0, os.getpid()) and _can_be_stored(presence.detail)
    assert all(_can_be_stored(each.id, each.cwd) for each in found)


def claude_files(data):
    names = ("wakeline-quota.json", ".claude.json", "settings.json")
    session = _session("claude", data, *names, provider="claude.ai", account="a/b")
    quota = claude_observe.ROLE.quota(session, ())
    assert not quota or all(math.isfinite(part) for window in quota.windows for part in window)
    assert claude_payer.has_switched(session, session.launch) in (True, False)
    assert claude_payer.service(session)
    with mock.patch.dict(os.environ, CLAUDE_CODE_ENTRYPOINT="cli"):
        assert not claude_launch.declined({**session.launch["env"], "ANTHROPIC_API_KEY": "other"})


def codex_files(data):
    home = _session("codex", data, "auth.json", terminals._COMMANDS).home
    assert all(isinstance(part, str) for part in logins.in_file(home).values())
    assert isinstance(codex_launch.account_in(home), str)
    assert all(isinstance(name, str) for name in terminals._commands(home))


def codex_config(data):
    """As config.toml, and as the value of `-c`."""
    data = data[:LONGEST_OWN]
    session, override = _session("codex", data, "config.toml"), data.decode(errors="replace")
    assert _are_variables(codex_providers.needs(session.home, [override], {}))
    known = {**session.launch, "flags": ["-c", override]}
    assert codex_providers.identify("own", session.home, known).startswith("own")
    assert codex_providers.address_and_key("own", session.home, known)


def opencode_files(data):
    data = data[:LONGEST_OWN]
    session = _session("opencode", data, "auth.json", "opencode.json", provider="own")
    database = os.path.join(session.home, "opencode.db")
    env = {**session.launch["env"], "OPENCODE_CONFIG": os.path.join(session.home, "opencode.json")}
    session = session._replace(record=database, launch={**session.launch, "env": env})
    assert _are_variables(opencode_providers.needs(env, ""))
    assert _can_be_stored(opencode_payer.signed_in(session))
    assert opencode_payer.service(session)


def opencode_prices(data):
    """The first line is what `debug config` prints, and the rest describes the model."""
    settings, _, model = data.decode(errors="replace").partition("\n")
    with mock.patch.object(prices, "_ask", side_effect=[settings, f"own/m\n{model}"]):
        assert isinstance(prices.lacking(_session("opencode", data), ()), str)


def copilot_files(data):
    names = ("config.json", "providers.json", "open-sessions-state.json")
    session = _session("copilot", data[:LONGEST_OWN], *names, model="own/m")
    assert _can_be_stored(*copilot_payer.of(session).values(), copilot_payer.signed_in(session))
    assert copilot_payer.service(session)
    assert holders.is_working(session) in (True, False, None)


def copilot_texts(data):
    """As a process's log, and as an agent's file."""
    session = _session("copilot", data, "logs/process.log", "agents/a.md")
    os.utime(Path(session.home, "logs/process.log"), (NOW, NOW))
    retry_at = process_log.retry_at(session, 429, NOW - 86400, NOW + 86400)
    assert retry_at is None or 0 < retry_at < 1e10
    assert not data or "a" in agents._names_in(Path(session.home, "agents/a.md"))


_ENTRY = {"sessionId": SESSION, "pid": 1, "cwd": "/project", "entrypoint": "cli", "startedAt": 4e12}
CLAUDE_REGISTRY = [
    [{**_ENTRY, "status": "idle", "statusUpdatedAt": NOW * 1000}],
    [{**_ENTRY, "status": "waiting", "waitingFor": "dialog open"}],
]
CLAUDE_FILES = [
    [[{"kind": "five_hour", "percentUsed": 50, "resetsAt": "2027-01-01T00:00:00Z"}]],
    [{"oauthAccount": {"accountUuid": "a"}, "customApiKeyResponses": {"rejected": ["key"]}}],
    [{"env": {"ANTHROPIC_BASE_URL": "https://a.example/v1"}, "apiKeyHelper": "print-key"}],
]
_CLAIMS = json.dumps({"https://api.openai.com/auth": {"chatgpt_user_id": "u"}}).encode()
_TOKEN = f"e30.{base64.urlsafe_b64encode(_CLAIMS).decode()}.e30"
CODEX_FILES = [
    [{"auth_mode": "chatgpt", "tokens": {"account_id": "a", "id_token": _TOKEN}}],
    [{"auth_mode": "apikey", "OPENAI_API_KEY": "key"}],
    [["clear", "new"]],
]
CODEX_CONFIG = [
    '[model_providers.own]\nbase_url = "https://a.example/v1"\nenv_key = "KEY"\n'
    'env_http_headers = { "X-Key" = "OTHER" }\n',
    'model_providers.own.env_key="KEY"',
    "model_providers.own.env_key=[1]",
    "model_providers.env_http_headers=1",
]
_OPTIONS = {"baseURL": "https://a.example/v1", "apiKey": "{env:KEY}"}
OPENCODE_FILES = [
    [{"provider": {"own": {"options": _OPTIONS}}, "small_model": "{env:MODEL}"}],
    [{"own": {"type": "api", "key": "key", "accountId": "a"}}],
]
OPENCODE_PRICES = [
    [{"default_agent": "a", "agent": {"a": {"model": "own/m"}}}, {"cost": {"input": 1}}],
]
COPILOT_FILES = [
    [{"lastLoggedInUser": {"login": "jo", "host": "https://a.example"}, SESSION: {"working": 1}}],
    [{"providers": [{"name": "own", "baseUrl": "https://a.example/v1", "apiKey": "key"}]}],
]
COPILOT_TEXTS = [
    f"{SESSION}\n2026-12-25T20:20:00.000Z [ERROR] Model provider request failed "
    '{"http_status": 429, "retry_after_ms": 7200000}\n',
    '---\nname: "careful" \ndescription: Reads only.\n---\n',
]


def _rows(target, good):
    return target, functools.partial(mutate.of_rows, seeds=good), 1


def _words(target, good):
    return target, functools.partial(mutate.of_words, seeds=good), 1


TARGETS = {
    "claude-registry": _rows(claude_registry, CLAUDE_REGISTRY),
    "claude-files": _rows(claude_files, CLAUDE_FILES),
    "codex-files": _rows(codex_files, CODEX_FILES),
    "codex-config": _words(codex_config, CODEX_CONFIG),
    "opencode-files": _rows(opencode_files, OPENCODE_FILES),
    "opencode-prices": _rows(opencode_prices, OPENCODE_PRICES),
    "copilot-files": _rows(copilot_files, COPILOT_FILES),
    "copilot-texts": _words(copilot_texts, COPILOT_TEXTS),
}
