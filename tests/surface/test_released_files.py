"""What the release wrote into users' files, and what its processes start, works with today's code.

The files in release/ are as its `setup` and `install-service` wrote them. Never renew them.
"""

import json
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness.box import WAKELINE
from harness.mcp_client import closed_session

from wakeline.hosts.kit.fakes import Limit, Mcp

RELEASE = Path(__file__).with_name("release")
NOTICE = {"url": "?", "title": "", "body": "", "urgent": False}
HOMES = {"codex": ".codex", "claude": ".claude", "opencode": ".config/opencode"}


def filled_in(path, box):
    places = {"@PROGRAM@": WAKELINE, "@PYTHON@": sys.executable, "@STATE@": str(box.state)}
    return re.sub("|".join(places), lambda found: places[found[0]], path.read_text("utf-8"))


@pytest.mark.no_setup
@pytest.mark.parametrize("host", HOMES, indirect=True)
def test_the_hooks_and_the_mcp_entry_serve_a_real_host(host, box):
    for source in filter(Path.is_file, (RELEASE / host.name).rglob("*")):
        target = box.home / HOMES[host.name] / source.relative_to(RELEASE / host.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        own_settings = target.read_text("utf-8") if target.name == "config.toml" else ""
        target.write_text(own_settings + filled_in(source, box), "utf-8")
    if host.name == "codex":  # its trust is a hash of each line, with this box's paths
        box.wakeline("trust-hooks", "--host", "codex")
    checks = box.json("doctor", check=False)["checks"]
    assert not [c for c in checks if c["status"] == "fail" and "out of date" in c["message"]]
    box.wait_quiet()  # from here on, only a hook can start a daemon

    host.model.push(Mcp("WakeStatus"), Limit(3))
    session = host.run("Do the work.", *host.unrestricted())
    assert host.wait_woken(session, timeout=120).mentions("wakes_not_shown")


def command_in(name, text):
    if name.endswith(".plist"):
        return plistlib.loads(text.encode())["ProgramArguments"]
    if name.endswith(".xml"):  # its program is the pythonw.exe beside this Python
        arguments = ElementTree.fromstring(text).find(".//{*}Arguments").text
        return [sys.executable, *shlex.split(arguments)]
    return shlex.split(re.search(r"(?m)^ExecStart=(.*)", text)[1].replace("$$", "$"))


@pytest.mark.posix
@pytest.mark.parametrize("name", ["wakeline.service", "wakeline.daemon.plist", "task.xml"])
def test_a_service_file_runs_the_daemon_until_nothing_is_owed(box, name):
    box.wakeline("send", "--session", closed_session(box), "--in", "1d", "Hello.")
    box.kill_daemon()
    command = command_in(name, filled_in(RELEASE / "services" / name, box))
    # A service manager does not have the variable that names the state folder.
    service = box.spawn("env", "-u", "WAKELINE_STATE_DIR", *command)
    box.wait(lambda: (box.state / "daemon.pid").read_text() == str(service.pid))
    assert box.json("status")["daemon"]["pid"] == service.pid
    box.wakeline("cancel", "--all")
    assert service.wait(60) == 0


def module(name):
    return [sys.executable, "-P", "-m", name]


@pytest.mark.parametrize(
    ("name", "arguments", "given", "code", "answer"),
    [
        ("wakeline", ["--version"], None, 0, "wakeline "),
        ("wakeline.daemon", [], None, 0, ""),
        ("wakeline.actions.answering", [], {"host": "codex", "requests": [["a", "b", "?"]]}, 0,
         "NOT carried out"),
        ("wakeline.system.apprise_child", [], NOTICE, 1, "Apprise"),
        # A server imports these two to learn whether the upgrade is complete.
        ("wakeline.mcp.server", [], None, 0, ""),
        ("wakeline.mcp.calls", [], None, 0, ""),
    ],
)  # fmt: skip
def test_a_module_starts(box, name, arguments, given, code, answer):
    done = box.run(*module(name), *arguments, input=json.dumps(given))
    assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr
    assert answer in done.stdout


def released_work(box):
    work = {"kind": "job", "argv": ["sh", "-c", "exit 7"], "cwd": str(box.project), "label": ""}
    work |= {"timeout": 3600, "checkpoint_every": None, "if_closed": None, "poll_every": 5}
    work |= {"check_timeout": 30, "changed": False, "fail_on": [], "file": None, "match": None}
    return work | {"since": [], "env": box.env, "deadline": 4e9}


@pytest.mark.posix
def test_the_worker_answers_a_released_keeper_in_its_frames(box):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with box.spawn(*module("wakeline.keeper.worker"), **pipes) as worker:
        worker.stdin.write(json.dumps({"work": released_work(box), "key": "key"}).encode() + b"\n")
        worker.stdin.flush()
        size_and_result = worker.stdout.read().partition(b"keyr")[2]
    assert int.from_bytes(size_and_result[:4]) == len(size_and_result[4:])
    assert json.loads(size_and_result[4:])["exit_code"] == 7


@pytest.mark.posix
@pytest.mark.parametrize("kind", ["job", "headless", "check", "lender"])
def test_a_keeper_of_each_kind_takes_the_releases_spec(box, kind):
    def reserve(name):
        (folder := box.state / "keepers" / name).mkdir(mode=0o700, parents=True)
        (folder / "ticket").touch()
        return folder

    place = {"env": box.env, "cwd": str(box.project)}
    log = {"log": str(box.tmp / "log"), "log_cap": 2**20}
    specs = {
        "job": {"announce": True, "timeout": 3600, "work": released_work(box), **log},
        "headless": {"argv": ["sh"], "stdin": "exit 7", **place},
        "check": {"command": "exit 7", "timeout": 60, **place},
        "lender": {"env": {"CODE": "7"}},
    }
    folder = reserve("one")
    if kind == "lender":
        (folder / "names.json").write_text('["CODE"]')
        (folder / "requests").mkdir()
        request = {**specs["check"], "kind": "check", "command": "exit $CODE"}
        (folder / "requests" / "two.json").write_text(json.dumps(request))
        folder = reserve("two")
    keeper = box.spawn(*module("wakeline.keeper"), box.state, "one", stdin=subprocess.PIPE)
    with keeper.stdin:
        keeper.stdin.write(json.dumps({"kind": kind, **specs[kind]}).encode())
    box.wait((folder / "result.json").exists, what="the keeper's result")
    assert json.loads((folder / "result.json").read_text())["exit_code"] == 7
