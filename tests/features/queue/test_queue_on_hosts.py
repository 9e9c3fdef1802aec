"""The queue through the installed command, on the real hosts."""

import threading

import pytest
from harness.tasks import ending, supervise

from wakeline.hosts.kit.fakes import Credits, Hang, Limit, Shell


def states(box):
    return {task["label"]: task["state"] for task in box.json("task", "list")["tasks"]}


def holders(box):
    return box.running(lambda process: "lender-" in " ".join(process.cmdline()))


def refusal(box, *arguments):
    done = box.wakeline(*arguments, check=False)
    assert done.returncode and "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("host", ["codex"], indirect=True)  # the host plays no part
def test_a_queue_meets_a_limit_once_and_goes_on_in_its_order(host, box):
    queued = threading.Event()
    host.model.push(Shell("echo $SHOP >> seen", gate=queued), Limit(3), ending())
    host.model.push(*[Shell("echo $SHOP >> seen"), ending()] * 3)
    shell = {"env": {"SHOP": "only-in-this-shell"}}
    for label in ("one", "two", "three"):
        supervise(host, "--queue", "--label", label, f"Errand {label}.", **shell)
    box.wakeline("supervise", "--after", "one", "--label", "four", "Errand four.", **shell)
    box.wakeline("task", "move", "three", "first")
    box.wakeline("task", "edit", "two", "Errand two, edited.")
    host.model.wait_for(lambda request: "Errand one." in request.text)
    assert states(box) == {"one": "running", "two": "queued", "three": "queued", "four": "queued"}
    assert len(holders(box)) == 1
    queued.set()

    assert box.wakeline("wait", "four", timeout=200).returncode == 0
    prompts = [r.text.rpartition("Errand ")[2] for r in host.woken() if "Errand " in r.text]
    begun = [text.strip().partition(".")[0] for text in prompts]
    assert list(dict.fromkeys(begun)) == ["one", "three", "two, edited", "four"]
    assert len({request.session for request in host.model.requests() if request.refused}) == 1
    assert (box.project / "seen").read_text().split() == ["only-in-this-shell"] * 4
    box.wait(lambda: not holders(box))


def test_what_would_stop_it_at_night_is_refused_when_it_is_added(codex, box):
    add = ["supervise", "--host", "codex", "Work."]
    assert "--no-such-flag" in refusal(box, *add, "--queue", "--", "--no-such-flag")
    assert "cycle" in refusal(box, *add, "--label", "a", "--after", "a")
    assert "No task is called" in refusal(box, *add, "--after", "nobody")
    assert "has passed" in refusal(box, *add, "--at", "2020-01-01T00:00:00Z")
    assert (states(box), holders(box)) == ({}, [])

    box.wakeline(*add, "--label", "a", "--at", "reset")
    box.wakeline(*add, "--label", "b", "--after", "a")
    assert "cycle" in refusal(box, *add, "--label", "a", "--after", "b")
    assert "when the task that it follows" in refusal(box, "task", "move", "b", "1")
    assert "task edit" in refusal(box, "reply", "b", "And this.")
    box.wakeline("task", "stop", "a")
    box.wait(lambda: states(box) == {"a": "stopped", "b": "blocked"})
    assert codex.model.requests() == []


def test_a_login_that_a_reboot_would_lose_is_named_when_the_task_is_added(claude, box):
    later = ["--at", "tomorrow 23:00", "Work."]
    added = supervise(claude, *later, env={"ANTHROPIC_API_KEY": "made-up"})
    assert "After a reboot it will be blocked" in added.stdout
    assert "ANTHROPIC_API_KEY" in added.stdout


@pytest.mark.parametrize(
    ("table", "told"),
    [
        ('folder = "{}"\nqueue = "perhaps"', "a wrong queue"),
        ('folder = "{}"\nqueu = true', "has queu"),
        ('folder = "{}"\nmax_tokens = 5M', "cannot be read"),
        ("queue = true", "needs a folder"),
        ('folder = "code"\nqueue = true', "needs full paths"),
    ],
)
def test_a_wrong_default_stops_supervise(box, table, told):
    box.settings("[[task_defaults]]\n" + table.format(box.project.as_posix()))
    assert told in refusal(box, "supervise", "Work.")


def test_the_nearest_folders_default_applies(codex, box):
    inner = box.project / "inner"
    inner.mkdir()
    tables = [(inner, "true"), (box.project, "false"), (f"{box.project}/inn", '"wrong"')]
    box.settings("".join(f'[[task_defaults]]\nfolder = "{f}"\nqueue = {q}\n' for f, q in tables))
    box.wakeline("disable")
    supervise(codex, "--label", "inner", "Work.", cwd=inner)
    supervise(codex, "--label", "typed", "--no-queue", "Work.", cwd=inner)
    supervise(codex, "--label", "outer", "Work.")
    assert states(box) == {"inner": "queued", "typed": "running", "outer": "running"}


def test_a_limit_on_one_model_holds_the_tasks_on_that_model_alone(claude, box):
    box.wakeline("disable")
    claude.model.push(Limit(3600, window="model"), ending())
    for label, model in (("one", "opus"), ("two", "opus"), ("three", "haiku")):
        supervise(claude, "--queue", "--label", label, "Work.", flags=["--model", model])
    box.wakeline("enable")
    assert box.wakeline("wait", "three", timeout=100).returncode == 0
    assert states(box) == {"one": "running", "two": "queued", "three": "done"}


def test_an_account_with_no_credit_blocks_one_task_and_holds_the_rest(claude, box):
    box.wakeline("disable")
    claude.model.push(Credits())
    for label in ("one", "two"):
        supervise(claude, "--queue", "--label", label, "Work.")
    box.wakeline("enable")
    box.wait(lambda: "the account needs you" in box.json("task", "show", "two")["reason"], 100)
    assert box.wakeline("wait", "one", check=False).returncode == 3
    assert states(box) == {"one": "blocked", "two": "queued"}
    claude.model.push(ending(), ending())
    box.wakeline("now", "one")
    assert box.wakeline("wait", "two", timeout=100).returncode == 0


def test_the_queue_outlasts_a_reboot_also_with_an_adopted_session_in_it(codex, box):
    session = codex.run("An earlier turn.")
    codex.model.push(Hang(), ending(), ending(), ending())
    supervise(codex, "--queue", "--label", "one", "Errand one.")
    supervise(codex, "--queue", "--label", "two", "--session", session, "Errand two.")
    codex.model.wait_for(lambda request: "Errand one." in request.text)
    box.wait(lambda: box.json("task", "show", "one")["phase"] == "round")
    box.end_processes()
    box.settings('retry_delay = "1s"')

    last = box.wakeline("supervise", "--after", "two", "--fg", "Errand three.", timeout=150)
    assert last.stdout.strip() == "All done."
    assert set(states(box).values()) == {"done"}
    assert "Errand two." in codex.woken()[-2].text and codex.woken()[-2].session == session
