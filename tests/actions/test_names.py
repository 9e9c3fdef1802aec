"""Naming a session, a task, a job or a schedule, and where a title may be shown."""

import itertools
import json
import os
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from harness.records import titled
from harness.scene import HOSTILE, filling, keep_daemon_away, owe

from wakeline import cli
from wakeline.actions import agent_status, catalogue, resolver
from wakeline.core.model import Session
from wakeline.features.task.rounds import Task
from wakeline.features.task.tasks import TASKS
from wakeline.store import database, sessions
from wakeline.store.wakes import WAKES

DAY = 86400


class Desk:
    """Sessions with titles, and the command line within this process."""

    def __init__(self, box):
        self.box, self._numbers = box, itertools.count(1)

    def session(self, title, start="", folder=None, age=0, owed=True):
        """No id begins with a letter, unless `start` does."""
        session_id = f"{start or f'{next(self._numbers):08}'}-0000-4000-8000-000000000000"
        cwd = self.box.folder(folder) if folder else self.box.project
        session = titled(title, cwd, session_id=session_id)
        os.utime(session.record, (time.time() - age,) * 2)
        if owed:
            self.owe(session)
        return session

    def owe(self, session, kind="message", **fields):
        with filling() as context:
            key = sessions.ensure(context.db, session).key
            return context.owe(key, kind, time.time() + DAY, **fields)

    def task(self, session, label, ended=False):
        with filling() as context:
            key, task_id = sessions.ensure(context.db, session).key, f"{next(self._numbers):9<12}"
            wake = context.owe(key, "task", time.time() + DAY, source=task_id, label=label)
            WAKES.update(context.db, wake, id=task_id, ended_at=1 if ended else None)
            halt = {"state": "done", "ended_at": 1} if ended else {"state": "blocked"}
            TASKS.insert(context.db, Task(task_id, key, next(self._numbers), label=label, **halt))
        return task_id

    def call(self, *words, agent=None):
        env = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": agent.id} if agent else None
        return CliRunner().invoke(cli.main, words, env=env, catch_exceptions=False)

    def json(self, *words, **options):
        return json.loads(self.call(*words, "--json", **options).stdout)

    def meant(self, name):
        """The session's id, or the code of the refusal."""
        found = self.json("explain", name)
        return found.get("session_id") or found["error"]["code"]


@pytest.fixture
def desk(box, monkeypatch):
    keep_daemon_away()
    monkeypatch.chdir(box.project)
    yield Desk(box)
    monkeypatch.undo()  # before the box is removed


def test_a_label_comes_first_then_an_id_then_a_whole_title_then_its_start(desk):
    by_start = desk.session("beef stew")
    assert desk.meant("beef") == by_start.id
    by_title = desk.session("beef")
    assert desk.meant("beef") == by_title.id
    by_id = desk.session("Other work", start="beef0000")
    assert desk.meant("beef") == by_id.id
    older, newer = desk.session("One"), desk.session("Two")
    for session in (older, newer):
        desk.task(session, "beef", ended=True)
    assert desk.meant("beef") == desk.meant("Two") == newer.id

    desk.task(older, by_id.id)
    assert desk.meant(by_id.id) == by_id.id


def test_whatever_is_shown_as_a_name_can_be_typed(desk):
    long = "Move the invoices of every customer from the old tables to the new ones, "
    titles = [HOSTILE, "Two\nlines,  100% _wide_", "Straße 日本語", long + "today", "x" * 5000]
    made = [desk.session(title) for title in titles]
    with filling() as context:
        owe(context, "untitled", cwd="/home/you/Web shop")
    rows = desk.json("status")["wakes"]
    assert len(rows) == 6 and rows[3]["name"].endswith("…")
    text = desk.call("status").stdout
    for row in rows:
        assert f"\n{row['name']}  {row['host']} {row['short_id']}" in text
        for typed in (row["name"], row["name"].upper(), row["name"].replace("…", "...")):
            assert desk.meant(typed) == desk.meant(row["short_id"]) == row["session_id"]
    assert [desk.meant(title) for title in titles] == [session.id for session in made]

    twin = desk.session(long + "tomorrow")
    assert (desk.meant(rows[3]["name"]), desk.meant(long + "tom")) == ("ambiguous", twin.id)
    assert [desk.meant(typed) for typed in ("…", " ", "%", "Two_")] == ["unknown_id"] * 4


def test_a_short_id_tells_a_session_from_one_that_is_not_shown(desk):
    shown = desk.session("One", start="01a2ad1b-1")
    with filling() as context:
        sessions.ensure(context.db, Session("codex", "/home", "01a2ad1b-2"))
    [row] = desk.json("status")["wakes"]
    assert (row["short_id"], desk.meant(row["short_id"])) == ("01a2ad1b-1", shown.id)
    assert "01a2ad1b-1" in desk.call("sessions").stdout
    desk.call("cancel", "One")
    assert "01a2ad1b-1" in desk.call("history").stdout


