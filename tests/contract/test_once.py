"""Work is neither doubled nor cut short."""

import threading

import pytest
from harness.tasks import supervise

from wakeline.hosts.kit.fakes import Limit, Say, Shell


def test_of_one_prompt_that_a_loop_repeats_only_the_newest_run_goes_on(host, box):
    host.model.limit(3600)
    *older, newest = (host.run("Fix the build.") for _ in range(3))
    other = host.run("Write the notes.")
    box.wait_wake(session_id=other, state="waiting")

    for session in older:
        assert (
            "has the same prompt" in box.wait_wake(session_id=session, state="cancelled")["reason"]
        )
    assert {wake["session_id"] for wake in box.wakes()} == {newest, other}


def test_one_prompt_is_no_repeat_on_another_branch_or_with_other_rights(codex, box):
    codex.model.limit(3600)
    sessions = [codex.run("Review it."), codex.run("Review it.", *codex.unrestricted())]
    box.wait_wake(session_id=sessions[1], state="waiting")
    box.run("git", "checkout", "-b", "other")
    sessions.append(codex.run("Review it."))
    box.wait_wake(session_id=sessions[2], state="waiting")
    assert {wake["session_id"] for wake in box.wakes(state="waiting")} == set(sessions)


def test_a_branch_of_a_limited_session_takes_its_continue_over(claude, box):
    claude.model.push(Limit(3600 * 100))
    tui = claude.open()
    original = tui.ask("Begin.").session
    box.wait_wake(session_id=original, state="waiting")
    tui.submit("/branch")

    assert "its branch" in box.wait_wake(session_id=original, state="cancelled")["reason"]
    [wake] = box.wakes()
    assert (wake["session_id"], wake["rule"]) == (claude.session_of(tui), "limited")


def test_long_messages_all_reach_a_codex_that_is_in_a_tool_call(codex, box):
    gate = threading.Event()
    codex.model.push(Shell("true", gate=gate), Shell("sleep 1", times=3), Say())
    run = codex.start("Begin.")
    session = codex.model.wait_for(lambda request: True).session
    box.wakeline("disable")
    texts = [f"start {n} {'word ' * size}end {n}" for n, size in enumerate([1600] * 4 + [4000])]
    for text in texts:
        box.wakeline("send", "--session", session, text)
    box.wakeline("enable")
    box.wait_wake(state="sending")
    gate.set()

    run.wait()
    box.wait_quiet()
    arrived = "\n".join(request.text for request in codex.model.requests())
    assert [arrived.count(text) for text in texts] == [1] * 5


@pytest.mark.parametrize("cap", [["--max-turns", "2"], ["--max-budget-usd", "0.0001"]])
def test_a_task_ends_at_the_hosts_own_cap(claude, box, cap):
    claude.model.push(Shell("true", times=10))
    done = supervise(claude, "Do it.", "--fg", flags=[*claude.unrestricted(), *cap], check=False)
    assert (done.returncode, cap[0] in done.stderr) == (4, True), done.stderr
    assert len(claude.woken()) == 1


@pytest.mark.portable_sample("codex")
def test_the_check_of_a_task_runs_where_the_agent_works(codex, box):
    (folder := box.project / "part").mkdir()
    codex.model.push(Shell("touch made"))
    flags = [*codex.unrestricted(), "-C", str(folder)]
    supervise(codex, "Do it.", "--fg", "--until", "test -f made", "--max-rounds", "1", flags=flags)
