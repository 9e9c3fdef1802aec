"""What providers, gateways and proxies send is read by its words, as `explain --text` reads it."""

import json
import math
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness.captures import replay

from wakeline.core.times import parse_rfc3339, rfc3339
from wakeline.hosts.kit.fakes import CutShort, Limit, Raw, Say, Shell, Status

PAGE = "<html><head><title>Access Blocked</title></head><body>Ask the help desk.</body></html>"
HTML = {"Content-Type": "text/html"}
EVERY_TRY = 100  # Claude Code repeats some refused requests, whatever its settings


def refusal(status, words, times=EVERY_TRY):
    body = {"type": "error", "error": {"type": "api_error", "message": words}}
    return Raw(status, body, times=times)


def stamp(at, hours):
    return datetime.fromtimestamp(at, timezone(timedelta(hours=hours))).strftime("%F %T")


@contextmanager
def answering(status):
    """The address of a sign-in service that answers everything with this status."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/token"
        finally:
            server.shutdown()


def first_turn():
    """For `when`: only the requests that wakeline has not caused."""
    return lambda request: not request.mentions("[wakeline]")


@pytest.mark.usually_on("claude", "codex")
def test_a_limit_in_a_403_is_waited_out(host, box):
    reset = math.ceil(time.time()) + 7200
    words = f"Your usage limit is used up for now. It will reset at {rfc3339(reset)}."
    host.model.push(refusal(403, words))
    session = host.run("Begin.")

    wake = box.wait_wake(session_id=session, kind="limit", state="waiting")
    assert parse_rfc3339(wake["due_at"]) == reset + 1 + 2  # the second's end, and the margin
    as_text = box.json("explain", "--text", words)
    assert (as_text["kind"], as_text["reset_at"]) == ("limit", rfc3339(reset))


def test_an_allowance_that_is_used_up_is_waited_out(host, box):
    reset = math.ceil(time.time()) + 7200
    words = f"You have used 100% of your included usage. It renews at {rfc3339(reset)}."
    host.model.push(refusal(403 if host.name == "codex" else 429, words))
    session = host.run("Begin.")

    wake = box.wait_wake(session_id=session, kind="limit", state="waiting")
    assert parse_rfc3339(wake["due_at"]) == reset + 3


@pytest.mark.parametrize(("status", "shown"), [(404, "a sign-in error"), (503, "backing off")])
def test_a_failed_renewal_of_a_token_needs_the_user_only_if_it_was_refused(
    codex, box, status, shown
):
    codex.model.push(Status(401, times=EVERY_TRY))
    with answering(status) as address:
        session = codex.run("Begin.", env={"CODEX_REFRESH_TOKEN_URL_OVERRIDE": address})

    box.wait(lambda: shown in box.wakeline("status").stdout)
    assert f"refresh token: {status}" in box.json("explain", session)["error"]["message"]


def test_a_stamp_in_chinas_time_in_a_plain_429_is_waited_out(claude, box):
    reset = math.ceil(time.time()) + 7200
    words = f"Usage limit reached for 5 hour. Your limit will reset at {stamp(reset, 8)}"
    claude.model.push(refusal(429, words))
    session = claude.run("Begin.", env={"TZ": "America/Denver"})

    wake = box.wait_wake(session_id=session, kind="limit", state="waiting")
    assert parse_rfc3339(wake["due_at"]) == reset + 3


def test_an_empty_balance_in_a_500_is_not_retried(claude, box):
    claude.model.push(refusal(500, "Your account balance is insufficient"))
    session = claude.run("Begin.")

    assert "waiting will not help" in box.wait_wake(session_id=session, state="blocked")["reason"]


def test_a_posix_rule_in_tz_is_the_zone_of_the_hosts_times(host, box):
    box.env["TZ"] = "JST-9"
    reset = math.ceil(time.time()) + 7200
    host.model.push(refusal(403, f"Plan limit reached. Try again at {stamp(reset, 9)}."))
    session = host.run("Begin.")

    assert parse_rfc3339(box.wait_wake(session_id=session, kind="limit")["due_at"]) == reset + 3


@pytest.mark.usually_on("claude", "codex")
def test_a_limit_is_resumed_under_a_posix_rule_in_tz(host, box):
    box.env["TZ"] = "JST-9"
    host.model.push(Limit(2))
    session = host.run("Begin.")

    assert host.wait_woken(session).time >= host.model.resets_at
    assert "damaged" not in box.wakeline("explain", session).stdout


@pytest.mark.parametrize(
    ("status", "body"),
    [
        pytest.param(404, "", id="bare", marks=pytest.mark.usually_on("claude", "codex")),
        pytest.param(403, PAGE, id="page"),
        pytest.param(
            403,
            "Request blocked by proxy policy",
            id="text",
            marks=pytest.mark.usually_on("claude", "codex"),
        ),
    ],
)
def test_a_refusal_from_something_on_the_way_is_retried_once_a_session_has_worked(
    host, box, status, body
):
    box.settings('retry_delay = "1s"')
    session = host.run("Begin.")
    host.model.push(Raw(status, body, HTML, times=EVERY_TRY, when=first_turn()))
    host.run("Go on.", resume=session)

    host.wait_woken(session)
    box.wait_wake(session_id=session, kind="retry", state="delivered")


@pytest.mark.usually_on("claude", "codex")
def test_the_same_at_a_first_request_is_a_wrong_setting(host, box):
    box.settings('retry_delay = "1s"')
    host.model.push(Raw(404, times=EVERY_TRY))
    session = host.run("Begin.")

    box.wait(lambda: "check its provider and model" in box.wakeline("status").stdout)
    assert box.wakes(all=True) == []
    assert "cannot place that error" in box.wakeline("explain", session).stdout


def test_an_unknown_model_is_not_retried_though_the_session_has_worked(host, box):
    host.model.push(Shell("true"), refusal(404, "There is no model of that name"))
    session = host.run("Begin.", *host.unrestricted())

    box.wait(lambda: "cannot place" in box.wakeline("status").stdout)
    assert box.json("explain", session)["error"]["kind"] == "other"
    assert box.wakes(all=True) == []


@pytest.mark.parametrize(
    "step",
    [
        Raw(200, PAGE, HTML, times=EVERY_TRY, when=first_turn()),
        CutShort("length", times=EVERY_TRY, when=first_turn()),
        CutShort("no_call", times=EVERY_TRY, when=first_turn()),
    ],
    ids=["page", "length", "no_call"],
)
def test_an_answer_that_claude_code_cannot_use_is_retried(claude, box, step):
    box.settings('retry_delay = "1s"')
    claude.model.push(step)
    # As it does by default, it then asks once more, without a stream.
    session = claude.run("Begin.", env={"CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": ""})

    claude.wait_woken(session)
    box.wait_wake(session_id=session, kind="retry", state="delivered")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "why"), [("claude", "no_call"), ("copilot", "length"), ("opencode", "length")]
)
@pytest.mark.usually_on("claude", "opencode")
@pytest.mark.long
def test_such_answers_are_no_progress_so_the_retries_end(add_host, box, name, why):
    box.settings('retry_delay = "1s"')
    host = add_host(name)
    host.model.push(CutShort(why, times=EVERY_TRY))
    session = host.run("Begin.")

    for count in range(1, 6):
        box.wait(lambda count=count: len(box.wakes(all=True)) > count)
    assert "5 turns in a row" in box.wait_wake(session_id=session, state="failed")["reason"]


def test_a_wrong_key_in_a_400_stops_only_its_own_session(add_host, box):
    opencode = add_host("opencode")
    other = opencode.run("Begin.")
    opencode.model.push(refusal(400, "API key not valid.", times=1))
    session = opencode.run("Begin too.")
    box.wait(lambda: "a sign-in error" in box.wakeline("status").stdout)

    box.wakeline("send", "Are you there?", "--session", other)
    opencode.wait_woken(other)
    opencode.wait_exited()
    opencode.run("With a good key.", resume=session)
    box.wait(lambda: "a sign-in error" not in box.wakeline("status").stdout)


@pytest.mark.usually_on("claude", "codex")
def test_a_rule_makes_a_limit_of_unknown_words_and_gives_their_zone(host, box):
    box.settings('[[error_rules]]\nmatch = "tank * empty"\nkind = "limit"\nzone = "-03:00"')
    reset = math.ceil(time.time()) + 7200
    host.model.push(refusal(400, f"The TANK is empty until {stamp(reset, -3)}"))
    session = host.run("Begin.")

    assert parse_rfc3339(box.wait_wake(session_id=session, kind="limit")["due_at"]) == reset + 3
    assert 'error rule 1 ("tank * empty")' in box.wakeline("explain", session).stdout


def test_a_capture_has_nothing_private_and_replays_to_the_same_reading(host, box):
    reset = datetime.fromtimestamp(math.ceil(time.time()) + 7200, UTC)
    prompt = "Rename the walrus ledger before the auditors come."
    private = ["walrus", "auditors", "quokka", "okapi", "ann@shop.test", "acct_5512", "Zq81xT"]
    words = (
        f"Usage limit reached for ann@shop.test (acct_5512, key sk-Zq81xT) in {box.project}/okapi. "
        f"Input: {prompt} Output: quokka-7731. It resets at {reset:%F %T} UTC."
    )
    host.model.push(Say("The okapi is fed."))
    session = host.run("Feed the okapi.", *host.unrestricted())
    host.model.push(Shell("echo quokka-7731"), refusal(403, words))
    host.run(prompt, *host.unrestricted(), resume=session)
    box.wait_wake(session_id=session, kind="limit")

    path = box.root / "capture.json"
    box.wakeline("explain", session, "--capture", str(path))
    text = path.read_text()
    for secret in [*private, str(box.root), session, "made-up"]:
        assert secret not in text
    report = json.loads(text)
    assert report["versions"]["host"] in box.run(str(host.binary), "--version").stdout
    assert report["versions"]["host"] and "PATH" in report["launch"]["variables"]
    assert report["reading"]["reset_at"] == rfc3339(reset.timestamp())
    failure = replay(report, box.folder("replay"))
    assert (failure.kind, failure.reset_at) == ("limit", reset.timestamp())
