"""The merged views, through a real ssh and sshd."""

import json
import re
import subprocess
import threading
from types import SimpleNamespace
from unittest import mock

import pytest
from harness.box import WAKELINE
from harness.installation import Installation
from harness.machines import new_key
from harness.scene import HOSTILE, filling, keep_daemon_away, owe
from harness.tui import Tui

from wakeline.hosts.kit.fakes import Limit, Say, Shell

pytestmark = pytest.mark.hosts  # for OpenSSH and tmux

PATIENT = ("--everywhere", "--timeout", "2m")  # a loaded machine must not pass for a slow one
PROMPT = 'It\'s "quoted" $(touch ran) `touch ran` \\n \\\\\n\nnaïve 日本語 🙂'


def as_user_of(box):
    return mock.patch.dict("os.environ", box.env, clear=True)


def errors(reply):
    return {machine["name"]: machine["error"] for machine in reply["machines"]}


@pytest.mark.no_setup
def test_a_task_meets_a_limit_there_outlasts_the_connection_and_is_reported(laptop, box, codex):
    machine, mine = laptop.machine("desk", box, "fish"), laptop.box
    mine.wakeline("machines", "add", "desk")
    # Only `setup` ever sees this folder, and only after the machine was added.
    (tools := box.root / "tools").mkdir()
    codex.binary.rename(tools / "codex")
    box.env["PATH"] = f"{tools}:{box.env['PATH']}"
    codex.setup()

    after_reset = threading.Event()
    codex.model.push(Limit(3), Shell("touch made", gate=after_reset), Say("All finished."))
    check = "wakeline machines list 2>refused; test -e made"
    task = ["supervise", "--fg", "--label", "night", "--until", check, PROMPT]
    words = ["--on", "desk", "--cd", str(box.project), *task, "--", *codex.unrestricted()]
    following = mine.spawn(WAKELINE, *words, stderr=subprocess.PIPE, text=True)
    first = codex.model.wait_for(lambda request: request.refused)
    assert PROMPT in first.text
    machine.cut()
    assert "desk: " in following.communicate()[1] and following.returncode == 255
    box.wait(lambda: not box.running(lambda p: "--fg" in p.cmdline()), what="the watcher's end")
    after_reset.set()
    assert codex.wait_woken(first.session, count=2).time >= codex.model.resets_at
    mine.wakeline("--on", "desk", "wait", "night", "--timeout", "2m")

    [row] = mine.json("report", *PATIENT)["sessions"]
    assert (row["machine"], row["session_id"], row["task_state"]) == ("desk", first.session, "done")
    assert row["answer"] == "All finished."
    assert "cannot reach other machines" in (box.project / "refused").read_text()
    for verb, pattern in (
        ("report", r"(?s)\ndesk: night .* task done\n.*│ All finished\.\n"),
        ("sessions", r"NAME +MACHINE .*\nnight +desk "),
        ("task list", r"here:\n  There are no tasks\.\n\ndesk:\n  night .* done"),
        ("usage", rf"\ndesk:\n  codex  {box.home}/\.codex.*\n.*% used"),
    ):
        text = mine.wakeline(*verb.split(), *PATIENT).stdout
        assert re.search(pattern, text), text


