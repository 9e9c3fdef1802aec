"""Making a worktree and committing in it, with real git. The test plays the agent."""

import os
import shutil
from pathlib import Path

import pytest
from harness.repositories import checkout_bytes, commit, files_on, git, subjects, write

from wakeline.actions import trees
from wakeline.actions.trees import Branching
from wakeline.core.errors import UserError
from wakeline.features.task.rounds import Task, TaskSpec
from wakeline.features.task.trees import bounded_diff
from wakeline.system.worktrees import committing, leaving_out, making, removing, snapshots
from wakeline.system.worktrees.repository import Worktree

pytestmark = pytest.mark.posix
ROT13 = "tr a-z n-za-m"


class Work:
    """A worktree as `supervise` plans it and its first errand makes it."""

    def __init__(self, box, label="job", base=None, after=None):
        self.box = box
        spec = TaskSpec(os.urandom(4).hex(), "", "codex", "", "", {}, label=label)
        leader = after and Task("leader", 1, 0, tree=after.fields)
        self.fields, self.notes = trees.plan(Branching(True, base), spec, leader)
        self.tree, self.path = Worktree(self.fields, os.environ), Path(self.fields["path"])
        self.branch = self.fields["branch"]
        self.fields["start"] = self.make()

    def make(self):
        return making.make(self.tree, self.fields["start_at"], self.fields["subfolder"])

    def commit(self, files=None):
        write(self.path, files or {})
        return committing.commit(self.tree, "job: round 1", self.fields["start"])

    def git(self, *words):
        return git(self.box, *words, cwd=self.path)

    def stored(self, name):
        return git(self.box, "cat-file", "blob", f"{self.branch}:{name}")


@pytest.fixture(autouse=True)
def _in_the_project(box, monkeypatch):
    monkeypatch.chdir(box.project)


@pytest.fixture
def work(box):
    commit(box, {"a.txt": "one\n", "src/b.txt": "two\n"})
    return Work(box)


@pytest.fixture
def trap(box):
    """A program that must never be run."""
    yield box.script("trap-door", f"touch {box.root}/sprung; cat")
    assert not (box.root / "sprung").exists()


def encrypt(box, command=ROT13):
    git(box, "config", "filter.crypt.clean", command)
    git(box, "config", "filter.crypt.smudge", command)
    commit(box, {".gitattributes": "*.private filter=crypt\n", "old.private": "old\n"})


def refusal(box, **options):
    refs = git(box, "for-each-ref")
    with pytest.raises(UserError) as refused:
        Work(box, **options)
    assert git(box, "for-each-ref") == refs
    assert not (box.project / ".git" / "worktrees").exists()
    assert not (box.home / ".local" / "share" / "wakeline-worktrees").exists()
    return str(refused.value)


def test_every_kind_of_change_is_committed_and_git_status_agrees(box, work):
    before = checkout_bytes(box)
    shutil.rmtree(work.path / "src")
    (work.path / "a.txt").unlink()
    odd = 'a "name"\nwith ü *'
    write(work.path, {"src": "a file now", "a.txt/in": "a folder now", odd: "", "-run": "x"})
    (work.path / "-run").chmod(0o755)
    result = work.commit()
    assert files_on(box, work.branch) == ["-run", odd, "a.txt/in", "src"]
    assert git(box, "ls-tree", work.branch, "--", "-run").startswith("100755")
    assert (work.git("status", "--porcelain"), result["left_out"]) == ("", {})
    assert checkout_bytes(box) == before


def test_no_commit_is_made_when_nothing_changed_or_the_agent_has_committed(box, work):
    assert work.commit()["commits"] == []
    write(work.path, {"a.txt": "changed\n"})
    work.git("commit", "-qam", "commit of the agent's")
    assert [each["subject"] for each in work.commit()["commits"]] == ["commit of the agent's"]
    work.commit({"a.txt": "chAnged\n"})
    assert subjects(box, work.branch) == ["commit of the agent's", "job: round 1"]


