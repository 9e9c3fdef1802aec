"""Claude Code under a program: it gets no turn that it did not ask for, unless it opts in."""

import threading

import pytest
from harness.claude_clients import STREAMS, VSCODE, App, Program, is_result, resume_process
from harness.desktop import Desktop

from wakeline.hosts.claude.act import ROLE as ACTOR
from wakeline.hosts.kit.fakes import Limit, Say

OPTED_IN = {"WAKELINE_RESUME": "1"}


@pytest.fixture
def desktop(box):
    return Desktop(box)


def lies_ready(box, **fields):
    """Wait until a wake is where the prompt's hook finds it."""
    wake = box.wait_wake(state="sending", rule="next_prompt", **fields)
    box.wait(lambda: list(box.state.glob("outbox/*.prompt.message")), what="the message")
    return wake


def test_an_ask_and_read_program_gets_each_answer_to_its_own_question(claude, box):
    claude.model.push(*(Say(f"answer {n}") for n in (1, 2, 3)))
    longest = f"{'word ' * (ACTOR.PROMPT_SIZE // 5 - 30)}last"
    with Program(claude, "python") as program:
        assert program.ask("Question 1") == ["answer 1"]
        box.wakeline("send", "--session", program.session, longest)
        lies_ready(box, session_state="idle")
        assert "next prompt" in box.wakeline("status").stdout
        assert program.ask("Question 2") == ["answer 2"]
        box.wait_wake(state="delivered")

        box.wakeline("run", "--session", program.session, "--", "echo", "built")
        lies_ready(box, kind="job")
        assert program.ask("Question 3") == ["answer 3"]
        box.wait_wake(kind="job", state="delivered")
    box.wait_quiet()
    _, second, third = claude.model.requests()
    assert "Question 2" in second.text and longest in second.text
    assert "Question 3" in third.text and "built" in third.text


def test_a_closed_programs_wake_goes_with_its_next_query_or_by_now(claude, box):
    with Program(claude, "typescript") as program:
        program.ask("Question 1")
        box.wakeline("send", "--session", program.session, "Look again.")
        lies_ready(box, session_state="closed")
        assert program.ask("Question 2") == ["ok"]
        box.wait_wake(state="delivered")
        [woken] = claude.woken()
        assert "Question 2" in woken.text

        box.wakeline("send", "--session", program.session, "Once more.")
        box.wakeline("now", lies_ready(box, session_state="closed")["id"])
        assert "Once more." in claude.wait_woken(count=2).text


@pytest.mark.parametrize(
    ("language", "options"),
    [("python", {}), ("typescript", {}), ("typescript", {"settingSources": []})],
    ids=["open", "closed", "without_hooks"],
)
def test_a_programs_limit_is_its_own(desktop, claude, box, language, options):
    claude.model.push(Limit(3600))
    with Program(claude, language, **options) as program:
        assert "limit" in program.ask("Build it.")[0]
        if options:  # only a new daemon's sweep finds such a session
            box.wait(lambda: not box.daemon_pid(), what="any earlier daemon to end")
            box.wakeline("start")
        box.wait(lambda: "stopped" in box.wakeline("history").stdout, what="the limit to be seen")
        box.wait(lambda: not box.daemon_pid(), what="the daemon to have nothing left to do")
    box.wait_quiet()
    assert (box.wakes(all=True), claude.woken(), desktop.told()) == ([], [], "")


def test_a_wake_for_a_program_without_hooks_says_why_it_cannot_go(claude, box):
    with Program(claude, "python", setting_sources=[]) as program:
        program.ask("Build it.")
        box.wakeline("send", "--session", program.session, "Look again.")
        assert "without wakeline's hooks" in box.wait_wake(rule="dialog")["reason"]
    closed = box.wait_wake(rule="next_prompt", session_state="closed")
    assert "without wakeline's hooks" in closed["reason"]


def test_now_resumes_a_programs_session_only_once_it_has_ended(claude, box):
    with App(claude, "sdk-py", STREAMS) as program:
        program.ask("Question")
        box.wakeline("send", "--session", program.session, "Look again.")
        wake = lies_ready(box, session_state="idle")
        assert "only with its next prompt" in box.wakeline("now", wake["id"], check=False).stderr
        program.process.kill()
    assert "with its recorded rights" in box.wakeline("now", wake["id"]).stdout
    assert "Look again." in claude.wait_woken(program.session).text


@pytest.mark.parametrize(
    ("entrypoint", "flags", "env"),
    [("", ["-p"], {}), ("home-made", [], {}), (VSCODE, [], {"CLAUDE_PID": "1"})],
    ids=["print", "unknown_entrypoint", "started_by_an_editors_agent"],
)
def test_any_other_reader_of_stream_json_is_a_program(claude, box, entrypoint, flags, env):
    with App(claude, entrypoint, [*flags, *STREAMS], env=env) as program:
        program.ask("Question 1")
        box.wakeline("send", "--session", program.session, "Look again.")
        lies_ready(box, session_state="idle")
        program.ask("Question 2")
        box.wait_wake(state="delivered")
    assert len(program.seen(is_result)) == len(claude.model.requests()) == 2


def test_a_plain_run_that_a_programs_agent_starts_is_resumed_as_ever(claude):
    claude.model.push(Limit(1))
    claude.wait_woken(claude.run("Begin.", env={"CLAUDE_CODE_ENTRYPOINT": "sdk-ts"}))


def test_an_open_program_that_opts_in_is_rung(claude, box):
    claude.model.push(Limit(1))
    with Program(claude, "python", env=OPTED_IN) as program:
        program.ask("Build it.")
        assert "where it was open" in box.wait_wake(kind="limit", state="delivered")["reason"]
        claude.wait_woken(program.session)
    box.wait_quiet()
    assert len(claude.woken()) == 1


def test_a_single_query_that_opts_in_is_resumed_once_it_has_ended(claude, box):
    answered = threading.Event()
    claude.model.push(Say("answer", gate=answered))
    with Program(claude, "typescript", env=OPTED_IN) as program:
        program.send("Question")
        session = claude.model.wait_for(lambda request: "Question" in request.text).session
        box.wakeline("send", "--session", session, "Look again.")
        box.wait_wake(rule="due", session_state="busy")
        answered.set()
        assert program.answers() == ["answer"]
    assert "resumed headless" in box.wait_wake(state="delivered")["reason"]
    box.wait_quiet()
    assert len(claude.woken()) == 1


def test_a_program_that_resumes_its_session_stops_wakelines_resume(claude, box):
    never = threading.Event()
    claude.model.push(Limit(1), Say("behind its back", gate=never))
    with Program(claude, "typescript", env=OPTED_IN) as first:
        first.ask("Build it.")
    claude.wait_woken(first.session)
    box.wait_wake(state="delivered")
    run = resume_process(box)

    with Program(claude, "python", resume=first.session) as second:
        box.wait(lambda: run not in box.processes(), what="the resume's end")
        assert second.ask("Where are we?") == ["ok"]
    assert claude.model.wait_for(lambda r: "Where are we?" in r.text).mentions("[wakeline]")
    assert "you reopened the session" in box.wakeline("history").stdout