def test_a_bad_machine_costs_only_its_own_rows_which_name_the_cause(laptop, box):
    keep_daemon_away()
    with filling() as context:
        stuck = owe(context, "a", label=HOSTILE)
        context.settle(stuck, "blocked", f"{HOSTILE}\nhere: wakeline is stuck; see wakeline top")
    (box.root / "banner").write_text("Authorised users only\n")
    machine, mine = laptop.machine("well", box, settings=[f"Banner {box.root}/banner"]), laptop.box
    today = box.json("status")
    newer = {**today, "new": 1, "wakes": [{**today["wakes"][0], "state": "new", "more": [1]}]}
    changed = {**today, "wakes": [{**today["wakes"][0], "due_at": 7}]}
    behaviours = {
        "well": (f'WAKELINE_STATE_DIR={box.state} exec {WAKELINE} "$@"', None),
        "newer": (f"cat <<'END'\n{json.dumps(newer)}\nEND", None),
        "changed": (
            f"cat <<'END'\n{json.dumps(changed)}\nEND",
            "cannot be read (reply.wakes[].due",
        ),
        "rubbish": (r"printf '\033[2J\377<html>'", "other than wakeline's reply: '\ufffd<html>'"),
        "endless": ("exec yes", "more than 16 MiB"),
        "noisy": ("exec yes >&2", "more than 16 MiB"),
        "broken": ("echo ImportError >&2; exit 1", "ImportError"),
    }
    programs = {name: box.script(name, script) for name, (script, _) in behaviours.items()}
    causes = {name: cause for name, (_, cause) in behaviours.items()}
    for name in behaviours:
        laptop.reach(name, machine.port, machine.host_key)
    laptop.dead_end("down", listening=False)
    laptop.reach("stranger", machine.port)
    laptop.reach("rekeyed", machine.port, new_key(mine, "old_key")[1])
    locked = laptop.machine("locked", settings=["PasswordAuthentication yes"])
    (locked.box.root / "authorized_keys").write_text("")
    laptop.configure("*", "StrictHostKeyChecking no", "LogLevel QUIET")
    causes |= {"down": "Connection refused", "locked": "asks for a password"}
    causes |= {"stranger": "key is not known", "rekeyed": "key has changed"}
    laptop.list_machines(**dict.fromkeys(causes, WAKELINE) | programs)
    trusted = laptop.known_hosts.read_text()

    reply = mine.json("status", *PATIENT)
    for name, error in errors(reply).items():
        assert causes[name] in error if causes[name] else error is None, (name, error)
    assert errors(reply).keys() == causes.keys() and laptop.known_hosts.read_text() == trusted
    assert [row["machine"] for row in reply["wakes"]] == ["well", "newer"]
    assert reply["wakes"][1]["more"] == [1] and "Failed password" not in locked.log.read_text()

    laptop.list_machines(well=programs["well"], rubbish=programs["rubbish"], down=WAKELINE)
    text = mine.wakeline("status", *PATIENT).stdout
    assert re.findall(r"(?m)^\S.*", text) == ["here:", "well:", "rubbish:", "down:"]
    assert "\x1b" not in text and f"Send it: wakeline --on well now {stuck.id}" in text
    assert "wakeline is stuck; see wakeline --on well top" in text
    text = mine.wakeline("report", *PATIENT).stdout
    assert "see wakeline --on well top" in " ".join(text.split())
    assert "Send it: wakeline --on well now " in text and "down is left out: it cannot be" in text

    done = mine.wakeline("disable", *PATIENT, check=False)
    assert done.returncode == 1 and "NOT known to be disabled: rubbish, down." in done.stdout
    assert not box.json("status")["enabled"] and not mine.json("status")["enabled"]
    laptop.list_machines(well=programs["well"])
    text = mine.wakeline("top", *PATIENT).stdout
    assert "well: disabled, so nothing is sent; run: wakeline --on well enable" in text
    assert "here: disabled, so nothing is sent; run: wakeline enable" in text
    assert mine.wakeline("enable", *PATIENT).stdout == "here: enabled\nwell: enabled\n"
    assert box.json("status")["enabled"]

    (mine.state / "wakeline.db").write_text("damaged" * 1000)
    reply = mine.json("top", *PATIENT)
    assert errors(reply)[None] and [row["machine"] for row in reply["wakes"]] == ["well"]


def test_machines_are_asked_side_by_side_and_a_slow_one_is_given_up(laptop, box):
    machine, mine = laptop.machine("one", box), laptop.box
    laptop.reach("two", machine.port, machine.host_key)
    # Neither answers before the other has been asked.
    answer = """echo '{"tasks": []}'"""
    one = box.script("one", f"cat {box.root}/meeting; {answer}")
    two = box.script("two", f": > {box.root}/meeting; {answer}")
    box.run("mkfifo", box.root / "meeting")
    laptop.list_machines(one=one, two=two)
    assert errors(mine.json("task", "list", *PATIENT)) == {"one": None, "two": None}

    laptop.dead_end("hung", listening=True)
    laptop.list_machines(one=box.script("one", "echo '{'; exec sleep 600"), hung=WAKELINE)
    reply = mine.json("task", "list", "--everywhere", "--timeout", "1s")
    assert set(errors(reply).values()) == {"it gave no answer within the time limit of 1s"}
    mine.wait_quiet()


