"""Tasks with a worktree, through the installed command and on the real hosts."""

from pathlib import Path

from harness.repositories import checkout_bytes, commit, files_on, git, subjects, write
from harness.tasks import ending, supervise

from wakeline.hosts.kit.fakes import Say, Shell


def halted(box, name):
    box.wakeline("wait", name, check=False, timeout=200)
    return box.json("task", "show", name)


def test_each_round_is_committed_to_its_branch_and_the_users_checkout_stays(host, box):
    base = commit(box, {"app/main.py": "old\n", ".worktreeinclude": "local.cfg\n"})
    write(box.project, {"app/main.py": "staged\n", "app/local.cfg": "mine\n", "scrap": "x"})
    git(box, "add", "app/main.py")
    before = checkout_bytes(box)
    host.model.push(Shell("cat main.py local.cfg > seen; echo KEY=1 > .env"), Say("Chatty words."))
    host.model.push(Shell("echo new > main.py"), ending())
    flags = ["-s", "workspace-write"] if host.name == "codex" else None
    options = {"flags": flags, "cwd": box.project / "app"}
    added = supervise(host, "--worktree", "--label", "auth", "Work.", **options)
    assert base[:12] in added.stdout and "uncommitted files stay behind" in added.stdout

    task = halted(box, "auth")
    assert (task["state"], task["branch"], task["base"]) == ("done", "wakeline/auth", base)
    assert subjects(box, "wakeline/auth") == ["auth: round 1", "auth: round 2"]
    assert [each["subject"] for each in task["commits"]] == ["auth: round 1", "auth: round 2"]
    assert files_on(box, "wakeline/auth") == [".worktreeinclude", "app/main.py", "app/seen"]
    assert git(box, "show", "wakeline/auth:app/seen") == "old\nmine"
    assert task["left_out"] == [{"path": "app/.env", "why": "looks like a secret"}]
    worktree = Path(task["worktree"])
    assert worktree.is_relative_to(box.home) and not worktree.is_relative_to(box.state)
    assert "-old\n+new" in box.wakeline("task", "diff", "auth").stdout
    assert checkout_bytes(box) == before
