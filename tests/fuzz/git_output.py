"""Targets for what git prints. Its layout is fixed, so the input is each name that a user picks."""

import contextlib
import functools
import os
import re
import subprocess
from pathlib import Path
from unittest import mock

from fuzz import mutate
from wakeline.core.errors import UserError
from wakeline.setup import origin
from wakeline.system import git
from wakeline.system.worktrees import checking, committing, leaving_out, repository, snapshots

ID = b"a" * 40


class Repository:
    """Has a file, a branch, a work tree, a filter and a commit's subject made of the input."""

    def __init__(self, data):
        self.text = data.replace(b"\0", b"")[:4000]
        self.path = self.text[:200].replace(b"/", b"") + b"x"
        self.line = self.text.replace(b"\n", b"")
        self.branch = b"wakeline/b" + re.sub(rb"[\0- \x7f~^:?*[\\]", b"", self.text[:200])

    def prints(self, words):
        """As with core.quotePath=false, which escapes only a few ASCII characters."""
        quoted = re.sub(rb'[\0-\x1f\x7f"\\]', lambda found: b"\\%03o" % found[0][0], self.path)
        layout = next((word[9:] for word in words if word.startswith("--format=")), "").encode()
        tree = b"worktree /a%s\nHEAD %s\nbranch refs/heads/%s\n\n" % (self.path, ID, self.branch)
        by_word = {
            "--is-inside-work-tree": b"true\n",
            "--show-toplevel": b"%s/t%s\n" % (os.fsencode(Path.home()), self.line[:200]),
            "--show-current": self.branch + b"\n",
            "--shortstat": b" 1 file changed, 2 insertions(+), 3 deletions(-)\n",
            "--numstat": b"2\t3\t%s\0" % self.path,
            "--null": b"filter.f%s.clean\0" % self.line,
            "config": b"filter.f%s.clean\n%s\0" % (self.line, self.text),
            "--name-only": self.path + b"\0",
            "ls-files": self.path + b"\0" if "-z" in words else quoted + b"\n",
            "--count": b"1\n",
            "--patch": self.text,
            "rev-list": b"commit %s\n%s\n" % (ID, layout.replace(b"%s", self.line)) * 2,
            "for-each-ref": self.branch + b"\n",
            "ls-tree": b"100644 blob %s\t%s/.gitattributes\0" % (ID, self.path),
            "cat-file": b"%s\n* filter=crypt\n" % self.text,
            "check-attr": b"%s\0filter\0crypt\0" % self.path,
            "worktree": tree,
            "ls-remote": b"%s\trefs/heads/%s/main\n%s\trefs/heads/main\n" % (ID, self.branch, ID),
        }
        return next((by_word[word] for word in by_word if word in words), b"")

    def run(self, words, text=False, **_):
        printed = self.prints(words)
        printed = printed.decode(errors="replace") if text else printed
        return subprocess.CompletedProcess(words, 0, printed, printed[:0])


def changes(data):
    """For reports, and for `update`."""
    made = Repository(data)
    with mock.patch("subprocess.run", made.run), mock.patch("shutil.which", lambda *_, **__: "git"):
        assert git.branch("/", {}) == made.branch.decode(errors="replace")
        assert origin._remote_commit("/a", "main") == ID.decode()
        if not re.fullmatch(rb"[\w.-]*", made.line):  # the filter cannot be switched off
            assert not git.changes("/", {}, "a") and not git.patch("/", {}, "a")
        made.line = b""
        counts = {"files": 1, "insertions": 2, "deletions": 3, "untracked": 1}
        assert counts.items() <= git.changes("/", {}, "a").items()
        assert counts.items() <= git.changes_since("/", {}, 0, "a").items()
        assert git.patch("/", {}, "a").startswith("Untracked:")


def worktree(data):
    made = Repository(data)
    path, branch = os.fsdecode(made.path), os.fsdecode(made.branch)
    places = {"path": "/own", "checkout": "/project", "git_dir": "/project/.git"}
    tree = repository.Worktree({**places, "base": "a", "branch": branch}, {})
    with mock.patch.object(repository.Git, "output", lambda _, words, *__: made.prints(words)):
        assert tree.git.entries("a") == {f"{path}/.gitattributes": ("100644", ID.decode())}
        assert "crypt" in tree.filters_of_base()
        assert repository.filters_of(tree.git, [path]) == {path: "crypt"}
        assert checking.only_branches_with(tree.git, "a") == [branch]
        assert snapshots.diffstat(tree.git, "a", "b")["deletions"] == 3
        subject = made.line.decode(errors="replace").strip()[:200]
        assert committing._commits(tree.git, "a", "b") == [{"id": "a" * 40, "subject": subject}] * 2
        with contextlib.suppress(UserError):
            assert f"filter.f{os.fsdecode(made.line)}.clean=" in tree.git.without_filters().settings
        with contextlib.suppress(UserError):
            tree.refuse_if_checked_out_elsewhere()
            raise AssertionError("a branch that is in use was taken for free")
    new = Path.home() / "new"
    new.write_bytes(data + b"\n_authToken=a")
    assert leaving_out.left_out(str(new.parent), [new.name], (), {})[1] or len(data) > 65_000


NAMES = ["notes", " a b\t1\t2\tc ", "commit it", "a\u00a0b\u2028c\x85", "a\n\nbranch b"]
TARGETS = {
    name: (target, functools.partial(mutate.of_words, seeds=NAMES), 1)
    for name, target in (("git-changes", changes), ("git-worktree", worktree))
}
