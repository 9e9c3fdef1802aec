"""Tasks, through the installed command, on the real hosts."""

import json
import socket
import subprocess

import pytest
from harness.box import WAKELINE
from harness.tasks import code_in, ending, stored_task, supervise, task, wait_task

from wakeline.hosts.kit.fakes import ContextFull, Credits, Hang, Limit, Raw, Say, Shell, Status

LIMIT_TALK = "You've hit your usage limit. Try again at 11:59 PM. Prompt is too long"
# In words that Copilot CLI does not know, since nothing else keeps it from compacting by itself.
TOO_LONG = Raw(400, {"error": {"message": "The input is too long for the context window."}})

# OpenCode is slow to start, and retries and compacts by itself: see contract/test_opencode.py.
three_hosts = pytest.mark.parametrize("host", ["claude", "codex", "copilot"], indirect=True)
# Copilot CLI is slow to start too, so it joins them only where its ways differ.
with_copilot = pytest.mark.parametrize("host", ["claude", "codex", "copilot"], indirect=True)


def told(news):
    return lambda request: news in request.text


def sleepers(box):
    return box.running(lambda process: process.cmdline()[:2] == ["sleep", "600"])


@with_copilot
def test_one_session_outlasts_a_limit_a_hang_a_5xx_a_full_context_and_the_daemon(host, box):
    box.settings('retry_delay = "1s"')
    host.model.push(
        Shell("echo one > made"),
        Say("That was the first part."),
        Limit(4),
        Hang(),
        Status(500),
        TOO_LONG if host.name == "copilot" else ContextFull(),
        ending("Finished.", when=told("has been compacted")),
    )
    env = {"DISABLE_AUTO_COMPACT": "1"}  # or the host would mend the context by itself
    started = supervise(host, "Do the work.", "--stall-after", "8s", "--json", env=env)
    session = json.loads(started.stdout)["session_id"]
    host.model.wait_for(lambda request: request.refused)
    box.kill_daemon()

    done = wait_task(box, state="done")
    assert done["restart_causes"] == {"limit": 1, "stall": 1, "error": 1, "context": 1}
    assert (done["rounds"], done["answer"], done["session_id"]) == (2, "Finished.", session)
    assert done["tokens"] > 0
    assert done["waited_seconds"] > 3
    assert (done["branch"], done["diffstat"]["untracked"]) == ("main", 1)
    assert done["reopen"] == f"wakeline attach {session}"
    assert host.model.wait_for(told("limit has reset")).time >= host.model.resets_at

    box.wait_quiet()
    assert list(host.records()) == [session]
    assert "has been compacted" in host.woken()[-1].text  # and nothing came after it
    assert box.wakes() == []
    with open(done["log_path"], encoding="utf-8") as log:
        account = log.read()
    for line in ("echo one > made", "agent: That was the first part.", "context was compacted"):
        assert line in account
    history = box.wakeline("history", "-n", "100").stdout
    assert not any(private in history for private in ("Do the work", "first part", "echo one"))


@pytest.mark.usually_on("claude", "codex")
def test_a_quiet_command_and_talk_of_limits_or_of_the_end_stop_nothing(host, box):
    prompt = "/compact\r\n--help `x` $(y) 'é' \"\\\"\n\n"
    host.model.push(
        Shell(f'sleep 9; echo "{LIMIT_TALK}"'),
        Say(lambda request: f"{LIMIT_TALK}\n```\nDONE {code_in(str(request.body))}"),
        Say(lambda request: request.text),
        ending("The answer."),
    )
    done = supervise(host, "--fg", "--stall-after", "6s", "--prompt-file", _file(box, prompt))
    assert done.stdout == "The answer.\n"
    assert "Round 3 ended." in done.stderr
    assert task(box)["restarts"] == 0
    assert [prompt in request.text for request in host.woken()[:2]] == [True, False]