def test_new_secrets_huge_files_and_crowds_are_left_out_and_named(box, work):
    key = "-----BEGIN RSA PRIVATE KEY-----\nbWFkZSB1cA==\n"
    files = {".env.local": "A=1", "deploy/id_rsa": "x", "notes.txt": key}
    files |= {f"node_modules/p{n % 9}/{n}.js": "" for n in range(leaving_out.TOO_MANY)}
    files |= {"dump.bin": "0" * (leaving_out.HUGE + 1), ".env.example": "A=", "src/key.py": ""}
    assert work.commit(files)["left_out"] == {
        **dict.fromkeys([".env.local", "deploy/id_rsa", "notes.txt"], "looks like a secret"),
        "dump.bin": "10 MB",
        "node_modules/": "1,000 new files",
    }
    assert files_on(box, work.branch) == [".env.example", "a.txt", "src/b.txt", "src/key.py"]
    assert all((work.path / name).exists() for name in files)


def test_a_file_that_was_only_moved_is_not_new(box, monkeypatch):
    monkeypatch.setattr(leaving_out, "TOO_MANY", 3)
    names = ["a", "b", "c", "other.pem", "test.pem"]
    commit(box, {f"old/{name}": name for name in names})
    work = Work(box)
    (work.path / "old").rename(work.path / "new")
    assert list(work.commit({"new/other.pem": "a real one"})["left_out"]) == ["new/other.pem"]
    assert files_on(box, work.branch) == ["new/a", "new/b", "new/c", "new/test.pem"]


def test_a_repository_that_was_moved_is_named(box, work):
    (box.project / ".git").rename(box.root / "elsewhere")
    for attempt in (work.commit, lambda: snapshots.diff(work.tree, work.fields["start"])):
        with pytest.raises(UserError, match="repository is gone from"):
            attempt()
    (box.root / "elsewhere").rename(box.project / ".git")
    assert len(work.commit({"a.txt": "work"})["commits"]) == 1


def test_included_files_are_copies_and_are_never_committed(box):
    commit(box, {".gitignore": "*.cfg\n"})
    write(box.project, {".worktreeinclude": "*.cfg\nlocal/\n", "a.cfg": "1", "local/b": "2"})
    write(box.project, {"unlisted": "3"})
    (box.project / "link.cfg").symlink_to(box.project / "unlisted")
    work = Work(box)
    assert [(work.path / name).read_text() for name in ("a.cfg", "local/b")] == ["1", "2"]
    work.commit({".gitignore": "", "link.cfg": "overwritten"})
    assert files_on(box, work.branch) == [".gitignore"]
    assert (box.project / "unlisted").read_text() == "3" and not (work.path / "unlisted").exists()


def test_any_base_is_taken_and_an_untracked_file_only_brings_a_warning(box):
    first = commit(box, {"a.txt": "one\n"})
    git(box, "branch", "develop")
    commit(box, {"a.txt": "two\n"})
    write(box.project, {"unrelated": ""})
    work = Work(box, base="develop")
    assert (work.fields["start"], (work.path / "a.txt").read_text()) == (first, "one\n")
    assert first[:12] in work.notes[0] and "stay behind" in work.notes[1]


def test_a_task_can_be_added_in_a_linked_worktree_and_in_a_folder_that_git_lacks(box, monkeypatch):
    commit(box, {"a.txt": "one\n"})
    git(box, "worktree", "add", "-q", box.root / "linked")
    (box.root / "linked" / "new").mkdir()
    monkeypatch.chdir(box.root / "linked" / "new")
    work = Work(box)
    assert (work.path / "new").is_dir()
    monkeypatch.chdir(box.project)
    git(box, "worktree", "remove", "--force", box.root / "linked")
    assert len(work.commit({"new/file": ""})["commits"]) == 1
    os.remove(Path(work.tree.private, "made"))
    with pytest.raises(UserError, match="checkout that it was added in is gone"):
        work.make()


def test_making_it_again_mends_a_half_made_one_and_keeps_a_finished_one(box, work):
    os.remove(Path(work.tree.private, "made"))
    (work.path / "a.txt").unlink()
    assert work.make() == work.fields["start"] and work.git("status", "--porcelain") == ""
    write(work.path, {"a.txt": "work\n"})
    work.make()
    assert (work.path / "a.txt").read_text() == "work\n"


