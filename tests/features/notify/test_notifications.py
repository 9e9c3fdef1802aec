"""What is told, when and how often; and each channel."""

import base64
import json
import re
import sys

import pytest
from harness.scene import Webhook
from sim.simulation import HOUR, MINUTE, Simulation

from wakeline.hosts.kit.fakes import Credits, Limit, Shell
from wakeline.store import history
from wakeline.store.history import HISTORY
from wakeline.system import desktops, notifications
from wakeline.system.notifications import Message

NASTY = Message("wakeline", '-u <b>&</b> \\n "$(touch oops)" \'; exit @everyone é')


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture
def sim(monkeypatch):
    sim = Simulation(real_tools=True, notify_desktop=False, notify_urls=("json://simulated",))
    sim.told = []
    monkeypatch.setattr(notifications, "send", lambda _, message: sim.told.append(message.body))
    return sim


def test_ten_sessions_at_one_reset_make_one_message_each_way(sim):
    agents = [sim.agent(f"s{number}", headless=True) for number in range(10)]
    sim.host.limited_until = sim.now + 5 * HOUR
    for agent in agents:
        sim.host.prompt(agent)
        sim.ring()
        sim.advance(MINUTE)
    sim.advance(6 * HOUR)
    assert sim.told == ["Limited until 13:00: project", "Resumed: project (10 sessions)"]
    assert not sim.running


def test_each_event_is_told_once_however_often_the_daemon_is_killed(sim):
    sim.limit(sim.agent(), 60)
    for step in range(60):
        sim.advance(1 if step % 2 else 4)
        sim.restart()
    assert [body.split()[0] for body in sim.told] == ["Limited", "Resumed:"]


@pytest.mark.parametrize(("dies_after", "times"), [(0, 1), (1, 2)], ids=["before", "after"])
def test_what_needs_the_user_is_told_though_the_daemon_dies_as_it_sends(sim, dies_after, times):
    agent = sim.agent()
    sim.host.refuse_next.append("blocked")
    sim.send(agent, "Go on.")
    sim.advance(1)
    assert sim.wakes(state="blocked") and sim.told == []
    sim.crash_in = dies_after
    sim.advance(MINUTE)
    assert sim.crash_in is None

    sim.restart()
    sim.advance(MINUTE)
    assert [body.split(" (")[0] for body in sim.told] == ["Needs you"] * times


def test_old_history_routine_wakes_and_details_are_not_told(sim):
    agent = sim.agent()
    key = sim.session(agent).key
    history.add(sim.db, sim.now - HOUR, key, "failed", "before the first start")
    sim.send(agent, "Routine.")
    sim.advance(MINUTE)
    assert (len(sim.inputs()), sim.told) == (1, [])

    with sim.command() as context:
        for what in ("task_done", "unsure", "failed"):
            context.log(key, what, "a secret from stderr")
    sim.advance(MINUTE)
    assert [body.splitlines() for body in sim.told] == [
        [
            "Needs you (failed): project",
            "Needs you (a wake may not have arrived): project",
            "Task done: project",
        ]
    ]


def test_a_dialog_in_the_way_is_told_once(sim):
    sim.send(sim.agent(dialog=True), "Hello.")
    sim.advance(HOUR)
    assert sim.told == ["Needs you (something is in the way; see wakeline status): project"]


def test_a_host_that_continues_by_itself_counts_as_resumed(sim):
    sim.context.settings = sim.context.settings._replace(wake_open=False)
    sim.limit(agent := sim.agent(), HOUR)
    sim.advance(HOUR + MINUTE)
    sim.host.prompt(agent)
    sim.ring()
    sim.advance(MINUTE)
    assert sim.told[1:] == ["Resumed: project"]


def test_a_channel_that_fails_is_written_down(sim, monkeypatch):
    monkeypatch.setattr(notifications, "send", lambda *_: "refused")
    sim.limit(sim.agent(), HOUR)
    sim.advance(2 * HOUR)
    assert len(sim.inputs()) == 1
    lost = HISTORY.select(sim.db, "what = 'unnotified'")
    assert [entry.detail for entry in lost] == ["URL 1 (json): refused"] * 2


