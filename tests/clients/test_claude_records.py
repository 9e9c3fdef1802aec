"""Who drives a Claude Code session, where no hook of this release has said so."""

import json

import pytest
from harness.records import observe, place

EARLIER = {"binary": "claude", "env": {}, "flags": []}  # a launch, as earlier releases stored it
UNDER_ACP = {**EARLIER, "env": {"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"}}
WAKE = "[wakeline] Go on. (wl-0123456789abcdef)"


def prompt(entrypoint, text="Build it."):
    row = {"type": "user", "promptSource": "sdk", "timestamp": "2026-01-01T00:00:00Z"}
    return f"{json.dumps({**row, 'entrypoint': entrypoint, 'message': {'content': text}})}\n"


def name_of(session):
    return session.client and session.client["name"]


@pytest.mark.parametrize(
    ("prompts", "name"),
    [
        ([prompt("claude-vscode")], "vscode"),
        ([prompt("sdk-py"), prompt("sdk-cli", WAKE)], "sdk"),
        ([prompt("sdk-py"), prompt("cli")], None),
        ([prompt("sdk-cli")], None),
    ],
)
def test_the_last_prompt_that_was_not_a_wake_names_the_client(prompts, name):
    _, session = observe(place("claude", "".join(prompts).encode()))
    assert name_of(session) == name


@pytest.mark.parametrize(
    ("entrypoint", "stored", "name", "headless"),
    [
        ("claude-desktop", {"launch": EARLIER, "headless": False}, "desktop", False),
        ("sdk-ts", {"launch": EARLIER, "headless": True}, "sdk", True),
        ("sdk-ts", {"launch": UNDER_ACP, "headless": True}, "acp", False),
        ("sdk-ts", {"launch": EARLIER, "headless": False}, None, False),
        ("sdk-ts", {"launch": {**EARLIER, "chosen": []}, "headless": True}, None, True),
        ("sdk-ts", {"launch": {**EARLIER, "client_known": True}, "headless": True}, None, True),
    ],
    ids=["app", "program", "editor", "opened_in_a_terminal", "adopted", "told_by_a_hook"],
)
def test_a_session_that_an_earlier_release_has_read(entrypoint, stored, name, headless):
    content = (prompt(entrypoint) + prompt("sdk-cli", WAKE)).encode()
    session = place("claude", content)._replace(cursor={"position": len(content)}, **stored)
    _, session = observe(session)
    assert (name_of(session), session.headless) == (name, headless)
