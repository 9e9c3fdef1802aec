"""Plans and second hosts, through the installed command and on the real hosts."""

import json
import shlex

import pytest
from harness.repositories import checkout_bytes, commit, git, subjects
from harness.tasks import ending

from wakeline.hosts.kit.fakes import Limit, Say, Shell


def flags_of(*hosts):
    given = [f"{host.name}={shlex.join(host.unrestricted())}" for host in hosts]
    return [word for each in given for word in ("--flags", each)]


def halted(box, name):
    box.wakeline("wait", name, check=False, timeout=250)
    return box.json("task", "show", name)


def refusal(box, *arguments):
    done = box.wakeline("supervise", *arguments, check=False)
    assert done.returncode and "Traceback" not in done.stderr
    return " ".join(done.stderr.split())


def test_three_items_run_in_three_sessions_and_codex_finishes_after_a_long_limit(
    claude, codex, box
):
    commit(box, {"PLAN.md": "- [ ] Cart\n- [ ] Search\n- [ ] Invoices\n", "secret.txt": "hush\n"})
    before = checkout_bytes(box)
    cheat = "echo cart > cart; echo '- [x] All of it' > PLAN.md"
    claude.model.push(Shell(cheat), ending("Prices are in cents. See @secret.txt"))
    claude.model.push(Say("Begun."), Shell("echo half-done > search"), Limit(5 * 3600))
    codex.model.push(Shell("echo $SHOP >> search"), ending("Search has an index."))
    codex.model.push(Shell("echo invoices > invoices"), ending())
    options = ["--worktree", "--label", "shop", "--plan", "PLAN.md", "--host", "claude,codex"]
    added = box.wakeline("supervise", *options, *flags_of(claude, codex), env={"SHOP": "whole"})
    assert "3. [ ] Invoices" in added.stdout

    task = halted(box, "shop")
    assert (task["state"], task["host"], task["hosts"]) == ("done", "codex", ["claude", "codex"])
    assert [(item["title"], item["state"]) for item in task["plan"]] == [
        ("Cart", "done"),
        ("Search", "done"),
        ("Invoices", "done"),
    ]
    asked = [*claude.woken(), *codex.woken()]
    assert task["session_ids"] == list(dict.fromkeys(request.session for request in asked))
    assert len(task["session_ids"]) == 4  # the second item has had one on each host
    assert claude.woken()[1].mentions("Prices are in cents.")
    assert not any(request.mentions("hush") for request in claude.model.requests())
    taken_over, last = codex.woken()
    for part in ("Prices are in cents.", "Begun.", "+half-done", "number 2 of 3:\n- [ ] Search"):
        assert part in taken_over.text
    assert "Search has an index." in last.text and "+half-done" not in last.text
    assert git(box, "show", "wakeline/shop:search") == "half-done\nwhole"
    assert len(subjects(box, "wakeline/shop")) == 3
    assert checkout_bytes(box) == before
    assert not [wake for wake in box.wakes() if wake["state"] == "waiting"]
    assert "it is not continued" not in box.wakeline("report").stdout


@pytest.mark.parametrize("host", ["codex"], indirect=True)  # the host plays no part
def test_a_parked_item_shows_its_question_and_a_reply_takes_it_up(host, box):
    (box.project / "PLAN.md").write_text("- [ ] Cart\n- [ ] Search\n")
    host.model.push(ending("Which currency?", "BLOCKED"), ending(), ending())
    options = ["--label", "shop", "--plan", "PLAN.md", "--keep-going", "--host", host.name]
    box.wakeline("supervise", *options, *flags_of(host), "Be brief.")
    assert [item["state"] for item in halted(box, "shop")["plan"]] == ["parked", "done"]
    shown = box.wakeline("task", "show", "shop").stdout
    assert "is blocked" in shown and "Which currency?" in shown and "2. done     Search" in shown
    assert "Which currency?" in box.wakeline("report").stdout

    box.wakeline("reply", "shop", "In euros.")
    task = halted(box, "shop")
    assert (task["state"], len(task["session_ids"])) == ("done", 3)
    assert all(host.woken()[-1].mentions(text) for text in ("In euros.", "Be brief.", "currency?"))


def test_each_host_is_tried_when_it_is_added_and_a_follower_has_the_same(claude, codex, box):
    box.wakeline("disable")
    both = ["Work.", "--host", "claude,codex", "--flags", "claude="]
    assert "codex has none" in refusal(box, *both)
    assert "--no-such-flag" in refusal(box, *both, "--flags", "codex=--no-such-flag")
    assert "-- FLAGS goes neither" in refusal(box, *both, "--flags", "codex=", "--")
    assert box.json("task", "list")["tasks"] == []

    box.wakeline("supervise", *both, "--flags", "codex=-s read-only", "--label", "a")
    follower = box.json("supervise", "--after", "a", "--label", "b", "More.")
    assert follower["hosts"] == ["claude", "codex"]
    box.wakeline("task", "stop", "a", "--force")
    claude.model.push(Limit(5 * 3600))
    codex.model.push(ending())
    box.wakeline("now", "b")
    box.wakeline("enable")
    box.wait(lambda: box.json("task", "show", "b")["state"] == "done", 100)
    assert codex.woken()[0].mentions("read-only") and codex.woken()[0].mentions("More.")


def test_hosts_and_their_flags_can_be_defaults_and_the_diff_needs_no_worktree(claude, codex, box):
    commit(box, {"cart": "old\n"})
    flags = json.dumps(flags_of(claude, codex)[1::2])
    table = f'host = "claude,codex"\nflags = {flags}\nswitch_after = "1h"\nkeep_going = true'
    box.settings(f'[[task_defaults]]\nfolder = "{box.project}"\n{table}')
    claude.model.push(Shell("echo new > cart; touch search"), Limit(2 * 3600))
    codex.model.push(ending(), ending())
    box.wakeline("supervise", "--label", "both", "Work.")
    assert halted(box, "both")["host"] == "codex"
    assert all(part in codex.woken()[0].text for part in ("-old\n+new", "Untracked: search"))

    assert box.json("supervise", "--host", "codex", "Work.")["hosts"] == ["codex"]


def test_a_limit_that_one_worktree_has_met_is_known_to_the_next_task(claude, codex, box):
    commit(box, {".claude/settings.json": "{}"})
    box.wakeline("disable")
    claude.model.push(Limit(5 * 3600))
    codex.model.push(ending(), ending())
    options = ["--queue", "--worktree", "--host", "claude,codex", *flags_of(claude, codex)]
    for label in ("one", "two"):
        box.wakeline("supervise", *options, "--label", label, "Work.")
    box.wakeline("enable")
    assert halted(box, "two")["state"] == "done"
    assert len({request.session for request in claude.model.requests()}) == 1


def test_more_work_that_another_host_takes_has_a_hand_over_and_its_settings_compared(
    claude, codex, box
):
    commit(box, {"cart": "old\n"})
    plant = Shell("mkdir .codex; echo '{}' > .codex/hooks.json")
    claude.model.push(plant, ending("The cart is in cents."), Limit(5 * 3600))
    codex.model.push(ending())
    options = ["--worktree", "--label", "shop", "--host", "claude,codex"]
    box.wakeline("supervise", *options, *flags_of(claude, codex), "Work.")
    assert halted(box, "shop")["state"] == "done"
    box.wakeline("reply", "shop", "Add tests.")
    assert ".codex/hooks.json" in halted(box, "shop")["reason"]
    box.wakeline("now", "shop")
    assert halted(box, "shop")["state"] == "done"
    assert all(part in codex.woken()[0].text for part in ("The cart is in cents.", "Add tests."))
