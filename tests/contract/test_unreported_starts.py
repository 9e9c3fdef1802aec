"""A launch counts only for the turns of the process that a hook has reported."""

import sys
import threading

import pytest
from harness.host import Run

from wakeline.hosts.kit.fakes import Limit, Say
from wakeline.store import database
from wakeline.store.sessions import SESSIONS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")


def without_hooks(box):
    """The start of a command that can write its home and its project, but no hook's note."""
    words = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in (box.home, box.project, box.tmp):
        words += ["--bind", path, path]
    return list(map(str, [*words, "--ro-bind", box.state, box.state]))


def launch_of(session):
    with database.opened(read_only=True) as db:
        return SESSIONS.first(db, "id = ?", session).launch


def test_a_session_continued_where_no_hook_could_report_is_not_resumed_outside(host, box):
    session = host.run("Begin.")
    box.wait_quiet()
    assert host.name == "claude" or launch_of(session)  # whose launch still waits in its note
    host.model.push(Limit(3600))
    command = [*without_hooks(box), *host.headless_resume(session, *host.unrestricted())]
    Run(host, "confined", command, "Go on inside.").wait()
    host.model.lift(unseen=True)
    host.model.push(host.try_write(), Say("Tried."))

    box.wakeline("send", "--session", session, "Go on.")
    box.wait_wake(kind="limit", state="waiting")
    box.wakeline("now", session)
    assert "start was not seen" in box.wait_wake(kind="limit", state="blocked")["reason"]
    assert host.woken() == [] and not host.can_write()


@pytest.mark.parametrize("is_continued", [False, True])
def test_a_killed_run_that_no_daemon_saw_has_only_its_own_turn(claude, box, is_continued):
    """With no MCP server, as when the whole group is killed, nothing tells of its end."""
    box.wait_quiet()
    claude.model.push(Say("Never said.", gate=threading.Event()))
    run = claude.start("Begin.", "--strict-mcp-config", *claude.unrestricted())
    session = claude.model.wait_for(lambda request: "Begin." in request.text).session
    record = box.wait(lambda: next(claude.home.glob(f"projects/*/{session}.jsonl"), None))
    box.wait(lambda: b'"promptSource"' in record.read_bytes())
    run.process.kill()
    run.wait()
    if is_continued:
        command = [*without_hooks(box), *claude.headless_resume(session)]
        Run(claude, "confined", command, "Go on inside.").wait()
    box.wakeline("explain", session)
    box.wait_quiet()
    assert bool(launch_of(session)) != is_continued


@pytest.mark.parametrize("name", ["codex", "copilot", "opencode"])
def test_a_launch_outlasts_resumes_in_which_no_hook_could_report(add_host, box, name):
    host = add_host(name)
    session = host.run("Begin.", *host.unrestricted())
    box.wait_quiet()
    launch = launch_of(session)
    box.settings(f"hosts.{name}.command = {[*without_hooks(box), str(host.binary)]}")
    box.wakeline("send", "--session", session, "Go on.")
    host.wait_woken(session)
    box.wait_quiet()
    assert launch and launch_of(session) == launch


def test_a_codex_terminal_that_was_reopened_has_a_launch_after_each_of_its_turns(codex, box):
    session = codex.run("Begin.", *codex.unrestricted())
    tui = codex.open("--no-daemon", "--disable", "apps", *codex.unrestricted(), resume=session)
    tui.ask("Go on here.")
    box.wait(lambda: box.json("explain", session)["last_result"] == "the turn finished")
    codex.model.push(Limit(3600))
    tui.ask("And further.")
    wake = box.wait_wake(kind="limit")["id"]
    tui.close()
    box.wait(lambda: not box.named("codex"))

    codex.model.lift(unseen=True)
    box.wakeline("now", wake)
    codex.wait_woken(session)
    assert "--disable" in launch_of(session)["flags"]
