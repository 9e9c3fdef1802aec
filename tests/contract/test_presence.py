"""What each real terminal says of a limit and of a wake. None of it may reach the model."""

import re
import threading
import time

from harness.claude_clients import App, is_result

from wakeline.core.times import parse_rfc3339
from wakeline.hosts.kit.fakes import Limit, Say, Shell

DAYS = 3 * 86400  # too long for Claude Code's own countdown
SENTENCES = ("goes on at", "goes on by itself", "will not go on", "wakeline cancel")


def wait_for_words(tui, words):
    """A line may be wrapped at any space."""
    tui.wait_for(re.compile(r"\s+".join(map(re.escape, words.split()))))


def promise(box):
    """The line for the waiting continue, by what `status` says of it."""
    wake = box.wait_wake(kind="limit", state="waiting")
    when = time.strftime("%a %Y-%m-%d %H:%M", time.localtime(parse_rfc3339(wake["due_at"])))
    return (
        f"wakeline: This session goes on at {when}. To stop that, run: wakeline cancel {wake['id']}"
    )


def wait_until_left(box, words):
    """For a screen that reads its line only at one moment."""
    box.wait(lambda: any(words in path.read_text() for path in box.state.glob("outbox/*.notice")))


def assert_the_model_saw_no_line(host):
    assert not [words for words in SENTENCES for r in host.model.requests() if r.mentions(words)]


def test_claude_code_says_when_it_goes_on_and_what_woke_it(claude, box):
    claude.model.push(Limit(DAYS, "weekly"))
    tui = claude.open()
    session = tui.ask("Do the work.").session
    wait_for_words(tui, promise(box))
    tui.quit()

    box.wakeline("disable")
    wait_until_left(box, "disabled")
    tui = claude.open(resume=session)
    wait_for_words(tui, "This session will not go on by itself: wakeline is disabled")
    box.wakeline("enable")
    claude.model.lift()
    box.wakeline("now", session)
    tui.wait_for("wakeline: The usage limit has reset.")
    claude.wait_woken(session)
    assert_the_model_saw_no_line(claude)


def test_claude_codes_own_countdown_is_not_contradicted(claude, box):
    claude.model.push(Limit(3600))
    tui = claude.open()
    tui.ask("Do the work.")
    wait_for_words(tui, "Claude Code goes on by itself after the reset; to stop that, press Esc.")
    tui.esc()
    wait_for_words(tui, "This session will not go on by itself: you interrupted the session.")
    tui.wait_for("Automatic continue cancelled")
    box.wait_wake(kind="limit", state="cancelled")


def test_claude_code_says_why_it_will_not_go_on_and_shows_a_label_as_text(claude, box):
    claude.model.push(Limit(DAYS, "weekly"))
    tui = claude.open(*claude.unrestricted(), env={"WAKELINE_IGNORE": "1"})
    session = tui.ask("Do the work.").session
    tui.wait_for("Stop and wait")  # Claude Code's menu, which wakeline leaves to such a session
    wait_until_left(box, "left alone")
    tui.esc()
    wait_for_words(tui, "will not go on by itself: it is left alone, since it was started with")

    claude.model.lift()
    answer = threading.Event()
    claude.model.push(Say("Back at work."), Shell("true", gate=answer))
    tui.ask("Try again.")
    tui.wait_for("Back at work.")
    tui.ask("And more.")
    box.wakeline("run", "--session", session, "--label", "**a** <b>\x1b[31m`c`", "--", "true")
    box.wait(lambda: list(box.state.glob("outbox/*.taken")), what="the hook to take the wake")
    answer.set()
    tui.wait_for('wakeline: Job "**a** <b>`c`": succeeded with exit code 0.')
    claude.wait_woken(session)
    assert_the_model_saw_no_line(claude)


def test_a_program_on_claude_code_is_sent_no_line(claude, box):
    claude.model.push(Limit(3600))
    with App(claude, "sdk-py", env={"WAKELINE_RESUME": "1"}) as program:
        program.send({"type": "user", "message": {"role": "user", "content": "Build it."}})
        program.wait(is_result)
        wake = box.wait_wake(kind="limit", state="waiting")
        claude.model.lift()
        since = len(program.events)
        box.wakeline("now", wake["id"])
        claude.wait_woken()
        program.wait(is_result, since)
        assert program.seen(lambda event: event.get("subtype") == "ui_log") == []


def test_opencode_keeps_a_true_line_below_the_session(add_host, box):
    opencode = add_host("opencode")
    opencode.model.push(Limit(DAYS, "weekly"))
    tui = opencode.open()
    session = tui.ask("Do the work.").session
    line = promise(box)
    wait_for_words(tui, line)
    box.wakeline("disable")
    wait_for_words(tui, "This session will not go on by itself: wakeline is disabled")
    box.wakeline("enable")
    wait_for_words(tui, line)

    opencode.model.lift()
    box.wakeline("now", session)
    tui.wait_for("[wakeline] The usage limit has reset.")
    opencode.wait_woken(session)
    box.wait(lambda: "This session" not in tui.screen(), what="the line to go")
    box.wait(lambda: "finished" in box.wakeline("history").stdout)

    opencode.model.host_waits = True
    opencode.model.push(Limit(3600))
    tui.ask("Once more.")
    wait_for_words(
        tui, "OpenCode goes on by itself after the reset; to stop that, press Esc twice."
    )
    tui.esc()
    wait_for_words(tui, "This session will not go on by itself: you interrupted the session.")
    assert_the_model_saw_no_line(opencode)


def test_codex_says_it_at_the_next_prompt_and_shows_what_woke_it(codex, box):
    codex.configure({"notice": {"hide_rate_limit_model_nudge": True}})
    codex.model.push(Limit(DAYS, "weekly"))
    tui = codex.open()
    session = tui.ask("Do the work.").session
    # Codex's quota reading makes the time exact.
    box.wait_wake(kind="limit", reset_source="time from the quota reading")
    line = promise(box)
    wait_until_left(box, line.removeprefix("wakeline: "))
    tui.ask("Are you there?")
    wait_for_words(tui, line)
    box.wait(lambda: box.wakeline("history").stdout.count("the turn failed") == 2)

    codex.model.lift(unseen=True)
    box.wakeline("now", session)
    tui.wait_for("› [wakeline] The usage limit has reset.")
    codex.wait_woken(session)
    assert_the_model_saw_no_line(codex)


def test_codex_without_its_daemon_shows_a_wake_on_both_routes(codex, box):
    answer = threading.Event()
    codex.model.push(Shell("true", gate=answer), Say("All done."))
    tui = codex.open("--no-daemon")
    session = tui.ask("Do the work.").session
    box.wakeline("send", "--session", session, "During the turn.")
    box.wait(lambda: list(box.state.glob("outbox/*.message")), what="the message to lie ready")
    answer.set()
    headline = re.search(r"\[wakeline\].*", codex.wait_woken(session).text)[0]
    wait_for_words(tui, f"Hook · {headline}")
    tui.wait_for("All done.")
    box.wait_wake(state="delivered")

    box.wakeline("send", "--session", session, "After the turn.")
    tui.wait_for("After the turn.")
