"""Ceilings on the real hosts, against what the fake backend billed."""

import json
import subprocess
import threading

import pytest
from harness.tasks import ending, stored_task, supervise, task

from wakeline.hosts.kit.fakes import Hang, Say, Shell

AN_AGENT = {"CLAUDE_CODE_SESSION_ID": "216190ec-08d8-493e-998c-3ca293bd6c55"}  # in no sandbox


def of_parent(request):
    return not request.subagent


def wait(box):
    return box.wakeline("wait", stored_task().id, check=False, timeout=200).returncode


def git(box, *words):
    return subprocess.check_output(["git", *words], cwd=box.project, env=box.env, text=True)


def give_a_price(opencode):
    providers = json.loads((opencode.home / "opencode.json").read_text())["provider"]
    providers["fake"]["models"]["usual"]["cost"] = {"input": 1000, "output": 1000}
    opencode.configure({"provider": providers})


@pytest.mark.usually_on("claude", "codex")
def test_a_round_that_would_never_end_stops_at_its_ceiling(host, box):
    """The model hangs after its second answer, so that none is on its way at the kill."""
    git(box, "init")
    git(box, "config", "user.name", "A")
    git(box, "config", "user.email", "a@example.com")
    git(box, "commit", "--allow-empty", "-m", "First")
    options = ("--worktree", "--label", "endless", "--max-tokens", "1.5K", "--fg")
    host.model.push(Shell("echo work > made"), Shell("true"), Hang())
    assert supervise(host, *options, "Never stop.", check=False).returncode == 4
    stopped = task(box)
    assert (stopped["state"], stopped["restarts"]) == ("exhausted", 0)
    assert stopped["tokens"] == host.model.billed() > 1500 and "--max-tokens" in stopped["reason"]
    assert git(box, "show", "wakeline/endless:made") == "work\n"

    for command in (["now", "endless"], ["config", "tokens_per_day", "1M"]):
        assert "cannot renew" in box.wakeline(*command, env=AN_AGENT, check=False).stderr
    assert "out of tokens" in box.wakeline("reply", "endless", "Use tabs.").stdout
    assert task(box)["state"] == "exhausted"

    host.model.clear()
    host.model.push(ending())
    box.wakeline("now", "endless")
    assert wait(box) == 0 and "Use tabs." in host.model.requests()[-1].text
    assert task(box)["max_tokens"] == stopped["tokens"] + 1500
    [row] = box.json("report")["sessions"]
    assert task(box)["tokens"] == row["tokens"] == host.model.billed()
    more = box.wakeline("reply", "endless", "More.", env=AN_AGENT, check=False)
    assert "cannot renew" in more.stderr


def test_a_subagent_counts_and_what_came_before_an_adoption_does_not(host, box):
    session = host.run("Earlier work.", *host.unrestricted())
    before, helped = host.model.billed(), threading.Event()
    host.model.push(
        host.subagent("Help.", when=of_parent),
        Say("Helped.", 50_000, when=lambda request: request.subagent, gate=helped),
        Hang(times=9),
    )
    box.wait_quiet()
    supervise(host, "--session", session, "--max-tokens", "50_000", "Go on.")
    host.model.wait_for(lambda request: request.subagent)
    box.wait(lambda: stored_task().tokens == host.model.billed() - before)
    helped.set()
    assert wait(box) == 4
    assert task(box)["tokens"] == host.model.billed() - before > 50_000


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_the_cost_of_all_rounds_is_bounded(add_host, box, name):
    """Each of the first two rounds costs about two thirds of the ceiling."""
    host, most = add_host(name), {"claude": 0.2, "opencode": 50}[name]
    if name == "opencode":
        refusal = supervise(host, "--max-cost", "10", "Work.", check=False)
        assert "no price for fake/usual" in refusal.stderr
        give_a_price(host)
    host.model.push(Say("One.", 33_000), Say("Two.", 33_000), Hang(times=9))
    assert supervise(host, "--max-cost", f"${most}", "--fg", "Work.", check=False).returncode == 4
    stopped = task(box)
    assert len(host.model.bills()) == 2 and "--max-cost" in stopped["reason"]
    assert most < stopped["cost_usd"] < 2 * most

    host.model.clear()
    host.model.push(Shell("true"), ending())
    box.wakeline("now", stopped["id"])
    assert wait(box) == 0


def test_claude_code_ends_a_round_at_what_is_left(claude, box):
    claude.model.push(Shell("true"), Say("One."), Shell("true", times=50))
    flags = [*claude.unrestricted(), "--max-budget-usd", "5"]  # the lower of the two holds
    done = supervise(claude, "--max-cost", "0.005", "--fg", "Work.", flags=flags, check=False)
    assert done.returncode == 4
    stopped = task(box)
    assert 0.005 <= stopped["cost_usd"] < 0.0068  # an answer costs less than the difference
    assert "--max-cost" in stopped["reason"] and stopped["tokens"] == claude.model.billed()


def test_the_items_of_a_plan_share_one_ceiling(codex, box):
    (box.project / "PLAN.md").write_text("- [ ] One\n- [ ] Two\n- [ ] Three\n")
    codex.model.push(ending(times=3))
    done = supervise(codex, "--plan", "PLAN.md", "--max-tokens", "1500", "--fg", check=False)
    assert (done.returncode, task(box)["tokens"]) == (4, codex.model.billed())
    assert len({request.session for request in codex.model.requests()}) == 2


def test_a_turn_in_a_terminal_halts_the_task_and_is_left_to_its_user(claude, box):
    claude.model.push(ending("Which one?", "BLOCKED"))
    supervise(claude, "--max-tokens", "2k", "--fg", "Work.", check=False)
    asking = task(box)
    claude.model.push(Say("Here I am."), Shell("true"), Hang())
    terminal = claude.open("--resume", asking["session_id"], *claude.unrestricted())
    terminal.ask("Are you there?")
    terminal.wait_for("Here I am.")
    box.wakeline("now", asking["id"])
    assert wait(box) == 4
    assert "press Esc" in task(box)["reason"] and task(box)["tokens"] == claude.model.billed()


def test_a_ceiling_that_cannot_hold_is_refused(codex, claude, box):
    for options, words in (
        (["--max-cost", "10"], "records no cost"),
        (["--max-tokens", "lots"], "90k"),
        (["--max-cost", "0"], "above 0"),
    ):
        assert words in supervise(codex, *options, "Work.", check=False).stderr
    both = ("--host", "claude,codex", "--flags", "claude=", "--flags", "codex=")
    refusal = box.wakeline("supervise", *both, "--max-cost", "10", "Work.", check=False)
    assert "records no cost" in refusal.stderr
    box.settings('tokens_per_day = "plenty"')
    assert "tokens_per_day must be" in supervise(codex, "Work.", check=False).stderr
    assert box.json("task", "list")["tasks"] == []
