"""What is recorded of a launch, and the command that a resume makes of it."""

import json
import os
import sys

import pytest
from harness.records import capture, observe, place

from wakeline.hosts.claude import act as claude_act
from wakeline.hosts.claude import launch as claude_launch
from wakeline.hosts.codex import act as codex_act
from wakeline.hosts.codex import launch as codex_launch
from wakeline.hosts.protocols import Parcel, Refused
from wakeline.system import environment, processes

PARCEL = Parcel("", "hello", False)


@pytest.fixture
def started(monkeypatch):
    """The launch that a hook records for a host process with these arguments."""

    def record(host, *argv, **env):
        process = (os.path.join(os.sep, "bin", host), [host, *argv], env, 1)
        monkeypatch.setattr(processes, "describe", lambda pid: process)
        monkeypatch.setenv("CLAUDE_PID", "7")
        return claude_launch.of_hook() if host == "claude" else codex_launch.of_hook()[0]

    return record


def resume(host, launch, box, **pins):
    _, session = observe(place(host, capture(host, "normal-finish")))
    launch = {**launch, "binary": sys.executable}
    session = session._replace(launch=launch, cwd=str(box.project), pins={**session.pins, **pins})
    return {"claude": claude_act, "codex": codex_act}[host].resume(session, PARCEL, ())


def test_restrictions_are_carried_and_the_prompt_is_not(started, box):
    launch = started(
        "claude", "private", "-cp", "--tools", "", "--disallowedTools", "Bash(rm *)", "Edit",
        "--settings=deny.json", "--dangerously-skip-permissions", "--session-id", "x",
    )  # fmt: skip
    assert "private" not in json.dumps(launch)
    argv = resume("claude", launch, box).argv
    assert argv[-7:] == [
        "--tools",
        "",
        "--disallowedTools",
        "Bash(rm *)",
        "Edit",
        "--settings",
        "deny.json",
    ]
    assert argv[argv.index("--permission-mode") + 1] == "default"  # the user has since narrowed it
    assert "--dangerously-skip-permissions" not in argv


@pytest.mark.parametrize(
    ("host", "argv", "named"),
    [
        ("claude", ["--settings", '{"env": {"MY_TOKEN": "hunter2"}}'], "--settings"),
        (
            "claude",
            ["--mcp-config", '{"mcpServers": {"a": {"env": {"X": "hunter2"}}}}'],
            "--mcp-config",
        ),
        ("claude", ["--a-flag-from-the-future", "hunter2"], "--a-flag-from-the-future"),
        ("codex", ["-c", 'model_providers.a.experimental_bearer_token="hunter2"'], "bearer_token"),
        ("codex", ["exec", '--config=mcp_servers.a.env.X="hunter2"'], "mcp_servers.a.env.X"),
    ],
)
def test_what_cannot_be_stored_blocks_the_resume(started, box, host, argv, named):
    launch = started(host, *argv)
    assert "hunter2" not in json.dumps(launch)
    with pytest.raises(Refused, match=named) as refusal:
        resume(host, launch, box)
    assert refusal.value.state == "blocked"


def test_a_launch_is_forgotten_when_another_that_fired_no_hook_follows_it(started):
    session = place("claude", capture("claude", "normal-finish"))
    launch = {**started("claude"), "process": [os.getpid(), "an earlier process"]}
    _, session = observe(session._replace(launch=launch))
    assert session.launch == launch
    with open(session.record, "ab") as transcript:
        transcript.write(capture("claude", "five-hour-limit"))
    assert observe(session)[1].launch is None


def test_inline_deny_rules_are_no_secret(started):
    rules = '{"permissions": {"deny": ["Read(./secrets/**)"]}}'
    assert started("claude", "--settings", rules)["flags"] == ["--settings", rules]


def test_a_codex_session_in_plan_mode_is_not_resumed_as_a_working_one(started, box):
    with pytest.raises(Refused, match="plan mode"):
        resume("codex", started("codex"), box, mode="plan")


def test_only_variables_known_to_be_safe_are_stored():
    kept = {
        "PATH": "/bin",
        "JAVA_HOME": "/j",
        "SSH_AUTH_SOCK": "/s",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9",
    }
    secret = {
        "DATABASE_URL": "postgres://db",
        "CLAUDE_CODE_OAUTH_TOKEN": "t",
        "GH_TOKEN": "t",
        "HTTPS_PROXY": "http://me:pass@proxy",
        "SECRETS_DIR": "/s",
    }
    assert environment.storable(kept | secret, ("CLAUDE_",)) == kept
