"""The client of a Codex thread for which no hook has named one."""

import json

import pytest
from harness.records import capture, observe, place

EARLIER = {"binary": "codex", "env": {}, "flags": []}  # a launch that an earlier version stored


def client_in(originator, source, trigger=None, **stored):
    rows = [json.loads(line) for line in capture("codex", "normal-finish").splitlines()]
    rows[0]["payload"] |= {"originator": originator, "source": source}
    for row in rows:
        if row["payload"].get("type") == "task_started":
            row["payload"]["turn_attribution"] = {"turn_trigger": trigger}
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    _, session = observe(place("codex", content)._replace(**stored))
    return session.client and session.client["name"]


@pytest.mark.parametrize("launch", [None, EARLIER])
@pytest.mark.parametrize(
    ("originator", "source", "name"),
    [
        ("codex_vscode", "vscode", "vscode"),
        ("Codex Desktop", "vscode", "desktop"),
        ("@agentclientprotocol/codex-acp", "vscode", "acp"),
        ("codex_cli_rs", "unknown", "acp"),
        ("some_editor", "vscode", "other"),
        ("codex_python_sdk", "vscode", "sdk"),
        ("codex_sdk_ts", "exec", "sdk"),
        ("codex-tui", "vscode", None),
        ("codex-tui", "cli", None),
        ("codex_exec", "exec", None),
        ("codex_vscode", "exec", None),  # in the shell of an editor's agent
    ],
)
def test_its_creator_is_its_client(originator, source, name, launch):
    assert client_in(originator, source, launch=launch) == name


@pytest.mark.parametrize(
    "since",
    [
        {"trigger": "user"},
        {"launch": EARLIER | {"client_known": True}},
        {"launch": EARLIER, "headless": True},
        {"launch": EARLIER | {"chosen": []}},
    ],
    ids=["typed in a terminal", "reported by a hook", "resumed from a shell", "adopted by a task"],
)
def test_it_is_not_given_back_to_its_creator(since):
    assert client_in("codex_vscode", "vscode", **since) is None
