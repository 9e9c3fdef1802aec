"""Today's code is installed over the release, under the release's running processes."""

import json
import threading

import pytest
from harness.installation import Installation

from wakeline.hosts.kit.fakes import Limit, Mcp, Say, Shell

pytestmark = [pytest.mark.no_setup, pytest.mark.timeout(600)]

JOB = "sh -c 'until [ -e go ]; do sleep 0.1; done; echo built'"


def about(words):
    return lambda request: request.mentions(words)


def told(words):
    return lambda request: words in request.text


def with_words(box, *words):
    return box.running(lambda process: set(words) <= set(process.cmdline()))


@pytest.mark.long
def test_what_is_in_flight_goes_on_and_is_delivered_once(box, codex, claude):
    wakeline = Installation(box)
    todays_wheel = wakeline.todays_wheel()
    wakeline.install(wakeline.released_wheel())
    wakeline.run("setup", "--yes", "--no-service", "--host", "codex", "--host", "claude")

    # A job in Codex's sandbox, for a session that stays open.
    codex.model.push(Shell(f"wakeline run --label old -- {JOB}"), Say("Waiting."))
    tui = codex.open("-s", "workspace-write")
    session = tui.ask("Start the build.").session
    tui.wait_for("Waiting.")
    wakeline.wait_wake(label="old", running=True)

    # A task in its first round. Only its lender has the variable that the second round needs.
    first_round, in_task = threading.Event(), about("Do the long task.")
    codex.model.push(Shell("true", gate=first_round, when=in_task), Say("Half.", when=in_task))
    codex.model.push(Shell("printenv LENT > lent", when=in_task), Say("Whole.", when=in_task))
    terms = ["--host", "codex", "--until", 'test "$(cat lent)" = "$LENT"', "Do the long task."]
    wakeline.run("supervise", *terms, "--", *codex.unrestricted(), env={"LENT": "from the shell"})
    task_session = codex.model.wait_for(in_task).session

    # A turn in Claude Code's sandbox, whose request will reach a server of the release's.
    sandboxed_turn, in_sandbox = threading.Event(), about("Set a reminder.")
    claude.configure({"sandbox": {"enabled": True}})
    claude.model.push(
        Shell("wakeline send --in 1d Later.", gate=sandboxed_turn, when=in_sandbox),
        Mcp("ScheduleList", when=in_sandbox),
    )
    reminding = claude.start("Set a reminder.", *claude.unrestricted())
    claude.model.wait_for(in_sandbox)

    # A limit and a schedule. The daemon is then held, so that on a slow machine too neither is
    # sent before the upgrade.
    daemon_pid = wakeline.json("status")["daemon"]["pid"]
    [daemon] = box.running(lambda process: process.pid == daemon_pid)
    claude.model.push(Limit(30, when=about("Do the limited work.")))
    limited = claude.run("Do the limited work.")
    wakeline.wait_wake(session_id=limited, kind="limit", state="waiting")
    wakeline.run("schedule", "add", "--session", session, "--every=15s", "--max-runs=1", "Tick.")
    daemon.suspend()
    assert len(with_words(box, "wakeline.keeper")) == 3  # the job's, the round's and the lender
    assert with_words(box, "wakeline.keeper.worker")
    assert with_words(box, "mcp", "codex") and with_words(box, "mcp", "claude")
    assert codex.woken(session) == claude.woken() == []

    wakeline.install(todays_wheel)
    daemon.resume()

    # Codex's server takes a sandboxed request, and answers a tool call. One thing at a time, since
    # Codex drops the model's answer when a wake arrives during the request.
    wakeline.wait_wake(kind="schedule", state="delivered")
    codex.model.push(Shell("wakeline run --label new -- echo fresh", when=told("Start another.")))
    tui.ask("Start another.")
    wakeline.wait_wake(label="new", state="delivered")
    codex.model.push(Mcp("CronList", when=told("List the schedules.")))
    tui.ask("List the schedules.")
    codex.model.wait_for(lambda request: '"jobs"' in request.text.replace("\\", ""))

    first_round.set()
    box.wait(lambda: wakeline.json("supervise", "--status")["state"] != "running", 120)
    task = wakeline.json("supervise", "--status")
    assert (task["state"], task["rounds"], task["session_id"]) == ("done", 2, task_session)
    assert (box.project / "lent").read_text() == "from the shell\n"

    (box.project / "go").touch()
    wakeline.wait_wake(label="old", state="delivered")
    assert claude.wait_woken(limited, timeout=120).time >= claude.model.resets_at
    wakeline.wait_wake(kind="limit", state="delivered")

    sandboxed_turn.set()
    assert reminding.wait() == 0
    assert '"jobs"' in claude.model.requests(reminding.session)[-1].text.replace("\\", "")
    wakeline.run("cancel", wakeline.wait_wake(session_id=reminding.session, kind="message")["id"])

    box.wait(lambda: not wakeline.json("status")["wakes"], what="every wake to end")
    box.wait(lambda: not with_words(box, "wakeline.keeper"), what="every keeper to end")
    box.wait(lambda: not with_words(box, "wakeline.daemon"), what="the daemon to end")
    history = json.dumps(codex.model.wait_for(told('Job "old": succeeded')).body)
    for words in ('Job "old": succeeded', 'Job "new": succeeded', "\nbuilt\n", "\nTick."):
        assert history.count(json.dumps(words)[1:-1]) == 1, words
    assert (len(codex.woken(task_session)), len(claude.woken())) == (2, 1)
    assert wakeline.json("status")["problems"] == []
    assert "Traceback" not in (box.state / "daemon.log").read_text("utf-8")
