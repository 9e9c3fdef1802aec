"""Targets for what `setup`, `doctor` and `update` read, and for the files of services."""

import contextlib
import functools
import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from fuzz import mutate
from fuzz.users_text import LONGEST_OWN
from wakeline.core.errors import UserError
from wakeline.core.text import plain
from wakeline.hosts.claude import install_checks as claude_checks
from wakeline.hosts.claude import install_policy as claude_policy
from wakeline.hosts.codex import install_checks, install_trust, rpc
from wakeline.hosts.copilot import install_checks as copilot_checks
from wakeline.hosts.kit import toml_edit
from wakeline.hosts.kit.installing import Target, Unusable
from wakeline.hosts.opencode import install_checks as opencode_checks
from wakeline.setup import host_checks, origin
from wakeline.system import wsl
from wakeline.system.services import launchd, systemd, task_scheduler

COMMAND = ["/bin/python", "-m", "wakeline.daemon"]


def _printing(printed):
    done = SimpleNamespace(returncode=0, stdout=printed, stderr=printed[:0])
    return mock.patch("subprocess.run", lambda *_, **__: done)


def _folder():
    folder = Path.home() / "installing"
    folder.mkdir(exist_ok=True)
    return folder


def service_file(data):
    text, path = data.decode(errors="replace"), _folder() / "service"
    path.write_bytes(data)
    for manager in (launchd, systemd, task_scheduler):
        assert not manager.runs(text, COMMAND) or "wakeline.daemon" in text
    with mock.patch.object(launchd, "file", lambda: path):
        assert not launchd.has_old_umask() or "Umask" in text


def printed_words(data):
    """As a host's version, as a service manager's answer, and as what `wslpath` prints."""
    text = data[:LONGEST_OWN].decode(errors="replace")
    with _printing(text):
        check = host_checks._version("host", ("1.2.3", "1.4.0"))
        assert check.status == "ok" or check.fix
        assert not systemd.lingers() or "yes" in text
        assert task_scheduler.is_enabled() or "false" in text
    with _printing(data):
        assert "\\" not in wsl._distribution()


def installer_record(data):
    """As direct_url.json, and as pipx's own record."""
    (_folder() / "pipx_metadata.json").write_bytes(data)
    package = SimpleNamespace(read_text=lambda _: data.decode())
    with (
        mock.patch.object(sys, "prefix", str(_folder())),
        mock.patch.object(origin.metadata, "distribution", lambda _: package),
        mock.patch("shutil.which", lambda name: name),
        _printing("abc\trefs/heads/main\n"),
    ):
        found = origin.find()
        assert origin.removal_line(found)  # `uninstall` must not fail at its last line
        with contextlib.suppress(UserError):
            if found.source:
                assert plain(found.address) == found.address and found.is_editable in (True, False)
                [command] = origin.upgrade_commands(found)
                assert all(plain(word) == word for word in command)
                if found.source.get("vcs_info"):  # else a real path would be read
                    assert origin.has_news(found) in (True, False)


def managed_settings(data):
    (_folder() / "remote-settings.json").write_bytes(data[:LONGEST_OWN])
    with mock.patch.object(claude_policy, "_folder", _folder):
        found = list(claude_policy.obstacles(Target("claude", _folder(), None, {}), False))
    assert all(check.fix for check in found)


def doctors_settings(data):
    """As the user's settings for each host, and as a file of Codex's rules."""
    home = _folder() / "doctor"
    (home / "rules").mkdir(parents=True, exist_ok=True)
    for name in ("settings.json", "opencode.json", "rules/a.rules"):
        (home / name).write_bytes(data[:2500])
    target = Target("any", home, None, {"HOME": str(home)})
    with (
        mock.patch.object(claude_policy, "_folder", lambda: home),
        mock.patch.object(opencode_checks, "_managed_folder", lambda: home),
    ):
        found = [*claude_checks.checks(target), *opencode_checks.checks(target)]
    found += copilot_checks.checks(target, has_extension=True)
    assert all(check.status == "ok" or check.fix for check in found)
    assert not list(install_checks._blanket_rules(target)) or b"prefix_rule" in data


def codex_answers(data):
    """The input is Codex's answer to each question about its policies and its hooks."""
    try:
        answer = json.loads(data)
    except (ValueError, RecursionError):
        answer = None
    connection = contextlib.nullcontext(SimpleNamespace(call=lambda *_: answer))
    target = Target("codex", _folder(), "codex", {})
    with (
        mock.patch.object(rpc, "private", lambda *_: connection),
        _printing(data),
        contextlib.suppress(UserError),
        install_trust.server(target) as server,
    ):
        assert all(check.fix for check in install_checks.obstacles(server, target))
        assert install_checks._trust(server, target, False).message


