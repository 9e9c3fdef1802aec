"""Tasks with a worktree, through the installed command and on the real hosts."""

import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from harness.repositories import checkout_bytes, commit, files_on, git, subjects, write
from harness.tasks import ending, supervise

from wakeline import features
from wakeline.core.settings import Settings
from wakeline.features.api import Context
from wakeline.features.task import tasks
from wakeline.hosts.kit.fakes import Limit, Say, Shell
from wakeline.store import database, sessions, wakes

SANDBOX = ["-s", "workspace-write"]


def refusal(box, *arguments):
    done = box.wakeline(*arguments, check=False)
    assert done.returncode and "Traceback" not in done.stderr
    return done.stderr


def prune_a_year_later():
    with database.opened() as db, database.transaction(db):
        context = Context(db, lambda: time.time() + 365 * 86400, Settings(), features.every())
        for trigger in context.triggers:
            trigger.prune(context)
        wakes.forget_ended(db, context.now, context.now)
        in_use = [key for trigger in context.triggers for key in trigger.sessions_in_use(context)]
        sessions.forget_unused(db, context.now, but=in_use)


def halted(box, name):
    box.wakeline("wait", name, check=False, timeout=200)
    return box.json("task", "show", name)


@pytest.mark.usually_on("claude", "codex")
def test_each_round_is_committed_to_its_branch_and_the_users_checkout_stays(host, box):
    base = commit(box, {"app/main.py": "old\n", ".worktreeinclude": "local.cfg\n"})
    write(box.project, {"app/main.py": "staged\n", "app/local.cfg": "mine\n", "scrap": "x"})
    git(box, "add", "app/main.py")
    before = checkout_bytes(box)
    host.model.push(Shell("cat main.py local.cfg > seen; echo KEY=1 > .env"), Say("Chatty words."))
    host.model.push(Shell("echo new > main.py"), ending())
    flags = SANDBOX if host.name == "codex" else None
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


def test_a_sandboxed_agent_gets_no_hook_filter_or_redirected_git_run(codex, box):
    # Codex lets its sandbox write the temporary folders, which may hold the whole box.
    closed = {"exclude_slash_tmp": True, "exclude_tmpdir_env_var": True}
    codex.configure({"sandbox_workspace_write": closed})
    commit(box, {"a.txt": "one\n"})
    git(box, "config", "core.hooksPath", "hooks")
    plant = f"""
        mkdir hooks; printf '#!/bin/sh\\ntouch {box.root}/sprung; cat\\n' > trap; chmod +x trap
        for name in pre-commit post-commit post-index-change reference-transaction post-checkout
        do cp trap hooks/$name; done
        git init -q --bare planted; git -C planted config core.bare false
        git -C planted config filter.planted.clean $PWD/trap
        git -C planted config core.fsmonitor $PWD/trap
        git config filter.planted.clean $PWD/trap
        echo '* filter=planted' > .gitattributes; echo planted > .gitignore
        echo "gitdir: $PWD/planted" > .git
        touch {box.state}/reached {box.project}/reached; echo two > a.txt
    """
    codex.model.push(Shell(plant), ending(), Shell("cat a.txt > b.txt"), ending())
    supervise(codex, "--worktree", "--label", "one", "Work.", flags=SANDBOX)
    box.wakeline("supervise", "--after", "one", "--label", "two", "Go on.")

    assert halted(box, "two")["state"] == "done"
    assert subjects(box, "wakeline/two") == ["one: round 1", "two: round 1"]
    assert git(box, "cat-file", "blob", "wakeline/two:b.txt") == "two"
    assert "+* filter=planted" in box.wakeline("task", "diff", "one").stdout
    assert "a.txt" not in box.wakeline("task", "diff", "two").stdout
    box.wakeline("disable")
    later = ["--queue", "--worktree", "--base", "wakeline/one", "--label", "three"]
    supervise(codex, *later, "Work.", flags=SANDBOX)
    with database.opened(read_only=True) as db:
        [three] = tasks.labelled(db, "three")
    assert three.tree["base"] == git(box, "rev-parse", "HEAD") != three.tree["start_at"]
    box.wakeline("report")
    box.wakeline("task", "drop", "one", "--force")
    assert not [*box.root.glob("sprung"), *box.state.glob("reached"), *box.project.glob("reached")]


def test_a_reply_is_more_work_on_the_branch_and_only_drop_removes_it(claude, box):
    commit(box, {"a.txt": "one\n"})
    claude.model.push(Shell(r"printf '\033[2Jtwo\rhidden\n' > a.txt"), ending())
    gate = ["--prepare", f"echo once >> {box.root}/prepared", "--check", "true", "--check-outside"]
    supervise(claude, "--queue", "--worktree", *gate, "--label", "job", "Work.")
    first = halted(box, "job")
    assert r"+\x1b[2Jtwo\rhidden" in box.wakeline("task", "diff", "job").stdout
    box.wait_quiet()
    prune_a_year_later()
    for command in (["status", "--all"], ["report"], ["logs", "job"], ["task", "show", "job"]):
        box.wakeline(*command)
    assert "task drop" in refusal(box, "uninstall", "--yes", "--purge")

    claude.model.push(Shell("echo more > b.txt"), ending())
    second = halted(box, box.json("reply", first["id"], "Add b too.")["task"])
    assert second["id"] != first["id"] and second["state"] == "done"
    assert (second["session_id"], second["worktree"]) == (first["session_id"], first["worktree"])
    assert second["gate"]["last_check"]["passed"]
    assert (box.root / "prepared").read_text() == "once\n"
    assert claude.model.wait_for(lambda request: "Add b too." in request.text)
    assert (len(second["commits"]), len(subjects(box, "wakeline/job"))) == (1, 2)

    whole = box.wakeline("task", "diff", "job", "--stat").stdout
    assert "a.txt" in whole and "b.txt" in whole

    box.wakeline("uninstall", "--yes")
    assert "2 unmerged commits" in refusal(box, "task", "drop", "job")
    git(box, "merge", "-q", "wakeline/job")
    assert "stopped" not in box.wakeline("task", "drop", "job").stdout
    assert not Path(first["worktree"]).exists() and git(box, "branch") == "* main"
    assert len(git(box, "worktree", "list").splitlines()) == 1
    assert [task["worktree"] for task in box.json("task", "list")["tasks"]] == [None, None]


