"""When a session must not be woken, and when it cannot be and the person has to hear of it."""

import os
import shutil

import pytest

from wakeline.hosts.kit.fakes import Credits, Limit, Say, Shell, Status

TALK = "You have hit your usage limit. Try again at 3:05 PM. 5-hour limit reached, resets 3pm (UTC)"


def needs_person(box):
    stuck = box.wait(lambda: [w for w in box.wakes() if w["state"] in ("failed", "blocked")])
    return stuck[0]


def test_talk_about_limits_and_a_sign_in_error_arm_nothing(host, box):
    box.settings('retry_delay = "1s"')
    host.model.push(Shell(f"echo '{TALK}'"), Say(TALK))
    session = host.run(f"Explain this: {TALK}", *host.unrestricted())
    assert TALK in host.model.requests()[1].text
    host.model.push(Shell(f"echo '{TALK}'"), Status(401, times=10))
    assert host.start("Once more.", *host.unrestricted(), resume=session).wait() == 1

    box.wait_quiet()
    assert box.wakes(all=True) == []
    assert host.woken() == []


def test_spent_credits_need_a_person(host, box):
    host.model.push(Credits())
    session = host.run("Begin.")

    wake = box.wait_wake(session_id=session, state="blocked")
    assert "credits" in wake["reason"]
    box.wakeline("cancel", wake["id"])
    box.wait_quiet()
    assert box.wakes() == []
    assert len(host.model.requests()) == 1


@pytest.mark.usually_on("claude", "codex")
def test_only_a_turn_that_succeeds_or_cancel_ends_the_wait(host, box):
    host.model.push(Limit(3600))
    session = host.run("Begin.")
    box.wait_wake(state="waiting")

    host.run("Too early.", resume=session)
    assert host.model.requests()[-1].refused
    box.wait(lambda: [wake["state"] for wake in box.wakes()] == ["waiting"])

    host.model.lift(unseen=True)
    host.run("I will go on myself.", resume=session)
    box.wait(lambda: box.wakes() == [])

    host.model.push(Limit(3600))
    host.run("And one more thing.", resume=session)
    box.wakeline("cancel", box.wait_wake(state="waiting")["id"])
    box.wait_quiet()
    assert {wake["state"] for wake in box.wakes(all=True)} == {"cancelled"}
    assert host.woken() == []


def test_esc_is_never_retried(host, box):
    box.settings('retry_delay = "1s"')
    host.model.push(Shell("mkdir started; tail -f /dev/null"))
    tui = host.open(*host.unrestricted())
    session = tui.ask("Begin.").session
    box.wait((box.project / "started").exists)
    tui.esc()
    tui.wait_for(host.interrupted)

    box.wakeline("send", "--session", session, "Only this.")
    assert "Only this." in host.wait_woken().text
    assert [wake["kind"] for wake in box.wakes(all=True)] == ["message"]


def test_sessions_that_opt_out_are_left_alone(host, box):
    private = box.folder("private")
    box.settings(f"ignore_folders = ['{private}']")
    host.model.push(Limit(1))
    ignored = host.run("A script with retries of its own.", env={"WAKELINE_IGNORE": "1"})
    host.model.limit(3600)
    host.run("In an ignored folder.", cwd=private)

    box.wait_quiet()
    assert [request.refused for request in host.model.requests()] == [True, True]
    assert box.wakes(all=True) == []

    assert box.json("status")["problems"] == []
    box.wakeline("send", "--session", ignored, "--in", "1d", "Later.")
    [problem] = box.json("status")["problems"]
    assert ignored in problem and "WAKELINE_IGNORE" in problem


@pytest.mark.parametrize(
    "lost", ["session", pytest.param("folder", marks=pytest.mark.usually_on("codex"))]
)
def test_a_lost_session_or_folder_fails_visibly_and_costs_no_other_wake(host, box, lost):
    folder = box.folder("doomed")
    host.model.limit(3600)
    doomed, sound = host.run("Begin here.", cwd=folder), host.run("Begin there.")
    wakes = [box.wait_wake(session_id=session, state="waiting") for session in (doomed, sound)]
    if lost == "session":
        host.delete(doomed)
    else:
        shutil.rmtree(folder)
    host.model.lift(unseen=True)
    box.wakeline("now", wakes[1]["id"])

    stuck = needs_person(box)
    assert stuck["session_id"] == doomed
    assert (str(folder) if lost == "folder" else "deleted") in stuck["reason"]
    box.wait_wake(session_id=sound, state="delivered")
    host.wait_woken(sound)  # a host may record the message before it sends the request
    assert [request.session for request in host.woken()] == [sound]
    assert set(host.records()) <= {doomed, sound}


@pytest.mark.usually_on("claude", "codex")
def test_a_host_that_was_removed_fails_visibly(host, box):
    program = host.binary.resolve()
    host.binary.unlink()
    try:
        os.link(program, host.binary)
    except OSError:  # another file system
        shutil.copy(program, host.binary)
    host.model.push(Limit(3600))
    host.run("Begin.")
    wake = box.wait_wake(state="waiting")
    host.binary.unlink()
    host.model.lift(unseen=True)
    box.wakeline("now", wake["id"])

    assert str(host.binary) in needs_person(box)["reason"]
    assert host.woken() == []
