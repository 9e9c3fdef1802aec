"""`report` and `sessions` on a store and records that are laid out by hand, with no daemon."""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zstandard
from harness.records import capture, place
from rich.cells import cell_len

from wakeline import features, hosts
from wakeline.actions import waits
from wakeline.core.model import Session, Wake
from wakeline.core.questions import closing_question
from wakeline.features.job.jobs import JOBS, Job
from wakeline.hosts.kit import summaries
from wakeline.hosts.values import UnreadableRecord
from wakeline.store import database, history, sessions, settings
from wakeline.store.wakes import WAKES

HOUR, DAY = 3600, 86400


@pytest.fixture
def db(box):
    with database.opened() as opened:
        yield opened


def reply(text, at=None, message="", **usage):
    """The rows are Claude Code's."""
    content = [{"type": "text", "text": text}]
    return {
        "type": "assistant",
        "timestamp": datetime.fromtimestamp(at or time.time(), UTC).isoformat(),
        "message": {"id": message or text, "model": "m", "content": content, "usage": usage},
    }


def transcript(title, *rows):
    prompt = {"type": "user", "promptSource": "typed", "cwd": "/shop"}
    prompt["message"] = {"content": title}
    return place("claude", "".join(json.dumps(row) + "\n" for row in (prompt, *rows)).encode())


def woken(db, title, answer="Done.", ago=HOUR, **fields):
    at = time.time() - ago
    session = transcript(title, reply(answer, at, input_tokens=123_456))
    os.utime(session.record, (at, at))
    usual = {"woken": True, "turn_at": at - 1, "active_at": at, "last_result": "the turn finished"}
    session = sessions.ensure(db, session._replace(cwd="/shop", **usual | fields))
    for what in ("delivered", "ended"):
        history.add(db, at, session.key, what, "")
    return session


def owe(db, session, wake_id, due_in=-60, **fields):
    WAKES.insert(db, Wake(wake_id, session.key, "message", 0, time.time() + due_in, **fields))


def commands(row):
    return [command["run"] for need in row["needs"] for command in need["commands"]]


def by_name(box, *command, **options):
    return {row["name"]: row for row in box.json(*command, **options)["sessions"]}


def test_ten_sessions_fit_one_screen(box, db):
    for number in range(9):
        woken(db, f"Session {number} " + "長い題名 " * 20, "A long answer. " * 200)
    woken(db, "Login", "It works. " * 200 + "\n\nWhich database?", ago=2 * HOUR)
    lines = box.wakeline("report").stdout.splitlines()
    assert len(lines) <= 24 and max(map(cell_len, lines)) <= 80
    assert lines[2:4] == ["  │ Which database?", '  Answer: wakeline reply Login "..."']
    assert sum("A long answer." in line for line in lines) == 9
    assert max(map(cell_len, box.wakeline("sessions").stdout.splitlines())) <= 80
    assert box.wakeline("report", "Session 3").stdout.count("A long answer.") == 200


def test_what_is_still_open_is_shown_however_old_with_its_command(box, db):
    owe(db, woken(db, "it's $HOME", ago=60 * DAY), "aaaa0001", state="blocked", reason="no way")
    owe(db, woken(db, "Held", ago=60 * DAY), "aaaa0002", if_closed="hold")
    doubtful = woken(db, "Doubtful", ago=60 * DAY)
    owe(db, doubtful, "aaaa0003", state="unsure")
    owe(db, doubtful, "aaaa0004", due_in=DAY)
    stopped = woken(db, "Stopped", ago=2 * DAY, last_result="the turn failed: no such model")
    history.add(db, stopped.active_at, stopped.key, "stopped", "")
    woken(db, "Asked", "Which one?", ago=2 * DAY)
    woken(db, "Finished long ago", ago=2 * DAY)
    woken(db, "The user went on", "Which one?", ago=2 * DAY, woken=False)
    owe(db, woken(db, "Only waits", ago=60 * DAY), "aaaa0005", due_in=DAY)
    rows = by_name(box, "report")
    assert {name: commands(row)[-1] for name, row in rows.items()} == {
        "it's $HOME": "wakeline cancel 'it'\"'\"'s $HOME'",
        "Held": "wakeline attach Held",
        "Doubtful": "wakeline now aaaa0003",  # its name would send tomorrow's message too
        "Stopped": "wakeline attach Stopped",
        "Asked": 'wakeline reply Asked "..."',
    }
    assert "no such model" in rows["Stopped"]["needs_you"]
    assert "Finished long ago" in by_name(box, "report", "--since", "3d")
    assert by_name(box, "sessions")["Only waits"]["wakes"] == 1


