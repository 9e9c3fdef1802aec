"""SIGKILL at each step of each delivery route, on the real hosts: no silent loss, no second run.

The check runs a sample. `scripts/trial kills` shares its size with test_task_crashes.py.
"""

import itertools
import json
import os
import re
import threading

import pytest
from daemon import killing
from harness import drivers
from trials import SIZE, some_of

from wakeline.hosts.kit.fakes import Say, Shell

MESSAGE = "Mind the gap."
# "requested" is when the model has the message and has not answered; "tool" when a call runs.
STEPS = ("committed", "handed", "receipt", "requested", "tool")
ROUTES = [
    *itertools.product(drivers.NAMES, ("closed", "idle", "busy")),
    ("codex", "queue"),
    ("codex", "exec"),
]
EVERY = [
    (host, route, victim, step)
    for host, route in ROUTES
    for victim in ("daemon", "host", "keeper")
    for step in STEPS
    if victim != "keeper" or (route == "closed" and step != "committed")
    if (victim, route, step) != ("host", "closed", "committed")
]
SAMPLE = [
    ("codex", "closed", "daemon", "handed"),
    ("codex", "idle", "daemon", "receipt"),
    ("codex", "closed", "keeper", "requested"),
    ("claude", "closed", "daemon", "committed"),
    ("claude", "idle", "host", "handed"),
    ("copilot", "idle", "daemon", "handed"),
]
CASES = some_of(EVERY, SIZE - SIZE // 2) if SIZE else SAMPLE


def carries(request):
    return MESSAGE in request.text


def prepare(host, route, let_go):
    """A session in the state that `route` needs. A busy one waits for `let_go`."""
    flags = host.unrestricted()
    if route == "closed":
        return host.run("Begin.", *flags)
    if route in ("busy", "exec"):
        host.model.push(Shell("true", gate=let_go))
    if route == "exec":
        return host.start("Begin.", *flags).session
    if route != "busy":
        host.model.push(Say("Idle now."))
    tui = host.open(*flags, *["--no-daemon"] * (route == "queue"))
    session = tui.ask("Begin.").session
    if route != "busy":
        tui.wait_for("Idle now.")
    return session


def victims(box, host, victim, daemon):
    if victim == "host":
        return box.running(lambda p: os.path.basename(p.exe()) == host.binary.resolve().name)
    if victim == "daemon":
        return box.running(lambda p: p.pid == daemon.pid)
    return box.running(lambda p: "wakeline.keeper" in p.cmdline())


@pytest.mark.parametrize(("name", "route", "victim", "step"), CASES)
def test_a_killed_process_loses_and_doubles_nothing(
    add_host, box, record_property, name, route, victim, step
):
    box.settings("retry = false")
    host = add_host(name)
    let_go, killed = threading.Event(), threading.Event()
    session = prepare(host, route, let_go)
    started, finish = box.project / "started", box.project / "finish"
    wait = f"touch {started}; until [ -e {finish} ]; do sleep 0.1; done"
    host.model.push(Shell(wait, when=carries, gate=None if step == "tool" else killed))

    box.wakeline("disable")
    wake = box.json("send", "--session", session, "--if-closed", "resume", MESSAGE)["id"]
    daemon = killing.start_pausing_daemon(box, step)
    box.wakeline("enable")
    if name == "opencode" or step not in ("committed", "handed"):
        let_go.set()
    if step == "requested":
        host.model.wait_for(carries)
    elif step == "tool":
        box.wait(started.exists)
    else:
        assert daemon.stdout.readline().decode().strip() == step

    killing.kill(box.wait(lambda: victims(box, host, victim, daemon), what=f"the {victim}"))
    daemon.stdin.close()
    finish.touch()
    let_go.set()
    killed.set()

    [ended] = box.wait(lambda: settled(box, wake), 120, "the wake to be settled")
    later = box.json("send", "--session", session, "--if-closed", "resume", "And now?")["id"]
    last = host.model.wait_for(lambda request: "And now?" in request.text, timeout=120)
    box.wait_wake(id=later, state="delivered")
    in_history = json.dumps(last.body).count(MESSAGE)
    texts = " ".join(request.text for request in host.model.requests())
    sent = len(set(re.findall(rf"(wl-\w+)\)\W+n?{MESSAGE}", texts)))
    outcome = f"kills in a delivery that ended {ended['state']}"
    counts = {
        "kills": 1,
        f"kills on {name}": 1,
        outcome: 1,
        "wakes that the model got twice": sent > 1,
    }
    record_property("counts", counts)
    assert (ended["state"], in_history) in (("delivered", 1), ("unsure", 0), ("unsure", 1))
    assert ended["state"] == "delivered" or victim == "host"
    # A host can die between a request and writing it down. Then no answer was acted on.
    assert sent == 1 or (victim == "host" and step != "tool")


def settled(box, wake):
    return [w for w in box.wakes(all=True, id=wake) if w["state"] not in ("waiting", "sending")]
