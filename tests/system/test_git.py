"""What has changed in a work tree since a time."""

import os
import time

import pytest

from wakeline.system import git

pytestmark = pytest.mark.posix


def commit(box, at):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    env = {"GIT_COMMITTER_DATE": f"{int(at)} +0000"}
    assert box.run("git", "add", "-A").returncode == 0
    assert box.run("git", *who, "commit", "-qm", "Work", env=env).returncode == 0


def a_later_moment(box):
    """By the clock of the files, which is coarser than the system's."""
    mark, began = box.tmp / "mark", time.time()
    box.wait(lambda: mark.touch() or mark.stat().st_mtime > began)
    return mark.stat().st_mtime


@pytest.mark.parametrize("reflog", ["true", "false"])
def test_only_what_happened_since_counts(box, reflog):
    box.run("git", "config", "core.logAllRefUpdates", reflog)
    for name in ("early", "late", "committed"):
        (box.project / name).write_text("one\n")
    commit(box, time.time() - 3600)
    (box.project / "committed").write_text("two\n")
    commit(box, time.time() + 3600)
    (box.project / "early").write_text("the user's own change\n")
    (box.project / "old note").write_text("")
    since = a_later_moment(box)
    (box.project / "late").write_text("one\ntwo\nthree\n")
    (box.project / "folder").mkdir()
    (box.project / "folder" / "new\nline").write_text("")
    expected = {"commits": 1, "files": 2, "insertions": 3, "deletions": 1, "untracked": 1}
    for folder in (box.project, box.project / "folder"):
        assert git.changes_since(str(folder), os.environ, since) == {"branch": "main", **expected}
    assert git.changes_since(str(box.root / "gone"), os.environ, since) == {}


def test_a_first_commit_counts_and_no_program_of_the_repository_runs(box):
    (box.project / "file").write_text("one\n")
    commit(box, time.time())
    (box.project / "file").write_text("two\n")
    (box.project / ".gitattributes").write_text("* filter=own diff=own\n")
    program = box.script("planted", f"touch {box.root}/ran")
    for key in ("core.fsmonitor", "core.pager", "filter.own.clean", "diff.own.textconv"):
        box.run("git", "config", key, program)
    box.run("git", "config", "diff.external", program)
    found = git.changes_since(str(box.project), os.environ, time.time() - 3600)
    assert (found["commits"], found["files"], found["insertions"]) == (1, 1, 1)
    assert not (box.root / "ran").exists()
