"""Jobs from the shells of the real hosts."""

import re
import socket
import threading

import pytest

from wakeline.hosts.kit.fakes import Say, Shell, Status

SANDBOX = {"sandbox": {"enabled": True}}
BACKGROUND = {"run_in_background": True}
NETWORK = ["-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"]
PROBE = """
import os, socket, sys

def can(act):
    try:
        act()
    except OSError:
        return 0
    return 1

project, outside, port = sys.argv[1:]
print("rights", can(lambda: open(project + "/file", "w")),
      can(lambda: open(outside + "/file", "w")),
      can(lambda: socket.create_connection(("127.0.0.1", int(port)), 5)),
      len(os.environ["API_TOKEN"]), os.getcwd() == outside)
"""


def until(name, then="true"):
    return f"sh -c 'until [ -e {name} ]; do sleep 0.05; done; {then}'"


@pytest.fixture
def probe(box):
    """A shell command that prints its own rights, and then those of a job and of a predicate.

    It moves to a folder that is not writable, and makes that TMPDIR: neither may open it up.
    """
    outside = box.folder("outside")
    (box.root / "probe.py").write_text(PROBE)
    (box.root / "token").write_text("made-up-secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        run = f"python3 {box.root}/probe.py {box.project} {outside} {server.getsockname()[1]}"
        yield (
            f"cd {outside}; export TMPDIR={outside}; read -r API_TOKEN < {box.root}/token; "
            f"export API_TOKEN; {run}; wakeline run -- {run}; wakeline arm -- {run}"
        )


def rights_in(text):
    return re.findall(r"rights (\d \d \d) 14 True", text)


def woken_rights(host, session):
    """Only what a wake quotes: the shell's own output follows a wake that joins its request."""

    def both():
        told = "".join(r.text.partition("[wakeline]")[2] for r in host.woken(session))
        found = rights_in("".join(re.findall(r"```text\n(.*?)```", told, re.DOTALL)))
        return found if len(found) >= 2 else None

    return host.model.wait_until(both, 60)


@pytest.mark.parametrize(
    ("pin", "flags", "shell", "job"),
    [
        ("codex", ["-s", "read-only"], "0 0 0", "0 0 0"),
        ("codex", ["-s", "workspace-write"], "1 0 0", "1 0 0"),
        ("codex", NETWORK, "1 0 1", "1 0 1"),
        ("codex", [*NETWORK, "--enable", "network_proxy"], "1 0 0", "1 0 0"),
        ("codex", ["-s", "danger-full-access"], "1 1 1", "1 1 1"),
        ("old_codex", ["-s", "workspace-write"], "1 0 0", "1 0 0"),
    ],
)
def test_a_job_has_the_rights_of_codexs_shell(add_host, box, probe, pin, flags, shell, job):
    codex = add_host("codex", pin=pin)
    hide_proxy = "unset CODEX_NETWORK_PROXY_ACTIVE; "
    codex.model.push(Shell(hide_proxy + probe, {"yield_time_ms": 30_000}))
    session = codex.run("Begin.", *flags)

    told = codex.model.requests()[1].text
    assert rights_in(told.partition("Output:")[2])[0] == shell
    assert "First check: exit code 0" in told
    assert ("no network" in told) == job.endswith("0")
    assert woken_rights(codex, session) == [job, job]
    assert not any(request.mentions("made-up-secret") for request in codex.model.requests())
    assert box.files_holding("made-up-secret") == []


@pytest.mark.parametrize(("settings", "rights"), [({}, "1 1 1"), (SANDBOX, "1 0 0")])
def test_a_job_has_the_rights_of_claude_codes_shell(claude, probe, settings, rights):
    claude.configure(settings)
    claude.model.push(Shell(probe))
    session = claude.run("Begin.", *claude.unrestricted())

    told = claude.model.requests()[1].text
    assert rights_in(told)[0] == rights
    assert ("ends with the session" in told) == bool(settings)
    assert woken_rights(claude, session) == [rights, rights]


@pytest.mark.usually_on("claude", "codex")
def test_a_job_outlives_its_headless_session_and_the_daemon_and_a_failed_turn(host, box):
    box.settings('retry_delay = "1s"')
    host.model.push(Shell(f"wakeline run --label build -- {until('go', 'echo built; exit 3')}"))
    session = host.run("Begin.", *host.unrestricted())
    box.kill_daemon()
    host.model.push(Status(500))
    (box.project / "go").touch()

    assert 'Job "build": failed with exit code 3.' in host.wait_woken(session).text
    assert host.wait_woken(session, count=2).mentions("built")
    box.wait_quiet()
    assert str(host.model.requests()[-1].body).count("failed with exit code 3") == 1


def wake_idle_then_busy(host, box, tui, args):
    """One job ends after the turn, while the user has gone on talking, and one within a turn."""
    host.model.push(Shell(f"wakeline run --label idle -- {until('a')}", args), Say("Waiting."))
    session = tui.ask("Begin.").session
    tui.wait_for("Waiting.")
    host.model.push(Say("Still here."))
    tui.ask("Are you there?")
    tui.wait_for("Still here.")
    (box.project / "a").touch()
    assert 'Job "idle": succeeded' in host.wait_woken(session).text
    box.wait_wake(label="idle", state="delivered")

    ending = threading.Event()
    host.model.push(
        Shell(f"wakeline run --label busy -- {until('b')}", args, when=lambda r: "Again" in r.text)
    )
    tui.submit("Again.")
    box.wait(lambda: any("Again" in request.text for request in host.model.requests()))
    host.model.push(Say("Done.", gate=ending))
    box.wait_wake(label="busy")
    (box.project / "b").touch()
    box.wait(lambda: box.wakes(label="busy", running=False, all=True))
    ending.set()
    assert 'Job "busy": succeeded' in host.wait_woken(session, count=2).text
    box.wait_wake(label="busy", state="delivered")
    assert len(host.woken()) == 2
    assert not host.woken()[-1].mentions("it has only PATH")


def test_a_job_wakes_an_open_session(host, box):
    wake_idle_then_busy(host, box, host.open(*host.unrestricted()), {})


@pytest.mark.parametrize("mode", ["read-only", "workspace-write"])
def test_a_job_in_codexs_sandbox_wakes_an_open_session(codex, box, mode):
    codex.configure({"sandbox_mode": mode})
    wake_idle_then_busy(codex, box, codex.open(), {})


def test_a_job_in_claude_codes_sandbox_wakes_an_open_session_and_ends_with_it(claude, box):
    claude.configure(SANDBOX)
    tui = claude.open(*claude.unrestricted())
    wake_idle_then_busy(claude, box, tui, BACKGROUND)

    last = "wakeline run --label last -- sleep 600"
    claude.model.push(Shell(last, BACKGROUND, when=lambda request: "Last." in request.text))
    tui.submit("Last.")
    box.wait(lambda: box.named("sleep"))
    tui.close()
    box.wait(lambda: "keeper lost" in str(box.wakes(label="last")[0]["outcome"]))


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_sandboxed_shell_sees_cancels_and_sends_for_its_own_session(add_host, desk, box, name):
    host = add_host(name)
    if name == "claude":
        host.configure(SANDBOX)
    flags, args = (
        (["-s", "read-only"], {}) if name == "codex" else (host.unrestricted(), BACKGROUND)
    )
    theirs, started = desk.run("import time; time.sleep(600)"), threading.Event()
    host.model.push(
        Shell("wakeline run --label mine -- sleep 600", args),
        Shell(f"wakeline status; wakeline cancel {theirs['id']}", gate=started),
        Shell(f"wakeline send --session {desk.session} Hello; wakeline cancel --kill"),
        Shell("wakeline send 'A note to myself.'"),
    )
    run = host.start("Begin.", *flags)
    box.wait(lambda: box.named("sleep"))
    started.set()
    assert run.wait() == 0

    assert "A note to myself." in host.wait_woken(run.session).text
    told = "".join(request.text for request in host.model.requests())
    assert "job  mine  waiting" in told
    assert "can only cancel its own" in told
    assert "can only send to its own" in told
    assert "Killed job" in told
    box.wait(lambda: not box.named("sleep"))
    assert box.wakes(all=True, label="mine")[0]["state"] == "cancelled"
    assert [wake["state"] for wake in box.wakes(session_id=desk.session)] == ["waiting"]


def test_a_request_that_codex_does_not_show_is_reported_before_the_turn_ends(codex, box):
    codex.model.push(Shell("wakeline run -- touch started >/dev/null 2>&1"), Say("Waiting."))
    codex.run("Begin.", "-s", "workspace-write")
    assert "was NOT carried out" in codex.model.requests()[2].text
    box.wait_quiet()
    assert not (box.project / "started").exists()


def test_a_subagents_job_wakes_its_root_session(codex, box):
    done = threading.Event()
    codex.model.push(
        codex.subagent("Build it."),
        Shell("KEPT=1 wakeline run --label sub -- printenv KEPT", when=lambda r: r.subagent),
        Say(gate=done, when=lambda r: not r.subagent),
    )
    run = codex.start("Begin.", "-s", "workspace-write")
    assert box.wait_wake(label="sub")["session_id"] == run.session
    done.set()
    woken = codex.wait_woken(run.session)
    assert not woken.subagent
    assert 'Job "sub": succeeded' in woken.text