@three_hosts
@pytest.mark.no_setup
def test_a_long_tool_call_is_ended_and_named_and_force_stop_leaves_no_process(host, box):
    stray = "(python3 -c \"import os; os.setsid(); os.execlp('sleep', 'sleep', '600')\" &)"
    host.model.push(Shell("sleep 600 # the-slow-one"), Shell(f"{stray}; sleep 600"))
    supervise(host, "Do the work.", "--tool-timeout", "5s", "--label", "night")
    assert "the-slow-one" in host.model.wait_for(told("a tool call ran past 5s")).text
    box.wait(lambda: len(sleepers(box)) == 2)
    [wake] = box.wakes(kind="task", label="night")
    assert wake["task"]["restart_causes"] == {"tool": 1}

    assert box.json("supervise", "--force-stop", "night")["state"] == "stopped"
    assert sleepers(box) == []
    box.wait_quiet()
    assert "the-slow-one" not in box.wakeline("history").stdout


@pytest.mark.no_setup
def test_the_check_judges_and_has_the_shells_environment_which_is_never_stored(codex, box):
    secret = "made-up-0123456789"
    codex.model.push(ending("Too early."), Shell('printf %s "$MY_VALUE" > made'), Say("Now."))
    check = 'test "$(cat made)" = "$MY_VALUE" -a -n "$MY_VALUE" || { echo not-yet >&2; exit 7; }'
    done = supervise(codex, "Do the work.", "--fg", "--until", check, env={"MY_VALUE": secret})
    assert done.stdout == "Now.\n"
    assert "exited with code 7" in codex.woken()[1].text
    assert "not-yet" in codex.woken()[1].text
    box.wait_quiet()
    assert box.files_holding(secret) == []


@three_hosts
def test_a_job_outlives_a_stalled_turn_and_the_task_waits_for_it(host, box):
    job = "wakeline run -- sh -c 'until test -e go; do sleep 0.2; done; echo built-it'"
    host.model.push(Shell(job), Hang(), Say("Waiting."), ending(when=told("built-it")))
    name = json.loads(supervise(host, "Do the work.", "--stall-after", "8s", "--json").stdout)["id"]
    waiting = wait_task(box, phase="jobs")
    assert (waiting["restart_causes"], len(host.woken())) == ({"stall": 1}, 2)
    (box.project / "go").touch()
    assert "Done: the agent says" in box.wakeline("logs", "--follow", name).stdout
    assert len(host.woken()) == 3


@pytest.mark.no_setup
def test_a_host_that_would_wait_for_the_network_for_ever_is_restarted(codex, box):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        flags = ["-c", f'model_providers.fake.base_url="{url}"']
        supervise(codex, "Do the work.", "--stall-after", "12s", flags=flags)
        box.wait(lambda: stored_task().restarts)
    assert "the network cannot be reached" in box.wakeline("history").stdout


@three_hosts
@pytest.mark.no_setup
def test_spent_credits_block_the_task_until_now_and_its_flags_hold_in_every_round(host, box):
    host.widen_defaults()
    host.model.push(Credits(), host.try_write(), ending())
    command = [WAKELINE, "supervise", "--host", host.name, "--fg", "Do the work.", "--"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)  # stdin stays open
    with box.spawn(*command, *host.restricted(), **pipes, text=True) as process:
        assert process.wait(90) == 3
        assert process.stdout.read() == ""  # an error is never the answer
        assert "wakeline now" in process.stderr.read()
    box.wait_quiet()

    box.wakeline("now", box.wakes(kind="task", state="blocked")[0]["id"])
    wait_task(box, state="done")
    assert not host.can_write()
    assert {(r.model, r.effort) for r in host.woken()} == {(host.other_model, host.other_effort)}


def test_a_closed_session_is_adopted_with_narrower_flags_and_only_once(host, box):
    session = host.run("An earlier turn.", *host.unrestricted())
    host.model.push(host.try_write(), Hang())
    supervise(host, "-", "--session", session, flags=host.restricted(), input="Go.")
    request = host.wait_woken(session)
    assert (request.model, request.mentions("An earlier turn.")) == (host.other_model, True)
    host.model.wait_until(lambda: len(host.model.requests(session)) >= 3)
    assert not host.can_write()

    second = box.wakeline("supervise", "Again.", "--session", session, check=False)
    assert (second.returncode, "already has task" in second.stderr) == (1, True)
    box.wakeline("cancel", task(box)["id"])
    box.wait_quiet()
    assert (task(box)["state"], len(host.woken())) == ("stopped", 1)


