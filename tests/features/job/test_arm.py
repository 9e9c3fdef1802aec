"""Conditions, from a person's shell."""

import os
import sys

import pytest

from wakeline.ipc import keepers
from wakeline.keeper._file_watch import FileWatch

SHOW = "import sys; text = open('state').read(); print(text); sys.exit(int(text[0]))"
FORK = (
    "import subprocess, sys, time\n"
    "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])\n"
    "open('pid', 'w').write(str(child.pid)); time.sleep(600)"
)


def put(box, text):
    (box.tmp / "draft").write_text(text)

    def replaced():
        try:
            return (box.tmp / "draft").replace(box.project / "state")
        except PermissionError:  # on Windows, while a check reads it
            return False

    box.wait(replaced)


def wait_for_checks(box, armed, more=2):
    count = keepers.progress(armed["id"]).get("checks", 0) + more
    box.wait(lambda: keepers.progress(armed["id"]).get("checks", 0) >= count, what="more checks")


def test_a_predicate_is_polled_and_shown_until_it_holds(desk, box):
    put(box, "1 pending")
    armed = desk.arm(SHOW, "--label", "ci")
    assert armed["job_id"] is None
    assert armed["first_check"]["exit_code"] == 1
    wait_for_checks(box, armed)
    [row] = box.wakes(kind="condition", due_at=None)
    assert row["checks"] >= 3
    assert (row["last_exit_code"], row["last_output"]) == (1, "1 pending\n")
    assert "the last gave exit code 1: 1 pending" in box.wakeline("status").stdout

    put(box, "0 green")
    assert desk.headline(armed) == 'Condition "ci": condition met.'
    assert desk.text(armed).endswith("0 green\n```")
    assert box.wakeline("logs", "--tail", "99").stdout.count("pending") == 1


def test_a_predicate_is_checked_once_however_soon_its_deadline(desk):
    needs = "import os; assert os.environ['WANTED'] and os.environ['WAKELINE_CONDITION_ID']"
    assert "condition met" in desk.headline(desk.arm(needs, "--timeout=1ms", env={"WANTED": "1"}))
    text = desk.text(desk.arm("exit(1)", "--timeout=1ms"))
    assert "deadline reached" in text.splitlines()[0]
    assert "Checks: 1, the last with exit code 1" in text


def test_changed_waits_for_other_output_whatever_the_exit_code(desk, box):
    put(box, "0 open")
    armed = desk.arm(SHOW, "--changed")
    wait_for_checks(box, armed)
    assert desk.wake(armed).due_at is None
    put(box, "8 merged")
    assert "the output changed" in desk.headline(armed)
    assert "8 merged" in desk.text(armed)


def test_fail_on_wakes_at_once(desk, box):
    put(box, "1")
    armed = desk.arm(SHOW, "--fail-on", "2", "--fail-on", "4")
    put(box, "4")
    assert desk.headline(armed).endswith("check failed with exit code 4.")


@pytest.mark.parametrize(
    ("argv", "why"),
    [
        (["no-such-program"], "not found"),
        ([sys.executable, "-c", "exit(127)"], "not found"),
        ([sys.executable, "-c", "exit(126)"], "not executable"),
    ],
)
def test_a_predicate_that_cannot_run_is_reported_at_once(desk, box, argv, why):
    said = box.wakeline("arm", "--session", desk.session, "--", *argv).stdout
    assert "could not start" in said
    assert why in said
    assert why in desk.headline(box.wakes()[0])


def test_a_hanging_check_loses_its_whole_group_and_cancel_ends_the_checking(desk, box):
    armed = desk.arm(FORK, "--check-timeout", "10s", "--poll-every", "1h")
    pid = desk.pid_in("pid")
    assert "killed at --check-timeout" in armed["first_check"]["output"]
    box.wait(lambda: not desk.lives(pid), what="the group's end")
    box.wakeline("cancel", armed["id"])
    box.wait_quiet()
    assert "stopped by wakeline" in box.wakes(all=True)[0]["outcome"]


def test_a_check_dies_with_its_keeper(desk, box):
    first_is_quick = "import os\nif not os.path.exists('go'): exit(1)\n"
    armed = desk.arm(first_is_quick + FORK, "--check-timeout", "1h")
    keeper = box.wait(lambda: keepers.progress(armed["id"]))["pid"]
    (box.project / "go").touch()
    pid = desk.pid_in("pid")
    desk.kill(keeper)
    box.wait(lambda: not desk.lives(pid), what="the group's end")
    assert "keeper lost" in desk.headline(armed)


def test_a_file_and_a_new_line_in_one_are_waited_for(desk, box):
    log = box.project / "server.log"
    log.write_text("ready, but that was yesterday\n")
    line = desk.start("arm", "--poll-every=50ms", "--file", "server.log", "--match", "^ready")
    file = desk.start("arm", "--poll-every=50ms", "--file", "out/done")
    assert line["first_check"]["exit_code"] == file["first_check"]["exit_code"] == 1
    with log.open("a") as writer:
        writer.write("ready on port 80\n")
    (box.project / "out" / "done").mkdir(parents=True)
    assert desk.text(line).endswith("```text\nready on port 80\n```")
    assert "condition met" in desk.headline(file)


class Watched:
    def __init__(self, path, match="^ready$", patience=30):
        self.path = path
        path.write_bytes(b"ready\nold\n")
        since = [path.stat().st_ino, path.stat().st_size]
        work = {"cwd": "", "file": str(path), "match": match, "check_timeout": patience}
        self._watch = FileWatch({**work, "since": since})
        assert not self.met()

    def add(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def check(self):
        return self._watch.check()[0]

    def met(self):
        return self.check()["exit_code"] == 0


@pytest.mark.parametrize("line", [b"ready\r\n", b"\x1b[32mready\x1b[0m\n", b"\xff\nready\n"])
def test_a_line_counts_once_it_is_whole_however_it_is_dressed(box, line):
    log = Watched(box.tmp / "log")
    log.add(line[:-1])
    assert not log.met()
    log.add(b"\n")
    assert log.met()


@pytest.mark.parametrize("content", [b"ready\n", b"ready\n" + b"more\n" * 50])
@pytest.mark.parametrize("how", ["renamed", "emptied"])
def test_a_line_is_found_after_rotation(box, how, content):
    log = Watched(box.tmp / "log")
    if how == "renamed":
        log.path.rename(box.tmp / "log.1")
        assert not log.met()
    else:
        content = b"new\n" + content
    log.path.write_bytes(content)
    assert log.met()


@pytest.mark.posix
def test_the_last_line_before_a_rotation_is_not_missed(box):
    log = Watched(box.tmp / "log")
    log.add(b"ready\n")
    log.path.rename(box.tmp / "log.1")
    log.path.touch()
    assert log.met()


@pytest.mark.posix
def test_neither_a_slow_pattern_nor_a_pipe_hangs_the_watch(box):
    log = Watched(box.tmp / "log", "(a+)+$", patience=0.5)
    log.add(b"a" * 80 + b"b\n")
    assert "--check-timeout" in log.check()["output"]
    log.path.unlink()
    os.mkfifo(log.path)
    assert "not a regular file" in log.check()["error"]
