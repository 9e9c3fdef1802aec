"""The commands of docs/getting-started.md do what the page says, typed as they stand."""

import re
from pathlib import Path

from harness.repositories import commit
from harness.tasks import ending

from wakeline.hosts.kit.fakes import Limit, Say, Shell

PAGE = (Path(__file__).parents[1] / "docs" / "getting-started.md").read_text("utf-8")


def type_block(box, words):
    """Run the page's block of commands that has these words, and give what it printed."""
    [block] = [text for text in re.findall(r"(?s)```sh\n(.*?)```", PAGE) if words in text]
    done = box.run("sh", "-ec", block)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_first_wake_and_a_first_night(codex, box):
    commit(box, {"shop.py": "old\n"})
    box.script("make", "test -e auth.py")

    codex.model.push(Say("Hello."), Say("We said hello."), Limit())
    codex.run("Hello.")
    assert type_block(box, "wakeline send") == "We said hello.\n"

    codex.run("Go on.")
    box.wait_wake(kind="limit", rule="limited")
    assert "waiting for the usage limit to reset" in type_block(box, "wakeline cancel")
    assert box.wakes() == []

    codex.model.lift()
    codex.model.push(ending("When should a token expire?", "BLOCKED"))
    codex.model.push(Shell("echo 1 > auth.py"), ending(), Shell("echo 2 > auth.md"), ending())
    box.wakeline("usage")
    type_block(box, "wakeline supervise")
    assert box.wakeline("wait", "auth", check=False).returncode == 3
    assert "When should a token expire?" in type_block(box, "wakeline reply")

    box.wakeline("wait", "docs")
    assert "auth.md" in type_block(box, "git merge")
    assert (box.project / "auth.py").exists() and (box.project / "auth.md").exists()
