"""`top`, in a pipe and in a real terminal."""

import re
import time
from types import SimpleNamespace

import pytest
from harness.scene import HOSTILE, filling, owe
from harness.tui import Tui
from rich.cells import cell_len

from wakeline.actions import top
from wakeline.cli._top import Frame
from wakeline.hosts.kit.fakes import Limit, Shell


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
    assert re.search(rf"(?s){session}\n.*stopped: .*limited: until.*woken.*turn finished", story)
    assert "Do the work" not in story

    job = r"printf 'first\n\033[2J[b]last\n'; sleep 600"
    box.wakeline("run", "--session", session, "--label", "[i]tests", "--", "sh", "-c", job)
    tui.wait_for(re.compile(r"(?s)job: \[i\]tests +running.*  > \[b\]last"))
    tui.keys("C-c")
    box.wait(lambda: not tui.is_running())
    assert "Traceback" not in tui.screen()