@pytest.mark.no_setup
def test_an_interrupt_stops_a_task_that_another_agent_started_in_the_foreground(claude, box):
    claude.model.push(Hang())
    outer = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "outer", "CLAUDE_CODE_ENTRYPOINT": "cli"}
    command = [WAKELINE, "supervise", "--fg", "Do the work."]
    with box.spawn(*command, env=outer, stderr=subprocess.PIPE, text=True) as process:
        assert any("Round 1" in line for line in process.stderr)
        process.terminate()
        assert process.wait(60) == 1
    box.wait_quiet()
    assert task(box)["state"] == "stopped"


@with_copilot
@pytest.mark.no_setup
def test_flags_that_the_host_rejects_are_refused_at_once_even_while_disabled(host, box):
    for switch in ("enable", "disable"):
        box.wakeline(switch)
        refused = supervise(host, "Do the work.", flags=["--no-such-flag"], check=False)
        assert (refused.returncode, "--no-such-flag" in refused.stderr) == (1, True)
        assert box.wakes(all=True) == []
    box.wait_quiet()
    assert "disabled" in supervise(host, "Do the work.", flags=host.restricted()).stdout
    assert host.model.requests() == []


def test_a_new_session_whose_id_a_wrapper_hides_is_not_started_again(codex, box):
    wrapper = box.script("quiet", f'exec {codex.binary} "$@" >/dev/null')
    box.settings(f'hosts.codex.command = ["{wrapper}"]')
    codex.model.push(Status(400, times=10))
    assert supervise(codex, "Do the work.", check=False).returncode == 1
    assert len(codex.records()) == 1


def test_an_adopted_session_whose_slow_host_never_starts_is_refused(codex, box):
    session = codex.run("An earlier turn.")
    wrapper = box.script("slow", "sleep 4; echo No luck. >&2; exit 1")
    box.settings(f'hosts.codex.command = ["{wrapper}"]')
    refused = supervise(codex, "Do the work.", "--session", session, check=False)
    assert (refused.returncode, "No luck." in refused.stderr) == (1, True)
    assert box.wakes(all=True) == []


@with_copilot
def test_esc_in_the_reopened_session_pauses_the_task_and_now_finishes_it_there(host, box):
    host.model.push(
        Hang(), Hang(when=told("Let me look.")), ending(when=told("asked for the task"))
    )
    name = json.loads(supervise(host, "Do the work.", "--json").stdout)["id"]
    host.wait_woken()
    tui = host.terminal(WAKELINE, "attach", name)
    tui.wait_ready()
    assert stored_task().state == "running"
    tui.submit("Let me look.")
    host.model.wait_for(told("Let me look."))
    tui.esc()
    box.wait(lambda: stored_task().state == "paused")
    tui.ask("Carry on soon.")  # a host may take no message between Esc and the next prompt
    assert stored_task().state == "paused"

    box.wakeline("now", name)
    assert wait_task(box, state="done")["answer"] == "All done."
    tui.wait_for("All done.")


def test_a_login_in_a_variable_is_lent_and_after_a_reboot_asks_for_it_again(claude, box):
    claude.use_token_login()
    claude.model.push(Shell("true"), Say("One."), Hang(), ending())
    name = json.loads(supervise(claude, "Do the work.", "--json").stdout)["id"]
    claude.wait_woken(count=2)
    wait_task(box, rounds=1, phase="round")
    box.end_processes()
    box.settings('retry_delay = "1s"')
    box.wakeline("enable")  # starts the daemon, as the service would
    assert "hosts.claude.command" in wait_task(box, state="blocked")["reason"]

    box.wakeline("now", name)
    assert wait_task(box, state="done")["restart_causes"] == {"crash": 1}


def _file(box, text):
    path = box.root / "prompt"
    path.write_bytes(text.encode("utf-8-sig"))
    return path