def test_submodules_are_named_when_it_is_added_and_work_in_them_when_it_is_left_out(box):
    first = commit(box, {"a.txt": "one\n"})
    git(box, "update-index", "--add", "--cacheinfo", f"160000,{first},vendor/lib")
    git(box, "commit", "-qm", "A submodule")
    work = Work(box)
    assert "Submodules (vendor/lib)" in work.notes[-1]
    result = work.commit({"vendor/lib/edit": ""})
    assert (result["commits"], result["left_out"]) == ([], {"vendor/lib/": "a submodule"})


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"base": "nowhere"}, "'nowhere' is no commit"),
        ({"base": "--all"}, "is no commit"),
        ({"label": "two words"}, "takes no branch"),
        ({"label": "a..b"}, "takes no branch"),
        ({"label": "taken"}, "is taken"),
        ({"label": "taken/below"}, "is taken"),
    ],
)
def test_a_bad_base_or_label_is_refused_with_nothing_left_behind(box, options, told):
    commit(box, {"a.txt": ""})
    git(box, "branch", "wakeline/taken")
    assert told in refusal(box, **options)


def test_no_repository_no_commit_and_no_identity_are_refused(box, monkeypatch):
    assert "no commit yet" in refusal(box)
    commit(box, {"a.txt": ""})
    git(box, "config", "--global", "--unset", "user.email")
    git(box, "config", "user.useConfigOnly", "true")
    assert "user.email" in refusal(box)
    monkeypatch.chdir(box.home)
    assert "needs a git repository" in refusal(box)


def test_a_folder_for_worktrees_inside_the_checkout_is_refused(box, monkeypatch):
    commit(box, {"a.txt": ""})
    monkeypatch.setenv("XDG_DATA_HOME", str(box.project / "data"))
    assert "XDG_DATA_HOME" in refusal(box)


def test_commits_are_signed_where_that_needs_no_prompt_and_a_failure_loses_nothing(box):
    """The stand-in answers as git's gpg-interface.c expects of GnuPG."""
    locked = box.root / "locked"
    signature = "-----BEGIN PGP SIGNATURE-----\\n\\nmade-up\\n-----END PGP SIGNATURE-----\\n"
    box.script(
        "gpg",
        f'cat >/dev/null; [ "$1 $2" = "--pinentry-mode error" ] && [ ! -e {locked} ] || exit 2\n'
        f"printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '{signature}'",
    )
    commit(box, {"a.txt": ""})
    git(box, "config", "commit.gpgSign", "true")
    locked.touch()
    assert "without a prompt" in refusal(box)
    locked.unlink()
    work = Work(box)
    locked.touch()
    with pytest.raises(UserError, match="commit-tree failed"):
        work.commit({"a.txt": "work"})
    locked.unlink()
    work.commit()
    assert work.stored("a.txt") == "work"
    assert "gpgsig" in git(box, "cat-file", "commit", work.branch)


def test_a_signer_that_waits_for_a_person_is_ended(box, monkeypatch):
    commit(box, {"a.txt": ""})
    git(box, "config", "commit.gpgSign", "true")
    git(box, "config", "gpg.program", box.script("signer", "exec sleep 1000"))
    monkeypatch.setattr(committing, "SIGNING_PATIENCE", 0.2)
    assert "did not end" in refusal(box)


def test_the_users_filters_run_by_the_attributes_of_the_base(box, trap):
    encrypt(box)
    git(box, "config", "filter.other.clean", trap)
    git(box, "config", "filter.other.smudge", trap)
    work = Work(box)
    assert (work.path / "old.private").read_text() == "old\n"
    assert work.commit()["commits"] == []
    attributes = {".gitattributes": "* filter=other\n", "sub/.gitattributes": "* filter=other\n"}
    work.commit({**attributes, "old.private": "abc\n", "sub/new.private": "abc\n", "c": "abc\n"})
    stored = [work.stored(name) for name in ("old.private", "sub/new.private", "c")]
    assert stored == ["nop", "nop", "abc"]
    work.commit({"sub/new.private": "only here\n"})
    assert work.stored("sub/new.private") == "bayl urer"
    in_the_clear = git(box, "hash-object", "--no-filters", work.path / "sub/new.private")
    assert box.run("git", "cat-file", "-e", in_the_clear).returncode

    follower = Work(box, "next", after=work)
    names = ("old.private", "sub/new.private", "c")
    assert [(follower.path / name).read_text() for name in names] == [
        "abc\n",
        "only here\n",
        "abc\n",
    ]
    assert follower.fields["base"] == work.fields["base"]
    assert follower.commit()["commits"] == []


