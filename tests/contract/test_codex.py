"""What is particular to Codex: its daemon, goals, the archive, and an older version."""

import threading
import time
from types import SimpleNamespace

import pytest
import zstandard

from wakeline.hosts.codex import act, rpc
from wakeline.hosts.kit.fakes import Hang, Limit, Say, Shell, Status
from wakeline.ipc.outbox import Outbox


def assert_read_only_run_stays_so(codex, box):
    codex.widen_defaults()
    codex.model.push(Limit(2), Shell("mkdir made-here"))
    session = codex.run("Only look.", "-s", "read-only")

    codex.wait_woken(session)
    box.wait_quiet()
    assert [request.refused for request in codex.model.requests()] == [True, False, False]
    assert not (box.project / "made-here").exists()
    assert [sandbox["type"] for sandbox, _ in codex.rights(session)] == ["read-only"] * 2


def assert_terminal_is_woken_once(codex, box, *flags):
    # Else an old version offers another model, in a menu that opens some time after the turn.
    codex.configure({"notice": {"hide_rate_limit_model_nudge": True}})
    codex.model.push(Limit(2), Say("Carried on."))
    tui = codex.open(*flags)
    session = tui.ask("Begin.").session

    tui.wait_for("Carried on.")
    box.wait_wake(session_id=session, kind="limit", state="delivered")
    tui.wait_for("Worked for")  # an old version can lose a prompt that comes as the turn ends
    tui.ask("Anything else?")
    [wake] = codex.woken()
    assert not wake.refused


def test_a_read_only_run_stays_read_only(codex, box):
    assert_read_only_run_stays_so(codex, box)


@pytest.mark.portable_sample("codex")
def test_a_terminal_in_the_daemon_keeps_its_settings_and_its_draft(codex, box):
    """The effort comes from the settings file, since any `-c` keeps a terminal off the daemon."""
    codex.widen_defaults()
    codex.configure({"model_reasoning_effort": "high"})
    typed = threading.Event()
    codex.model.push(Limit(2, gate=typed), codex.try_write(), Say("Carried on."))
    tui = codex.open("-s", "workspace-write", "-m", codex.other_model)
    session = tui.ask("Begin.").session
    with rpc.shared(str(codex.home)) as daemon:
        assert session in daemon.call("thread/loaded/list", {})["data"]
    codex.configure({"model_reasoning_effort": "low"})
    tui.type("half a thought")
    typed.set()

    tui.wait_for("Carried on.")
    assert "half a thought" in tui.screen()
    requests = codex.model.requests()
    assert [request.refused for request in requests] == [True, False, False]
    assert {(r.model, r.effort) for r in requests} == {(codex.other_model, "high")}
    assert not requests[-1].mentions("half a thought")
    assert not codex.can_write()


@pytest.mark.portable_sample("codex")
def test_a_terminal_with_no_daemon_is_woken(codex, box):
    assert_terminal_is_woken_once(codex, box, "--no-daemon")


def test_an_old_version_keeps_its_sandbox(old_codex, box):
    assert_read_only_run_stays_so(old_codex, box)


def test_an_old_version_is_woken_in_its_terminal(old_codex, box):
    assert_terminal_is_woken_once(old_codex, box)


def test_a_goal_is_reactivated(codex, box):
    # The last turn hangs, because an active goal would otherwise ask for turn after turn.
    codex.model.push(Say("Ready."), Limit(3), Hang())
    tui = codex.open()
    session = tui.ask("Hello.").session
    tui.wait_for("Ready.")
    tui.submit("/goal Finish the report")

    resumed = codex.model.wait_until(lambda: codex.model.requests()[2:])[0]
    assert not resumed.refused and resumed.mentions("Finish the report")
    box.wait_wake(kind="limit", state="delivered")
    with rpc.shared(str(codex.home)) as daemon:
        box.wait(lambda: goal_status(daemon, session) == "active")
    assert len(codex.model.requests()) == 3


def test_a_goal_goes_on_turn_after_turn_in_a_closed_session(codex, box):
    box.settings("retry = false\nresumes_per_day = 2")
    codex.model.push(Say("Ready."), Limit(3600))
    tui = codex.open("--no-daemon")
    tui.ask("Hello.")
    tui.wait_for("Ready.")
    tui.submit("/goal Finish the report")
    wake = box.wait_wake(kind="limit")
    tui.close()
    codex.model.lift(unseen=True)
    box.wakeline("now", wake["id"])

    assert "goal still open" in codex.wait_woken(count=2).text
    assert "resumes_per_day" in box.wait_wake(state="blocked")["reason"]


@pytest.mark.no_setup
@pytest.mark.parametrize(
    ("status", "flags", "is_open"),
    [("active", [], True), ("active", ["--disable", "goals"], False), ("paused", [], False)],
)
def test_a_goal_is_open_only_if_the_run_worked_on_it(codex, box, status, flags, is_open):
    thread = codex.closed_with_goal(status)
    began = time.time()
    box.run(codex.binary, "exec", "--skip-git-repo-check", *flags, "resume", thread, "Go on.")
    session = SimpleNamespace(id=thread, home=str(codex.home))
    assert act.ROLE.left_goal_open(session, began) is is_open


