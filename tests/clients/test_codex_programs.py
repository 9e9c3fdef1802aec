"""Codex under a program: the real TypeScript SDK, and a stand-in for the Python one."""

import threading

from harness.codex_clients import PythonProgram, SdkProgram

from wakeline.hosts.kit.fakes import Limit, Say, Shell
from wakeline.ipc.outbox import Outbox
from wakeline.system import files

OPT_IN = {"WAKELINE_RESUME": "1"}


def wait_ready_for_prompt(codex, thread, text):
    outbox = Outbox("codex", str(codex.home), thread, for_prompt=True)
    codex.box.wait(lambda: text in files.read(outbox.path("message")).decode(), what=text)


def test_a_programs_own_retry_meets_no_resume(codex, box):
    codex.model.push(Limit(2), Say("Built."))
    program = SdkProgram(codex)
    assert "usage limit" in program.ask("Build it.")["error"]

    box.wait(lambda: "limited" in box.wakeline("history").stdout, what="the limit to be seen")
    box.wait(lambda: not codex.model.active_limit(), what="the reset")
    assert not box.wakes(all=True)
    assert program.ask("Build it.")["answer"] == "Built."
    program.close()
    box.wait_quiet()
    assert [request.refused for request in codex.model.requests()] == [True, False]


def test_its_user_can_have_a_programs_thread_resumed(codex, box):
    with SdkProgram(codex) as program:
        thread = program.ask("Hello.")["thread"]
    box.wakeline("send", "--session", thread, "The build is green.")
    wake = box.wait_wake(rule="next_prompt", state="sending", session_state="closed")

    box.wakeline("now", wake["id"])
    assert "resumed headless" in box.wait_wake(state="delivered")["reason"]
    box.wait_quiet()
    [woken] = codex.woken(thread)
    assert woken.text.count("The build is green.") == 1


def test_a_program_that_opts_in_is_resumed_with_its_flags(codex, box):
    codex.widen_defaults()
    codex.model.push(Limit(2), Shell("touch ran"))
    options = {"sandboxMode": "read-only", "modelReasoningEffort": codex.other_effort}
    with SdkProgram(codex, env=OPT_IN, model=codex.other_model, **options) as program:
        thread = program.ask("Only look.")["thread"]

    woken = codex.wait_woken(thread)
    box.wait_quiet()
    assert (woken.model, woken.effort) == (codex.other_model, codex.other_effort)
    assert [request.refused for request in codex.model.requests()] == [True, False, False]
    assert not (box.project / "ran").exists()


def test_each_question_gets_its_own_answer_while_wakes_are_owed(codex, box):
    go_on = threading.Event()
    job = "wakeline run -- sh -c 'until [ -e go ]; do sleep 0.1; done; echo built'"
    codex.model.push(Shell(job), Say("One."), Say("Two.", gate=go_on), Say("Three."))
    program = SdkProgram(codex, sandboxMode="workspace-write")
    first = program.ask("First?")
    thread = first["thread"]

    box.wakeline("send", "--session", thread, "Between turns.")
    assert "next prompt" in box.wait_wake(kind="message", rule="next_prompt")["reason"]
    wait_ready_for_prompt(codex, thread, "Between turns.")
    program.send("Second?")
    box.wait_wake(kind="message", state="delivered")
    (box.project / "go").touch()  # so that the job ends in the middle of a turn
    wait_ready_for_prompt(codex, thread, "built")
    go_on.set()
    second = program.wait(bool, since=1)
    third = program.ask("Third?")

    assert [turn["answer"] for turn in (first, second, third)] == ["One.", "Two.", "Three."]
    program.close()
    box.wait_quiet()
    *_, with_message, with_job = codex.model.requests()
    assert len(codex.model.requests()) == 4
    assert "Second?" in with_message.text and "Between turns." in with_message.text
    assert "Third?" in with_job.text and "built" in with_job.text
    assert [wake["state"] for wake in box.wakes(all=True)] == ["delivered"] * 2


def test_a_program_on_an_app_server_gets_no_turn_that_it_did_not_ask_for(codex, box):
    codex.model.push(Limit(2), Say("The second answer."), Say("The third answer."))
    with PythonProgram(codex) as program:
        thread = program.ask("First?")["thread"]
        box.wakeline("send", "--session", thread, "While it is open.")
        wait_ready_for_prompt(codex, thread, "While it is open.")
        assert program.ask("Second?")["answer"] == "The second answer."
        box.wait_wake(kind="message", state="delivered")

    box.wakeline("send", "--session", thread, "While it is closed.")
    wait_ready_for_prompt(codex, thread, "While it is closed.")
    with PythonProgram(codex, thread) as program:
        assert program.ask("Third?")["answer"] == "The third answer."
    box.wait_quiet()
    _, second, third = codex.model.requests()
    assert "Second?" in second.text and "While it is open." in second.text
    assert "Third?" in third.text and "While it is closed." in third.text
    assert [wake["kind"] for wake in box.wakes(all=True, state="delivered")] == ["message"] * 2
    assert not box.wakes(all=True, kind="limit")


def test_an_open_program_that_opts_in_is_woken(codex, box):
    codex.model.push(Limit(2))
    thread = PythonProgram(codex, env=OPT_IN).ask("Build it.")["thread"]
    codex.wait_woken(thread)
    box.wait_wake(kind="limit", state="delivered")
