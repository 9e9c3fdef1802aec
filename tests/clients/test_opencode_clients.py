"""OpenCode under a server's client, an editor, the desktop app and the SDK."""

import json
import threading

from harness.clients import AcpClient, says
from harness.opencode_clients import Desktop, Program, Server, prompt

from wakeline.hosts.kit.fakes import Limit, Say, Shell
from wakeline.store import database, sessions

NO_TOUCH = {"permission": {"bash": {"touch *": "deny"}}}
INLINE = {"OPENCODE_CONFIG_CONTENT": json.dumps(NO_TOUCH)}
IN_PLACE, HEADLESS = "the session was woken where it was open", "the session was resumed headless"


def client_of(box, session):
    """Once the hook has reported the session, and its turn has been read."""

    def stored():
        with database.opened(read_only=True) as db:
            found = sessions.starting_with(db, session)
        return found and found[0].turn_ended_at and found[0].client

    box.wait((box.state / "wakeline.db").exists)
    return box.wait(stored, what="the session's client")


def send(box, session, text="Go on."):
    box.wakeline("send", "--session", session, "--if-closed", "resume", text)


def waits_because(box, words):
    return box.wait(
        lambda: [wake for wake in box.wakes() if words in wake["reason"]], what=repr(words)
    )[0]


def delivered(box, count=1):
    """How each wake arrived, once there are that many."""
    box.wait(lambda: len(box.wakes(True, state="delivered")) >= count, what=f"{count} deliveries")
    return sorted(wake["reason"] for wake in box.wakes(True, state="delivered"))


def wait_answered(opencode, session):
    """A client that is closed any sooner cuts the turn short."""
    opencode.box.wait(lambda: opencode.rows(session)[-1]["time"].get("completed"))


def close_after_wake(opencode, server, count):
    opencode.wait_woken(count=count)
    opencode.box.wait(lambda: not server.call("/session/status"), what="the turn's end")
    server.close()


def test_a_restarted_server_gets_the_wake_only_with_the_sessions_own_rights(opencode, box):
    first = Server(opencode, env=INLINE)
    session = first.start()
    model = {"providerID": "second", "modelID": "other"}
    first.ask(
        session, "Begin.", agent="plan", model=model, system="Be terse.", tools={"read": False}
    )
    assert client_of(box, session)["name"] == "other"
    first.close()

    looser = Server(opencode)
    send(box, session)
    waits_because(box, "loads wakeline's plugin at its first request")
    looser.look()
    waits_because(box, "more rights, with another OPENCODE_CONFIG_CONTENT")

    opencode.model.push(Shell("touch written"), Say("Refused."))
    same = Server(opencode, env=INLINE)
    same.look()
    woken = opencode.wait_woken(session)
    opencode.model.wait_for(lambda request: "rule" in request.text)
    assert delivered(box) == [IN_PLACE]
    assert (
        same.has_run(session)
        and not looser.has_run(session)
        and not (box.project / "written").exists()
    )
    assert woken.model == opencode.other_model and woken.mentions("Be terse.")
    assert "read" not in [tool["function"]["name"] for tool in woken.body["tools"]]
    assert opencode.rights(session) == ["plan", "plan"]

    looser.close()
    close_after_wake(opencode, same, 1)
    send(box, session, "Once more.")
    assert opencode.wait_woken(session, count=2).mentions("Be terse.")
    box.wait_quiet()
    assert delivered(box, 2) == [HEADLESS, IN_PLACE] and len(opencode.woken()) == 2


def test_a_server_that_ran_it_earlier_does_not_undo_a_later_denial(opencode, box):
    server = Server(opencode)
    session = server.start()
    server.ask(session, "Begin.")
    client_of(box, session)
    tui = opencode.open(resume=session, env=INLINE)
    opencode.model.push(Say("In the terminal."), Say("Woken on screen."))
    tui.ask("Carry on here.")
    tui.wait_for("In the terminal.")
    send(box, session)
    tui.wait_for("Woken on screen.")
    wait_answered(opencode, session)
    delivered(box)
    tui.close()

    send(box, session, "Not with more rights.")
    waits_because(box, "another OPENCODE_CONFIG_CONTENT")
    assert len(opencode.woken()) == 1


def test_an_editor_sees_the_wake_also_after_a_restart_and_closed_it_is_resumed(opencode, box):
    with AcpClient(box, opencode.binary, "acp") as editor:
        session = editor.start()
        opencode.model.push(Say("Begun."), Say("First wake."), Say("Second wake."))
        editor.ask(session, "Begin.")
        client = client_of(box, session)
        assert (client["name"], client["lost"], client["is_program"]) == ("acp", "", False)
        send(box, session)
        editor.wait(says("First wake."))
        wait_answered(opencode, session)
        delivered(box)

    with AcpClient(box, opencode.binary, "acp") as editor:
        editor.load(session)
        send(box, session)
        editor.wait(says("Second wake."))
        wait_answered(opencode, session)
        assert delivered(box, 2) == [IN_PLACE] * 2

    send(box, session)
    opencode.wait_woken(session, count=3)
    box.wait_quiet()
    assert delivered(box, 3) == [HEADLESS, IN_PLACE, IN_PLACE] and len(opencode.woken()) == 3


