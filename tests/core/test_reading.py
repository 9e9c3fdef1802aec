import json

import pytest

from wakeline.core.reading import MAX_CHARACTERS, Reading, read_message
from wakeline.core.redaction import without_identifiers
from wakeline.core.times import parse_rfc3339, rfc3339, zone

AT = parse_rfc3339("2026-06-10T10:00:30Z")  # a Wednesday, and noon in Berlin
BERLIN = zone("Europe/Berlin")
LIMIT = "You've hit your usage limit. "


def reset_of(text, at=AT, tz=BERLIN):
    reading = read_message(text, at, tz)
    assert reading.kind == "limit"
    return reading.reset_at and rfc3339(reading.reset_at)


@pytest.mark.parametrize(
    ("phrase", "expected", "slack"),
    [
        ("resets 3pm", "06-10T13:00:00", 60),
        ("resets 12am", "06-10T22:00:00", 60),
        ("resets 12pm", "06-10T10:00:00", 60),  # this very minute
        ("resets 11:59am", "06-11T09:59:00", 60),
        ("Try again at 3:05\u202fp.m.", "06-10T13:05:00", 60),
        ("Resets at 21:15. 2 agents stopped", "06-10T19:15:00", 60),
        ("resets at midnight Pacific Time", "06-11T07:00:00", 60),
        ("resets 8pm (Asia/Tokyo)", "06-10T11:00:00", 60),
        ("resets 8pm (America/\n  Los_Angeles)", "06-11T03:00:00", 60),
        ("resets 8pm (America/Argentina/Buenos_Aires)", "06-10T23:00:00", 60),
        ("resets 8pm (Etc/GMT-3)", "06-10T17:00:00", 60),
        ("resets 8pm (UTC+5:30)", "06-10T14:30:00", 60),
        ("resets at 8:00 PM GMT-3.", "06-10T23:00:00", 60),
        ("resets at 8:00 PM EDT.", "06-11T00:00:00", 60),
        ("resets 3pm /upgrade to raise it", "06-10T13:00:00", 60),
        ("resets 3pm (UTC)/login to switch\n1. Stop and wait", "06-10T15:00:00", 60),
        ("resets tomorrow at 3pm", "06-11T13:00:00", 60),
        ("resets 3pm tomorrow", "06-11T13:00:00", 60),
        ("resets Mon 12:00am", "06-14T22:00:00", 60),
        ("resets Wednesday at 9am", "06-17T07:00:00", 60),
        ("resets Jun 14, 9am (UTC)", "06-14T09:00:00", 60),
        ("resets Jun 10 at 11am", "06-10T09:00:00", 60),  # just past, not next year's
        ("resets Sun, Jun 14 9:30 AM", "06-14T07:30:00", 60),
        ("resets 17:33 on 14 Jun", "06-14T15:33:00", 60),
        ("resets Jul 1", "06-30T22:00:00", 86400),
        ("Try again at Jun 22nd, 2026 9:09 PM.", "06-22T19:09:00", 60),
        ("Try again after June 22, 2026 at 21:09.", "06-22T19:09:00", 60),
        ("Try again at 22 juin 2026 à 21:09.", "06-22T19:09:00", 60),
        ("Try again at 22.06.2026, 21:09.", "06-22T19:09:00", 60),
        ("Try again at 6/12/2026, 9:09:10 PM.", "06-12T19:09:10", 1),
        ("Try again at 2026年6月22日 下午9:09.", "06-22T19:09:00", 60),
        ("You will regain access on 2026-07-01 at 00:00 UTC.", "07-01T00:00:00", 60),
        ("Your limit will reset at 2026-06-10 19:00:05", "06-10T17:00:05", 1),
        ("resets at 2026-06-10T15:00:00Z (2056)", "06-10T15:00:00", 1),
        ('"resetsAt":"2026-06-10T23:00:00.000+08:00"', "06-10T15:00:00", 1),
        ("Retry-After: Thu, 11 Jun 2026 07:28:00 GMT", "06-11T07:28:00", 1),
        ("Usage limit reached|1781100000", "06-10T14:00:00", 0),
        ('"resets_in_seconds":5,"resets_at":1781100000', "06-10T14:00:00", 0),
        ('"X-RateLimit-Reset":"1781100000000"', "06-10T14:00:00", 0),
        ('"resets_in_seconds":3600}', "06-10T11:00:30", 1),
        ("resets in 3h 20m", "06-10T13:20:30", 60),
        ("It will reset after 1h2m3s.", "06-10T11:02:33", 1),
        ("It will reset in 2 days 3 hours.", "06-12T13:00:30", 3600),
        ("Try again in 1 day, 1 hour and 1 minute.", "06-11T11:01:30", 60),
        ("Try again in about an hour.", "06-10T11:00:30", 3600),
        ("Try again in less than a minute.", "06-10T10:01:30", 0),
        ("[retrying in ~1 week attempt #1]", "06-17T10:00:30", 3600),
        ("[retrying in 10m] It will reset in 2 hours.", "06-10T12:00:30", 3600),
    ],
)
def test_forms_of_a_reset(phrase, expected, slack):
    reset_at = parse_rfc3339(f"2026-{expected}Z")
    assert read_message(LIMIT + phrase, AT, BERLIN) == Reading("limit", reset_at, slack)


