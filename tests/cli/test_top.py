"""`top`, in a pipe and in a real terminal."""

import os
import re
import time
from types import SimpleNamespace

import pytest
from harness.records import titled
from harness.scene import HOSTILE, filling, keep_daemon_away, owe
from harness.tui import Tui
from rich.cells import cell_len

from wakeline.actions import top
from wakeline.cli._top import Frame
from wakeline.hosts.kit.fakes import Limit, Say, Shell
from wakeline.store import sessions


def test_text_stays_text_within_eighty_columns_and_no_daemon_starts(box):
    with filling() as context:
        owe(
            context,
            "019b1234-5678",
            7170,
            cwd="/home/you/[b]日本語のとても長いフォルダ名",
            label=HOSTILE,
        )
        context.settle(owe(context, "019b1234-9999"), "blocked", HOSTILE * 5)
    text = box.wakeline("top").stdout
    assert "\x1b" not in text
    assert max(map(cell_len, text.splitlines())) <= 80
    assert re.search(r"(?s)019b1234-9 .*NEEDS YOU.*\n\[b\]日本.* 019b1234-5 .* 1h 5\dm\n", text)
    assert "blocked: [red]x[/] :smile: #(id) $(id)" in text
    assert "the daemon is not running" in text
    assert not (box.state / "daemon.lock").exists()
    assert box.processes() == []
    assert len(box.json("top")["wakes"]) == 2


@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 60), (40, 8), (5, 2), (1, 1)])
def test_a_frame_fits_any_terminal(width, height):
    with filling() as context:
        for number in range(40):
            context.log(owe(context, f"s{number}", label="x" * 300).session, "ended", "y" * 300)
    lines = Frame(top.overview(), time.time()).draw(time.time(), width, height)
    assert 0 < len(lines) <= height
    assert max(line.cell_len for line in lines) <= width


def test_the_last_line_of_a_log_is_what_a_terminal_would_show_last(box):
    log = box.root / "job.log"
    log.write_bytes(b"first\n\xff 10%\r\x1b[32m[b]20%\x1b[0m\r\n\n")
    assert top.last_line({"log_path": str(log)}) == "[b]20%"
    assert top.last_line({"log_path": str(box.root / "gone")}) == ""


@pytest.mark.hosts  # for tmux
def test_it_scrolls_and_leaves_the_terminal_as_it_was(box):
    with filling() as context:
        for number in range(100):
            owe(context, f"s{number:03}", 7200 + number)
    script = 'before=$(stty -g); wakeline top; test "$before" = "$(stty -g)"; echo "same: $?"; cat'
    tui = Tui(SimpleNamespace(box=box, name="top"), "top", ["sh", "-c", script])
    tui.wait_for(re.compile(r"(?m)^1-\d+ of 100"))
    tui.keys("Down", "Down", "j", "Up")
    tui.wait_for(re.compile(r"(?m)^3-\d+ of 100"))
    tui.keys(*["Space"] * 8)
    tui.wait_for("s099")
    tui.keys("q")
    tui.wait_for("same: 0")
    assert "s099" not in tui.screen()


def test_it_follows_a_real_session_from_its_limit_to_its_wake(claude, box):
    tui = claude.terminal("wakeline", "top", env={"NO_COLOR": "1"})
    tui.wait_for("Nothing is waiting.")
    claude.model.push(Shell("true"), Limit(7190))
    session = claude.run("Do the work.", *claude.unrestricted())
    tui.wait_for(re.compile(rf"Do the work. +{session[:8]} +claude +project +limit +1h 5\dm"))
    tui.wait_for("waiting for the usage limit to reset")
    tui.wait_for(re.compile(r"claude +week +██░+ +10%"))

    claude.model.lift(unseen=True)
    box.wakeline("now", session)
    tui.wait_for(re.compile(r"(?s)Nothing is waiting.*woken \(limit\).*the turn finished"))
    story = box.wakeline("history", "--since", "12h").stdout
    assert re.search(rf"(?s){session[:8]}\n.*stopped: .*limited: until.*woken.*finished", story)
    assert "Do the work" not in story

    job = r"printf 'first\n\033[2J[b]last\n'; sleep 600"
    box.wakeline("run", "--session", session, "--label", "[i]tests", "--", "sh", "-c", job)
    tui.wait_for(re.compile(r"(?s)job: \[i\]tests +running.*  > \[b\]last"))
    tui.keys("C-c")
    box.wait(lambda: not tui.is_running())
    assert "Traceback" not in tui.screen()


