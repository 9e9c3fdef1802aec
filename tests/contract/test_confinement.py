"""A session that ran inside its user's own sandbox is never resumed outside it, or the reverse."""

import shlex
import sys

import pytest
from harness.host import Run
from harness.tasks import ending, wait_task

from wakeline.hosts.kit.fakes import Limit, Say, Shell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")


def sandbox(box, *more):
    """The start of a command that can write its home and its project, but not beside them."""
    writable = [
        word for path in (box.home, box.project, box.tmp) for word in ("--bind", path, path)
    ]
    words = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", *writable, *more]
    return list(map(str, words))


def with_state(box):
    return sandbox(box, "--bind", box.state, box.state)


def run_in(host, walls, prompt):
    command = [*walls, *host.model.headless(str(host.binary), *host.unrestricted())]
    run = Run(host, "confined", command, prompt)
    run.wait()
    return run.session


@pytest.mark.linux_only("it takes /proc to see a bubblewrap sandbox from within")
def test_a_daemon_outside_resumes_it_only_through_a_wrapper(host, box):
    keeper = host.run("A session that keeps a daemon running outside.")
    box.wakeline("send", "--session", keeper, "--at", "tomorrow 23:00", "Much later.")
    box.wait(box.daemon_pid)
    host.model.push(Limit(3600))
    session = run_in(host, with_state(box), "Begin.")

    foreseen = box.wait(lambda: [w for w in box.wakes(session_id=session) if w["obstacle"]])[0]
    assert f"hosts.{host.name}.command" in foreseen["reason"]
    host.model.lift(unseen=True)
    box.wakeline("now", foreseen["id"])
    assert "a mount namespace" in box.wait_wake(id=foreseen["id"], state="blocked")["reason"]
    assert host.woken() == []

    box.settings(f"hosts.{host.name}.command = {[*with_state(box), str(host.binary)]}")
    host.model.push(host.try_write(), Say("Tried."))
    box.wakeline("now", foreseen["id"])
    host.model.wait_for(lambda request: "Read-only file system" in request.text)
    assert not host.can_write()


def test_a_codex_with_full_access_whose_hooks_could_not_write_is_not_resumed(codex, box):
    codex.model.push(Limit(3600))
    session = run_in(codex, sandbox(box, "--ro-bind", box.state, box.state), "Begin.")
    codex.model.lift(unseen=True)
    box.wakeline("send", "--session", session, "Go on.")
    box.wait_wake(kind="limit", state="waiting")
    box.wakeline("now", session)

    assert "hosts.codex.command" in box.wait_wake(kind="limit", state="blocked")["reason"]
    assert codex.woken() == []


@pytest.mark.linux_only("it takes /proc to see a bubblewrap sandbox from within")
def test_a_daemon_inside_serves_its_sandbox_and_gives_way_to_a_session_outside(codex, box):
    box.wait_quiet()
    codex.model.push(Limit(2), codex.try_write(), Say("Tried."))
    inside = run_in(codex, with_state(box), "Begin inside.")
    later = ["send", "--session", inside, "--at", "tomorrow 23:00", "Much later."]
    assert box.run(*with_state(box), "wakeline", *later).returncode == 0
    codex.model.wait_for(lambda request: "Read-only file system" in request.text)
    assert not codex.can_write()

    codex.model.clear()
    codex.model.push(Limit(2, when=lambda request: "outside." in request.text))
    codex.model.push(codex.try_write(when=lambda request: request.session != inside))
    outside = codex.run("Begin outside.", *codex.unrestricted())
    codex.wait_woken(outside)
    box.wait(codex.can_write)


def test_a_task_stays_in_the_sandbox_that_it_was_started_from(codex, box):
    keeper = codex.run("A session that keeps a daemon running outside.")
    box.wakeline("send", "--session", keeper, "--at", "tomorrow 23:00", "Much later.")
    box.wait(box.daemon_pid)
    codex.model.push(codex.try_write(), ending())
    start = ["supervise", "--host", "codex", "Do it.", "--", *codex.unrestricted()]
    done = box.run(*with_state(box), "wakeline", *start)
    assert done.returncode == 0, done.stderr
    wait_task(box, state="done")
    assert codex.model.wait_for(lambda request: "Read-only file system" in request.text)
    assert not codex.can_write()


@pytest.mark.portable_sample("codex")
@pytest.mark.usually_on("claude", "codex")
def test_a_resume_and_a_check_have_the_umask_and_limits_of_the_session(host, box):
    show = "echo $(umask) $(ulimit -H -n) >> {}"
    limited = ["sh", "-c", 'umask 027; ulimit -n 3333; exec "$@"', "sh"]
    keeper = host.run("A session whose daemon has other limits.")
    box.wakeline("send", "--session", keeper, "--at", "tomorrow 23:00", "Much later.")
    box.wait(box.daemon_pid)
    seen = box.project / "seen"
    host.model.push(Limit(1), Shell(f"sh -c {shlex.quote(show.format(seen))}"))
    session = run_in(host, limited, "Begin.")
    box.wait_wake(session_id=session, state="delivered")
    assert box.wait(lambda: seen.exists() and seen.read_text()) == "0027 3333\n"

    if host.name == "codex":
        task = ["supervise", "--fg", "--host", "codex", "--until", show.format(seen), "Do it."]
        assert box.run(*limited, "wakeline", *task).returncode == 0
        assert seen.read_text() == "0027 3333\n" * 2
