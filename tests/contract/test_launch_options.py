"""Variables and flags that change where a host works, or how it is reached."""

import pytest
from harness.tasks import supervise

from wakeline.hosts.kit.fakes import Limit, Shell, Status

GIT = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]


def foundry(url):
    return {
        "CLAUDE_CODE_USE_FOUNDRY": "1",
        "CLAUDE_CODE_SKIP_FOUNDRY_AUTH": "1",
        "ANTHROPIC_FOUNDRY_BASE_URL": url,
    }


def test_claude_code_keeps_the_variables_of_its_cloud(claude, box):
    box.settings('retry_delay = "1s"')
    claude.model.push(Status(500), Shell("echo in=$CLAUDE_CODE_USE_FOUNDRY,$AZURE_TENANT_ID"))
    env = foundry(claude.model.url) | {"AZURE_TENANT_ID": "our-tenant"}
    claude.run("Begin.", *claude.unrestricted(), env=env)
    assert claude.model.wait_for(lambda request: "in=" in request.text).mentions("in=1,our-tenant")


@pytest.mark.parametrize("secret", ["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_CUSTOM_HEADERS"])
def test_claude_code_names_the_secret_of_its_cloud_or_gateway(claude, box, secret):
    env = foundry(claude.model.url) if "FOUNDRY" in secret else {}
    claude.model.push(Limit(3600))
    claude.run("Begin.", env=env | {secret: "X-Gate: made-up-gate-word"})

    [wake] = box.wait(lambda: [wake for wake in box.wakes() if wake["obstacle"]])
    assert secret in wake["obstacle"]
    assert box.files_holding("made-up-gate-word") == []


def test_remote_control_does_not_stand_in_the_way(claude, box):
    claude.model.push(Limit(1))
    session = claude.run("Begin.", "--rc")
    assert not claude.wait_woken(session).refused


def test_the_check_of_a_task_runs_in_the_worktree_that_codex_made(codex, box):
    for words in (["init"], ["commit", "--allow-empty", "-m", "Begin"]):
        assert box.run(*GIT, *words).returncode == 0
    codex.model.push(Shell("touch made"))
    flags = [*codex.unrestricted(), "--worktree"]
    supervise(codex, "Do it.", "--fg", "--until", "test -f made", "--max-rounds", "1", flags=flags)
    assert not (box.project / "made").exists()
