"""What only OpenCode does: it waits out a limit by itself, and nothing locks its sessions."""

import json
import os
import signal
import sqlite3
import threading
import time
from contextlib import closing
from datetime import datetime

import pytest
from harness.desktop import Desktop
from harness.tasks import ending, supervise

from wakeline.hosts.kit.fakes import ContextFull, Limit, Raw, Say, Shell


def waiting_in_a_terminal(opencode, box):
    opencode.model.host_waits = True
    opencode.model.push(Limit(5 * 3600))
    tui = opencode.open()
    session = tui.ask("Begin.").session
    wake = box.wait_wake(kind="limit", state="waiting", session_id=session)
    assert abs(datetime.fromisoformat(wake["due_at"]).timestamp() - opencode.model.resets_at) < 30
    return tui, wake


def test_its_own_wait_gives_one_turn_and_esc_during_one_cancels(opencode, box):
    box.settings('stand_back = "1s"')
    opencode.model.host_waits = True
    answer = threading.Event()
    opencode.model.push(Limit(6), Say("Went on by itself. More?", gate=answer))
    tui = opencode.open()
    tui.ask("Begin.")
    wake = box.wait_wake(kind="limit", state="waiting")
    box.wait(lambda: "in a turn" in box.wakes()[0]["reason"], what="the wake to be overdue")
    answer.set()
    tui.wait_for("Went on by itself.")
    assert "went on" in box.wait_wake(id=wake["id"], state="cancelled")["reason"]
    box.wakeline("wait", wake["id"])
    box.wait(lambda: "│ Went on by itself. More?\n  Answer:" in box.wakeline("report").stdout)
    assert box.json("report")["sessions"][0]["waited_for"]["limit"] > 0

    opencode.model.push(Limit(5 * 3600))
    tui.ask("Once more.")
    wake = box.wait_wake(kind="limit", state="waiting")
    assert "by itself" in wake["reason"]
    tui.esc()
    assert "interrupted" in box.wait_wake(id=wake["id"], state="cancelled")["reason"]
    assert opencode.woken() == []


@pytest.mark.parametrize("end", ["closed", "killed"])
def test_a_wait_that_ends_with_its_process_is_taken_over(opencode, box, end):
    tui, wake = waiting_in_a_terminal(opencode, box)
    if end == "killed":
        os.kill(tui.pid, signal.SIGKILL)
    tui.close()
    box.wait(lambda: "by itself" not in box.wakes()[0]["reason"], what="the close to be seen")
    assert box.wakes(id=wake["id"], state="waiting", due_at=wake["due_at"])
    opencode.model.lift()
    box.wakeline("now", wake["id"])

    assert opencode.wait_woken(wake["session_id"]).mentions("Begin.")
    box.wait_quiet()
    assert len(opencode.model.requests()) == 2


def test_a_session_picked_from_the_list_is_woken_on_screen_after_its_dialog(opencode, box):
    opencode.configure({"permission": {"bash": "ask"}})
    session = opencode.run("Begin.", "--title", "Picked out", *opencode.restricted())
    other = opencode.run("Elsewhere.", "--title", "Left closed")
    tui = opencode.open()
    tui.submit("/sessions")
    tui.wait_for("Picked out")
    tui.keys("-l", "Picked")
    box.wait(lambda: "Left closed" not in tui.screen())
    tui.keys("Enter")
    box.wait(lambda: list(box.state.glob(f"opencode/*/{session}.shown")))

    opencode.model.push(Shell("echo asked", session=session))
    box.wakeline("send", "--session", session, "First message.")
    tui.wait_for("Permission required")
    box.wakeline("send", "--session", session, "Second message.")
    box.wait(lambda: "waits for you" in box.wakes()[0]["reason"])
    tui.keys("Enter")
    tui.wait_for("Second message.")
    opencode.wait_woken(session, count=2)
    settings = {(r.model, r.effort) for r in opencode.model.requests(session)}
    assert settings == {(opencode.other_model, opencode.other_effort)}
    assert set(opencode.rights(session)) == {"careful"}

    box.wakeline("send", "--session", other, "Not on screen.")
    assert "headless" in box.wait_wake(session_id=other, state="delivered")["reason"]


def test_a_terminal_without_the_plugin_holds_back_a_headless_resume(opencode, box):
    session = opencode.run("Begin.")
    tui = opencode.open("--pure")
    box.wakeline("send", "--session", session, "Later.")
    box.wait(lambda: box.wakes()[0]["session_state"] != "closed", what="the doubt to be seen")
    closed_at = time.time()
    tui.close()
    assert opencode.wait_woken(session).time > closed_at


def test_a_resume_keeps_its_restrictions_or_does_not_happen(opencode, box):
    opencode.widen_defaults()
    denying = {"OPENCODE_PERMISSION": json.dumps({"bash": {"touch *": "deny"}})}
    session = opencode.run("Begin.", env=denying)
    opencode.model.push(opencode.try_write())
    box.wakeline("send", "--session", session, "Write it.")
    opencode.model.wait_for(lambda request: "rule" in request.text)
    assert not opencode.can_write()
    opencode.wait_exited()

    careful = opencode.run("Begin.", *opencode.restricted())
    opencode.configure({"agent": {"title": {"disable": True}}})
    box.wakeline("send", "--session", careful, "Its agent is gone.")
    box.wait_wake(session_id=careful, state="failed", timeout=180)  # after four starts
    assert opencode.woken(careful) == []


