"""Whatever will keep a session from going on is told when wakeline first knows it."""

import json
import os
import signal

import pytest
from harness.desktop import Desktop

from wakeline.hosts.kit.fakes import Limit, Raw, Say, Shell


@pytest.fixture
def desktop(box):
    return Desktop(box)


def foreseen(box):
    return box.wait(lambda: [wake for wake in box.wakes() if wake["obstacle"]])[0]


def test_a_login_that_cannot_be_restored_is_told_when_the_wake_is_armed(desktop, claude, box):
    claude.use_token_login()
    claude.model.push(Limit(3600))
    claude.run("Begin.")

    assert "CLAUDE_CODE_OAUTH_TOKEN" in foreseen(box)["reason"]
    assert "hosts.claude.command" in box.wakeline("status").stdout
    desktop.wait_for("cannot be resumed")
    box.wakeline("config", "hosts.claude.command", str(claude.binary))
    box.wait(lambda: not box.wakes()[0]["obstacle"])


def test_hidden_flags_of_claude_code_do_not_stand_in_the_way(claude, box):
    claude.model.push(Limit(1))
    flags = ["--thinking-display", "summarized", "--enable-auto-mode", "--task-budget", "50000"]
    session = claude.run("Begin.", *flags, "--channels", "server:x")
    assert claude.wait_woken(session).mentions("50000")


def gateway(host, box):
    """Give the host a provider whose header comes from TEAM, and whose key comes from GATE."""
    if host.name == "codex":
        text = (host.home / "config.toml").read_text()
        more = 'env_http_headers = { "X-Team" = "TEAM", "X-Api-Key" = "GATE" }'
        (host.home / "config.toml").write_text(
            text.replace('name = "OpenAI"', f'name = "OpenAI"\n{more}')
        )
        return
    providers = json.loads((host.home / "opencode.json").read_text())["provider"]
    headers = {"X-Team": "{env:TEAM}", "X-Api-Key": "{env:GATE}"}
    providers["fake"]["options"]["headers"] = headers
    host.configure({"provider": providers})


@pytest.mark.parametrize("name", ["codex", "opencode"])
@pytest.mark.portable_sample("codex")
def test_a_providers_variables_are_kept_or_named(add_host, box, name):
    host = add_host(name)
    gateway(host, box)
    host.model.push(Limit(1), Shell("echo team=$TEAM"))
    host.run("Begin.", *host.unrestricted(), env={"TEAM": "blue"})
    host.model.wait_for(lambda request: "team=blue" in request.text)
    box.wait_quiet()

    host.model.push(Limit(3600))
    host.run("Begin again.", env={"TEAM": "blue", "GATE": "made-up-gate-word"})
    assert "GATE" in foreseen(box)["obstacle"]
    assert box.files_holding("made-up-gate-word") == []


def test_a_resumed_turn_that_could_do_nothing_unapproved_needs_its_user(desktop, host, box):
    flags, asking = [], host.try_write(times=2)
    if host.name == "codex":
        flags = ["-s", "read-only", "-c", 'approval_policy="on-request"']
        more = {"sandbox_permissions": "require_escalated", "justification": "It is needed."}
        asking = Shell("touch new", more, times=2)
    elif host.name == "opencode":
        host.configure({"permission": {"bash": "ask"}})
    host.model.push(Limit(1), asking, Say("I may not."))
    host.run("Begin.", *flags)

    assert "nobody was there to approve" in box.wait_wake(state="blocked")["reason"]
    desktop.wait_for("Needs you")


def test_an_error_that_cannot_be_placed_is_shown_and_told(desktop, host, box):
    refusal = {"error": {"type": "invalid_request_error", "message": "The flux is misaligned."}}
    host.model.push(Raw(400, refusal, times=20))
    session = host.run("Begin.")

    desktop.wait_for("stopped on an error")
    [problem] = box.json("status")["problems"]
    assert "cannot place" in problem and "The flux is misaligned." in problem
    assert "The flux is misaligned." in box.wakeline("explain", session).stdout
    assert box.wakes() == []


@pytest.mark.portable_sample("claude")
def test_a_wake_waits_for_a_host_that_is_suspended(host, box):
    tui = host.open(*(["--no-daemon"] if host.name == "codex" else []))
    session = tui.ask("Begin.").session
    box.wait(lambda: box.json("explain", session)["last_result"] == "the turn finished")
    # tmux wakes a pane's own process again, so it is stopped first.
    [process] = box.running(lambda process: process.pid == tui.pid)
    for pid in (process.ppid(), tui.pid):
        os.kill(pid, signal.SIGSTOP)
    try:
        wake = box.json("send", "--session", session, "Go on.")["id"]
        assert "suspended" in box.wait_wake(id=wake, rule="dialog")["reason"]
    finally:
        for pid in (tui.pid, process.ppid()):
            os.kill(pid, signal.SIGCONT)
    assert box.wait_wake(id=wake, state="delivered")["attempts"] == 1