@pytest.mark.parametrize(
    "phrase",
    [
        "Try again later.",
        "Limits reset every 5h.",
        "[retrying in 8s attempt #3]",
        "Try again at 22 czerwca 2026, 21:09.",
        "Try again at Smarch 3rd, 2026 9:09 PM.",
        "Try again at Feb 30th, 2027 9:09 PM.",
        "Try again at Jun 22nd, 9999 9:09 PM.",
        "Try again at 6/7/2027 9:09 PM.",
        "resets 17:33 on 14 czerwca",
        "resets 17:33, 14 czerwca",
        "resets 25:00",
        "resets 3pm (Mars/Olympus)",
        "resets 3pm (XYZT)",
    ],
)
def test_a_time_that_is_not_wholly_readable_is_no_time(phrase):
    assert reset_of(LIMIT + phrase) is None


@pytest.mark.parametrize(
    ("phrase", "at", "expected"),
    [
        ("resets Jan 2, 8am", "2026-12-30T12:00:00Z", "2027-01-02T07:00:00Z"),
        ("resets Dec 31, 11pm", "2027-01-01T00:00:00Z", "2026-12-31T22:00:00Z"),
        ("resets 2:30am", "2026-10-25T00:10:00Z", "2026-10-25T00:30:00Z"),
        ("resets 2:30am", "2026-10-25T00:40:00Z", "2026-10-25T01:30:00Z"),
        ("resets 4am", "2026-03-29T00:00:00Z", "2026-03-29T02:00:00Z"),
    ],
)
def test_the_turn_of_the_year_and_clock_changes(phrase, at, expected):
    assert reset_of(LIMIT + phrase, parse_rfc3339(at)) == expected


def test_only_a_short_window_is_taken_to_have_just_reset():
    assert reset_of("You've hit your session limit · resets 11:58am") == "2026-06-10T09:58:00Z"
    assert reset_of("You've hit your weekly limit · resets 11:58am") == "2026-06-11T09:58:00Z"


def test_a_shared_abbreviation_means_the_local_zone_first():
    assert reset_of(LIMIT + "resets 8pm CST", tz=zone("Asia/Shanghai")) == "2026-06-10T12:00:00Z"
    assert reset_of(LIMIT + "resets 8pm CST") == "2026-06-11T02:00:00Z"


@pytest.mark.parametrize(
    "dress",
    [
        json.dumps,
        lambda text: json.dumps({"error": json.dumps({"message": text.replace(" ", "\n")})}),
        lambda text: json.dumps(text).replace("/", "\\/"),
        lambda text: text.replace(" ", " \x1b[1;31m"),
        lambda text: text.replace(" ", "  │\r\n│ "),
        lambda text: text.replace(" ", "\u00a0"),
    ],
)
def test_dress_does_not_change_the_reading(dress):
    text = "You’ve hit your weekly limit · resets Jun 14 at 9am (Asia/Tokyo)"
    assert reset_of(dress(text)) == "2026-06-14T00:00:00Z"


