"""What macOS does differently, simulated. docs/platforms.md has the source of each behaviour."""

import json
import os
import plistlib
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from harness.box import WAKELINE
from harness.mcp_client import closed_session

import wakeline
from wakeline.actions import sandbox_requests
from wakeline.core.model import Session
from wakeline.hosts.codex import commands, observe
from wakeline.hosts.kit.fakes import Limit, Say
from wakeline.hosts.opencode import holders, hook, registry
from wakeline.ipc import doorbell, requests
from wakeline.keeper import _frames
from wakeline.setup import own_checks, service
from wakeline.system import platforms, processes, services
from wakeline.system.services import launchd

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it simulates macOS on Linux")

# Each of these is run in a process before wakeline is.
REFUSING = """
import errno, os, sys
def refuse(event, arguments):
    if event in ("open", "os.scandir", "os.listdir") and {condition}:
        raise OSError(errno.EPERM, "Operation not permitted")
sys.addaudithook(refuse)
"""
NO_DOCUMENTS = REFUSING.format(condition="'/Documents' in str(arguments[0])")
NO_FIFOS = REFUSING.format(condition="str(arguments[0]).endswith('.fifo')")
NO_PROCESS_LIST = REFUSING.format(condition="event == 'os.listdir' and arguments[0] == b'/proc'")
NO_ENVIRONMENTS = "import psutil; psutil.Process.environ = lambda process: {}"
ALWAYS_READABLE = "import select; select.select = lambda read, *_: (read, [], [])"


def python(first, module):
    code = f"{first}\nimport runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [sys.executable, "-c", code]


@pytest.fixture(autouse=True)
def portable(box):
    box.make_portable()


@pytest.fixture
def launchctl(box, monkeypatch):
    """A launchd that refuses what it starts ~/Documents, and is slow to let an agent go."""
    monkeypatch.setattr(launchd, "account_home", Path.home)
    box.program(
        "launchctl",
        f"""if True:
        import pathlib, plistlib, subprocess, sys
        leaving = pathlib.Path({str(box.tmp / "leaving")!r})
        with open({str(box.tmp / "calls")!r}, "a") as log:
            print(*sys.argv[1:], file=log)
        if sys.argv[1] == "bootout" and sys.argv[2].endswith("daemon"):
            leaving.write_text("..")
        if sys.argv[1] == "bootstrap":
            if leaving.exists() and leaving.read_text():
                leaving.write_text(leaving.read_text()[1:])
                print("Bootstrap failed: 5: Input/output error", file=sys.stderr)
                sys.exit(5)
            agent = plistlib.loads(pathlib.Path(sys.argv[3]).read_bytes())
            if "StandardOutPath" in agent:
                assert agent["ProgramArguments"][3] == "wakeline.system.private_folders"
                command = {python(NO_DOCUMENTS, "wakeline.system.private_folders")!r}
                with open(agent["StandardOutPath"], "w") as output:
                    command += agent["ProgramArguments"][4:]
                    subprocess.run(command, stdout=output, env=agent["EnvironmentVariables"])
        """,
    )
    return lambda: [line.split()[0] for line in (box.tmp / "calls").read_text().splitlines()]


def start_service(box, first="", **options):
    """Start the daemon as launchd would, on a wake that keeps it running."""
    box.wakeline("send", "--session", closed_session(box), "--in", "1d", "Later.")
    box.kill_daemon()
    daemon = box.spawn(*python(first, "wakeline.daemon"), "--service", **options)
    box.wait(lambda: doorbell.daemon_pid() == daemon.pid)
    return daemon


def install_released_plist():
    agent = plistlib.loads(launchd.render(services.command()).encode()) | {"Umask": 0o077}
    launchd.file().parent.mkdir(parents=True)
    launchd.file().write_bytes(plistlib.dumps(agent))


