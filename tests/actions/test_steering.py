"""The steering verbs and the settings, through the installed command."""

import json
from pathlib import Path

import pytest
from harness.records import limited_rollout, limited_session, place


@pytest.fixture
def session(box):
    limited = limited_session(cwd=box.project)
    box.wakeline("enable")
    box.wait_wake(kind="limit", state="waiting")
    return limited.id


def refused(box, *arguments, code=1, **options):
    done = box.wakeline(*arguments, check=False, **options)
    assert done.returncode == code and "Traceback" not in done.stderr
    return done.stderr


def test_with_nothing_set_up_reports_are_empty_and_create_nothing(box):
    report = box.json("status")
    assert (report["enabled"], report["daemon"]["running"], report["wakes"]) == (True, False, [])
    assert box.wakeline("--version").stdout.startswith("wakeline ")
    box.wakeline("history")
    assert not box.state.exists()


def test_status_and_explain_say_what_is_awaited_and_where_the_time_came_from(box, session):
    for verb in (["status"], ["explain", session[:8]], ["explain"]):
        text = box.wakeline(*verb).stdout
        for part in ("project", session[:8], "waiting  in ", "exact time", "Last result"):
            assert part in text


def test_a_message_is_read_the_same_way_by_explain(box):
    when = ["--at", "2027-03-01T19:00:00+09:00", "--tz", "UTC", "--host", "claude"]
    reading = box.json(
        "explain", "--text", "You've hit your limit · resets 8pm (Asia/Tokyo)", *when
    )
    assert reading == {"kind": "limit", "reset_at": "2027-03-01T11:00:00Z"}


def test_cancel_takes_a_short_id_and_can_be_repeated(box, session):
    box.wakeline("send", "--session", session, "a private text")
    [limit] = box.wakes(kind="limit")
    for _ in range(2):
        assert box.json("cancel", limit["id"][:7])["cancelled"] == [limit["id"]]
    assert [wake["kind"] for wake in box.wakes()] == ["message"]
    box.wakeline("cancel", session)
    assert box.wakes() == []
    box.wait_quiet()
    assert b"a private text" not in (box.state / "wakeline.db").read_bytes()


def test_disable_holds_and_deletes_nothing(box, session):
    box.wakeline("disable")
    [wake] = box.wakes(state="waiting")
    assert "wakeline enable" in wake["reason"] and not box.json("status")["enabled"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["cancel"], 2, "--all"),
        (["cancel", "nothing-like-it"], 1, "wakeline status"),
        (["now", "%"], 1, "No wake"),
        (["send", "hello"], 1, "--session"),
        (["send", "--session", "*", "hello"], 1, "No session"),
        (["send", "--in", "90", "hello"], 2, "unit"),
        (["send", "--at", "2001-01-01T00:00:00Z", "hello"], 1, "has passed"),
        (["send", "  "], 1, "bytes"),
        (["explain", "--text", "x", "--tz", "Mars/Olympus"], 1, "Mars/Olympus"),
        (["config", "margn", "2s"], 1, "Did you mean margin?"),
        (["config", "margin", "2"], 1, "unit"),
    ],
)
def test_bad_input_names_the_cause(box, arguments, code, words):
    assert words in refused(box, *arguments, code=code)


def test_an_oversized_message_is_refused(box, session):
    assert "60000 bytes" in refused(box, "send", "--session", session, "-", input="x" * 70_000)


def test_a_refusal_has_a_code_in_json(box):
    done = box.wakeline("now", "--json", "abc", check=False)
    assert json.loads(done.stdout)["error"]["code"] == "unknown_id"


def test_a_damaged_record_is_named_and_costs_no_other_wake(box):
    damaged = place("codex", limited_rollout()[:-30])
    good = limited_session()
    box.wakeline("enable")
    assert box.wait_wake(kind="limit")["session_id"] == good.id
    box.wait(lambda: Path(damaged.record).name in box.wakeline("status").stdout)


def test_config_changes_one_setting_and_keeps_the_rest_of_the_file(box):
    box.settings("# mine\nretry = false  # for now\n")
    box.wakeline("config", "hosts.claude.command", '["with login", "claude"]')
    box.wakeline("config", "margin", "10s")
    box.wakeline("config", "continue_prompt", 'Say "true".')
    settings = box.json("config")["settings"]
    assert settings["hosts.claude.command"] == ["with login", "claude"]
    assert (settings["margin"], settings["retry"]) == ("10s", False)
    assert settings["continue_prompt"] == 'Say "true".'
    box.wakeline("config", "--unset", "margin")
    assert box.json("config", "margin")["settings"] == {"margin": "2s"}
    assert (box.state / "config.toml").read_text().startswith("# mine\nretry = false  # for now\n")


def test_config_names_a_value_that_stands_where_a_table_belongs(box):
    box.settings("hosts = 1")
    assert "not a table" in refused(box, "config", "hosts.claude.command", "wrapper")


def test_what_config_prints_is_a_valid_settings_file(box):
    printed = box.wakeline("config").stdout
    box.settings(printed)
    assert box.wakeline("config").stdout == printed


def test_a_file_saved_by_a_windows_editor_reads_the_same(box):
    box.state.mkdir()
    (box.state / "config.toml").write_bytes(b'\xef\xbb\xbfmargin\t= "9s"\r\n\r\nretry = false')
    assert box.json("config")["settings"].items() >= {"margin": "9s", "retry": False}.items()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('retry = "no"', "true or false"),
        ("[hosts.codex]\nretry = false", "above the first [table]"),
        ('ignore_folders = ["work"]', "full paths"),
        ("retry = \nmargin", "line 1"),
    ],
)
def test_a_mistyped_setting_is_named_and_loses_no_wake(box, session, text, words):
    box.settings(text)
    assert words in box.wakeline("status").stdout
    assert len(box.wakes(state="waiting")) == 1


def test_a_file_that_does_not_parse_leaves_the_last_good_settings_in_force(box):
    box.settings("retry = false")
    box.wakeline("enable")
    box.wait_quiet()
    box.settings("retry = false\n[")
    assert box.json("config", check=False)["settings"]["retry"] is False
