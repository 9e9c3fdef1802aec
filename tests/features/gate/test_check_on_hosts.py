"""Where `--check` and `--prepare` run, on the real hosts."""

import json
import threading

import pytest
from harness.tasks import ending, supervise, task, wait_task

from wakeline.hosts.kit.fakes import Shell
from wakeline.keeper import gate

IN_WORKSPACE = ["-s", "workspace-write"]


def escape(box, name):
    """A command that leaves a file in the project, and one outside it if it can."""
    return f"touch {name}; touch {box.root / name} || true"


@pytest.mark.usually_on("claude", "codex")
def test_a_failed_check_sends_the_agent_back_to_work(host, box):
    host.model.push(ending(), Shell("touch mended"), ending())
    check = 'cat prepared; echo "$SHOP"; test -e mended'
    options = ["--prepare", "echo ready-$SHOP > prepared", "--check", check, "--fg"]
    supervise(host, *options, "Work.", env={"SHOP": "shop"}, timeout=200)
    assert "ready-shop\nshop" in host.woken()[1].text
    last = task(box)["gate"]["last_check"]
    assert last.items() >= {"passed": True, "round": 2, "sandboxed": False}.items()
    assert "Check after round 2: passed" in box.wakeline("supervise", "--status").stdout


def test_what_an_agent_wrote_runs_in_its_sandbox_whatever_the_settings_allow(codex, box):
    codex.widen_defaults()
    codex.model.push(ending(), ending(), ending())
    first = ["--prepare", escape(box, "own"), "--check", escape(box, "check")]
    supervise(codex, "--label", "a", *first, "Work.", flags=IN_WORKSPACE)
    second = ["--after", "a", "--label", "b", "--prepare", escape(box, "follower")]
    supervise(codex, *second, "Work.", flags=IN_WORKSPACE)
    third = ["--after", "b", "--label", "c", "--check", escape(box, "asked"), "--check-outside"]
    supervise(codex, *third, "Work.", flags=IN_WORKSPACE)
    box.wakeline("wait", "c", timeout=200)
    names = ["own", "check", "follower", "asked"]
    assert [name for name in names if (box.project / name).exists()] == names
    assert [name for name in names if (box.root / name).exists()] == ["own", "asked"]
    assert task(box, "a")["gate"]["last_check"]["sandboxed"]


@pytest.mark.no_setup
def test_a_sandbox_with_no_way_in_is_refused_when_the_task_is_added(claude, box):
    on = {"sandbox": {"enabled": True}}
    later = ["--at", "tomorrow 23:00", "Work."]

    def refusal(*options, flags=()):
        done = supervise(claude, *options, *later, flags=flags, check=False)
        return done.returncode and done.stderr

    assert "--check-outside" in refusal("--check", "true", flags=["--settings", json.dumps(on)])
    claude.configure(on)
    assert "sandbox is on" in refusal("--check", "true")
    assert box.json("task", "list")["tasks"] == []
    assert not refusal("--prepare", "true", "--label", "first")
    assert not refusal("--check", "true", "--check-outside")
    follower = ["--prepare", "true", "--after", "first", "Work."]
    assert "--check-outside" in supervise(claude, *follower, check=False).stderr


def test_the_sessions_record_tells_of_a_sandbox_that_the_settings_no_longer_show(claude, box):
    released = threading.Event()
    claude.model.push(ending(gate=released))
    supervise(claude, "--at", "2099-01-01T00:00:00Z", "--check", "touch checked", "Work.")
    claude.configure({"sandbox": {"enabled": True}})
    box.wakeline("now", task(box)["id"])
    claude.model.wait_for(lambda request: "Work." in request.text)
    claude.configure({"sandbox": {"enabled": False}})
    released.set()
    assert "has run with Claude Code's sandbox on" in wait_task(box, state="blocked")["reason"]
    assert not (box.project / "checked").exists()


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--check", "true", "--until", "true"], "does not go with"),
        (["--check", "true", "--once"], "does not go with"),
        (["--check", "true", "--forever"], "does not go with"),
        (["--check", " "], "--check is empty"),
        (["--prepare", ""], "--prepare is empty"),
    ],
)
def test_bad_options_are_refused(box, options, told):
    done = box.wakeline("supervise", *options, "Work.", check=False)
    assert done.returncode == 2 and told in done.stderr


def test_the_oldest_codex_has_the_same_way_in(old_codex, box):
    old_codex.model.push(ending())
    options = ["--check", escape(box, "check"), "--fg"]
    supervise(old_codex, *options, "Work.", flags=IN_WORKSPACE, timeout=200)
    assert (box.project / "check").exists() and not (box.root / "check").exists()


def test_a_record_that_does_not_show_the_sandbox_lets_nothing_run(box):
    session = {"host": "codex", "home": str(box.home), "id": "lost", "cwd": str(box.project)}
    spec = {"command": "touch ran", "cwd": str(box.project), "env": box.env, "wrapper": []}
    result = gate.keep("check-1", {**spec, "session": session})
    assert "does not show" in result["no_sandbox"] and not (box.project / "ran").exists()


def test_a_wrapper_may_be_a_sandbox(claude, box):
    box.settings(f"[hosts.claude]\ncommand = {json.dumps([str(claude.binary)])}\n")
    done = supervise(claude, "--check", "true", "Work.", check=False)
    assert "hosts.claude.command" in done.stderr and "--check-outside" in done.stderr