def test_a_dot_is_this_folders_latest_session_and_a_folder_is_a_name_too(desk):
    assert desk.meant(".") == "unknown_session"
    desk.session("Earlier", age=600)
    latest = desk.session("Later", age=60, owed=False)
    elsewhere = desk.session("Latest", folder="shop")
    assert desk.meant(".") == desk.json("explain")["session_id"] == latest.id
    assert "owed nothing" in desk.call("cancel", ".").stderr
    assert desk.json("send", "--session", ".", "--in", "1d", "Hi.")["session_id"] == latest.id
    assert (desk.meant("shop"), desk.meant("project")) == (elsewhere.id, "ambiguous")


def test_an_old_session_is_found_if_no_recent_one_fits(desk):
    old = desk.session("Fix the login", age=2 * catalogue.RECENT, owed=False)
    assert desk.meant("Fix") == old.id
    recent = desk.session("Fix the cart")
    assert (desk.meant("Fix"), desk.meant("Fix the l")) == (recent.id, old.id)


TAKING_A_NAME = [
    "cancel NAME",
    "cancel --kill NAME",
    "now NAME",
    "attach NAME",
    "explain NAME",
    "report NAME",
    "logs NAME",
    "wait NAME",
    "status --session NAME",
    "history --session NAME",
    "send Hello --session NAME",
    "schedule add --every 1h Hello --session NAME",
    "supervise Hello --session NAME",
    "supervise --stop NAME",
    "reply NAME Hello",
]


@pytest.mark.parametrize("name", ["Fix the", "abc"])
def test_what_fits_several_lists_them_and_does_nothing(desk, name):
    desk.task(desk.session("Fix the cart", "abc11111", "shop"), "")
    desk.task(desk.session("Fix the \x1b[31mlogin\n", "abc22222", "site"), "")
    before = desk.json("status", "--all")["wakes"]
    for command in TAKING_A_NAME:
        done = desk.call(*(word.replace("NAME", name) for word in command.split()))
        assert done.exit_code == 1, command
        assert f"\n  Fix the cart  claude abc11111  {desk.box.root / 'shop'}" in done.stderr
        assert f"\n  Fix the login  claude abc22222  {desk.box.root / 'site'}" in done.stderr
    assert desk.json("status", "--all")["wakes"] == before


def test_a_shortened_id_still_means_the_one_that_is_owed_a_wake(desk):
    desk.session("One", "abc11111"), desk.session("Two", "abc22222")
    assert desk.json("cancel", "One")["cancelled"]
    assert "(Two)" in desk.call("cancel", "abc").stdout


def test_a_label_is_its_task_until_that_has_ended_and_then_its_session(desk):
    session = desk.session("Mend the invoices")
    [message] = desk.json("status")["wakes"]
    task_id = desk.task(session, "billing")
    assert {row["name"] for row in desk.json("status")["wakes"]} == {"billing"}
    for name in ("billing", "Mend", "."):
        assert desk.json("supervise", "--status", name)["id"] == task_id
        assert task_id in desk.json("logs", name)["log_path"]
    assert desk.json("cancel", "billing")["cancelled"] == [task_id]
    with filling() as context:
        TASKS.update(context.db, TASKS.get(context.db, task_id), state="stopped", ended_at=1)
    assert desk.json("now", "billing")["released"] == [message["id"]]


def test_a_task_that_has_no_session_yet_has_its_names(desk):
    task_id = desk.task(Session("claude", "/home", "", cwd="/home/you/api"), "billing")
    with database.opened(read_only=True) as db:
        for name in ("billing", "bill", "api"):
            assert [wake.id for wake in resolver.wakes_named(db, name)] == [task_id]
            assert resolver.task(db, name).id == task_id


def test_a_schedule_goes_by_its_name_or_its_sessions(desk):
    desk.session("Watch the release", owed=False)
    add = ("schedule", "add", "--session", "Watch", "--every", "1h", "Look.")
    first = desk.json(*add, "--name", "Check CI")["id"]
    assert "\n    Watch the release  claude 00000001 in project\n" in (
        desk.call("schedule", "list").stdout
    )
    assert desk.json("schedule", "pause", "check ci")["id"] == first
    assert desk.json("schedule", "resume", "Watch")["id"] == first
    second = desk.json(*add, "--name", "Tidy")["id"]
    assert f"schedule {second}" in desk.call("schedule", "remove", "Watch").stderr
    desk.call("schedule", "pause", "Tidy")
    assert desk.json("cancel", "Tidy")["cancelled"] == [second]
    assert [job["id"] for job in desk.json("schedule", "list")["jobs"]] == [first]