@pytest.mark.posix
@pytest.mark.parametrize("program", ["notify-send", "osascript", "powershell.exe"])
def test_each_desktop_gets_the_text_as_data(box, monkeypatch, program):
    box.script(program, f'printf "%s\\n" "$@" > {box.tmp}/args; cat > {box.tmp}/input')
    monkeypatch.setattr(desktops, "is_windows", lambda: program == "powershell.exe")
    monkeypatch.setattr(sys, "platform", "darwin" if program == "osascript" else "linux")
    assert notifications.send(notifications.DESKTOP, NASTY) == ""
    args = (box.tmp / "args").read_text().splitlines()
    if program == "powershell.exe":
        assert "oops" not in base64.b64decode(args[-1]).decode("utf-16-le")
        assert json.loads((box.tmp / "input").read_text("ascii"))["body"] == NASTY.body
    else:
        escaped = NASTY.body.replace("<b>&</b> \\", "&lt;b&gt;&amp;&lt;/b&gt; \\\\")
        assert args[-3:] == ["--", "wakeline", NASTY.body if program == "osascript" else escaped]


def test_a_silent_channel_is_given_up_on(webhook, monkeypatch):
    webhook.answering.clear()
    monkeypatch.setattr(notifications, "TIMEOUT", 0.5)
    assert "no answer" in notifications.send(notifications.Channel("URL", webhook.url), NASTY)


def test_the_test_reports_each_channel_and_shows_no_url(box, webhook):
    box.settings(f'notify_desktop = false\nnotify_urls = ["{webhook.url}", "made-up-secret"]')
    done = box.wakeline("notify", "--test", check=False)
    assert done.returncode == 1
    assert re.fullmatch(r"URL 1 \(json\): sent\nURL 2: not sent: .*understand.*\n", done.stdout)
    assert "made-up-secret" not in done.stdout + done.stderr + box.wakeline("notify").stdout
    assert len(webhook.posts) == 1
    box.settings("notify_desktop = false")
    assert "are off" in box.wakeline("notify", "--test", check=False).stderr


def test_a_webhook_hears_of_a_real_night_once_and_delays_nothing(codex, box, webhook):
    box.settings(f'notify_desktop = false\nnotify_urls = ["{webhook.url}"]')
    webhook.answering.clear()
    codex.model.push(Limit(3600))
    session = codex.run("A private prompt.")
    box.wait(webhook.lines)
    codex.model.lift(unseen=True)
    box.wakeline("now", session)
    box.wait_wake(state="delivered")
    webhook.answering.set()
    box.wait_quiet()

    codex.model.push(Limit(7200))
    box.wakeline("supervise", "--host", "codex", "--once", "A private task.")
    box.wait(lambda: len(webhook.posts) == 3)
    codex.model.lift()
    box.wakeline("usage")
    box.wait_quiet()

    codex.model.push(Credits())
    codex.run("Another private prompt.")
    box.wait(lambda: "blocked" in webhook.lines()[-1])
    box.wakeline("enable")
    box.wait_quiet()
    told = [re.sub(r"until .*\d\d:\d\d", "until then", line) for line in webhook.lines()]
    events = ["Limited until then", "Resumed"] * 2 + ["Task done", "Needs you (blocked)"]
    assert sorted(told) == sorted(f"{event}: project" for event in events)
    assert webhook.posts[-1]["type"] == "warning"


@pytest.mark.parametrize("name", ["codex", "claude", "copilot"])
def test_a_woken_turn_that_asks_for_approval_needs_a_person(add_host, box, webhook, name):
    host = add_host(name)
    box.settings(f'notify_desktop = false\nnotify_urls = ["{webhook.url}"]')
    ask = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    tui = host.open(*(["--permission-mode", "manual"] if name == "claude" else []))
    session = tui.ask("Begin.").session
    host.model.push(Shell("touch ../outside", ask if name == "codex" else {}))
    box.wakeline("send", "--session", session, "Go on.")

    box.wait(webhook.lines)
    assert webhook.lines() == ["Needs you (something is in the way; see wakeline status): project"]
    assert "its woken turn has stopped" in box.wakeline("status").stdout
    [row] = box.json("report")["sessions"]
    assert "its own screen" in row["needs_you"] and row["needs"][0]["commands"] == []
    assert not (box.root / "outside").exists()
