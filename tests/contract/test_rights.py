"""A wake gives a session nothing that it did not have, and leaves its user's checkout alone."""

import threading

import pytest
from harness.tasks import ending, supervise, wait_task

from wakeline.hosts.kit.fakes import Limit, Say, Shell

GIT = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]


def test_nothing_in_output_or_a_label_is_expanded_and_the_users_own_words_are_kept(host, box):
    (box.project / "private.txt").write_text("THE PRIVATE TEXT")
    skill = host.home / "skills" / "deploy" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: Deploys.\n---\nTHE SKILL'S TEXT\n")
    mentions = f"@private.txt $deploy [$deploy]({skill}) @agent-general-purpose ultrathink"
    session = host.run("Begin.")
    box.wakeline("run", "--session", session, "--label", "see @private.txt", "--", "echo", mentions)

    woken = host.wait_woken(session)
    assert mentions in woken.text.replace("\u2060", "")
    for expansion in ("THE PRIVATE TEXT", "THE SKILL'S TEXT", "desire to invoke", "deeper reas"):
        assert not woken.mentions(expansion)
    box.wakeline("send", "--session", session, mentions)
    assert mentions in host.wait_woken(session, 2).text


def test_a_denial_given_on_reopening_holds_for_the_task_and_another_restriction_blocks(claude, box):
    claude.model.push(Shell("true"), Limit(3600))
    supervise(claude, "Do the work.")
    session = claude.model.wait_for(lambda request: request.refused).session
    task = wait_task(box, phase="due")["id"]

    claude.run("Look.", "--disallowedTools", "Bash(touch *)", "--tools", "Bash", resume=session)
    wake = box.wait(lambda: [w for w in box.wakes(id=task) if w["obstacle"]])[0]
    assert "you reopened it with --tools" in wake["reason"]
    claude.run("Look again.", resume=session)
    box.wait(lambda: not box.wakes(id=task)[0]["obstacle"])

    claude.model.lift(unseen=True)
    claude.model.push(Shell("touch made"), ending())
    box.wakeline("now", task)
    wait_task(box, state="done")
    assert claude.model.wait_for(lambda request: "has been denied" in request.text)
    assert not (box.project / "made").exists()


@pytest.mark.usually_on("codex")
def test_a_session_waits_while_its_user_has_another_branch_checked_out(host, box):
    box.run(*GIT, "commit", "--allow-empty", "-m", "First")
    host.model.push(Shell("git checkout -b its-own"), Limit(3600))
    session = host.run("Begin.", *host.unrestricted())
    box.wait_wake(session_id=session, state="waiting")
    box.run(*GIT, "checkout", "-b", "hotfix")
    host.model.lift()
    host.run("Another session, whose turn ends the limit.", cwd=box.folder("elsewhere"))

    held = box.wait_wake(session_id=session, rule="moved")
    assert "from the branch its-own to hotfix" in held["reason"]
    assert host.woken() == []
    box.run(*GIT, "checkout", "its-own")
    host.wait_woken(session)


def test_a_branch_that_the_sessions_own_job_made_is_no_move(codex, box):
    session = codex.run("Begin.")
    box.wakeline("run", "--session", session, "--", "git", "checkout", "-b", "release")
    assert "succeeded" in codex.wait_woken(session).text


def test_attach_gets_the_session_before_a_wake_that_is_due(claude, box):
    gate = threading.Event()
    session = claude.run("Begin.")
    claude.model.push(Say(gate=gate))
    box.wakeline("send", "--session", session, "The first.")
    claude.wait_woken(session)
    second = box.json("send", "--session", session, "The second.")["id"]

    tui = claude.terminal("wakeline", "attach", session, session=session)
    tui.wait_ready()
    assert "woken where it was open" in box.wait_wake(id=second, state="delivered")["reason"]
    gate.set()
