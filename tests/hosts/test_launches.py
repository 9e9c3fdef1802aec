"""What is recorded of a launch, and the command that a resume makes of it."""

import json
import os
import sys

import pytest
from harness.records import capture, observe, place

from wakeline import hosts
from wakeline.hosts.claude import launch as claude_launch
from wakeline.hosts.codex import launch as codex_launch
from wakeline.hosts.kit.installing import Target
from wakeline.hosts.opencode import install_checks as opencode_checks
from wakeline.hosts.values import Parcel, Refused
from wakeline.system import environment, processes

PARCEL = Parcel("", "hello", False)


@pytest.fixture
def started(monkeypatch):
    """The launch that a hook records for a host process with these arguments."""

    def record(host, *argv, **env):
        env = env or {"TERM": "dumb"}  # an empty one would count as unknown
        process = (os.path.join(os.sep, "bin", host), [host, *argv], env, 1)
        monkeypatch.setattr(processes, "describe", lambda pid: process)
        monkeypatch.setenv("CLAUDE_PID", "7")
        return claude_launch.of_hook() if host == "claude" else codex_launch.of_hook()[0]

    return record


def resume(host, launch, box, later=b"", **pins):
    _, session = observe(place(host, capture(host, "normal-finish") + later))
    launch = {**launch, "binary": sys.executable}
    session = session._replace(launch=launch, cwd=str(box.project), pins={**session.pins, **pins})
    return hosts.actor(host).resume(session, PARCEL, ())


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
        ("claude", ["--settings", '{"env": {"DB_LOGIN": "hunter2"}}'], "--settings"),
        ("codex", ["-c", 'mcp_servers.a.args=["-k", "hunter2"]'], "mcp_servers.a.args"),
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


@pytest.mark.parametrize(
    "env",
    [
        {"HTTPS_PROXY": "me:hunter2@proxy:8080"},
        {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: hunter2"},
        {"AWS_ACCESS_KEY_ID": "hunter2", "CLAUDE_CODE_USE_BEDROCK": "1"},
    ],
)
def test_a_secret_that_chooses_the_route_or_the_account_needs_a_wrapper(started, box, env):
    launch = started("claude", **env, MCP_GITHUB_PAT="hunter2", IS_SANDBOX="1")
    assert "hunter2" not in json.dumps(launch) and launch["env"]["IS_SANDBOX"] == "1"
    with pytest.raises(Refused, match=f"{next(iter(env))}.*hosts.claude.command"):
        resume("claude", launch, box)


def test_a_codex_session_is_not_resumed_on_another_account(started, box):
    (box.home / ".codex").mkdir()
    (box.home / ".codex" / "auth.json").write_text('{"tokens": {"account_id": "another"}}')
    with pytest.raises(Refused, match="another account"):
        resume("codex", {**started("codex"), "account": "fake-account"}, box)


def test_what_was_chosen_after_the_last_codex_turn_is_what_a_resume_gets(started, box):
    def choose(**settings):
        payload = {"type": "thread_settings_applied", "thread_settings": settings}
        row = {"type": "event_msg", "timestamp": "2027-01-01T00:00:00Z", "payload": payload}
        return json.dumps(row).encode() + b"\n"

    narrower = choose(model="other", active_permission_profile={"id": ":read-only"})
    argv = resume("codex", started("codex"), box, narrower).argv
    assert {"other", 'default_permissions=":read-only"'} <= set(argv)
    with pytest.raises(Refused, match="sandbox was changed"):
        resume("codex", started("codex"), box, choose(permission_profile={"type": "narrower"}))


def test_stdio_is_dropped_only_as_the_place_for_prompts(started):
    launch = started("claude", "--permission-prompt-tool", "stdio", "--agent", "stdio")
    assert launch["flags"] == ["--agent", "stdio"]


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


@pytest.mark.posix
def test_a_task_is_refused_where_opencode_would_load_no_plugin(box):
    box.script("opencode", "touch ran")
    env = {"OPENCODE_PURE": "1"}
    done = box.wakeline("supervise", "Go.", "--host", "opencode", env=env, check=False)
    assert (done.returncode, "OPENCODE_PURE" in done.stderr) == (1, True), done.stderr
    assert box.wakes(all=True) == [] and not (box.project / "ran").exists()


@pytest.mark.parametrize(("value", "pure"), [("true", 1), ("yes", 1), ("0", 0), ("False", 0)])
def test_doctor_sees_when_opencode_would_load_no_plugin(box, value, pure):
    target = Target("opencode", box.home / "opencode", None, {"OPENCODE_PURE": value})
    assert len(list(opencode_checks.obstacles(target))) == pure