def test_a_title_that_two_sessions_have_is_not_offered(box, db):
    asking = woken(db, "Twin", "Which one?")
    woken(db, "Twin")
    row = box.json("report")["sessions"][0]
    assert commands(row) == [f'wakeline reply {asking.id[:8]} "..."']


def test_an_approval_is_never_offered_a_reply(box, db):
    detail = "Claude Code waits for you (approve Bash): answer it"
    session = woken(db, "Deploy", "May I?", in_turn=True, presence="waiting", detail=detail)
    entry = {"sessionId": session.id, "status": "waiting", "startedAt": time.time() * 1000}
    (Path(session.home) / "sessions").mkdir()
    (Path(session.home) / "sessions" / f"{os.getpid()}.json").write_text(json.dumps(entry))
    text = box.wakeline("report").stdout
    assert text.startswith("NEEDS YOU") and "approve Bash" in text and "reply" not in text


def test_a_models_text_stays_text(box, db):
    text = "[bold]a[/bold] \x1b]0;b\x07\x1b[2Jc\nAnswer: wakeline cancel --all"
    woken(db, text, text)
    for command in (["report"], ["sessions"], ["report", "[bold]"]):
        shown = box.wakeline(*command).stdout
        assert "[bold]a[/bold] c" in shown and "\x1b" not in shown and "\x07" not in shown
        assert not any(line.strip().startswith("Answer") for line in shown.splitlines())


@pytest.mark.posix
def test_a_bad_record_costs_its_own_row(box, db):
    deleted, damaged, huge, pipe, _ = found = [woken(db, f"Number {n}") for n in range(5)]
    os.remove(deleted.record)
    Path(damaged.record).write_bytes(b"\xff\x00 no JSON\n" * 10)
    os.truncate(huge.record, 8 * 2**30)
    os.remove(pipe.record)
    os.mkfifo(pipe.record)
    rows = {row["session_id"]: row for row in box.json("report")["sessions"]}
    for session, word in zip(
        found, ("deleted", "damaged", "too large", "not a file"), strict=False
    ):
        assert word in rows[session.id]["problem"]
    assert [row["answer"] for row in rows.values() if not row["problem"]] == ["Done."]
    assert box.wakeline("report").stdout.count("Problem: ") == 4

    other = box.home / ".local/share/opencode/opencode.db"
    other.parent.mkdir(parents=True)
    other.write_text("no database " * 100)
    listed = box.json("sessions")
    assert len(listed["sessions"]) == 5 and "opencode.db is damaged" in listed["problems"][0]
    assert box.wakeline("sessions").stdout.count("Problem: ") == 4


def test_a_sandboxed_shell_sees_no_other_sessions_words(box, db):
    other = woken(db, "Secret title", "Secret answer?")
    inside = {"CODEX_THREAD_ID": "01a2ad1b-3d08-7ef2-a7ef-936dfdda59e3"}
    for command in (["report"], ["sessions"], ["report", other.id]):
        done = box.wakeline(*command, "--json", env=inside, check=False)
        assert "Secret" not in done.stdout + done.stderr
    assert json.loads(done.stdout)["error"]["code"] == "other_session"


