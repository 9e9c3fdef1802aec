"""Reading OpenCode's database, from small made-up ones."""

import json
import os
import sqlite3
import sys
import time
from pathlib import Path

import pytest
from harness.records import OPENCODE_TABLES

from wakeline.core import events
from wakeline.core.model import Session
from wakeline.hosts.kit.installing import Target
from wakeline.hosts.opencode import database_file, default_home, install_checks, launch, observe
from wakeline.ipc.outbox import Outbox

ID, TOKEN = "ses_one", "wl-0123456789abcdef"
START = int(time.time() - 600) * 1000


class Record:
    """One session's rows, at times in seconds after START, and a reader that follows them."""

    def __init__(self, box):
        self.path, self.home = Path(database_file(os.environ)), default_home(os.environ)
        self.path.parent.mkdir(parents=True)
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self.db.executescript(f"PRAGMA journal_mode = WAL; {OPENCODE_TABLES}")
        model = json.dumps({"id": "big/one", "providerID": "acme", "variant": "high"})
        row = (ID, None, str(box.project), "plan", model, None)
        self.db.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?)", row)
        self.session, self.prompt = Session("opencode", self.home, ID, presence="idle"), None

    def ask(self, at, text="Go."):
        self.prompt = self._put(at, {"role": "user"}, [{"type": "text", "text": text}])

    def step(self, at, done=None, parts=(), **data):
        times = {"created": ms(at), "completed": done and ms(done)}
        self._put(at, {"role": "assistant", "parentID": self.prompt, "time": times, **data}, parts)

    def mark(self, **marks):
        box = Outbox("opencode", self.home, ID)
        Path(box.touch("marks")).write_text(json.dumps(marks))

    def look(self, **fields):
        self.seen = observe.ROLE.observe(self.session._replace(**fields), skip=True)
        self.session = self.session._replace(**json.loads(json.dumps(self.seen.fields)))
        return list(self.seen.events)

    def check(self):
        target = Target("opencode", Path(self.home), None, dict(os.environ))
        return next(check for check in install_checks.checks(target) if check.name == "database")

    def _put(self, at, data, parts):
        row = (f"msg_{at}", ID, ms(at), ms(at), json.dumps(data))
        self.db.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
        for index, part in enumerate(parts):
            values = (f"prt_{at}_{index}", row[0], json.dumps(part))
            self.db.execute("REPLACE INTO part VALUES (?, ?, ?)", values)
        return row[0]


@pytest.fixture
def record(box):
    made = Record(box)
    yield made
    made.db.close()


def ms(seconds):
    return START + int(seconds * 1000)


def names(found):
    return [getattr(event, "outcome", type(event).__name__) for event in found]


def tool(status, **state):
    return {"type": "tool", "tool": "bash", "state": {"status": status, "input": {}, **state}}


def waiting(seconds, message="Rate limit reached"):
    return {"at": ms(2), "next": ms(2 + seconds), "attempt": 1, "message": message}


def test_rows_that_change_in_place_give_each_event_once(record):
    record.ask(0, f"[wakeline] Go on. ({TOKEN})")
    assert record.look() == []
    record.step(1, parts=[tool("running")])
    assert names(record.look()) == ["TurnStarted", "Received", "Progress", "ToolStarted"]
    assert record.look() == []
    record.step(1, 2, [tool("completed", output=f"not a receipt: {TOKEN}")], finish="tool-calls")
    record.step(3, 4, [{"type": "text", "text": "Done.", "time": {"end": 1}}], finish="stop")
    assert names(record.look()) == ["ToolEnded", "Progress", "Said", "ok"]
    assert record.look() == []
    assert record.session.pins == {"agent": "plan", "model": "acme/big/one", "variant": "high"}
    assert record.session.provider == "acme"


@pytest.mark.parametrize(
    "part", [{"type": "text", "text": "Half"}, {"type": "reasoning"}, tool("pending")]
)
@pytest.mark.parametrize(
    ("end", "last_events"),
    [
        ({"finish": "stop"}, {"Progress"}),
        ({"error": {"name": "UnknownError", "data": {"message": "terminated"}}}, set()),
    ],
)
def test_an_answer_that_is_still_coming_in_is_no_progress_yet(record, part, end, last_events):
    record.ask(0)
    record.step(1, parts=[part])
    assert names(record.look()) == ["TurnStarted"]
    record.step(1, 2, [part], **end)
    assert {"Progress"} & set(names(record.look())) == last_events


