"""Copilot CLI loads some of Claude Code's files, and either can run in the other's shell."""

import json
import shlex

import pytest

from wakeline.hosts.kit.fakes import Limit, Shell


@pytest.mark.no_setup
def test_claude_codes_files_in_a_project_neither_claim_nor_double_a_session(copilot, claude, box):
    copilot.setup()
    box.wakeline("setup", "--yes", "--scope", "project", "--host", "claude")
    call = f"wakeline hook claude; echo $? >> {box.root / 'answered'}"
    events = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
    hooks = {event: [{"hooks": [{"type": "command", "command": call}]}] for event in events}
    (box.project / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))

    copilot.model.push(Limit(1))
    session = copilot.run("Begin.")
    request = copilot.wait_woken(session)
    box.wait_quiet()
    assert set((box.root / "answered").read_text().split()) == {"0"}
    assert [wake["host"] for wake in box.wakes(all=True)] == ["copilot"]
    assert len(copilot.woken()) == 1 and not claude.model.requests()
    assert [row["host"] for row in box.json("sessions")["sessions"]] == ["copilot"]

    # Copilot takes the project's skill in place of its own, so that one must name its tools.
    assert json.dumps(request.body).count("<name>wakeline</name>") == 1
    assert "CronCreate" in (box.project / ".claude/skills/wakeline/SKILL.md").read_text()


@pytest.mark.parametrize(("outer", "inner"), [("claude", "copilot"), ("copilot", "claude")])
def test_a_shell_belongs_to_the_nearer_of_two_nested_hosts(add_host, box, outer, inner):
    outer, inner = add_host(outer), add_host(inner)
    command = inner.model.headless(str(inner.binary), *inner.unrestricted())
    # Copilot keeps its provider's variables from its shells, and Claude Code its login.
    variables = [f"{name}={value}" for name, value in box.env.items()]
    remind = "wakeline send --in 1h"
    inner.model.push(Shell(f"{remind} inner"))
    nested = f"echo Begin. | {shlex.join(['env', *variables, *command])} >/dev/null"
    outer.model.push(Shell(f"{nested}; {remind} outer"))
    outer_session = outer.run("Begin.", *outer.unrestricted())

    box.wait(lambda: len(box.wakes()) == 2)
    [inner_session] = inner.records()
    owners = {(wake["host"], wake["session_id"]) for wake in box.wakes()}
    assert owners == {(outer.name, outer_session), (inner.name, inner_session)}