def test_a_job_goes_by_its_label_which_takes_no_sessions_name(box):
    owner, other = titled("Owner", box.project), titled("tests are failing", box.project)
    job = ("run", "--json", "--session", "Owner", "--label", "tests", "--if-closed", "hold", "--")
    started = json.loads(box.wakeline(*job, "sleep", "600").stdout)
    assert box.json("logs", "tests") == box.json("logs", "Owner") == box.json("logs", started["id"])
    assert box.json("explain", "tests")["session_id"] == other.id
    assert box.json("status")["wakes"][0]["session_id"] == owner.id
    assert box.json("cancel", "--kill", "tests")["killed"] == [started["id"]]


def test_an_agent_reaches_no_more_by_a_name_than_by_an_id(desk):
    own, other = desk.session("Mine", "abc11111"), desk.session("Theirs", "def22222")
    desk.task(other, "abc")  # also how the agent's own id begins
    desk.owe(other, "job", source="777777777777", label="tests")
    desk.call("schedule", "add", "--session", "Theirs", "--every", "1h", "--name", "CI", "Look.")
    before = desk.json("status")["wakes"]

    def refusal(*words):
        return desk.json(*words, agent=own)["error"]["code"]

    for name in ("abc", "Theirs", "The", "."):
        done = desk.call("run", "--json", "--session", name, "--", "true", agent=own)
        assert json.loads(done.stdout)["error"]["code"] == "other_session"
        assert refusal("schedule", "list", "--session", name) == "other_session"
    assert refusal("cancel", "Theirs") == refusal("now", "Theirs") == "other_session"
    assert refusal("schedule", "remove", "CI") == "unknown_schedule"
    assert refusal("cancel", "tests") == refusal("cancel", "CI") == "unknown_id"
    assert desk.json("status")["wakes"] == before
    assert desk.json("schedule", "list", "--session", "Mine", agent=own) == {"jobs": []}


def test_a_title_is_not_kept_and_not_told_to_another_agent(desk):
    own, other = desk.session("Plan A"), desk.session("Plan SECRET", folder="shop")
    desk.call("send", "--session", "Plan S", "--in", "1d", "Hello.")
    desk.call("cancel", desk.owe(other).id)
    capture = desk.box.root / "capture.json"
    assert "SECRET" in desk.call("explain", "Plan S", "--capture", str(capture)).stdout
    said = [
        desk.call(*command.split(), agent=own).output
        for command in ("status", "status --json", "top", f"explain {other.id}", "cancel Plan")
    ]
    assert all("shop" in text for text in said)
    said += [
        desk.call(*command.split()).stdout
        for command in ("history", "history --since 1h", "history --json", "status --line")
    ]
    said += [str(desk.json("cancel", "Plan")), str(agent_status.for_agent(*other[:3]))]
    assert "SECRET" not in "".join(said)
    assert desk.box.files_holding("SECRET") == []
    assert "SECRET" not in capture.read_text()


def test_a_lost_or_damaged_record_costs_only_its_own_title(desk):
    lost, damaged = desk.session("A", folder="one"), desk.session("B", folder="two")
    good = desk.session("Whole")
    os.remove(lost.record)
    Path(damaged.record).write_bytes(b"\xff{[" * 1000)
    assert [row["name"] for row in desk.json("status")["wakes"]] == ["one", "two", "Whole"]
    assert [desk.meant(name) for name in ("one", "two", "Who")] == [lost.id, damaged.id, good.id]


def test_a_long_status_reads_only_the_titles_that_it_shows(desk, monkeypatch):
    with filling() as context:
        for number in range(100):
            owe(context, f"s{number}")
    asked = []
    monkeypatch.setattr(catalogue, "name_of", lambda _, session: asked.append(session) or "name")
    assert desk.call("status").stdout.count("\nname  codex") == len(asked) == 20
    assert [row["name"] for row in desk.json("status")["wakes"]] == ["name"] * 50 + ["api"] * 50


def test_wait_gives_an_ended_tasks_result_whatever_else_its_session_is_owed(desk):
    session = desk.session("Mend the invoices")
    task_id = desk.task(session, "billing", ended=True)
    with filling() as context:
        TASKS.update(context.db, TASKS.get(context.db, task_id), ended_at=time.time())
    assert desk.call("wait", "billing", "--timeout", "0s").exit_code == 0
    later = desk.owe(session)
    awaited = desk.json("wait", "billing", "--timeout", "0s")["awaited"]
    assert [each["id"] for each in awaited] == [later.id]