def test_a_machine_with_the_released_wakeline(laptop, box):
    released, mine = Installation(box), laptop.box
    released.install(released.released_wheel())
    laptop.machine("old", box)
    keep_daemon_away()
    code = """if True:
        import time
        from wakeline.actions import _lookup
        from wakeline.core.model import Session
        from wakeline.store import sessions
        with _lookup.changing() as context:
            session = sessions.ensure(context.db, Session("codex", "/h", "0123456789", cwd="/shop"))
            context.owe(session.key, "message", time.time() + 7200)
            context.log(session.key, "ended", "well")
    """
    box.run(released.python, "-c", code).check_returncode()
    # It does not look for its hosts, so the folder in which its `setup` saw one is passed to it.
    (tools := box.root / "tools").mkdir()
    box.script("codex", "echo codex-cli 0.177.3").rename(tools / "codex")
    seen = {"host": "codex", "path": str(box.home / "none"), "binary": f"{tools}/codex", "env": {}}
    (box.state / "homes.json").write_text(json.dumps([seen]))
    assert mine.json("machines", "add", "old")["hosts"] == ["codex"]

    assert "\n  shop  codex 01234567, " in mine.wakeline("status", *PATIENT).stdout
    assert re.search(
        r"(?s)\nold +shop +01234567 .*RECENT\nold ", mine.wakeline("top", *PATIENT).stdout
    )
    search = ["sh", "-c", "command -v codex > found.part; mv found.part found"]
    mine.wakeline("--on", "old", "run", "--session", "0123456789", "--", *search)
    box.wait((box.home / "found").exists)
    assert (box.home / "found").read_text() == f"{tools}/codex\n"
    for verb in ("usage", "disable"):
        assert errors(mine.json(verb, *PATIENT)) == {"old": None}
    for verb in ("sessions", "report", "task list"):
        assert "wakeline --on old update" in errors(mine.json(*verb.split(), *PATIENT))["old"]


def test_top_shares_one_connection_and_its_keys_act_on_the_rows_machine(laptop, box):
    machine, mine = laptop.machine("desk", box), laptop.box
    for user, label, delay in ((mine, "mine", 3600), (box, "theirs", 7200)):
        with as_user_of(user):
            keep_daemon_away()
            with filling() as context:
                wake = owe(context, "same-session", delay, label=label)
    with filling() as context:
        last = owe(context, "other-session", 9000, label="last")
    program = f"""echo "$*" >> {box.root}/asked
        test $1 != attach || {{ test -t 0 && echo "attached to $2"; exec cat; }}
        WAKELINE_STATE_DIR={box.state} exec {WAKELINE} "$@" """
    laptop.dead_end("down", listening=False)
    laptop.list_machines(desk=box.script("logging", program), down=WAKELINE)

    tui = Tui(SimpleNamespace(box=mine, name="top"), "top", ["wakeline", "top", *PATIENT])
    tui.wait_for(re.compile(r"(?s)! down: it cannot be reached.*\* here .*mine.*\n  desk .*theirs"))
    tui.keys("Down", "c")
    tui.wait_for("Cancel on desk: the message (theirs)")
    tui.keys("y")
    tui.wait_for("desk: Cancelled")
    assert box.wakes(True, id=wake.id)[0]["state"] == "cancelled"
    tui.wait_for(re.compile(r"\* desk .*last"))
    tui.keys("Enter")
    tui.wait_for("It has given no answer yet.")
    tui.keys("x", "n")
    tui.wait_for("budget on desk: the message (last)")
    tui.keys("y")
    tui.wait_for(re.compile(r"(?m)^desk: "))
    asked = (box.root / "asked").read_text().splitlines()
    assert asked.count("top --json") > 1 and f"now {last.id}" in asked
    assert machine.logins() == 1

    tui.wait_for(re.compile(r"\* desk .*last"))
    tui.keys("a")
    tui.wait_for("headless turn on desk")
    tui.keys("y")
    tui.wait_for(f"attached to {last.id}")
    tui.close()
    box.wait(lambda: not machine.connections(), what="the shared connection to end")
    assert not list((mine.state / "ssh-sockets").iterdir())
    assert [row["state"] for row in mine.wakes()] == ["waiting"]
