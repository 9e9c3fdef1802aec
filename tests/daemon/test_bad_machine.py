"""A machine in a bad state never harms a host, and what is wrong is named."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest
from harness.records import limited_session

import wakeline
from wakeline.hosts.kit.fakes import Limit, Say
from wakeline.ipc import keepers
from wakeline.system import processes

LOCKED_TRIES = int(os.environ.get("WAKELINE_LOCKED_TRIES", 1))  # up to ten seconds each
HOOK_INPUT = {"session_id": "s1", "hook_event_name": "Stop", "transcript_path": "/nowhere.jsonl"}


@pytest.fixture
def waiting(box):
    """A daemon with one limit wake that is an hour away."""
    limited_session()
    box.wakeline("enable")
    return box.wait_wake(kind="limit", state="waiting")


@pytest.fixture
def small_disk(box):
    """The state folder on a disk of its own. Returns a function that remounts it."""

    def mount(*arguments):
        return subprocess.run(["mount", *arguments, box.state], capture_output=True).returncode == 0

    box.state.mkdir(exist_ok=True)
    if sys.platform != "linux" or not mount("-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs"):
        pytest.skip("mounting a disk needs Linux and the namespace that scripts/check makes")
    yield lambda options: mount("-o", f"remount,{options}")
    box.end_processes()
    subprocess.run(["umount", "-l", box.state], check=True)


def hook(box, payload=HOOK_INPUT, *arguments):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return box.wakeline("hook", *(arguments or ["claude"]), input=text, check=False)


def log(box):
    with contextlib.suppress(OSError):
        return (box.state / "daemon.log").read_text("utf-8")
    return ""


def doctor(box):
    done = box.wakeline("doctor", check=False)
    assert done.returncode == 1
    return done.stdout


@pytest.mark.parametrize(
    "garbage",
    [
        "",
        "not json",
        "[]",
        "null",
        "[" * 10_000,
        '{"session_id": 7}',
        json.dumps({**HOOK_INPUT, "session_id": "../x"}),
    ],
    ids=range(7),
)
def test_garbage_on_a_hooks_stdin_is_named_and_harmless(box, garbage):
    done = hook(box, garbage)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("wakeline hook: ignored")


@pytest.mark.parametrize("arguments", [["nobody"], ["--help"], ["claude", "--state-dir"]])
def test_a_hook_never_exits_2_for_bad_usage(box, arguments):
    assert hook(box, HOOK_INPUT, *arguments).returncode == 0


def damage_store(box):
    # A kill in mid-write leaves a journal, which SQLite would play back over the damage.
    (box.state / "wakeline.db-journal").unlink(missing_ok=True)
    damage = b"not a database " * 1000
    (box.state / "wakeline.db").write_bytes(damage)
    return damage


def test_a_damaged_store_is_set_aside_whole_and_limits_are_found_again(box, waiting):
    box.kill_daemon()
    damage = damage_store(box)
    assert "wakeline start" in box.wakeline("status", check=False).stderr
    assert "wakeline.db" in doctor(box)

    assert hook(box).returncode == 0
    [kept] = box.wait(lambda: list(box.state.glob("wakeline.db.damaged-*")))
    assert box.wait_wake(kind="limit", state="waiting")["session_id"] == waiting["session_id"]
    assert kept.read_bytes() == damage
    assert kept.name in box.wakeline("history").stdout
    assert kept.name in box.wakeline("status").stdout
    assert kept.name in box.wakeline("doctor", check=False).stdout
    kept.unlink()
    assert "damaged" not in box.wakeline("status").stdout


@pytest.mark.parametrize(
    ("before", "after"), [("disable", ""), ("", "disable"), ("disable", "enable")]
)
def test_the_switch_outlives_a_damaged_store(box, waiting, before, after):
    if before:
        box.wakeline(before)
    box.end_processes()
    damage_store(box)
    (box.state / "daemon.starting").unlink(missing_ok=True)
    box.wakeline(after) if after else hook(box)
    box.wait(lambda: list(box.state.glob("wakeline.db.damaged-*")))
    assert box.json("status")["enabled"] is (after == "enable")


def test_a_newer_store_is_left_as_it_is(box, waiting):
    box.kill_daemon()
    with contextlib.closing(sqlite3.connect(box.state / "wakeline.db")) as db:
        db.execute("PRAGMA user_version = 999")
    before = (box.state / "wakeline.db").read_bytes()
    assert hook(box).returncode == 0
    box.wait(lambda: "newer wakeline" in log(box))
    box.wait_quiet()
    assert "wakeline update" in box.wakeline("cancel", "--all", check=False).stderr
    assert "wakeline update" in doctor(box)
    assert (box.state / "wakeline.db").read_bytes() == before


def test_a_locked_store_delays_a_wake_and_loses_nothing(codex, box):
    box.wakeline("enable")
    codex.model.push(Limit(1), Say("Carried on."))
    with contextlib.closing(sqlite3.connect(box.state / "wakeline.db", timeout=30)) as db:
        db.execute("BEGIN EXCLUSIVE")
        session = codex.run("Begin.")
        assert "Another process holds it" in box.wakeline("status", check=False).stderr
        box.wait(lambda: log(box).count("database is locked") >= LOCKED_TRIES, 120)
    codex.wait_woken(session)
    box.wait_quiet()
    assert len(codex.woken()) == 1


@pytest.mark.posix
def test_a_full_disk_delays_a_wake_and_loses_nothing(small_disk, codex, box):
    box.wakeline("enable")
    box.wait_quiet()
    with contextlib.suppress(OSError):
        (box.state / "ballast").write_bytes(bytes(4 * 2**20))
    codex.model.push(Say("Unharmed."), Limit(1), Say("Carried on."))
    run = codex.start("Begin.")
    assert run.wait() == 0 and "Unharmed." in run.output()
    session = codex.run("Go on.")
    assert "Free some space" in doctor(box)

    (box.state / "ballast").unlink()
    box.wakeline("enable")
    codex.wait_woken(session)
    box.wait_quiet()
    assert len(codex.woken()) == 1


@pytest.mark.posix
def test_a_read_only_state_folder_harms_no_host(small_disk, host, box):
    box.wakeline("enable")
    box.wait_quiet()
    assert small_disk("ro")
    host.model.push(Say("Unharmed."))
    run = host.start("Begin.")
    assert run.wait() == 0 and "Unharmed." in run.output()
    assert box.wakes() == []
    assert "may write" in box.wakeline("disable", check=False).stderr
    assert str(box.state) in doctor(box)


@pytest.mark.posix  # Windows does not delete open files
def test_a_daemon_whose_state_folder_was_deleted_gives_way(box, waiting):
    old = psutil.Process(box.daemon_pid())
    box.state.rename(box.root / "deleted")  # in one step, as the daemon may be writing there
    box.wait(lambda: old not in box.processes())
    limited_session()
    box.wakeline("enable")
    box.wait(lambda: len(box.wakes(state="waiting")) == 2)


def test_a_reused_pid_is_never_signalled(box):
    bystander = box.spawn(sys.executable, "-c", "input()", stdin=subprocess.PIPE)
    Path(keepers.path("old")).mkdir(parents=True)
    child = {"pid": bystander.pid, "born": processes.birth(os.getpid())}
    Path(keepers.path("old", "child.json")).write_text(json.dumps(child))
    keepers.stop("old")
    assert not keepers.child_lives("old")
    bystander.communicate(b"still here\n")
    assert bystander.returncode == 0


def test_a_session_file_with_a_reused_pid_is_not_taken_for_an_open_session(box):
    from wakeline.hosts.claude import observe

    entry = {"pid": os.getpid(), "sessionId": "s1", "procStart": "1", "startedAt": 1000}
    (box.home / "sessions").mkdir()
    (box.home / "sessions" / f"{os.getpid()}.json").write_text(json.dumps(entry))
    assert list(observe.running(str(box.home))) == []


@pytest.mark.posix
def test_a_running_daemon_becomes_the_upgraded_one(box):
    venv = box.root / "venv"
    box.run(sys.executable, "-m", "venv", "--without-pip", venv)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copytree(Path(wakeline.__file__).parent, packages / "wakeline")
    command = [venv / "bin" / "python", "-m", "wakeline"]
    limited_session()
    box.run(*command, "enable")
    wake = box.wait_wake(state="waiting")

    with (packages / "wakeline" / "__init__.py").open("a") as package:
        package.write(
            f"import sys\nopen({str(box.tmp / 'loaded')!r}, 'a').write(str(sys.orig_argv))\n"
        )
    box.wakeline("enable")
    box.wait(
        lambda: (
            (box.tmp / "loaded").exists() and "wakeline.daemon" in (box.tmp / "loaded").read_text()
        )
    )
    box.wakeline("cancel", wake["id"])
    box.wait_quiet()


@pytest.mark.posix
def test_the_state_is_owner_only(box, waiting):
    hook(box, {**HOOK_INPUT, "hook_event_name": "SessionStart", "cwd": "/"})
    assert box.open_to_others() == []
    assert psutil.Process(box.daemon_pid()).net_connections("inet") == []


def test_many_hooks_at_once_start_one_daemon_and_lose_no_note(box, waiting):
    box.kill_daemon()
    hooks = [
        box.spawn(sys.executable, "-m", "wakeline", "hook", "claude", stdin=subprocess.PIPE)
        for _ in range(20)
    ]
    for number, process in enumerate(hooks):
        process.stdin.write(json.dumps({**HOOK_INPUT, "session_id": f"s{number}"}).encode())
        process.stdin.close()
    assert [process.wait() for process in hooks] == [0] * len(hooks)
    box.wait(lambda: not list((box.state / "inbox").iterdir()) and len(box.processes()) == 1)
    with contextlib.closing(sqlite3.connect(box.state / "wakeline.db")) as db:
        assert db.execute("SELECT count(*) FROM session WHERE host = 'claude'").fetchone() == (20,)
    assert "locked" not in log(box)
