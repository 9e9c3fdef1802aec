"""What a user does in Codex's terminal during a limit or a schedule, and what Codex does itself."""

import json
import re

import pytest

from wakeline.hosts.codex import rpc
from wakeline.hosts.kit.fakes import Limit, Say


def limited_terminal(codex, box, *flags):
    codex.configure({"notice": {"hide_rate_limit_model_nudge": True}})
    codex.model.push(Limit(3600))
    tui = codex.open(*flags)
    session = tui.ask("Begin.").session
    return tui, box.wait_wake(session_id=session, kind="limit", state="waiting")


def loaded(codex):
    return {lock.stem for lock in codex.home.glob("thread-writer-locks/*-*.lock")}


def switch(codex, box, tui, command):
    """Type a command that moves the terminal to a new thread."""
    before = loaded(codex)
    tui.submit(command)
    box.wait(lambda: loaded(codex) - before or "Where should" in tui.screen())
    if "Where should" in tui.screen():
        tui.keys("Enter")
    box.wait(lambda: loaded(codex) - before)
    tui.wait_ready()


def load_model_list(codex, box, tui, models):
    """Open `/model` on `other_model`, and leave it with no choice made.

    A terminal drops its list of models if its thread starts while it is fetching that list. It then
    knows no reserve to move to, until `/model` fetches the list again.
    """
    [name] = [model["display_name"] for model in models if model["slug"] == codex.other_model]
    entry = f"{name} (current)"
    tui.submit("/model")
    tui.wait_for(entry)
    tui.esc()
    box.wait(lambda: entry not in tui.screen(), what="the list of models to close")


def end_limit(codex, box):
    codex.model.lift()
    box.wakeline("usage")


@pytest.mark.parametrize(
    ("command", "flags"), [("/clear", []), ("/new", []), ("/clear", ["--no-daemon"])]
)
def test_clearing_a_limited_session_cancels_its_continue(codex, box, command, flags):
    tui, wake = limited_terminal(codex, box, *flags)
    switch(codex, box, tui, command)
    end_limit(codex, box)

    box.wait_wake(id=wake["id"], state="cancelled")
    assert codex.woken() == []


@pytest.mark.portable_sample("codex")
def test_of_two_terminals_only_the_cleared_one_loses_its_continue(codex, box):
    codex.configure({"thread_unload_delay_secs": 2})
    _, kept = limited_terminal(codex, box)
    tui = codex.open()
    cleared = box.wait_wake(session_id=tui.ask("Something else.").session, kind="limit")
    switch(codex, box, tui, "/clear")
    box.wait_wake(id=cleared["id"], state="cancelled")
    codex.model.clear()
    end_limit(codex, box)

    codex.wait_woken(kept["session_id"])
    assert [request.session for request in codex.woken()] == [kept["session_id"]]


def test_a_fork_that_meets_the_limit_takes_over_the_continue(codex, box):
    tui, wake = limited_terminal(codex, box)
    switch(codex, box, tui, "/fork")
    fork = tui.ask("Try it this way.").session
    box.wait_wake(id=wake["id"], state="cancelled")
    box.wait_wake(session_id=fork, kind="limit")
    end_limit(codex, box)

    codex.wait_woken(fork)
    assert [request.session for request in codex.woken()] == [fork]


def test_a_limit_after_an_earlier_prompt_was_edited_is_resumed(codex, box):
    codex.model.push(Say("First answer."), Say("Second answer."), Limit(2), Say("Carried on."))
    tui = codex.open()
    session = tui.ask("One.").session
    tui.wait_for(re.compile(r"(?s)First answer.*Worked for"))
    tui.ask("Two.")
    tui.wait_for(re.compile(r"(?s)Second answer.*Worked for"))
    first_record = codex.records()[session]
    tui.esc()
    tui.wait_for("esc again")
    tui.esc()
    tui.wait_for(re.compile(r"(?i)(enter|↵).{1,6}(edit|rewind)"))
    tui.keys("Enter")
    box.wait(lambda: "Second answer." not in tui.screen() and "Two." in tui.screen())
    tui.submit(" And more.")

    tui.wait_for("Carried on.")
    box.wait_wake(session_id=session, kind="limit", state="delivered")
    assert codex.records()[session] != first_record
    assert len(codex.woken(session)) == 1


@pytest.mark.parametrize("closed", [False, True])
def test_a_terminal_that_moved_to_the_reserve_is_resumed_on_its_users_model(codex, box, closed):
    models = json.loads(box.run(codex.binary, "debug", "models", "--bundled").stdout)["models"]
    reserve = {**models[0], "slug": "gpt-reserve", "visibility": "hide"}
    catalog = box.root / "models.json"
    catalog.write_text(json.dumps({"models": [*models, reserve]}))
    codex.configure({"model_catalog_json": str(catalog)})
    flags = ["--no-daemon"] if closed else []
    tui, wake = limited_terminal(codex, box, "-m", codex.other_model, *flags)
    session = wake["session_id"]
    tui.wait_for("usage limit")
    load_model_list(codex, box, tui, models)
    tui.type("/status")  # first, since the reserve's notice can cover the input box at any reading
    codex.model.has_reserve = True
    tui.keys("Enter")  # which reads the quota again
    box.wait(lambda: "gpt-reserve" in json.dumps(codex.rows(session)[-3:]))
    if closed:
        tui.close()
    end_limit(codex, box)

    assert codex.wait_woken(session).model == codex.other_model


@pytest.mark.parametrize("other_terminal", [False, True])
def test_a_fast_schedule_does_not_keep_a_session_open_that_was_quit(codex, box, other_terminal):
    codex.configure({"thread_unload_delay_secs": 8})
    tui = codex.open()
    session = tui.ask("Begin.").session
    if other_terminal:
        codex.open()
    box.wakeline("schedule", "add", "--session", session, "--every", "2s", "Look again.")
    codex.wait_woken(session, count=2)
    tui.quit()

    box.wait_wake(session_id=session, kind="schedule", rule="closed")
    with rpc.shared(str(codex.home)) as daemon:
        assert session not in daemon.call("thread/loaded/list", {})["data"]
    ticks = len(codex.woken(session))
    codex.open(resume=session)
    codex.wait_woken(session, count=ticks + 2)


def test_a_fast_schedule_goes_on_after_another_terminal_was_quit(codex, box):
    codex.configure({"thread_unload_delay_secs": 3})
    session = codex.open().ask("Begin.").session
    other = codex.open()
    box.wakeline("schedule", "add", "--session", session, "--every", "2s", "Look again.")
    codex.wait_woken(session, count=2)
    other.quit()

    box.wait_wake(session_id=session, rule="unattended")
    codex.wait_woken(session, count=len(codex.woken(session)) + 2)
