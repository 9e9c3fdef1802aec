"""SIGKILL while a worktree is made, while it is committed, and between two tasks of the queue.

The check runs a sample. `scripts/trial kills` shares its size with test_crashes.py.
"""

import itertools
import shlex

import psutil
import pytest
from daemon import killing
from harness import drivers
from harness.box import TOOLS
from harness.repositories import checkout_bytes, commit, files_on, git, subjects
from harness.tasks import ending, supervise
from trials import SIZE, some_of

from wakeline.features.task import tasks
from wakeline.hosts.kit.fakes import Shell
from wakeline.ipc import doorbell
from wakeline.store import database

# Each step, and the words of the git command that has just done its work.
AFTER_GIT = {
    "branch made": "update-ref -m",
    "worktree added": "worktree add",
    "files checked out": "read-tree --reset -u",
    "snapshot taken": "write-tree",
    "commit written": "commit-tree",
    "branch moved": "update-ref --no-deref",
}
IN_THE_QUEUE = ("first done", "next admitted", "next begun")  # see pausing_daemon.py
EVERY = [
    *itertools.product(drivers.NAMES, ("daemon", "keeper", "git", "everything"), AFTER_GIT),
    *itertools.product(drivers.NAMES, ("daemon", "holder", "everything"), IN_THE_QUEUE),
]
SAMPLE = [("codex", "keeper", "branch moved")]
CASES = some_of(EVERY, SIZE // 2) if SIZE else SAMPLE


def pause_git(box, words):
    """The first such command stays, when its work is done, until the file `go` exists."""
    paused, go = (shlex.quote(str(box.root / name)) for name in ("paused", "go"))
    script = f"""{shlex.quote(TOOLS["git"])} "$@"
status=$?
case "$*" in *"{words}"*)
  if [ ! -e {paused} ]; then
    echo $$ >{paused}.new; mv {paused}.new {paused}
    until [ -e {go} ]; do sleep 0.1; done
  fi
esac
exit $status"""
    box.script("git", script)


def victims(box, victim):
    if victim == "everything":
        return box.processes()
    if victim == "daemon":
        return box.running(lambda process: process.pid == doorbell.daemon_pid())
    if victim == "holder":
        return box.running(lambda process: "lender-" in " ".join(process.cmdline()))
    paused_git = psutil.Process(int((box.root / "paused").read_text()))
    return [paused_git if victim == "git" else paused_git.parent()]


def halted():
    """From the store, since a command would start the daemon that was killed."""
    with database.opened(read_only=True) as db:
        every = tasks.every(db)
    return every if all(task.state != "running" for task in every) else None


@pytest.mark.parametrize(("name", "victim", "step"), CASES)
def test_a_killed_process_leaves_no_task_half_done(
    add_host, box, record_property, name, victim, step
):
    host = add_host(name)
    commit(box, {"shop.py": "old\n"})
    before = checkout_bytes(box)
    labels = ["one"] if step in AFTER_GIT else ["one", "two"]
    box.wakeline("disable")
    for label in labels:
        host.model.push(Shell(f"echo {label} >> {label}; echo new > shop.py"), ending())
        supervise(host, "--queue", "--worktree", "--label", label, f"Work on {label}.")
    if step in AFTER_GIT:
        pause_git(box, AFTER_GIT[step])
        box.wakeline("enable")
        box.wait((box.root / "paused").exists)
    else:
        daemon = killing.start_pausing_daemon(box, step)
        box.wakeline("enable")
        assert daemon.stdout.readline().decode().strip() == step

    found = victims(box, victim)
    assert found
    killing.kill(found)
    (box.root / "go").touch()
    if step in IN_THE_QUEUE:
        daemon.stdin.close()
    if victim == "everything":  # as a service does after a reboot
        box.wait(lambda: doorbell.daemon_pid() is None)
        box.wakeline("start")

    ended = box.wait(halted, 150, "the tasks to halt")
    if victim == "git":  # which looks like any other failure of git's
        [row] = box.json("report")["sessions"]
        assert ended[0].state == "blocked" and "git" in row["needs_you"]
        box.wakeline("now", ended[0].id)
        ended = box.wait(halted, 150, "the task to go on")
    outcome = "after `now`" if victim == "git" else "by itself"
    counts = {"kills": 1, f"kills on {name}": 1, f"kills in a task that went on {outcome}": 1}
    record_property("counts", counts)

    assert [(task.state, task.rounds) for task in ended] == [("done", 1)] * len(labels)
    for label, task in zip(labels, ended, strict=True):
        branch = f"wakeline/{label}"
        assert subjects(box, branch) == [f"{label}: round 1"]
        assert set(files_on(box, branch)) == {label, "shop.py"}
        assert git(box, "show", f"{branch}:{label}", f"{branch}:shop.py").split() == [label, "new"]
        assert git(box, "status", "--porcelain", cwd=task.tree["path"]) == ""
        assert [each["id"] for each in task.tree["commits"]] == [git(box, "rev-parse", branch)]
    assert len(host.woken()) == len(host.records()) == len(labels)
    assert git(box, "worktree", "list").count("\n") == len(labels)
    assert not list((box.project / ".git").rglob("*.lock"))
    assert checkout_bytes(box) == before
    box.wait_quiet()