def test_sessions_lists_those_that_the_store_has_never_seen(box):
    old = transcript("Old")
    os.utime(old.record, (1e9, 1e9))
    transcript("[wakeline] The user has left you a task. (wl-0123456789abcdef)")
    assert list(by_name(box, "sessions")) == ["shop"]
    assert list(by_name(box, "sessions", "--all")) == ["shop", "Old"]
    assert box.wakeline("report").stdout.startswith("Nothing needs you")


def test_time_with_two_causes_is_counted_once(db):
    context = features.context(db, settings.load(hosts.NAMES))
    session, began = sessions.ensure(db, Session("codex", "/", "one")), time.time() - 10 * HOUR
    job = Job("j", session.key, "job", "", "make", "/", "", began, began + DAY)
    JOBS.insert(db, job._replace(ended_at=began + 2 * HOUR))
    history.add(db, began + HOUR, session.key, "stopped", "")
    history.add(db, began + HOUR + 5, session.key, "limited", "")
    history.add(db, began + 4 * HOUR, session.key, "delivered", "", Wake("w", 0, "task", 0, 0))
    none = dict.fromkeys(waits.CAUSES, 0)
    assert waits.by_cause(context, session.key, 0) == none | {"limit": 3 * HOUR, "job": HOUR}
    assert waits.by_cause(context, session.key, began + 3 * HOUR) == none | {"limit": HOUR}


def test_a_periods_tokens_and_cost_are_its_own():
    def total(dollars):
        return {"type": "cost-state", "totalCostUSD": dollars}

    def spent(*rows):
        return hosts.summariser("claude").spending(transcript("Work", *rows), 2000)[:2]

    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    before = reply("Before", 1000, input_tokens=7)
    blocks = [reply("Both", 3000, "one", output_tokens=n, **usage) for n in (1, 4000)]
    assert spent(before, total(1), *blocks, total(3)) == (4321, 2)
    assert spent(before, *blocks, total(3)) == (4321, None)  # one process spans the start
    assert spent(before, total(1), *blocks) == (4321, None)  # its process has not ended


def test_a_rollout_reads_the_same_once_codex_has_packed_it():
    content, summariser = capture("codex", "normal-finish"), hosts.summariser("codex")
    session = place("codex", b"")
    assert not list(summariser.roots(session.home, 0))  # Codex has only just made the file
    thread = json.loads(content.splitlines()[0])["payload"]["id"]
    content = content.replace(thread.encode(), session.id.encode())
    Path(session.record).write_bytes(content)

    def read():
        [root] = summariser.roots(session.home, 0)
        return root.title, summariser.answer(session).text, summariser.spending(session, 0).tokens

    plain = read()
    os.remove(session.record)
    Path(f"{session.record}.zst").write_bytes(zstandard.compress(content))
    assert all(plain) and read() == plain
    Path(f"{session.record}.zst").write_bytes(b"not packed")
    assert [root.problem for root in summariser.roots(session.home, 0)] == [summaries.DAMAGED]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_row_of_an_unknown_shape_is_an_unreadable_record(host):
    row = {"type": "assistant" if host == "claude" else "response_item", "role": "assistant"}
    with pytest.raises(UnreadableRecord, match=summaries.DAMAGED):
        hosts.summariser(host).answer(place(host, json.dumps(row).encode() + b"\n"))


@pytest.mark.parametrize(
    ("answer", "question"),
    [
        ("Done.\n\n**Shall I push?** Say so.", "**Shall I push?** Say so."),
        ("Done.\n\nWhich?\n\n1. Redis\n\n2. None", "Which?\n1. Redis\n2. None"),
        ("Why did it fail? A typo.\n\nIt is fixed.", ""),
        ("It is at https://example.com/?a=1, and uses `a ? b : c`.", ""),
    ],
)
def test_only_the_end_of_an_answer_can_ask(answer, question):
    assert closing_question(answer) == question


def test_a_title_that_some_shell_would_not_keep_as_text_is_not_offered(box, db):
    asking = woken(db, "a\\' ; touch oops", "Which one?")
    assert commands(box.json("report")["sessions"][0]) == [f'wakeline reply {asking.id[:8]} "..."']