KINDS = {
    "limit": [
        "You've hit the rate limit for this model. Please wait for your limit to reset.",
        "You've hit your Opus limit",
        "Opus weekly limit reached ∙ resets Jun 14, 1pm",
        "You're out of extra usage · resets 4pm",
        "You've hit your monthly spend limit · your session limit resets 4pm",
        "Rate limit exceeded. Please try again in 45 minutes.",
        "Rate limit exceeded: free-models-per-day",
        "429 Quota exceeded for quota metric 'Requests per day per user'",
        "403 You've reached your usage limit for this billing cycle.",
        "402 Free quota used (30 requests / 5h). Resets at 10:00 UTC. Top up for more.",
        "Too Many Requests: quota exceeded",
        "unexpected status 401 Unauthorized: Weekly usage limit reached",
        "unexpected status 402 Payment Required: You have hit your daily limit",
        "Failed to authenticate. API Error: 403 Your quota is used up",
        "Weekly/Monthly Limit Exhausted. Your limit will reset at 2026-06-14 10:00:00",
        "已达到 5 小时的使用上限。您的限额将在 2026-06-10 19:00:00 重置。",
        '{"type":"FreeUsageLimitError"}',
        '{"rate_limit_info":{"status":"rejected","resetsAt":1781100000}}',
        "Error during compaction: You've hit your limit · resets 4pm",
        "403 You have used up your allowance for this period.",
        "429 You have used 100% of your included usage.",
        "403 You are out of credits. They refill with the next cycle.",
        "You've hit your weekly limit. Contact your administrator for more.",
        "403 <html><body>You have reached your weekly usage limit.</body></html>",
        "<html>You have reached your weekly usage limit",
        "429 <!DOCTYPE html><p>You&#39;ve hit your <b>Opus</b> limit</p>",
        "429 User Daily Quota Exceeded",
        "Your workspace has reached its limit. Ask an owner to raise it.",
        "403 The usage limit for gpt-5.1 on llm.shop.test was reached",
    ],
    "blocked": [
        "You've run out of your included AI credits for the month.",
        "You've reached your additional usage limit for your plan.",
        "Credit balance is too low",
        "You're out of usage credits. Run /usage-credits to keep using it",
        "Your org is out of usage · contact your admin",
        "Your seat type doesn't include extra usage",
        "Your usage allocation has been disabled by your admin",
        "You've hit your individual spend limit",
        "Quota exceeded. Check your plan and billing details.",
        "429 You exceeded your current quota, please check your plan and billing details.",
        "Insufficient balance [retrying in 5m attempt #4]",
        "API Error: 500 insufficient balance",
        "402 Payment Required",
        "This account is suspended for insufficient balance",
        "401 Unauthorized: Your credit balance is too low",
        "400 Budget has been exceeded! Current cost: 10.2, Max budget: 10.0",
        "403 用户额度不足",
        "403 <html><body>Insufficient balance, please top up.</body></html>",
        "503 Service temporarily unavailable: insufficient balance",
        "500 Please recharge your account",
        "Your subscription has expired. It renews when you pay.",
        "403 You have used up your credits.",
        "400 Billing hard limit has been reached",
        "429 Limit reached - contact an admin to keep working",
    ],
    "sign_in": [
        "Your GitHub credential has expired.",
        "400 API key not valid. Please pass a valid API key.",
        '400 {"code":"invalid_api_key"}',
        "Your SSO session has run out. Run aws sso login.",
        "The security token included in the request is expired",
        "status 400: Invalid token",
        "Could not load credentials from any providers",
        "Failed to refresh token: 404 Not Found",
        "Failed to refresh token: 403 Forbidden: <html><title>Network policy</title></html>",
        "Token refresh failed: 400",
        "400 Your API key was reported as leaked.",
        "403 Authentication required",
        "403 You do not have access to this resource",
        "Could not renew the access token: invalid_grant",
        "403 <html><body>Invalid API key</body></html>",
        "401 <html><body>Who are you?</body></html>",
        "403 The proxy does not let this key use that model",
        "403 Your account lacks the permission for this",
        "403 Organization Acme Robotics has been suspended",
        "Not logged in · Please run /login",
        "Failed to authenticate. API Error: 401 Server error",
        "exceeded retry limit, last status: 401 Unauthorized",
        "OAuth token has expired",
        "API Error: 400 This organization has been disabled.",
        "unexpected status 403 Forbidden: This key may not use that model",
    ],
    "transient": [
        "No answer from the model; retried 3 times (waited 7.5 seconds). Last error: Unknown",
        "No response was returned.",
        "stream disconnected before completion: stream closed before response.completed",
        "API Error: Stream idle timeout - partial response received",
        "API Error: The response exceeded the 32000 output token maximum.",
        "Incomplete response returned, reason: max_output_tokens",
        "Unexpected token '<', \"<p>\" is not valid JSON",
        "The tool call could not be parsed.",
        "API returned an empty or malformed response (HTTP 200)",
    ],
    "outage": [
        "tls handshake eof",
        "503 Service temporarily unavailable. If this persists, contact your administrator.",
        "500 Something broke, please contact an administrator",
        "503 Down for maintenance. If it lasts, sign in again or check your account balance.",
        "503 This route is temporarily disabled by your administrator",
        "503 Connection pool exhausted. Try again in 10 minutes.",
        "503 No credentials available for this model, cooling down",
        "502 upstream returned: Invalid token",
        "503 <html><script>say('Insufficient balance')</script><h1>Sorry</h1></html>",
        "429 You have used up your allowance. Try again in 20 seconds.",
        "Failed to refresh token: 502 Bad Gateway: <html><h1>Oops</h1></html>",
        "Failed to refresh token: 429 Too Many Requests",
        "Token refresh failed: 500",
        "429 Resource exhausted. Try again later, or see your usage.",
        "500 The worker ran out of memory: usage is too high",
        "OAuth token refresh failed: getaddrinfo ENOTFOUND login.shop.test",
        "Your access token could not be refreshed: request timed out. Please sign in again.",
        "403 Rate limit exceeded, slow down",
        "stream disconnected before completion: Too Many Requests",
        "Failed to refresh token: error sending request",
        "502 <html><title>502 Bad Gateway</title>Please log in again</html>",
        "API Error: 500 Server error. This is a server-side issue, usually temporary",
        "We’re currently experiencing high demand, which may cause temporary errors.",
        "Provider is overloaded [retrying in 5m attempt #9]",
        "503 Service Unavailable. Try again in 10 minutes.",
        "Rate limit reached",
        "Rate limit reached on tokens per min (TPM): Limit 30000. Please try again in 1.8s.",
        "You exceeded your current quota, check your plan and billing details. Retry in 34.5s.",
        "Quota exceeded for quota metric 'Requests per minute'",
        "Resource has been exhausted (e.g. check quota).",
        "Too many tokens, please wait before trying again.",
        "stream disconnected before completion: error sending request for url (https://a.test/x)",
        "Responses websocket connection limit reached (60 minutes).",
        "API Error: Unable to connect to API (ECONNRESET)",
        "Request timed out",
        "context deadline exceeded",
        "Sorry, you have exceeded your token usage.",
        "Sorry, you have exceeded your Copilot token usage.",
    ],
    "context": [
        "prompt is too long: 213462 tokens > 200000 maximum",
        "Context limit reached · /compact or /clear to continue",
        "stream disconnected before completion: Your input exceeds the context window",
        "Error during compaction: Conversation too long. Press esc twice and try again.",
        "This model's maximum context length is 8192 tokens.",
        "prompt token count of 140000 exceeds the limit of 128000",
        '{"code":"context_length_exceeded"}',
        "ContextOverflowError",
        "Input is too large",
        "Oops, the token limit exceeded. Try to shorten your prompt.",
    ],
    "other": [
        "No answer from the model; retried 3 times. Last error: 400 There is no such model.",
        "",
        "Approaching usage limit · resets at 3pm",
        "You've used 90% of your weekly limit · resets Jun 14, 9am",
        "Heads up, you have less than 10% of your 5h limit left.",
        "You're close to your usage credit limit",
        "You're now using extra usage · Your session limit resets 3pm",
        "Your usage limit has reset",
        "Opus weekly limit reached, now using Sonnet",
        "Context low (4% remaining) · Run /compact to compact & continue",
        "agent thread limit reached",
        "API Error: Request was aborted.",
        "unexpected status 404 Not Found: The model `nine` does not exist",
        "Incomplete response returned, reason: content_filter",
        "400 A <body> tag is not allowed here",
        "400 invalid_request_error: unexpected <html> tag in a tool's result",
        '400 {"error":{"message":"<html> is not allowed here"}}',
        "400 Could not decode the image, got <!DOCTYPE html><html><head></head></html>",
        "400 max_tokens exceeds the hard limit of 8192",
        "400 That option is off. Contact your administrator.",
        "400 The proxy knows no model of that name",
        "Weekly limit: 100% left (resets 3pm)",
        "You have 10% of your allowance left. It renews at 3pm.",
        "Wrote 500 lines; the build resets at 3pm",
        "See https://a.test/docs/rate-limits",
    ],
}


