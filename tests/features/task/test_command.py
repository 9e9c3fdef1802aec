"""What `supervise` refuses, and the parts that need no real host."""

import subprocess

import pytest
from harness.box import WAKELINE

from wakeline.keeper import check
from wakeline.system import git, paths

pytestmark = pytest.mark.posix
COMMIT = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm x"


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        ([], 2, "Give one prompt"),
        (["--", "--model", "x"], 2, "Give one prompt"),
        ([" \n"], 1, "prompt is empty"),
        (["-"], 1, "prompt is empty"),
        (["--prompt-file", "missing"], 2, "missing"),
        (["--prompt-file", "wide"], 1, "not UTF-8"),
        (["--prompt-file", "/dev/zero"], 1, "at most"),
        (["Go.", "--once", "--forever"], 2, "only one of"),
        (["Go.", "--until", ""], 2, "--until is empty"),
        (["Go.", "--deadline", "90"], 2, "such as 8h"),
        (["Go.", "--deadline", "2001-01-01T00:00:00Z"], 1, "has passed"),
        (["Go.", "--session", "nosuch"], 1, "No session"),
        (["Go.", "--host", "codex"], 1, "codex is missing"),
        (["Go.", "--", "--continue"], 1, "cannot take --continue"),
        (["Go.", "--", "more words"], 1, "is no flag"),
        (["Go.", "--", "--settings", '{"env": {"MY_TOKEN": "x"}}'], 1, "secret"),
        (["--status"], 1, "has no task"),
        (["--stop", "--force-stop"], 2, "do not go together"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(box, args, code, words):
    box.script("claude", "exit 9")
    (box.project / "wide").write_text("Go.", encoding="utf-16")
    done = box.wakeline("supervise", *args, check=False)
    assert (done.returncode, words in done.stderr) == (code, True), done.stderr
    assert box.processes() == []


def test_a_sandboxed_shell_cannot_start_a_task(box):
    box.script("claude", "exit 9")
    env = {"CODEX_THREAD_ID": "some-thread"}
    done = box.wakeline("supervise", "Go.", "--until", "true", env=env, check=False)
    assert (done.returncode, "own terminal" in done.stderr) == (1, True)
    assert box.wakes(all=True) == []


def test_a_prompt_pipe_that_stays_silent_is_given_up_on(box):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with box.spawn(WAKELINE, "supervise", "-", **pipes) as process:
        assert process.wait(60) == 1
        assert b"silent" in process.stderr.read()


def test_a_host_that_exits_0_without_doing_anything_is_no_success(box):
    box.script("claude", "cat >/dev/null; echo 'API Error: Rate limit reached'")
    done = box.wakeline("supervise", "Go.", "--once", "--fg", check=False)
    assert (done.returncode, done.stdout) == (3, "")


def test_a_check_that_floods_and_hangs_is_cut_short(box):
    paths.folder("keepers", "check")
    command = "head -c 20000000 /dev/zero; echo the-end; sleep 600 & sleep 600"
    spec = {"command": command, "env": box.env, "cwd": box.project, "timeout": 5}
    result = check.keep("check", spec)
    assert (result["timeout"], len(result["output"])) == (5, check.KEPT)
    box.wait_quiet()


def test_the_diffstat_counts_commits_and_edits_and_runs_nothing_that_the_repository_names(box):
    def run(script):
        assert box.run("sh", "-ec", script).returncode == 0

    run(f"printf '1\\n2\\n' > a; echo same > same; echo '* filter=f' > .gitattributes; {COMMIT}")
    base = git.base(box.project, box.env)
    run(f"git checkout -qb night; echo 1 > b; {COMMIT}; echo 3 > a; echo > new; touch same")
    run("git config filter.f.clean 'touch ../ran; cat'; git config filter.f.required true")
    run("git config core.fsmonitor 'touch ../ran'")
    counts = {"files": 2, "insertions": 2, "deletions": 2, "untracked": 1}
    assert git.changes(box.project, box.env, base) == {"branch": "night", **counts}
    assert not (box.root / "ran").exists()
    assert git.base(box.home, box.env) == ""


@pytest.mark.parametrize("name", ["a=b", "a\\377", "a\\013b", "a.b-c_d"])
def test_the_diffstat_runs_no_filter_whatever_its_name(box, name):
    script = f"""echo 1 > a; {COMMIT}; echo 2 > a; name=$(printf '{name}')
        echo "a filter=$name" > .gitattributes; git config "filter.$name.clean" 'touch ../ran; cat'
    """
    box.run("sh", "-ec", script)
    git.changes(box.project, box.env, "HEAD")
    assert not (box.root / "ran").exists()
    box.run("git", "diff")
    assert (box.root / "ran").exists()


def test_the_diffstat_fetches_no_missing_object(box):
    script = f"""echo 1 > a; {COMMIT}; rm .git/objects/$(git rev-parse :a | sed 's|..|&/|')
        echo 2 > a; git config remote.r.promisor true; git config remote.r.url .
        git config remote.r.uploadpack 'touch ../ran; false'
    """
    box.run("sh", "-ec", script)
    assert git.changes(box.project, box.env, "HEAD") == {}
    assert not (box.root / "ran").exists()


def test_a_task_that_has_not_started_takes_no_message(codex, box):
    box.wakeline("disable")
    box.wakeline("supervise", "--host", "codex", "--label", "late", "Work.")
    assert (
        box.json("send", "--session", "late", "Hi.", check=False)["error"]["code"] == "not_started"
    )
    assert [wake["kind"] for wake in box.wakes()] == ["task"]