def test_an_editor_that_comes_back_ends_the_resume_of_its_limit(opencode, box):
    opencode.model.host_waits = True
    opencode.model.push(Limit(5 * 3600))
    with AcpClient(box, opencode.binary, "acp") as editor:
        session = editor.start()
        params = {"sessionId": session, "prompt": prompt("Begin.")["parts"]}
        editor.send({"jsonrpc": "2.0", "id": 0, "method": "session/prompt", "params": params})
        wake = waits_because(box, "by itself")
        client_of(box, session)
        editor.process.kill()
    box.wait_wake(id=wake["id"], session_state="closed")
    opencode.model.lift()
    opencode.model.push(Say("Never said.", gate=threading.Event()))
    box.wakeline("now", wake["id"])
    opencode.wait_woken(session)

    with AcpClient(box, opencode.binary, "acp") as editor:
        editor.load(session)
        box.wait(lambda: "the headless run was stopped" in box.wakeline("history").stdout)


def test_the_app_waits_out_a_limit_and_a_server_beside_it_takes_over(opencode, box):
    opencode.model.host_waits = True
    opencode.model.push(Limit(5 * 3600))
    first = Desktop(opencode)
    session = first.start()
    first.call(f"/session/{session}/prompt_async", prompt("Begin."))
    wake = waits_because(box, "by itself")
    client_of(box, session)
    second = Server(opencode)
    second.look()
    first.close()  # so the session never looks closed

    box.wait(lambda: "by itself" not in box.wakes()[0]["reason"], what="the end of its own wait")
    opencode.model.lift()
    box.wakeline("now", wake["id"])
    opencode.wait_woken(session)
    assert delivered(box) == [IN_PLACE] and second.has_run(session)
    assert len(opencode.woken()) == 1


def test_nothing_is_resumed_behind_the_desktop_app_or_with_its_program(opencode, box):
    app = Desktop(opencode)
    session = app.start()
    opencode.model.push(Shell("wakeline run -- echo built"))
    app.ask(session, "Begin.")
    assert client_of(box, session)["name"] == "desktop"
    assert "built" in opencode.wait_woken(session).text
    delivered(box)
    close_after_wake(opencode, app, 1)

    app = Desktop(opencode)
    send(box, session)
    waits_because(box, f"(pid {app.process.pid}) loads wakeline's plugin at its first request")
    app.look(box.folder("another"))
    assert delivered(box, 2) == [IN_PLACE] * 2 and app.has_run(session)
    close_after_wake(opencode, app, 2)

    opencode.binary.unlink()
    send(box, session)
    assert "no opencode command is installed" in box.wait_wake(state="blocked")["reason"]
    app = Desktop(opencode)
    app.look()
    assert delivered(box, 3) == [IN_PLACE] * 3
    close_after_wake(opencode, app, 3)

    app.program.rename(opencode.binary)
    app.program.symlink_to(box.script("window", f"touch {box.root}/window-opened"))
    send(box, session)
    opencode.wait_woken(session, count=4)
    box.wait_quiet()
    assert not (box.root / "window-opened").exists() and len(opencode.woken()) == 4


def test_a_program_gets_the_answer_to_its_own_question_and_keeps_its_limits(opencode, box):
    with Program(opencode) as program:
        session = program.start()
        opencode.model.push(Say("One."), Say("Two."), Say("Three."))
        assert program.ask(session, "First?") == "One."
        assert client_of(box, session)["is_program"]
        send(box, session, "News.")
        waits_because(box, "goes with its program's next prompt")
        box.wait(lambda: list(box.state.glob("outbox/*.prompt.message")))
        assert program.ask(session, "Second?") == "Two."
        assert delivered(box) == ["the session was told with its program's prompt"]

    box.wakeline("send", "--session", session, "Later news.")
    box.wait(lambda: "waits for the next prompt" in box.wakeline("history").stdout)
    box.wait(lambda: list(box.state.glob("outbox/*.prompt.message")))
    with Program(opencode) as program:
        assert program.ask(session, "Third?") == "Three."
        delivered(box, 2)
        opencode.model.push(Limit(1))
        program.ask(session, "Fourth?")
        # Only now is it certain that the daemon has met the limit.
        box.wait(lambda: "the turn failed" in box.wakeline("history").stdout)
    box.wait_quiet()
    second, third = opencode.woken()
    assert second.text.startswith("Second?") and second.text.endswith("News.")
    assert third.text.startswith("Third?") and third.text.endswith("Later news.")
    assert len(opencode.model.requests()) == 4 and not box.wakes()


def test_a_program_that_opts_in_is_woken_and_resumed_with_its_denials(opencode, box):
    with Program(opencode, NO_TOUCH, env={"WAKELINE_RESUME": "1"}) as program:
        session = program.start()
        program.ask(session, "Begin.")
        client_of(box, session)
        send(box, session)
        opencode.wait_woken(session)
        box.wait(lambda: not program.call("status"))
        opencode.model.push(Limit(5 * 3600))
        program.ask(session, "More.")
        wake = box.wait_wake(kind="limit", state="waiting")

    opencode.model.lift()
    opencode.model.push(Shell("touch written"))
    box.wakeline("now", wake["id"])
    opencode.model.wait_for(lambda request: "rule" in request.text)
    assert delivered(box, 2) == [HEADLESS, IN_PLACE] and not (box.project / "written").exists()