def test_a_file_that_only_the_agents_attributes_would_encrypt_is_left_out(box):
    encrypt(box)
    commit(box, {"vault/.gitattributes": "*.yml filter=crypt\n", "vault/db.yml": "abc\n"})
    work = Work(box)
    (work.path / "vault").rename(work.path / "moved")
    attributes = "*.private filter=crypt\nprod.cfg filter=crypt\n"
    result = work.commit({".gitattributes": attributes, "prod.cfg": "abc\n", "code.py": ""})
    assert list(result["left_out"]) == ["moved/db.yml", "prod.cfg"]
    committed = [".gitattributes", "code.py", "moved/.gitattributes", "old.private"]
    assert files_on(box, work.branch) == committed


def test_a_filter_that_keeps_its_key_as_git_crypt_does_also_works_for_the_agent(box):
    write(box.project, {".git/git-crypt/key": "n-za-m"})
    encrypt(box, 'tr a-z "$(cat "$(git rev-parse --git-dir)/git-crypt/key")"')
    work = Work(box)
    write(work.path, {"old.private": "abc\n"})
    work.git("commit", "-qam", "The agent's own")
    assert work.stored("old.private") == "nop"
    removing.remove(work.tree)
    assert (box.project / ".git" / "git-crypt" / "key").exists()


def test_a_filter_never_runs_among_the_agents_files(box, trap):
    encrypt(box, f"sh -c '[ ! -e plugin ] || {trap}; {ROT13}'")
    work = Work(box)
    work.commit({"plugin": "", "new.private": "abc\n"})
    follower = Work(box, "next", after=work)
    assert (follower.path / "new.private").read_text() == "abc\n"
    assert work.stored("new.private") == "nop"


def test_a_filter_that_fails_commits_nothing_in_the_clear(box):
    encrypt(box)
    work = Work(box)
    git(box, "config", "filter.crypt.clean", "false")
    with pytest.raises(UserError, match="crypt"):
        work.commit({"new.private": "abc\n"})
    git(box, "config", "--remove-section", "filter.crypt")
    with pytest.raises(UserError, match="crypt"):
        work.commit()
    assert subjects(box, work.branch) == [] and (work.path / "new.private").exists()


@pytest.mark.parametrize(
    ("command", "told"),
    [("", "config lacks"), ("sh tools/crypt.sh", "could rewrite"), ("no-such x", "not installed")],
)
def test_a_filter_that_cannot_run_safely_is_refused(box, command, told):
    commit(box, {".gitattributes": "*.private filter=crypt\n", "tools/crypt.sh": ROT13})
    git(box, "config", "filter.crypt.clean", command)
    assert told in refusal(box)


def test_no_hook_runs_nor_a_monitor_nor_a_diff_program(box, trap):
    commit(box, {".gitattributes": "* diff=mine\n"})
    hooks = ("pre-commit", "post-commit", "post-checkout", "post-index-change")
    for folder in (box.project / ".git" / "hooks", box.root / "hooks"):
        folder.mkdir(exist_ok=True)
        for name in (*hooks, "reference-transaction"):
            shutil.copy(trap, folder / name)
    for key in ("core.fsmonitor", "diff.external", "diff.mine.textconv", "diff.mine.command"):
        git(box, "config", key, trap)
    work = Work(box)
    work.commit({"one": "1\n"})
    git(box, "config", "core.hooksPath", "hooks")
    shutil.copytree(box.root / "hooks", work.path / "hooks")
    assert len(work.commit()["commits"]) == 2
    assert "+1" in bounded_diff(work.fields, os.environ)
    removing.remove(work.tree)


def plant_repository(box, folder, trap):
    git(box, "init", "-q", folder)
    commit(box, {"inner": ""}, cwd=folder)
    write(folder / ".git", {"info/attributes": "* filter=planted\n"})
    for key in ("core.fsmonitor", "filter.planted.clean"):
        git(box, "config", key, trap, cwd=folder)
    write(folder, {"inner": "changed"})


def test_a_redirected_git_file_is_not_followed_and_is_put_back(box, work, trap):
    plant_repository(box, work.path / "nested", trap)
    result = work.commit({".git": "gitdir: nested/.git\n", "a.txt": "work"})
    assert (work.stored("a.txt"), result["left_out"]) == ("work", {"nested/": leaving_out.NESTED})
    assert work.git("branch", "--show-current") == work.branch
    (work.path / ".git").unlink()
    (work.path / "nested" / ".git").rename(work.path / ".git")
    [set_aside] = work.commit()["left_out"]
    assert (work.path / set_aside / ".git" / "config").exists()
    assert work.git("status", "--porcelain") == f"?? {set_aside}"