@pytest.mark.parametrize(("kind", "text"), [(k, text) for k in KINDS for text in KINDS[k]])
def test_kinds(kind, text):
    reading = read_message(text, AT, BERLIN)
    assert reading.kind == kind
    assert kind == "limit" or reading.reset_at is None
    assert not reading.bare


@pytest.mark.parametrize("text", [text for texts in KINDS.values() for text in texts])
def test_a_message_reads_the_same_in_a_capture(text):
    assert read_message(without_identifiers(text, []), AT, BERLIN) == read_message(text, AT, BERLIN)


@pytest.mark.parametrize("status", [402, 403, 429])
@pytest.mark.parametrize(
    "words",
    [
        "You have used 100% of your included usage. Resets at",
        "You have used up your allowance for this period. It renews at",
        "You have 0% of your weekly quota remaining. Try again at",
        "100% of the team's pool is used. It refills at",
        "You've used all your messages for today. Come back at",
        "No premium requests left. They will be replenished at",
        "You have run out of boosts. They reset at",
        "Your allocation is depleted and will be restored at",
        "Out of credits. Your credits refill at",
        "<html><body><h1>Allowance spent</h1>It is all used up, and renews at <b>",
    ],
)
def test_what_is_used_up_until_a_named_time_is_a_limit(status, words):
    assert reset_of(f"status {status}: {words} 2026-06-10T15:00:00Z") == "2026-06-10T15:00:00Z"


