"""`wait`, `history --follow` and what else a script relies on, through the installed command."""

import json
import subprocess

import pytest
from harness.records import limited_session

from wakeline.store import database, wakes


@pytest.fixture
def session(box):
    limited = limited_session(cwd=box.project)
    box.wakeline("enable")
    box.wait_wake(kind="limit", state="waiting")
    return limited.id


def code(box, *arguments, **options):
    done = box.wakeline(*arguments, check=False, **options)
    assert "Traceback" not in done.stderr
    return done.returncode


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (["run", "--", "true"], 0),
        (["run", "--", "sh", "-c", "exit 7"], 1),
        (["arm", "--timeout", "1s", "--", "false"], 4),
    ],
)
@pytest.mark.posix
def test_wait_ends_with_the_job_although_a_limit_holds_its_wake(box, session, order, expected):
    job = box.json(order[0], "--session", session, *order[1:])["id"]
    assert code(box, "wait", job) == expected
    assert box.wakes(id=job)[0]["state"] == "waiting"


def test_wait_times_out_and_cancels_nothing_and_a_cancel_ends_it(box, session):
    [wake] = box.wakes()
    reply = box.json("wait", wake["id"], "--timeout", "1s", check=False)
    assert (reply["timed_out"], reply["awaited"][0]["state"]) == (True, "waiting")
    assert code(box, "wait", session, "--timeout", "0s") == 124

    waiter = box.spawn("wakeline", "wait", wake["id"], stdout=subprocess.DEVNULL)
    box.wakeline("cancel", wake["id"])
    assert waiter.wait(60) == 1


def test_send_wait_gives_up_at_its_timeout_and_the_message_stays(box, session):
    done = box.wakeline(
        "send", "--session", session, "--wait", "--timeout", "1s", "Hi.", check=False
    )
    assert (done.returncode, done.stdout) == (124, "")
    assert box.wakes(kind="message", state="waiting")
    assert code(box, "send", "--session", session, "--timeout", "1s", "Hi.") == 2


def test_an_agent_cannot_wait_for_its_own_wake(box, session):
    agent = {"CODEX_THREAD_ID": session}
    for command in (["wait", session], ["send", "--wait", "Hi."]):
        assert box.json(*command, env=agent, check=False)["error"]["code"] in (
            "own_session",
            "sandboxed",
        )
    assert box.wakes(kind="message") == []


def test_a_message_from_an_agents_shell_is_marked_so(box, session):
    box.wakeline("send", "--session", session, "Mine.")
    box.wakeline("send", "--session", session, "An agent's.", env={"CLAUDE_CODE_SESSION_ID": "a1"})
    assert [wake["from_agent"] for wake in box.wakes(kind="message")] == [False, True]
    with database.opened(read_only=True) as db:
        mine, agents = [wake.text for wake in wakes.listed(db) if wake.kind == "message"]
    assert "from an agent's shell" in agents
    assert "agent's shell" not in mine


def test_a_reply_does_not_lift_a_limit(box, session):
    assert "waiting for the usage limit" in box.wakeline("reply", session, "Yes.").stdout
    assert [wake["rule"] for wake in box.wakes()] == ["limited", "limited"]


def test_history_follow_streams_one_event_a_line_from_before_there_is_a_store(box):
    with box.spawn("wakeline", "history", "--follow", "--json", stdout=subprocess.PIPE) as follower:
        try:
            limited = limited_session(cwd=box.project)
            box.wakeline("enable")
            box.wait_wake(kind="limit", state="waiting")
            box.wakeline("cancel", limited.id)
            expected = box.json("history")["history"]
            assert [json.loads(follower.stdout.readline()) for _ in expected] == expected
            assert expected[-1]["event"] == "cancelled"
        finally:
            follower.terminate()


def test_usage_shows_only_the_host_that_was_asked_for(box, session):
    (box.home / ".claude").mkdir(exist_ok=True)
    assert [row["host"] for row in box.json("usage", "--host", "codex")["accounts"]] == ["codex"]
    assert code(box, "usage", "--host", "claude", "--fail-above", "50") == 0
    assert code(box, "usage", "--host", "nobody") == 2
