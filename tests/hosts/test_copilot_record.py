"""What Copilot CLI's record is read as: whole, replaced, damaged and from a newer version."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from harness.copilot_rows import (
    BEGAN,
    account_limit,
    calls,
    dump,
    error,
    failed_turn,
    prompt,
    result,
    row,
    says,
    start,
    step,
    usage,
)
from harness.records import place

from wakeline.core import events
from wakeline.hosts.copilot import callers, capture, project, record, summary
from wakeline.hosts.kit import captures, records
from wakeline.hosts.values import Refused, UnreadableRecord

TOKEN = "wl-0123456789abcdef"
FAILED_AT = BEGAN + 4  # in a record of `start` and `failed_turn`
THROTTLED = error("rate_limit", "429 Slow down.", 429)


def recorded(*rows):
    return place("copilot", dump([start(), *rows]))._replace(launch={"env": {"TZ": "EST5"}})


def look(session, skip=False):
    """The new events, and the session as the daemon would store it."""
    seen = record.observe(session, skip)
    session = session._replace(**json.loads(json.dumps(seen.fields)))
    latest = max([session.active_at, *(event.at for event in seen.events)])
    return seen.events, session._replace(active_at=latest)


def append(session, *rows):
    with open(session.record, "ab") as file:
        file.write(dump(rows, session.active_at + 1))


def of_kind(found, kind):
    return [event for event in found if isinstance(event, kind)]


def endings(*rows):
    found, session = look(recorded(*rows))
    assert not session.warning
    ends = of_kind(found, events.TurnEnded)
    return [end.failure.kind if end.failure else end.outcome for end in ends]


def failure_in(session):
    [end] = of_kind(look(session)[0], events.TurnEnded)
    return end.failure


def test_a_turn_of_two_steps_is_read_alike_whole_and_row_by_row():
    rows = [prompt(), *step(usage(), *calls(), result()), *step(usage(), says())]
    whole = look(recorded(*rows))[0]
    assert whole == [
        events.TurnStarted(BEGAN + 1),
        events.Progress(BEGAN + 2),
        events.ToolStarted(BEGAN + 5, "call_1", 'bash {"command": "make"}'),
        events.ToolEnded(BEGAN + 6, "call_1"),
        events.Progress(BEGAN + 8),
        events.Said(BEGAN + 10, "Done."),
        events.TurnEnded(BEGAN + 11, "ok"),
    ]
    session, found = place("copilot", b""), []
    for line in dump([start(), *rows]).splitlines(keepends=True):
        with open(session.record, "ab") as file:
            file.write(line)
        new, session = look(session)
        found += new
    assert found == whole


OPEN_STEP = [row("assistant.turn_start"), *calls()]
NO_RESPONSE = error("query", "No response was returned. Send your message again to retry.")
ENDINGS = {
    "Esc": ([*step(*calls()), row("abort", reason="user_abort")], ["interrupted"]),
    "Ctrl-C": ([*step(*calls()), row("abort", reason="user_initiated")], ["interrupted"]),
    "SIGINT": ([*OPEN_STEP, row("abort", reason="user_abort")], ["interrupted"]),
    "SIGTERM": ([*OPEN_STEP, row("abort", reason="user_initiated")], ["died"]),
    "killed": (OPEN_STEP, []),
    "killed and resumed": ([*OPEN_STEP, row("session.resume")], ["died"]),
    "a second process": ([*OPEN_STEP, row("session.resume", alreadyInUse=True)], []),
    "its own credits": ([*step(), row("abort", reason="autopilot_credit_limit")], ["other"]),
    "words before a call": (step(says("First this."), *calls(), result()), []),
    "nothing at all": ([*step(says("")), NO_RESPONSE], ["transient"]),
    "nothing after work": ([*step(*calls(), result()), *step(says(""))], ["ok"]),
    "cut off": (step(usage(finishReason="length"), says("Half")), ["transient"]),
    "autopilot": (step(*calls(), result(), row("session.task_complete", success=True)), ["ok"]),
    "not yet done": (step(*calls(), result(), row("session.task_complete", success=False)), []),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_how_a_turn_ended(name):
    rows, expected = ENDINGS[name]
    assert endings(prompt(), *rows) == expected


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        (error("query", "402 Nothing is left.", 402), "blocked"),
        (error("query", "retried 5 times. Last error: 503 Overloaded.", 503), "outage"),
        (error("query", "Could not connect to provider at http://127.0.0.1:1/v1."), "outage"),
        (error("query", "400 prompt token count of 9 exceeds the limit of 8", 400), "context"),
        (error("query", "400 The tool has no name.", 400), "other"),
        (error("authentication", "Who are you?", 401), "sign_in"),
        (error("context_limit", "It does not fit."), "context"),
        (
            error("quota", "Your AI credits for the month are gone.", 402, "quota_exceeded"),
            "blocked",
        ),
        (error("quota", "Choose a licence.", 402, "billing_not_configured"), "blocked"),
        (error("quota", "Spending limit reached.", 402, "session_quota_exceeded"), "other"),
        (error("rate_limit", "Not now.", 429, "user_weekly_rate_limited"), "limit"),
        (account_limit("rate_limited", "in under a minute"), "outage"),
        (THROTTLED, "outage"),
        (error("a_newer_type", "Your weekly usage limit is reached."), "limit"),
    ],
)
def test_what_an_error_means(failure, kind):
    assert endings(*failed_turn(failure)) == [kind]


@pytest.mark.parametrize(
    ("code", "reset", "reset_at", "model"),
    [
        ("user_global_rate_limited:pro", "in 3 hours 49 minutes", FAILED_AT + 13740, ""),
        ("user_global_rate_limited", "in under a minute", FAILED_AT + 60, ""),
        ("user_weekly_rate_limited", "on December 28, 2026 at 2:00 AM", 1798441200, ""),
        ("user_model_rate_limited", "in 20 minutes", FAILED_AT + 1200, "gpt-5.4"),
        ("integration_rate_limited", "in 2 hours", FAILED_AT + 7200, ""),
    ],
)
def test_an_accounts_reset_is_in_the_words(code, reset, reset_at, model):
    failure = failure_in(recorded(*failed_turn(account_limit(code, reset))))
    assert (failure.kind, failure.reset_at, failure.model) == ("limit", reset_at, model)


def test_the_code_of_a_users_own_provider_is_taken_from_the_hooks_row():
    said = {"error": {"message": json.dumps({"message": "No.", "code": "insufficient_quota"})}}
    hook = row("hook.start", hookType="errorOccurred", input=said)
    assert endings(prompt(), *step(hook), THROTTLED) == ["blocked"]


def log(folder, name, session_id, *refusals):
    lines = [f"2026-12-25T19:20:00.000Z [INFO] Workspace initialized: {session_id}"]
    for at, details in refusals:
        stamp = datetime.fromtimestamp(at, UTC).isoformat()
        lines.append(f"{stamp} [WARNING] Model provider request failed {details}")
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("\n".join(lines) + "\n")
    os.utime(folder / name, (FAILED_AT, FAILED_AT))


def refusal(seconds):
    return json.dumps({"http_status": 429, "retry_after_ms": seconds * 1000})


def test_a_providers_reset_is_in_the_log_of_the_sessions_process():
    session = recorded(*failed_turn(THROTTLED))
    logs = Path(session.home, "logs")
    log(logs, "process-1-1.log", "another", (FAILED_AT - 0.5, refusal(9000)))
    assert failure_in(session).kind == "outage"

    earlier, later = (BEGAN, refusal(7000)), (FAILED_AT + 5, refusal(8000))
    own = [earlier, (FAILED_AT - 1, refusal(600)), (FAILED_AT - 0.5, "{damaged"), later]
    log(logs, "process-2-2.log", session.id, *own)
    failure = failure_in(session)
    assert (failure.kind, failure.reset_at) == ("limit", FAILED_AT + 599)

    log(logs.with_name("elsewhere"), "process-3-3.log", session.id, (FAILED_AT, refusal(5)))
    moved = session._replace(launch={"flags": ["--log-dir", str(logs.with_name("elsewhere"))]})
    assert failure_in(moved).kind == "outage"  # so short a wait is no limit


def test_a_paused_queue_is_sent_by_copilot_itself():
    paused = row("session.info", infoType="rate_limit_pause")
    *_, end, continues = look(recorded(prompt(), *step(), paused, account_limit()))[0]
    assert (end.failure.kind, continues) == ("limit", events.HostContinues(end.at, armed=True))


def test_only_input_to_the_sessions_own_model_is_a_receipt():
    quoted = [
        row("hook.end", output={"additionalContext": TOKEN}),
        prompt(TOKEN, agent="child"),
        *step(says(TOKEN), *calls(), result(f"the log has {TOKEN}")),
    ]
    found, session = look(recorded(prompt(), *quoted))
    assert not of_kind(found, events.Received)

    guidance = f'Tool "bash" succeeded. Additional guidance from postToolUse hooks:\n{TOKEN}'
    append(session, result(guidance), prompt(TOKEN, delivery="steering"))
    found, session = look(session)
    assert [event.token for event in of_kind(found, events.Received)] == [TOKEN, TOKEN]
    assert not of_kind(found, events.TurnStarted)


def test_a_subagent_changes_nothing_but_can_ask_for_permission():
    childs = [
        row("session.model_change", "child", newModel="small"),
        says(agent="child"),
        row("assistant.turn_end", "child"),
        error("rate_limit", "Your weekly limit is reached.", 429, agent="child"),
        row("permission.requested", "child", requestId="r"),
    ]
    found, session = look(recorded(prompt(), *OPEN_STEP, *childs))
    assert not of_kind(found, events.TurnEnded) and session.model == "gpt-5.4"
    assert record.waits_for(session) == "a permission prompt"

    append(session, row("permission.completed", "child", requestId="r"))
    assert not record.waits_for(look(session)[1])


def test_a_call_of_wakelines_tools_is_a_subagents_while_a_subagent_has_one_running():
    call = {"toolCallId": "childs", "toolName": "wakeline-CronCreate"}
    session = recorded(row("tool.execution_start", "child", **call))
    assert callers.is_subagent(session.home, session.id)
    append(session, row("tool.execution_complete", "child", **call), *calls("wakeline-CronList"))
    assert not callers.is_subagent(session.home, session.id)


@pytest.mark.parametrize("end", [result("Blue"), row("abort"), row("session.resume")])
def test_a_question_is_open_until_its_answer_or_the_end_of_its_turn(end):
    session = look(recorded(prompt(), row("assistant.turn_start"), *calls("ask_user")))[1]
    assert record.waits_for(session) == "a question"
    append(session, end)
    assert not record.waits_for(look(session)[1])


def test_the_settings_are_found_however_far_back_they_were_chosen():
    chosen = [
        row("session.model_change", newModel="gpt-5.5", reasoningEffort="high"),
        row("session.permissions_changed", allowAllPermissionMode="on"),
        row("session.mode_changed", newMode="plan"),
        row("session.context_changed", cwd="/elsewhere"),
        row("subagent.selected", agentName="careful"),
    ]
    filler = [row("system.message", content="x" * records.TAIL)] * 2
    found, session = look(recorded(*chosen, *filler, *failed_turn(account_limit())), skip=True)
    assert (found[-1].failure.kind, session.cwd) == ("limit", "/elsewhere")
    assert session.pins == {
        "version": "1.0.102",
        "model": "gpt-5.5",
        "effort": "high",
        "permissions": "allow-all",
        "mode": "plan",
        "agent": "careful",
    }
    append(session, row("subagent.deselected"), row("session.permissions_changed", mode="manual"))
    pins = look(session)[1].pins
    assert (pins["agent"], pins["permissions"]) == ("", "manual")


@pytest.mark.parametrize("is_taken_back", [False, True])
def test_a_replaced_record_gives_no_event_twice(is_taken_back):
    session = look(recorded(prompt(), *step(says()), *failed_turn(account_limit())))[1]
    lines = Path(session.record).read_bytes().splitlines(keepends=True)
    kept = lines[:5] if is_taken_back else [b'{"type": "a.new.row"}\n', *lines]
    os.remove(session.record)
    Path(session.record).write_bytes(b"".join(kept))
    before = session.active_at
    found, session = look(session)
    assert found == ([events.TurnEnded(before, "interrupted")] if is_taken_back else [])

    append(session, prompt())
    assert look(session)[0] == [events.TurnStarted(before + 1)]


def test_a_fork_says_whose_limit_it_has_copied():
    origin, session = "0199aaaa-0000-7000-8000-000000000001", recorded(*failed_turn(THROTTLED))
    session = look(session)[1]
    notices = [f'Forked this session into "b" ({origin}).']
    notices.append(f'Forked from "a" ({origin}) as "b" ({session.id}).')
    append(session, *(row("session.info", infoType="fork", message=text) for text in notices))
    assert look(session)[0] == [events.Copied(FAILED_AT, origin)]


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        (b'{"type": "session.newer", "data": [1]}', ""),
        (b'{"type": "assistant.mess', "damaged row"),
        (b'{"type": "session.error", "data": {}}', "skipped it"),
    ],
)
def test_a_strange_row_hides_no_limit(line, warning):
    content = dump([start()]) + line + b"\n" + dump(failed_turn(account_limit()))
    found, session = look(place("copilot", content))
    assert found[-1].failure.kind == "limit"
    assert warning in session.warning and bool(warning) == bool(session.warning)


def test_the_title_is_the_listed_name_or_else_the_first_prompt():
    session = recorded(prompt("A skill.", source="skill-pdf"), prompt("Mend the\nparser."))
    [heading] = summary.ROLE.roots(session.home, 0)
    assert (heading.title, heading.session.cwd) == ("Mend the parser.", "/home/user/project")
    with closing(sqlite3.connect(Path(session.home, "session-store.db"))) as db, db:
        db.execute("CREATE TABLE sessions (id, summary)")
        db.execute("INSERT INTO sessions VALUES (?, 'Parser')", (session.id,))
    assert summary.ROLE.heading(session).title == "Parser"

    Path(session.record).write_bytes(b"no rows\n")
    with pytest.raises(UnreadableRecord, match="damaged"):
        summary.ROLE.heading(session)


def test_the_answer_is_the_sessions_own_and_the_tokens_are_its_subagents_too():
    copied = usage(5000, accounting={"sourceSessionId": "the origin of this fork"})
    childs = usage(20, "child", accounting={"sourceSessionId": "child"})
    session = recorded(copied, usage(100), says("Mine."), childs, says("Its.", agent="child"))
    assert summary.ROLE.answer(session) == ("Mine.", BEGAN + 3)
    first = summary.ROLE.spending(session, 0)
    assert (first.tokens, first.cost_usd) == (120, None)

    append(
        session._replace(active_at=BEGAN + 9),
        usage(30),
        row("session.task_complete", summary="All."),
    )
    assert summary.ROLE.spending(session, 0, first.cursor).tokens == 150
    assert summary.ROLE.answer(session).text == "All."


def test_a_capture_has_nothing_private_and_is_read_as_its_record_is():
    said = {"kind": "shell", "fullCommandText": "private"}
    private = [
        row("subagent.selected", agentName="private"),
        row("session.info", infoType="fork", message="private"),
        row("session.task_complete", summary="private", reason="private"),
        row("permission.requested", requestId="r", permissionRequest=said),
        prompt("private"),
        *step(*calls(), result("private")),
    ]
    session = recorded(*private, *step(), account_limit())
    rows = captures.last_rows(capture.ROLE, session, ())
    text = "".join(json.dumps(each) + "\n" for each in rows)
    assert not any(word in text for word in ("private", "/home/user", "make"))
    assert look(place("copilot", text.encode()))[0][-1] == look(session)[0][-1]
    assert capture.ROLE.version(session) == "1.0.102"


@pytest.mark.parametrize("cause", ["flag", "settings", "record"])
def test_a_sandbox_cannot_be_entered(cause):
    session = recorded(prompt())._replace(launch={"flags": []}, cwd="/nowhere")
    assert project.ROLE.sandbox(session, ()) == []
    if cause == "flag":
        session = session._replace(launch={"flags": ["--sandbox"]})
    elif cause == "settings":
        Path(session.home, "settings.json").write_text('// mine\n{"sandbox": {"enabled": true}}')
    else:
        append(session, row("tool.execution_complete", sandboxed=True))
    with pytest.raises(Refused, match="sandbox on"):
        project.ROLE.sandbox(session, ())