def test_a_resume_that_finds_the_database_locked_is_tried_again(opencode, box):
    session = opencode.run("Begin.")
    with closing(sqlite3.connect(opencode.database, timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        box.wakeline("send", "--session", session, "Go on.")
        box.wait(lambda: box.wakes(attempts=2) or box.wakes(state="failed"))
    assert not box.wakes(state="failed")
    box.wait_wake(state="delivered")
    box.wait_quiet()
    assert len(opencode.woken(session)) == 1


def test_a_task_with_an_unknown_model_names_it(opencode, box):
    supervise(opencode, "Do the work.", flags=["--model", "nope/x"], check=False)
    box.wait(lambda: "Model not found: nope/x" in box.wakeline("history").stdout)


def test_one_started_inside_another_hosts_run_keeps_its_output_and_its_launch(opencode, box):
    run = opencode.start("Begin.", env={"WAKELINE_RUN": "of-another-host"})
    assert run.wait() == 0
    assert '"wakeline.' not in run.output()

    [session] = opencode.records()
    box.wakeline("send", "--session", session, "Go on.")
    opencode.wait_woken(session)


def test_a_task_is_judged_by_its_last_event_and_a_crash_leaves_no_command(opencode, box):
    box.settings('retry_delay = "1s"')
    opencode.model.push(Shell("sleep 600"), ContextFull(), ending())
    box.wakeline("supervise", "--host", "opencode", "Do the work.")
    box.wait(lambda: box.named("sleep"))
    box.named("opencode")[0].kill()

    box.wait_quiet()  # OpenCode exits 1 after an overflow, even one that it has mended
    task = box.json("supervise", "--status")
    assert (task["state"], task["restart_causes"]) == ("done", {"crash": 1})


def test_a_full_context_is_compacted_where_opencode_would_not(opencode, box):
    box.settings('retry_delay = "1s"')
    opencode.configure({"compaction": {"auto": False}})
    opencode.model.push(ContextFull())
    session = opencode.run("Begin.")
    box.wakeline("send", "--session", session, "Go on.")

    woken = opencode.wait_woken(session)
    [summary] = opencode.model.requests(purpose="compact")
    assert summary.time < woken.time
    assert len(opencode.model.requests()) == 2


def test_a_login_in_a_variable_is_never_stored(opencode, box):
    providers = json.loads((opencode.home / "opencode.json").read_text())["provider"]
    del providers["fake"]["options"]["apiKey"]
    providers["fake"]["env"] = ["FAKE_API_KEY"]
    opencode.configure({"provider": providers})
    session = opencode.run("Begin.", env={"FAKE_API_KEY": "made-up-variable-key"})
    box.wakeline("send", "--session", session, "Go on.")

    assert "FAKE_API_KEY" in box.wait_wake(state="blocked")["reason"]
    assert box.files_holding("made-up-variable-key") == []


def replace_wakeline(opencode, script):
    """Have the plugin start this shell script in wakeline's place."""
    program = opencode.box.script("stand-in", script)
    plugin = opencode.home / "plugins" / "wakeline.js"
    installed = json.loads(plugin.read_text().split("const HOOK = ")[1].splitlines()[0])[0]
    plugin.write_text(plugin.read_text().replace(installed, str(program)))
    return program


def test_a_failed_run_is_known_as_headless_though_its_first_hook_is_late(opencode, box):
    late = """
        [ "$1" = hook ] || exec wakeline "$@"
        payload=$(cat)
        case $payload in *'"used"'*) mkdir "$HOME/late" && exec sleep 600 ;; esac
        printf %s "$payload" | wakeline "$@"
    """
    replace_wakeline(opencode, late)
    desktop, refused = Desktop(box), threading.Event()
    opencode.model.push(Raw(400, {"error": {"message": "The flux is misaligned."}}, gate=refused))
    opencode.start("Begin.")
    box.wait((box.home / "late").exists)
    refused.set()

    desktop.wait_for("stopped on an error")


@pytest.mark.parametrize("fate", ["gone", "hung"])
def test_opencode_is_unharmed_by_a_broken_wakeline(opencode, box, fate):
    program = replace_wakeline(opencode, '[ "$1" = hook ] && echo nonsense && exec sleep 600')
    if fate == "gone":
        program.unlink()
    opencode.model.push(Shell("echo still here"), Say("All well."))
    run = opencode.start("Begin.")

    assert run.wait() == 0
    assert "All well." in run.output() and "still here" in opencode.model.requests()[1].text


@pytest.mark.no_setup
def test_setup_doctor_and_uninstall_leave_the_users_settings_as_they_were(opencode, box):
    def contents():
        return {path: path.read_bytes() for path in opencode.home.rglob("*") if path.is_file()}

    (opencode.home / "tui.json").write_text('{\n  // mine\n  "theme": "nord",\n}\n')
    before, lock = contents(), opencode.home / "package-lock.json"
    lock.unlink()
    arguments = ("setup", "--yes", "--no-service", "--host", "opencode")
    said = box.wakeline(*arguments, env={"npm_config_offline": ""}).stdout
    assert "npm_config_offline" in said
    lock.write_bytes(before[lock])

    opencode.run("Begin.")
    request = opencode.model.requests()[0]
    assert request.mentions("wakeline_CronCreate") and request.mentions("instead of polling")
    checks = box.json("doctor", "--host", "opencode")["checks"]
    assert [c for c in checks if c["status"] != "ok" and "OpenCode" in str(c)] == []

    box.wakeline("uninstall", "--yes", "--host", "opencode")
    assert {path: data for path, data in contents().items() if path.name != ".gitignore"} == before


@pytest.mark.no_setup
def test_a_project_can_be_set_up_by_itself(opencode, box):
    box.wakeline("setup", "--yes", "--no-service", "--host", "opencode", "--scope", "project")
    assert not (opencode.home / "plugins").exists()
    opencode.model.push(Limit(2), Say("Carried on."))
    tui = opencode.open()
    tui.ask("Begin.")

    tui.wait_for("Carried on.")
    assert list(box.state.glob("opencode/*/*.shown"))