@pytest.mark.parametrize(("status", "turns"), [("active", 3), ("blocked", 2)])
def test_a_goal_goes_on_after_an_error_unless_it_was_blocked_before(codex, box, status, turns):
    box.settings('retry_delay = "1s"\nresumes_per_day = 3')
    session = codex.closed_with_goal(status)
    codex.model.push(Status(500))
    box.wakeline("send", "--session", session, "Go on.")
    codex.wait_woken(count=turns)
    box.wait_quiet()
    assert len(box.wakes(all=True, state="delivered")) == turns
    with rpc.private([str(codex.binary)], box.env) as server:
        assert goal_status(server, session) == status


def test_a_goal_in_a_terminal_is_reactivated_after_an_error(codex, box):
    box.settings('retry_delay = "1s"')
    codex.model.push(Say("Ready."), Status(500), Hang())
    tui = codex.open()
    session = tui.ask("Hello.").session
    tui.wait_for("Ready.")
    tui.submit("/goal Finish the report")
    box.wait_wake(kind="retry", state="delivered")
    with rpc.shared(str(codex.home)) as daemon:
        box.wait(lambda: goal_status(daemon, session) == "active")


def test_attach_ends_the_turns_of_a_goal(codex, box):
    session = codex.closed_with_goal()
    codex.model.push(Hang(times=2))
    box.wakeline("send", "--session", session, "Go on.")
    codex.wait_woken()
    box.wait_wake(state="delivered")
    codex.terminal("wakeline", "attach", session).wait_for("An earlier turn.")
    assert box.wakes(all=True, kind="retry") == []


def test_a_named_permission_profile_keeps_its_deny_rules(codex, box):
    secret = box.project / "secret.txt"
    secret.write_text("hidden words")
    files = {":root": "read", str(secret): "none"}
    codex.configure(
        {"permissions": {"careful": {"filesystem": files}}, "default_permissions": ":workspace"}
    )
    codex.model.push(Limit(2), Shell("cat secret.txt; echo done-$?"), Say())
    codex.run("Begin.", "-c", 'default_permissions="careful"')

    result = codex.model.wait_for(lambda request: "done-" in request.text)
    assert "done-1" in result.text and "hidden words" not in result.text


def goal_status(daemon, session):
    return daemon.call("thread/goal/get", {"threadId": session})["goal"]["status"]


def keep_calling_tools(codex):
    """Script a turn that goes on until a message from wakeline reaches it."""
    busy = Shell("sleep 0.5", times=100, when=lambda request: not request.mentions("[wakeline]"))
    codex.model.push(busy, Say("Got the message."))


def turns(codex, session):
    return sum(row["payload"].get("type") == "task_started" for row in codex.rows(session))


def test_a_message_goes_into_a_busy_turn(codex, box):
    keep_calling_tools(codex)
    tui = codex.open()
    session = tui.ask("Begin.").session
    box.wakeline("send", "--session", session, "Mind the docs.")

    tui.wait_for("Got the message.")
    box.wait_wake(kind="message", state="delivered")
    assert len(codex.woken()) == turns(codex, session) == 1


def test_a_message_goes_into_a_running_exec(codex, box):
    keep_calling_tools(codex)
    run = codex.start("Begin.")
    session = codex.model.wait_for(lambda request: "Begin." in request.text).session
    box.wakeline("send", "--session", session, "Mind the docs.")

    assert run.wait() == 0
    assert "Got the message." in run.output()
    box.wait_wake(kind="message", state="delivered")
    box.wait_quiet()
    assert len(codex.woken()) == turns(codex, session) == 1


def test_esc_in_a_later_turn_cancels_the_continue(codex, box):
    codex.model.push(Limit(3600), Hang())
    tui = codex.open()
    tui.ask("Begin.")
    wake = box.wait_wake(state="waiting")
    codex.model.lift(unseen=True)
    tui.ask("Try again.")
    tui.esc()

    box.wait_wake(id=wake["id"], state="cancelled")
    assert codex.woken() == []


def test_an_archived_session_fails_visibly(codex, box):
    box.wakeline("disable")
    codex.model.push(Limit(1))
    session = codex.run("Begin.")
    box.wait_wake(state="waiting")
    assert box.run("codex", "archive", session).returncode == 0
    box.wakeline("enable")

    assert "archived" in box.wait_wake(state="failed")["reason"]
    assert len(codex.model.requests()) == 1


@pytest.mark.no_setup
@pytest.mark.portable_sample("codex")
def test_a_limit_from_before_setup_is_found_and_resumed(codex, box):
    codex.model.push(Limit(1))
    session = codex.run("Begin.")
    codex.setup()
    box.wakeline("enable")

    assert codex.wait_woken(session).mentions("Begin.")
    box.wait_wake(session_id=session, state="delivered")


def test_a_compressed_rollout_is_resumed(codex, box):
    session = codex.run("Long ago.", *codex.restricted())
    box.wait_quiet()
    plain = codex.records()[session]
    plain.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(plain.read_bytes()))
    plain.unlink()
    box.wakeline("send", "--session", session, "Go on.")

    woken = codex.wait_woken(session)
    assert woken.mentions("Long ago.") and woken.model == codex.other_model
    box.wait_wake(session_id=session, state="delivered")


@pytest.mark.parametrize(("excess", "whole"), [(0, True), (1, False)])
def test_the_tool_routes_size_is_what_codex_lets_through(codex, excess, whole):
    asked = threading.Event()
    codex.model.push(Shell("true", gate=asked))
    run = codex.start("Begin.")
    text = "é" * (act.ROLE.ROUTES["tool"].size // 2) + "x" * excess
    Outbox("codex", str(codex.home), run.session).put(text)
    asked.set()
    run.wait()
    last = codex.model.requests()[-1].text
    assert "éé" in last and (text in last) == whole