def test_the_choice_follows_its_wake_and_stays_in_sight():
    def chosen():
        frame.take(top.overview(), time.time())
        [line] = [line.plain for line in frame.draw(time.time(), 80, 12) if line.plain[:1] == "*"]
        assert frame.chosen["session_id"] in line
        return frame.chosen["session_id"]

    with filling() as context:
        owed = [owe(context, f"s{number}", 7200 + number) for number in range(3)]
    frame = Frame(top.overview(), time.time())
    frame.move(1, 0)
    with filling() as context:
        for number in range(20):
            owe(context, f"sooner{number}", 3600)
    assert chosen() == "s1"
    with filling() as context:
        context.withdraw(owed[1], "no longer")
    assert chosen() == "s2"


@pytest.mark.hosts  # for tmux
def test_it_acts_on_the_chosen_row_but_only_after_a_yes(box):
    keep_daemon_away()
    answer = f"{HOSTILE}\n" + "".join(f"line {number}\n" for number in range(100))
    made = [titled(title, box.project, answer) for title in ("First", "Second \x1b[2J[b]", "Lost")]
    with filling() as context:
        keys = [sessions.ensure(context.db, session).key for session in made]
        first, second, lost = (
            context.owe(key, "message", time.time() + 7200 + key) for key in keys
        )
    os.remove(made[2].record)
    tui = Tui(SimpleNamespace(box=box, name="top"), "top", ["wakeline", "top"])
    tui.wait_for(re.compile(r"(?m)^\* First "))
    tui.keys("j", "Enter")
    tui.wait_for(re.compile(r"(?s)The last answer of Second \[b\].*\[red\]x\[/\] .*\$\(id\)"))
    tui.keys("Space", "Space")
    tui.wait_for("line 99")
    tui.keys("c")  # here it only goes back
    tui.wait_for(re.compile(r"(?s)\* Second .*q quit"))

    question = "Cancel: the message of Second [b]? [y/N]"
    tui.keys("cy")  # as from a paste
    tui.wait_for(question)
    tui.keys("Enter")
    tui.wait_for("q quit")
    tui.keys("c")
    tui.wait_for(question)
    assert len(box.wakes(state="waiting")) == 3
    with filling() as context:
        context.settle(lost, "blocked", "it moves to the top")
    tui.wait_for(re.compile(r"(?s)NEEDS YOU.*First.*\* Second"))
    tui.keys("y")
    tui.wait_for(f"Cancelled message {second.id}")

    tui.wait_for(re.compile(r"(?m)^\* First "))
    tui.keys("n")
    tui.wait_for("the message of First? [y/N]")
    tui.keys("y")
    tui.wait_for(f"Sending {first.id} now.")
    tui.keys("k", "Enter")
    tui.wait_for(re.compile("It cannot be read: .*(deleted|gone)"))
    tui.keys("q", "a")
    tui.wait_for("Attach")
    tui.keys("y")
    tui.wait_for("It cannot be opened")
    assert {wake["id"] for wake in box.wakes()} == {first.id, lost.id}


@pytest.mark.usually_on("codex", "opencode")
def test_it_shows_a_real_sessions_title_and_answer_and_attaches_to_it(host, box):
    host.model.push(Say("The cart adds up now."))
    # The fake model makes up no titles, and OpenCode does not fall back on the first prompt.
    session = host.run("Fix the cart.", *["--title", "Fix the cart."] * (host.name == "opencode"))
    box.wakeline("send", "--session", ".", "--in", "1d", "Later.")
    [wake] = box.json("status")["wakes"]
    assert (wake["session_id"], wake["name"]) == (session, "Fix the cart.")
    assert box.json("explain", "fix the")["session_id"] == session
    tui = host.terminal("wakeline", "top")
    tui.wait_for("* Fix the cart.")
    tui.keys("Enter")
    tui.wait_for("The cart adds up now.")
    tui.keys("q", "a")
    tui.wait_for("[y/N]")
    tui.keys("y")
    tui.wait_ready()
    tui.wait_for("The cart adds up now.")
    assert tui.ask("And the tax?").session == session