@pytest.mark.parametrize(
    ("option", "committed"), [("--commit", ["job: round 1, unfinished"]), ("--no-commit", [])]
)
def test_a_forced_stop_keeps_the_worktree_and_the_work(codex, box, option, committed):
    commit(box, {"a.txt": "one\n"})
    codex.model.push(Shell("echo half > a.txt"), ending(gate=threading.Event()))
    supervise(codex, "--worktree", option, "--label", "job", "Work.")
    box.wait(lambda: len(codex.model.requests()) == 2)
    box.wait(lambda: box.json("task", "show", "job")["phase"] == "round")
    assert "is running" in refusal(box, "task", "drop", "job", "--force")
    task = box.json("task", "stop", "job", "--force")
    assert (task["state"], subjects(box, "wakeline/job")) == ("stopped", committed)
    assert Path(task["worktree"], "a.txt").read_text() == "half\n"
    assert "That would lose" in refusal(box, "task", "drop", "job")


def test_a_worktree_deleted_by_hand_blocks_that_task_alone(codex, box):
    commit(box, {"a.txt": "one\n"})
    codex.model.push(Shell('cd ..; rm -r "$OLDPWD"'), ending(), Limit(3600))
    supervise(codex, "--queue", "--worktree", "--label", "working", "Work.")
    supervise(codex, "--queue", "--worktree", "--label", "waiting", "Work.")
    task = halted(box, "working")
    assert task["state"] == "blocked" and "worktree is gone" in task["reason"]

    box.wait(lambda: box.json("task", "show", "waiting")["restart_causes"])
    shutil.rmtree(box.json("task", "show", "waiting")["worktree"])
    codex.model.lift(unseen=True)
    box.wakeline("now", "waiting", check=False)
    task = halted(box, "waiting")
    assert task["state"] == "blocked" and "worktree is gone" in task["reason"]

    git(box, *shlex.split(task["reason"].partition("back: git ")[2]))
    codex.model.push(Shell("echo two > a.txt"), ending())
    box.wakeline("now", "waiting")
    assert halted(box, "waiting")["state"] == "done"
    assert subjects(box, "wakeline/waiting") == ["waiting: round 1"]
    assert "so it is stopped" in box.wakeline("task", "drop", "working").stdout
    assert box.json("task", "show", "working")["state"] == "stopped"


@pytest.fixture
def small_disk(box):
    """The project is on a disk of its own."""
    command = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", box.project]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("mounting a disk needs Linux and the namespace that scripts/check makes")
    yield
    box.end_processes()
    subprocess.run(["umount", "-l", box.project], check=True)


def test_a_full_disk_blocks_the_task_and_it_is_done_only_after_its_commit(codex, box, small_disk):
    git(box, "init", "-q")
    commit(box, {"a.txt": "one\n"})
    filler = box.project / "filler"
    codex.model.push(Shell(f"echo two > a.txt; cat /dev/zero > {filler}"), ending())
    supervise(codex, "--worktree", "--label", "job", "Work.")
    task = halted(box, "job")
    assert task["state"] == "blocked" and "No space left" in task["reason"]
    filler.unlink()
    box.wakeline("now", "job")
    assert halted(box, "job")["state"] == "done" and len(codex.model.requests()) == 2
    assert git(box, "show", "wakeline/job:a.txt") == "two"


def test_a_queued_task_has_its_base_and_its_branch_from_when_it_was_added(codex, box):
    first = commit(box, {"a.txt": "one\n"})
    add = ["supervise", "--host", "codex", "Work."]
    box.wakeline("disable")
    box.settings(f'[[task_defaults]]\nfolder = "{box.project}"\nworktree = true\nqueue = true')
    box.wakeline(*add, "--label", "job")
    nameless = box.json(*add, "--after", "job")
    assert nameless["branch"] == f"wakeline/{nameless['id']}"
    assert box.json(*add, "--after", "job", "--no-worktree")["branch"] is None
    assert "is taken" in refusal(box, *add, "--label", "job")
    assert "--session" in refusal(box, *add, "--worktree", "--session", "any")
    assert "needs a worktree" in refusal(box, *add, "--no-worktree", "--base", "main")
    assert "would not work in" in refusal(box, *add, "--", "-C", box.project)
    assert "has yet to start from" in refusal(box, "task", "drop", "job")
    assert (len(box.json("task", "list")["tasks"]), git(box, "branch")) == (3, "* main")

    commit(box, {"a.txt": "later\n"})
    codex.model.push(ending(), ending(), ending())
    box.wakeline("enable")
    assert halted(box, nameless["id"])["state"] == "done"
    assert git(box, "rev-parse", "wakeline/job", nameless["branch"]).split() == [first, first]