def test_an_answer_that_is_cut_off_is_no_progress_whenever_it_is_looked_at(record):
    words = [{"type": "text", "text": "Half"}]
    record.ask(0)
    record.step(1, parts=words)
    found = record.look()
    record.step(1, parts=words, finish="length")
    found += record.look()
    record.step(1, 2, words, finish="length")
    assert names(found + record.look()) == ["TurnStarted", "failed"]


def test_a_long_session_is_read_from_its_last_turn_and_then_in_batches(record):
    def add_turns(numbers):
        for at in numbers:
            record.ask(at)
            record.step(at + 0.5, at + 0.6, finish="stop")

    add_turns(range(100))
    assert names(record.look()) == ["TurnStarted", "Progress", "ok"]
    add_turns(range(100, 500))
    found = record.look()
    assert record.seen.more
    assert names(found + record.look()).count("ok") == 400
    assert not record.seen.more


def test_a_prompt_that_a_killed_process_had_stored_is_not_sent_again(record):
    record.ask(0, TOKEN)
    assert names(record.look(presence="closed")) == ["TurnStarted", "Received"]


@pytest.mark.parametrize(
    ("status", "message", "more", "kind", "wait"),
    [
        (429, "Usage limit reached", {"body": {"resets_at": START // 1000 + 902}}, "limit", 900),
        (429, "Too many requests", {"headers": {"retry-after": "7200"}}, "limit", 7200),
        (429, "Too many requests", {"headers": {"retry-after": "3"}}, "outage", None),
        (429, "Usage limit reached", {"headers": {"retry-after": "soon"}}, "limit", None),
        (429, "Check your plan and billing details", {}, "blocked", None),
        (402, "No", {}, "blocked", None),
        (400, "Incorrect API key provided", {}, "sign_in", None),
        (401, "No", {}, "sign_in", None),
        (403, "Not for this key", {}, "sign_in", None),
        (503, "No", {}, "outage", None),
        (400, "Unknown parameter", {}, "other", None),
    ],
)
def test_an_error_after_the_last_retry_is_understood(record, status, message, more, kind, wait):
    data = {"statusCode": status, "message": message, "responseHeaders": more.get("headers")}
    data["responseBody"] = json.dumps({"error": more.get("body", {})})
    record.ask(0)
    record.step(1, 2, error={"name": "APIError", "data": data})
    failure = record.look()[-1].failure
    assert (failure.kind, failure.reset_at) == (kind, wait and ms(2 + wait) / 1000)


@pytest.mark.parametrize(
    ("done", "disposed", "by_user"),
    [(5, None, True), (5, 5.1, False), (5, 8, True), (None, None, False)],
)
def test_only_esc_cancels_its_own_wait(record, done, disposed, by_user):
    record.ask(0)
    record.step(1, done)
    record.mark(retry=waiting(18000), disposed={"at": ms(disposed) if disposed else 0})
    _, limit, armed, ended = record.look(presence="closed")
    assert limit.failure.reset_at == ms(18002) / 1000
    assert (armed.armed, ended.armed, ended.by_user) == (True, False, by_user)
    assert record.look(presence="closed") == []


@pytest.mark.parametrize(
    ("message", "after"), [("The usage limit has been reached", ["failed"]), ("Overloaded", [])]
)
def test_its_backoff_is_no_reset_time_and_counts_only_once_it_is_closed(record, message, after):
    record.ask(0)
    record.step(1)
    record.mark(retry=waiting(2.3, message))
    assert names(record.look()) == ["TurnStarted"]
    found = record.look(presence="closed")
    assert names(found) == after
    assert all(event.failure.reset_at is None for event in found)


@pytest.mark.parametrize(("done", "disposed"), [(5, 5.1), (None, None), (5, None)])
def test_a_short_wait_that_the_provider_asked_for_is_taken_over_after_a_close(
    record, done, disposed
):
    record.ask(0)
    record.step(1, done)
    closing = {"at": ms(disposed) if disposed else 0}
    record.mark(retry=waiting(25, "Rate limit reached"), disposed=closing)
    _, ended = record.look(presence="closed")
    if done and not disposed:
        assert ended.outcome == "interrupted"
    else:
        assert (ended.failure.kind, ended.failure.reset_at) == ("limit", ms(27) / 1000)


def test_a_full_context_that_is_compacted_does_not_end_the_turn(record):
    record.ask(0)
    record.step(1, 2)
    record.look()
    record.ask(3, "")
    record.step(4, 5, [{"type": "text", "text": "So far."}], finish="stop", summary=True)
    assert names(record.look()) == ["Progress", "Compacted"]


def test_a_rejected_permission_ends_the_turn(record):
    record.ask(0)
    rejected = tool("error", error="The user rejected permission to use this specific tool call.")
    record.step(1, 2, [rejected], finish="tool-calls")
    assert record.look(presence="closed")[-1] == events.TurnEnded(ms(2) / 1000, "ok")


@pytest.mark.parametrize("text", ["{", "[]", '{"role": "assistant"}', None])
def test_a_damaged_message_is_skipped_with_a_warning(record, text):
    record.db.execute("INSERT INTO message VALUES ('bad', ?, ?, 0, ?)", (ID, START, text))
    record.ask(1)
    record.step(2, 3, finish="stop")
    assert names(record.look())[-1] == "ok"
    assert "damaged" in record.session.warning


def test_a_newer_database_with_the_same_layout_is_read_with_a_warning(record):
    record.db.execute("INSERT INTO migration VALUES ('20990101000000_later')")
    record.look()
    assert "newer" in record.session.warning
    assert record.check().status == "warn"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("ALTER TABLE session DROP COLUMN agent", "no session.agent"),
        (f"INSERT INTO session_message VALUES ('{ID}', 'user')", "session_message"),
        ("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE", "is locked"),
        (b"not a database" * 100, "damaged"),
        (None, "is missing"),
    ],
)
def test_a_database_that_cannot_be_read_is_reported_and_loses_no_wake(record, box, change, words):
    box.wakeline("disable")
    box.wakeline("send", "--session", ID, "Kept.")
    box.end_processes()
    if isinstance(change, str):
        record.db.executescript(change)
    else:
        record.db.close()
        record.path.write_bytes(change) if change else record.path.unlink()
    box.wakeline("enable")

    [wake] = box.wait(lambda: [wake for wake in box.wakes() if words in wake["reason"]])
    assert wake["state"] == "waiting"
    check = record.check()
    assert check.status != "ok" and words in check.message and check.fix


def test_reading_changes_nothing_and_follows_a_subagent_to_its_root(record):
    for child, parent in (("ses_child", ID), ("ses_grandchild", "ses_child")):
        record.db.execute("INSERT INTO session (id, parent_id) VALUES (?, ?)", (child, parent))
    record.ask(0)
    record.db.close()
    before = record.path.read_bytes()

    [found] = observe.ROLE.find(record.home, "ses_gr")
    assert observe.ROLE.observe(found, skip=True).parent == ID
    assert [session.id for session in observe.ROLE.recent(record.home, START / 1000)] == [ID]
    assert list(observe.ROLE.recent(record.home, time.time())) == []
    assert record.path.read_bytes() == before


@pytest.mark.parametrize(
    ("config", "kept"),
    [
        ('{"permission": {"bash": "deny"}}', True),
        ('{"provider": {"a": {"options": {"apiKey": "{env:A_KEY}"}}}}', True),
        ('{"provider": {"a": {"options": {"apiKey": "made-up"}}}}', False),
        ('{"mcp": {"a": {"headers": {"X": "made-up"}}}}', False),
        ('{"mcp": {"a": {"environment": {"X": "made-up"}}}}', False),
        ('{"mcp": {"a": {"command": ["serve", "--token", "made-up"]}}}', False),
    ],
)
def test_inline_settings_are_stored_only_without_secrets(config, kept):
    made = launch.ROLE.record("opencode", {"OPENCODE_CONFIG_CONTENT": config})
    assert (bool(made["env"]), bool(made["unrestorable"])) == (kept, not kept)


@pytest.mark.posix
def test_reading_after_a_killed_opencode_does_not_rebuild_the_shared_index(box):
    """That takes a lock, for which an OpenCode that is starting does not wait."""
    record = Record(box)
    record.db.close()
    killed = """if True:
        import os, sqlite3, sys
        db = sqlite3.connect(sys.argv[1], isolation_level=None)
        db.execute("UPDATE session SET agent = 'only in the log'")
        os._exit(0)
    """
    box.run(sys.executable, "-c", killed, record.path)
    index = Path(f"{record.path}-shm")
    index.write_bytes(blank := bytes(index.stat().st_size))

    record.look()
    assert record.session.pins["agent"] == "only in the log"
    assert index.read_bytes() == blank