def test_the_switch_reaches_hooks_keepers_and_the_daemon(codex, box):
    def kernel_objects(pid):
        links = [os.path.realpath(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
        return set(re.findall("timerfd|inotify", " ".join(links)))

    def marks():
        """A birth from /proc has an @ in it."""
        session = codex.run("Begin.")
        job = box.json("run", "--session", session, "--", "sleep", "600")["id"]
        child = json.loads((box.state / "keepers" / job / "child.json").read_text())
        holder = max(box.state.glob("outbox/*holder"), key=os.path.getmtime)
        codex.model.push(Say())
        box.wakeline("send", "--session", session, "Go on.")
        box.wait_wake(session_id=session, kind="message", state="delivered")
        births = child["born"], json.loads(holder.read_text())["process"][1]
        return ["@" in born for born in births], kernel_objects(box.daemon_pid())

    assert marks() == ([False, False], set())
    (box.state / platforms.SWITCH).unlink()
    box.kill_daemon()
    assert marks() == ([True, True], {"timerfd", "inotify"})


def test_a_hook_starts_the_daemon_without_its_own_fork(box, monkeypatch):
    monkeypatch.delattr(os, "fork")
    started = []
    monkeypatch.setattr(processes, "detach", lambda command, *_, **__: started.append(command))
    doorbell.ring(exiting=True)
    assert "wakeline.daemon" in started[0]


def test_no_module_takes_a_way_of_linux_or_macos_without_asking_the_switch():
    asking_directly = {
        "system/platforms.py",
        "system/paths.py",  # it finds the switch
        "system/confinement.py",  # for the call that only macOS has
        "ipc/doorbell.py",  # for mypy, beside the switch
        "selftest/scratch.py",  # it is about the machine that runs the test
    }
    source = Path(wakeline.__file__).parent
    for path in source.rglob("*.py"):
        text = path.read_text("utf-8")
        if path.relative_to(source).as_posix() not in asking_directly:
            assert not re.search(r'platform [!=]= "(linux|darwin)"(?! and platforms)', text), path
        if re.search(r'"/proc/|_libc\.|posix_spawn\(|os\.fork\(', text):
            assert "platforms.is_linux()" in text, path


def test_a_birth_from_a_release_holds_when_the_boot_time_is_corrected(monkeypatch):
    def create_time(process, monotonic=False):  # as in psutil's _psosx.py
        return 1700000000.25 + (0 if monotonic else correction)

    correction = 0
    monkeypatch.setattr(psutil._psplatform.Process, "create_time", create_time)
    stored = str(psutil.Process().create_time())
    correction = 3
    assert str(psutil.Process().create_time()) != stored
    assert processes.is_alive(os.getpid(), stored)


def test_the_daemon_sheds_the_umask_of_a_released_plist(box):
    install_released_plist()
    daemon = start_service(box, umask=0o077)
    assert "Umask:\t0022" in Path(f"/proc/{daemon.pid}/status").read_text()


def test_setup_replaces_a_released_plist_though_launchd_is_slow_to_let_go(box, launchctl):
    install_released_plist()
    service.install(linger=False)
    assert "Umask" not in plistlib.loads(launchd.file().read_bytes())
    assert launchctl()[-4:] == ["bootstrap"] * 3 + ["kickstart"]
    assert (box.state / "daemon.log").stat().st_mode & 0o777 == 0o600
    assert service.plan() == []


def test_doctor_knows_what_the_service_is_refused_though_the_terminal_is_not(
    box, launchctl, monkeypatch
):
    def check():
        return next(check for check in own_checks.checks() if check.name == "private folders")

    monkeypatch.setattr(launchd, "PATIENCE", 60)
    project = box.folder("home/Documents/project")
    box.folder("home/Desktop/project")
    service.install(linger=False)
    found = check()
    assert (found.status, re.findall(r"~/\w+", found.message)) == ("warn", ["~/Documents"])
    assert f"{os.path.realpath(sys.executable)} to Full Disk Access" in found.fix
    assert launchctl()[-2:] == ["bootstrap", "bootout"]
    monkeypatch.chdir(project)
    assert check().status == "fail"


@pytest.mark.usually_on("claude", "codex")
def test_a_refused_folder_is_named_in_status_long_before_the_reset(host, box):
    box.wait_quiet()
    start_service(box, NO_DOCUMENTS)
    host.model.push(Limit(3600))
    session = host.run("Begin.", cwd=box.folder("home/Documents/project"))
    box.wait(lambda: [wake for wake in box.wakes(session_id=session) if wake["obstacle"]])
    said = box.wakeline("status").stdout
    assert "macOS does not let wakeline into ~/Documents" in said and "Full Disk Access" in said


def test_a_session_whose_variables_read_as_empty_is_not_resumed(host, box):
    hiding = box.program("hiding", python(NO_ENVIRONMENTS, "wakeline")[2])
    for path in host.home.parent.rglob("*"):
        if path.name in ("hooks.json", "wakeline.js", "wakeline.json"):
            path.write_text(path.read_text().replace(WAKELINE, str(hiding)))
    trust = ["--dangerously-bypass-hook-trust"] if host.name == "codex" else []
    host.model.push(Limit(3600))
    session = host.run("Begin.", *trust)
    waiting = box.wait_wake(session_id=session, kind="limit")
    host.model.lift(unseen=True)
    box.wakeline("now", waiting["id"])
    wake = box.wait_wake(session_id=session, state="blocked")
    assert "variables that this system does not let wakeline read" in wake["reason"]
    assert host.woken() == []


def test_a_codex_whose_variables_read_as_empty_is_asked_in_no_other_home(box):
    ran = box.tmp / "ran"
    known = {"binary": str(box.script("codex", f"touch {ran}")), "env": {}, "flags": []}
    session = Session("codex", str(box.home / ".codex"), "thread", launch=known)
    assert commands.environment_of(session, known) == {"CODEX_HOME": session.home}
    assert observe.ROLE.quota(session, ()) is None and not ran.exists()


def test_an_opencode_whose_variables_read_as_empty_may_have_any_session_open(box, monkeypatch):
    (box.bin / "opencode").symlink_to("/bin/cat")
    monkeypatch.setattr(psutil.Process, "environ", lambda process: {})
    session = Session("opencode", str(box.home), "ses_1")
    with box.spawn("opencode", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"started\n")
        process.stdin.flush()
        process.stdout.readline()
        assert holders.presumed(session, str(box.tmp / "moved.db"), str(box.project), closely=True)


def test_an_opencode_sdk_whose_variables_read_as_empty_is_still_a_program(box, monkeypatch):
    argv = ["opencode", "serve", "--hostname=127.0.0.1", "--port=0"]
    monkeypatch.setattr(processes, "describe", lambda pid: ("/bin/opencode", argv, {}, 1))
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", "{}")
    loaded = {"event": "loaded", "pid": os.getpid(), "directory": str(box.project)}
    folder = json.loads(hook.ROLE.on_command(loaded)[1])["folder"]
    entry = json.loads(Path(folder, registry.PROCESS).read_text())
    assert entry["client"]["is_program"] and entry["launch"]["unrestorable"]


def test_a_sandbox_that_forbids_fifos_is_no_end_to_a_request_or_is_named(box):
    def ask(host, **env):
        listener = requests.Listener(host, lambda *_: None)
        done = box.run(*python(NO_FIFOS, "wakeline"), "run", "--", "true", env=env)
        listener.close()
        return done

    asked = ask("codex", CODEX_THREAD_ID="thread", HIDDEN="secret")
    request = sandbox_requests.unpack(asked.stderr.split(":")[3].encode())
    assert request["partial_env"] and list(request["env"]) == ["PATH"]

    refused = ask("claude", CLAUDE_CODE_SESSION_ID="session", SANDBOX_RUNTIME="1")
    assert refused.returncode == 1 and "forbids writing to wakeline's FIFO" in refused.stderr


def test_a_worker_lasts_as_long_as_its_keeper_and_then_ends_the_whole_job(box):
    feed = box.tmp / "feed"
    os.mkfifo(feed)
    argv = ["sh", "-c", "sleep 600 & echo $!; wait"]
    work = {"kind": "job", "argv": argv, "env": box.env, "cwd": str(box.project)}
    command = python(f"{NO_PROCESS_LIST}\n{ALWAYS_READABLE}", "wakeline.keeper.worker")
    with box.spawn(*command, stdin=subprocess.PIPE) as worker:
        worker.stdin.write(json.dumps({"work": work, "feed": str(feed), "key": "k"}).encode())
        worker.stdin.close()
        with open(feed, "rb") as stream:
            outputs = []
            while not (b"" in outputs and any(outputs)):  # a knock, and the job's line
                head = stream.read(6)
                assert head, "the worker has given up"
                data = stream.read(int.from_bytes(head[2:]))
                outputs += [data] if head[1:2] == _frames._OUTPUT else []
            grandchild = int(b"".join(outputs))
            assert processes.birth(grandchild)
        box.wait(lambda: not processes.birth(grandchild), what="the job's end")