def hook_trust(data):
    """As config.toml. The trust in another file's hooks must stay."""
    text = data[:2000].decode(errors="replace")
    events = {"Stop": [{"hooks": [{"server": "wakeline", "tool": "hook"}]}, {"hooks": [{}]}]}
    with contextlib.suppress(Unusable):
        left = install_trust.revoke(text, Path("/codex/hooks.json"), events)
        assert toml_edit.get(left, _OTHERS) == toml_edit.get(text, _OTHERS)


_PLIST = (
    '<?xml version="1.0" encoding="UTF-8"?><plist version="1.0"><dict>'
    "<key>Umask</key><integer>63</integer><key>At</key><date>2027-01-01T00:00:00Z</date>"
    "<key>ProgramArguments</key><array><string>wakeline.daemon</string></array></dict></plist>"
)
SERVICE_FILES = [_PLIST, "<plist><array/></plist>", "ExecStart=" + " ".join(COMMAND)]
PRINTED = ["codex-cli 1.3.0\n", "1.2.10 (Claude Code)", "yes\n", "\\\\wsl.localhost\\Ubuntu\\\n"]
_VCS = {"vcs": "git", "commit_id": "abc", "requested_revision": "main"}
_PIPX = {"main_package": {"package_or_url": "/wakeline"}}
RECORDS = [
    [{"url": "https://a.example/w", "vcs_info": _VCS, "subdirectory": "a", **_PIPX}],
    [{"url": "file:///w", "dir_info": {"editable": True}, **_PIPX}],
]
_LISTS = ("strictKnownMarketplaces", "blockedMarketplaces", "allowedMcpServers", "deniedMcpServers")
MANAGED = [
    [{"enabledPlugins": {"wakeline@a": False}, "disableAllHooks": True}],
    [{name: [{"source": "skills-dir"}] for name in _LISTS}],
    [{"allowManagedPermissionRulesOnly": True, "permissions": {"allow": ["Read"]}}],
]
USERS_SETTINGS = [
    [{"permissions": {"allow": ["Bash(wakeline run *)"], "ask": ["Bash"], "defaultMode": "auto"}}],
    [{"sandbox": {"filesystem": {"allowWrite": ["~/a"]}}, "env": {"CLAUDE_CODE_SIMPLE": "1"}}],
    [{"permission": {"bash": {"wakeline *": "allow"}}, "tools": {"wake[l]*": False}}],
    [{"enabledPlugins": {"wakeline@a": True}, "extensions": {"disabledExtensions": ["a:b"]}}],
    [{"a": "prefix_rule(pattern=['wakeline', 'run'], decision='allow') prefix_rule"}],
]
_HOOK = {"server": "wakeline", "tool": "hook", "source": "plugin", "pluginId": "wakeline@a"}
_HOOK |= {"trustStatus": "trusted", "enabled": True, "command": None}
_HOOKS = [{**_HOOK, "eventName": name} for name in "abcdef"]
_ANSWER = {
    "requirements": {"allowManagedHooksOnly": True, "featureRequirements": {"hooks": False}},
    "config": {"features": {"codex_hooks": False}},
    "origins": {"features.codex_hooks": {"name": {"type": "user", "file": "/config.toml"}}},
    "disabled_reason": "requirements",
    "data": [{"hooks": _HOOKS, "errors": [{"message": "Bad"}], "warnings": ["Odd"]}],
}
_OTHERS = ("hooks", "state", "/other.json:stop:0:0")
_KEYS = ("/codex/hooks.json:stop:0:0", "/codex/hooks.json:stop:1:0", _OTHERS[-1])
TRUST = ["".join(f'[hooks.state."{key}"]\ntrusted_hash = "a"\n' for key in _KEYS), "hooks.state=1"]
TARGETS = {
    name: (target, functools.partial(mutation, seeds=good), 1)
    for name, target, mutation, good in (
        ("service-file", service_file, mutate.of_words, SERVICE_FILES),
        ("printed-words", printed_words, mutate.of_words, PRINTED),
        ("installer-record", installer_record, mutate.of_rows, RECORDS),
        ("managed-settings", managed_settings, mutate.of_rows, MANAGED),
        ("users-settings", doctors_settings, mutate.of_rows, USERS_SETTINGS),
        ("setup-answers", codex_answers, mutate.of_rows, [[_ANSWER]]),
        ("hook-trust", hook_trust, mutate.of_words, TRUST),
    )
}