@pytest.mark.parametrize(
    "text",
    [
        "unexpected status 403 Forbidden",
        "unexpected status 404 Not Found: Unknown error, url: https://a.test/v1, cf-ray: 9f-AMS",
        "unexpected status 404 Not Found: 404 page not found, request id: 77ab",
        'status 404: {"detail":"Not Found"}',
        "API Error: 405 status code (no body)",
        "Please run /login · API Error: 403 Forbidden",
        "status 407: Proxy Authentication Required",
        "unexpected status 403 Forbidden: Request blocked by proxy policy, url: https://a.test/v1",
        "status 403: Blocked by your organization's firewall. Please contact your administrator.",
        "status 403: Access denied by policy",
        "status 403: error code: 1020",
        "status 404: Tunnel shop.ngrok.test not found",
        "status 404: no Route matched with those values",
        "Request blocked by the web proxy",
        "status 403: <!DOCTYPE html><h1>Blocked</h1>Contact your administrator or log in again",
        "<html><head><title>400 Bad Request</title></head></html>",
    ],
)
def test_a_refusal_with_no_word_from_the_service_is_an_outage_by_its_look(text):
    assert read_message(text, AT, BERLIN) == Reading("outage", bare=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Usage limit reached for 5 hour. It will reset at 2026-06-10 19:30:00", "06-10T11:30:00"),
        (
            "Usage limit reached for the past 7 days. Resets at 2026-06-12 08:00:00",
            "06-12T00:00:00",
        ),
        ("[1310][Weekly Limit Exhausted. Resets at 2026-06-14 08:00:00]", "06-14T00:00:00"),
        ("已达到 5 小时的使用上限。将在 2026-06-10 20:00:00 重置。", "06-10T12:00:00"),
        # It names its zone, or can only be in the reader's.
        ("Usage limit reached for 5 hour. Resets at 2026-06-10 14:00:00 UTC", "06-10T14:00:00"),
        ("Usage limit reached for 5 hour. Resets at 2026-06-10 14:00:00", "06-10T12:00:00"),
    ],
)
def test_a_stamp_of_z_ai_is_in_chinas_time(text, expected):
    assert reset_of(text) == f"2026-{expected}Z"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Usage limit reached for 5 hour. Resets at 2026-06-11 09:00:00", "06-10T15:00:30"),
        ("Your 3-hour usage quota is exhausted. It resets at 11pm.", "06-10T13:00:30"),
        ("Daily limit reached. Resets Jun 12, 9am", "06-11T10:00:30"),
        ("5-hour limit reached, and the weekly one. Resets Jun 14, 9am", "06-14T07:00:00"),
        ("Usage limit reached. Resets Jun 14, 9am. Pay for higher daily limits", "06-14T07:00:00"),
    ],
)
def test_a_reset_is_never_later_than_the_window_that_is_named(text, expected):
    assert reset_of(text) == f"2026-{expected}Z"


def test_only_the_start_of_a_huge_message_is_read():
    assert read_message(" " * MAX_CHARACTERS + LIMIT, AT, BERLIN).kind == "other"
