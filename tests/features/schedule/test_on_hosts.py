"""Schedules in the real hosts, with a scripted model."""

import re
import threading
import time

import pytest

from wakeline import hosts
from wakeline.hosts.codex import rpc
from wakeline.hosts.kit.fakes import Hang, Limit, Mcp, Say, Shell


def tool(host, verb, when=None, **arguments):
    name = f"Cron{verb}"
    return Mcp(hosts.calls(host.name).TOOL_NAMES.get(name, name), arguments, when=when)


def add(box, session, *options):
    return box.json("schedule", "add", "--session", session, *options, "Look at the build.")


def is_run(request):
    return "[wakeline] Schedule" in request.text


def jobs(box):
    return box.json("schedule", "list")["jobs"]


def test_a_model_creates_lists_receives_and_deletes_a_schedule(host, box):
    prompt, named = "/compact $(touch oops) `id` naïve ✓", threading.Event()
    host.model.push(tool(host, "Create", prompt=prompt, name="the loop", every_seconds=3))
    host.model.push(tool(host, "List"), Say("Scheduled."))
    host.model.push(Shell("true", gate=named, when=is_run))
    tui = host.open(*host.unrestricted())
    session = tui.ask("Keep an eye on it.").session
    listed = host.model.wait_for(lambda request: re.search(r'jobs\\*"', request.text))
    [job] = jobs(box)
    assert job["session_id"] == session
    assert job["id"] in listed.text

    assert prompt in host.wait_woken(session).text
    host.model.wait_for(lambda request: is_run(request) and request.time >= listed.time)
    host.model.push(tool(host, "Delete", id=job["id"]), Say("Deleted it."))
    named.set()
    deleted = host.model.wait_for(lambda request: re.search(r'deleted\\*": ?true', request.text))
    tui.wait_for("Deleted it.")
    assert (jobs(box), box.wakes()) == ([], [])
    tui.ask("Anything else?")
    assert [request for request in host.woken() if request.time > deleted.time] == []
    assert not (box.project / "oops").exists()


def test_a_subagent_is_told_to_ask_its_parent(host, box):
    host.model.push(host.subagent("Schedule it.", when=lambda request: not request.subagent))
    create = {"prompt": "Look.", "every_seconds": 600}
    host.model.push(tool(host, "Create", lambda request: request.subagent, **create))
    host.open(*host.unrestricted()).ask("Hand it on.")
    host.model.wait_for(lambda request: request.subagent and "Ask your parent" in request.text)
    assert jobs(box) == []


@pytest.mark.usually_on("claude", "codex")
def test_a_reopened_session_gets_one_catch_up_untyped_and_a_deleted_one_stops(host, box):
    session, doomed = host.run("Begin."), host.run("Begin another.")
    add(box, session, "--every", "1s", "--max-runs", "1")
    add(box, doomed, "--every", "1s")
    box.wait(lambda: len(box.wakes(rule="closed")) == 2)
    next_tick = time.time() + 1  # a quick host would reopen before it, and then none is missed
    host.delete(doomed)
    box.wait(lambda: time.time() > next_tick)
    assert host.woken() == []

    host.model.push(Say("Caught up."))
    host.open(resume=session).wait_for("Caught up.")
    box.wait_wake(session_id=session, state="delivered")
    [request] = host.woken()
    assert re.search(r"\d+ ticks? (was|were) missed", request.text)

    assert "deleted" in box.wait_wake(session_id=doomed, state="failed")["reason"]
    assert "The schedule has stopped" in box.wakeline("status").stdout


@pytest.mark.parametrize("host", ["codex"], indirect=True)  # the host plays no part
def test_a_schedule_outlives_a_limit_a_dead_daemon_and_its_closed_session(host, box):
    session = host.run("Begin.")
    killed = threading.Event()
    host.model.push(Limit(5), Say(gate=killed))
    add(box, session, "--every", "1s", "--max-runs", "2", "--if-closed", "resume")
    box.wait_wake(kind="limit")
    box.kill_daemon()
    killed.set()

    box.wait(lambda: not box.wakes())  # `status` starts a new daemon, as a service would
    box.wait_quiet()
    refused, after = host.woken()
    assert (refused.refused, after.refused) == (True, False)
    assert after.time >= host.model.resets_at
    assert "usage limit has reset" in after.text
    assert "ticks were missed" in after.text


@pytest.mark.usually_on("claude", "codex")
def test_it_goes_on_after_esc_and_then_keeps_the_session_alive(host, box):
    host.model.push(Say("Idle now."), Hang())
    tui = host.open()
    session = tui.ask("Begin.").session
    tui.wait_for("Idle now.")
    add(box, session, "--every", "1d")
    loop = add(box, session, "--every", "6s")
    host.wait_woken(session)
    tui.esc()
    assert "Look at the build." in host.wait_woken(session, count=2).text

    box.settings('keep_alive = "1s"')
    box.wakeline("schedule", "remove", loop["id"])
    host.model.wait_for(lambda request: "[wakeline] Keepalive" in request.text)


def test_a_run_removed_from_the_queue_does_not_mute_its_schedule(codex, box):
    codex.model.push(Hang())
    tui = codex.open("--no-daemon")
    session = tui.ask("Begin.").session
    tui.esc()  # which pauses the queue, so that the run stays in it
    tui.wait_for("interrupted")
    add(box, session, "--every", "1s")
    with rpc.private([str(codex.binary)], box.env) as server:
        thread = {"threadId": session}
        [entry] = box.wait(lambda: server.call("thread/queue/list", thread)["data"])
        server.call("thread/queue/delete", {**thread, "queuedSubmissionId": entry["id"]})

    assert "you removed it" in box.wait_wake(state="cancelled")["reason"]
    tui.ask("Go on.")
    assert "Look at the build." in codex.wait_woken(session).text


def test_a_run_goes_into_a_busy_headless_turn(codex, box):
    codex.model.push(tool(codex, "Create", prompt="Look.", every_seconds=1, recurring=False))
    codex.model.push(Shell(f"until ls {box.state}/outbox/*.message; do sleep 0.1; done"))
    session = codex.run("Begin.")
    box.wait_wake(kind="schedule", state="delivered")
    box.wait_quiet()
    assert len(codex.woken(session)) == 1
    assert len(codex.rights(session)) == 1


def test_an_archived_session_stops_its_schedule_and_an_old_codex_can_make_one(old_codex, box):
    old_codex.model.push(tool(old_codex, "Create", prompt="Look.", every_seconds=3600))
    session = old_codex.run("Begin.")
    [job] = jobs(box)
    assert job["session_id"] == session
    assert box.run(old_codex.binary, "archive", session).returncode == 0
    box.wakeline("now", job["id"])
    assert "archived" in box.wait_wake(state="failed")["reason"]
    assert "archived" in jobs(box)[0]["stopped"]


def test_after_clear_a_schedule_belongs_to_the_new_session(claude, box):
    claude.model.push(Say("Idle now."))
    tui = claude.open()
    old = tui.ask("Begin.").session
    tui.wait_for("Idle now.")
    tui.submit("/clear")
    box.wait(lambda: tui.session != old)
    claude.model.push(tool(claude, "Create", prompt="Look.", cron="@yearly"))
    new = tui.ask("Schedule it.").session
    assert box.wait(lambda: jobs(box))[0]["session_id"] == new != old
