"""`reply`, `send --next`, `send --wait` and `send --at reset`, on each real host."""

import re
import subprocess
import threading

import pytest
from harness.scene import METERED
from harness.tasks import ending

from wakeline.core.settings import Settings
from wakeline.core.times import parse_rfc3339, rfc3339
from wakeline.hosts.kit.fakes import Hang, Limit, Say, Shell
from wakeline.store import database
from wakeline.store.wakes import WAKES

MARGIN = Settings().margin
PROMPTS = ["First errand.", "Second errand.", "Third errand."]


@pytest.mark.parametrize(
    "is_open",
    [
        pytest.param(True, id="open"),
        pytest.param(False, id="closed", marks=pytest.mark.usually_on("claude", "codex")),
    ],
)
def test_three_follow_ups_across_a_limit_are_three_turns_in_order(host, box, is_open):
    box.settings('stand_back = "1s"')
    lined_up = threading.Event()
    host.model.push(Say("Ready."), Say("One.", gate=lined_up), Limit(2))
    if is_open:
        tui = host.open()
        session = tui.ask("Begin.").session
        tui.wait_for("Ready.")
    else:
        session = host.run("Begin.")
    sent = [box.json("send", "--session", session, "--next", text)["id"] for text in PROMPTS]
    lined_up.set()

    box.wait_wake(id=sent[-1], state="delivered")
    host.model.wait_for(lambda request: PROMPTS[-1] in request.text)
    requests = host.woken(session)
    carried = [[text for text in PROMPTS if text in request.text] for request in requests]
    # A host may show the model a refused prompt again, beside the continue.
    assert [carried[0], carried[1], carried[-1]] == [[text] for text in PROMPTS]
    assert [request.refused for request in requests] == [False, True, False, False]
    assert "The usage limit has reset." in requests[2].text


@pytest.mark.usually_on("claude", "codex")
def test_send_wait_prints_the_answer_of_its_own_turn_through_a_limit(host, box):
    host.model.push(Say("An earlier answer."))
    session = host.run("Begin.")
    host.model.push(Limit(2), Say("Forty-two.\nSurely \x1b[31mso."))

    done = box.wakeline("send", "--session", session, "--wait", "What is it?")
    assert done.stdout == "Forty-two.\nSurely so.\n"


def test_esc_before_the_first_word_stops_the_line_and_whoever_waits_for_it(host, box):
    host.model.push(Say("Ready."), Hang())
    tui = host.open()
    session = tui.ask("Begin.").session
    tui.wait_for("Ready.")
    send = ("send", "--session", session, "--next")
    with box.spawn("wakeline", *send, "--wait", PROMPTS[0], stdout=subprocess.PIPE) as waiter:
        try:
            host.wait_woken(session)
            box.wait_wake(kind="message", state="delivered")
            second, third = [box.json(*send, text)["id"] for text in PROMPTS[1:]]
            box.wait(lambda: heeds_the_running_turn(third))
            tui.esc()
            box.wait_wake(id=second, state="blocked")
            assert (waiter.wait(60), waiter.stdout.read()) == (3, b"")
        finally:
            waiter.kill()
    assert box.wakeline("wait", third, check=False).returncode == 3
    assert len(host.woken(session)) == 1


def heeds_the_running_turn(wake_id):
    with database.opened(read_only=True) as db:
        return WAKES.get(db, wake_id).data["heed_from"] == 0


@pytest.mark.portable_sample("claude")
@pytest.mark.usually_on("claude", "codex")
def test_a_reply_lets_a_task_go_on_and_wait_ends_with_it(host, box):
    host.model.push(Shell("true"), ending("Which store?", "BLOCKED"))
    flags = ["--host", host.name, "--label", "auth", "--", *host.unrestricted()]
    task = box.json("supervise", "Add token refresh.", *flags)
    assert box.wakeline("wait", task["id"], check=False).returncode == 3

    answered = threading.Event()
    host.model.push(Shell("true", gate=answered), ending())
    text = "Use the second; $(touch oops) stays text."
    box.wakeline("reply", task["id"], text)
    assert host.wait_woken(count=2).text.rstrip().endswith(text)
    assert box.wakeline("wait", task["id"], "--timeout", "0s", check=False).returncode == 124
    assert "is running" in box.wakeline("reply", task["id"], "More.", check=False).stderr

    answered.set()
    assert "is done" in box.wakeline("wait", task["id"]).stdout


@pytest.mark.usually_on("claude", "codex")
def test_a_reply_resumes_a_terminal_that_was_closed(host, box):
    host.model.push(Say("Which one?"))
    tui = host.open()
    session = tui.ask("Begin.").session
    tui.wait_for("Which one?")
    tui.quit()

    box.wakeline("reply", session, "The blue one.")
    assert "The blue one." in host.wait_woken(session).text


def test_a_reply_never_answers_an_approval(host, box):
    flags, asking = ["--permission-mode", "default"], host.try_write()
    if host.name == "codex":
        flags = ["-s", "read-only", "-c", 'approval_policy="on-request"']
        more = {"sandbox_permissions": "require_escalated", "justification": "It is needed."}
        asking = Shell("touch new", more)
    elif host.name == "opencode":
        flags = []
        host.configure({"permission": {"bash": "ask"}})
    elif host.name == "copilot":
        flags = []
    host.model.push(asking)
    tui = host.open(*flags)
    session = tui.ask("Begin.").session
    tui.wait_for(
        re.compile("Would you like to run|Do you want to (proceed|run|allow)|Permission required")
    )

    refusal = box.json("reply", session, "yes", check=False)["error"]
    assert "approval" in refusal["message"]
    assert box.wakes() == []


@pytest.mark.usually_on("claude", "codex")
def test_at_reset_is_the_shortest_windows_or_else_the_limits(host, box):
    session = host.run("Begin.")
    at_reset = ["send", "--session", session, "--at", "reset", "Then this."]
    sent = box.json(*at_reset, check=False)
    if host.name not in METERED:
        assert sent["error"]["code"] == "no_reset"
        return
    [account] = box.json("usage", "--host", host.name)["accounts"]
    [window] = [window for window in account["windows"] if window["name"] == "5h"]
    assert parse_rfc3339(sent["due_at"]) == parse_rfc3339(window["resets_at"]) + MARGIN

    host.model.push(Limit(3600))
    host.run("Go on.", resume=session)
    reset = rfc3339(host.model.resets_at + MARGIN)
    box.wait_wake(kind="limit", due_at=reset)
    sent = box.json(*at_reset)
    assert sent["due_at"] == reset
    assert box.wait_wake(id=sent["id"])["rule"] == "limited"