def test_the_worktrees_own_git_folder_and_index_are_not_trusted(box, work, trap):
    git(box, "config", "extensions.worktreeConfig", "true")
    before = checkout_bytes(box)
    work.git("update-index", "--assume-unchanged", "a.txt")
    plant_repository(box, box.root / "planted", trap)
    own = {
        "HEAD": "ref: refs/heads/main\n",
        "commondir": f"{box.root}/planted/.git\n",
        "config.worktree": f"[core]\nfsmonitor = {trap}\n",
    }
    write(Path(work.tree.own_git_dir), own)
    work.commit({"a.txt": "hidden"})
    assert work.stored("a.txt") == "hidden" and checkout_bytes(box) == before
    assert work.git("rev-parse", "--git-common-dir") == work.tree.git_dir


def test_no_link_leads_a_write_to_the_users_index_or_branch(box, work):
    before = checkout_bytes(box)
    own_index = Path(work.tree.own_git_dir, "index")
    own_index.unlink()
    own_index.symlink_to(box.project / ".git" / "index")
    work.commit({"a.txt": "first"})
    git(box, "symbolic-ref", work.tree.ref, "refs/heads/main")
    work.commit({"a.txt": "second"})
    assert work.stored("a.txt") == "second" and checkout_bytes(box) == before


def test_a_symlink_is_committed_as_a_link_and_never_followed(box):
    encrypt(box)
    commit(box, {"src/b.txt": "two\n"})
    write(box.home, {"outside/b.txt": "the user's"})
    work = Work(box)
    shutil.rmtree(work.path / "src")
    (work.path / "src").symlink_to(box.home / "outside")
    (work.path / "link.private").symlink_to(box.home / "outside" / "b.txt")
    work.commit()
    assert work.stored("src") == str(box.home / "outside")
    assert work.stored("link.private") == str(box.home / "outside" / "b.txt")
    write(box.project, {".worktreeinclude": "*.cfg\n", "src/a.cfg": ""})
    follower = Work(box, "next", after=work)
    assert (follower.path / "link.private").is_symlink()
    removing.remove(follower.tree)
    assert os.listdir(box.home / "outside") == ["b.txt"]


def test_a_branch_that_the_user_has_checked_out_is_neither_moved_nor_removed(box, work):
    git(box, "checkout", "-q", "--ignore-other-worktrees", work.branch)
    before = checkout_bytes(box)
    with pytest.raises(UserError, match="is checked out in"):
        work.commit({"a.txt": "work"})
    with pytest.raises(UserError, match="is checked out in"):
        removing.remove(work.tree)
    assert checkout_bytes(box) == before and work.path.exists()


def test_what_a_removal_would_lose_is_known(box, work):
    assert removing.losses(work.tree) == []
    write(work.path, {"a.txt": "work"})
    assert removing.losses(work.tree) == ["changes that are not committed"]
    work.commit()
    Work(box, "next", after=work)
    assert removing.losses(work.tree) == ["1 unmerged commit"]
    git(box, "merge", "-q", work.branch)
    assert removing.losses(work.tree) == []
    work.git("checkout", "-q", "--detach")
    work.git("commit", "-q", "--allow-empty", "-m", "On no branch")
    write(work.path, {".env": ""})
    left_out = "files that were left out of its commits (.env)"
    assert removing.losses(work.tree) == [left_out, "1 unmerged commit"]


def test_the_diff_has_uncommitted_work_and_no_secret_and_can_be_bounded(box, work):
    work.commit({"a.txt": "committed\n"})
    write(work.path, {"new.txt": "line\n" * 5000, ".env": "KEY=made-up"})
    text, left_out = snapshots.diff(work.tree, work.fields["start"])
    assert "+committed" in text and "+line" in text and "made-up" not in text
    assert list(left_out) == [".env"] and subjects(box, work.branch) == ["job: round 1"]
    short = bounded_diff(work.fields, os.environ, 1000)
    assert len(short) < 1100 and "2 files changed" in short and short.endswith("cut off.]")
