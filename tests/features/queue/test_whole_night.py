"""A night's backlog from the evening to the morning's report, on each real host."""

import shlex
import threading

import pytest
from harness.repositories import checkout_bytes, commit, files_on, git, subjects, write
from harness.tasks import ending, supervise

from wakeline.hosts.kit.fakes import Limit, Shell


@pytest.mark.timeout(400)
def test_three_tasks_become_three_branches_despite_a_limit_a_kill_and_a_failing_check(host, box):
    commit(box, {"shop.py": "old\n"})
    write(box.project, {"shop.py": "staged\n", "scrap": "untracked\n"})
    git(box, "add", "shop.py")
    write(box.project, {"shop.py": "edited since\n"})
    before = checkout_bytes(box)

    killed = threading.Event()
    host.model.push(Shell("echo 1 > auth"), Limit(2), ending())
    host.model.push(Shell("echo 2 > cart", gate=killed), ending())
    host.model.push(Shell("echo 3 > docs"), ending(), Shell("echo 4 > index"), ending())
    flags = ["-s", "workspace-write"] if host.name == "codex" else None
    check = ["--check", "test -e index || { echo 'The index is missing.'; exit 1; }"]
    for label, more in (("auth", []), ("cart", []), ("docs", check)):
        options = ["--queue", "--worktree", "--label", label, *more]
        supervise(host, *options, f"Work on {label}.", flags=flags)

    host.model.wait_for(lambda request: "Work on cart." in request.text)
    box.kill_daemon()
    killed.set()
    assert box.wakeline("wait", "docs", timeout=300).returncode == 0

    assert {label: subjects(box, f"wakeline/{label}") for label in ("auth", "cart", "docs")} == {
        "auth": ["auth: round 1"],
        "cart": ["cart: round 1"],
        "docs": ["docs: round 1", "docs: round 2"],
    }
    assert files_on(box, "wakeline/auth") == ["auth", "shop.py"]
    assert files_on(box, "wakeline/cart") == ["cart", "shop.py"]
    assert files_on(box, "wakeline/docs") == ["docs", "index", "shop.py"]
    assert "The index is missing." in host.woken()[-1].text
    assert checkout_bytes(box) == before

    assert box.wakeline("task", "list").stdout.count("  project  done  wakeline/") == 3
    rows = {row["name"]: row for row in box.json("report")["sessions"]}
    assert [rows[label]["git"]["commits"] for label in ("auth", "cart", "docs")] == [1, 1, 2]
    assert rows["docs"]["task"]["gate"]["last_check"]["passed"]
    assert all(row["task"]["tokens"] == row["tokens"] > 0 for row in rows.values())
    assert "+4" in box.run(*shlex.split(rows["docs"]["task"]["review"])).stdout
    text = box.wakeline("report").stdout
    assert "check passed" in text
    assert "Review wakeline/docs: wakeline task diff docs" in text
