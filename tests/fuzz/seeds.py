"""Good input, from which the bad is made. A seed of JSON is a list of rows."""

import json

from harness import copilot_rows
from harness.records import CAPTURES

NOW = 1_798_230_000.0  # an hour after the captures
SESSION = "0199aaaa-0000-7000-8000-000000000001"


def captured(host):
    paths = sorted((CAPTURES / host).glob("*.jsonl"))
    return [[json.loads(line) for line in path.read_bytes().splitlines()] for path in paths]


def codex():
    """The captures have no change of settings."""
    found = captured("codex")
    turn = next(row for row in found[0] if row["type"] == "turn_context")
    payload = {"type": "thread_settings_applied", "thread_settings": turn["payload"]}
    changed = json.loads(json.dumps({**turn, "type": "event_msg", "payload": payload}))
    return [*found, [found[0][0], turn, changed]]


def copilot():
    """The first ends in a limit."""
    made, row = copilot_rows, copilot_rows.row
    asking = [row(f"permission.{stage}", requestId="r") for stage in ("requested", "completed")]
    refused = row("hook.start", hookType="errorOccurred", input={"error": {"message": "{}"}})
    turns = [
        made.failed_turn(made.account_limit()),
        [made.prompt(), *made.step(made.usage(), *made.calls("ask_user"), *asking, made.result())],
        [made.prompt(), *made.step(made.says()), row("session.compaction_complete", success=True)],
        [*made.step(row("session.task_complete", summary="Done.")), row("abort", reason="x")],
        [
            *made.step(refused),
            row("session.info", infoType="rate_limit_pause"),
            made.error("rate_limit", "429 Slow down.", 429),
            row("session.info", infoType="fork", message=f"({SESSION})"),
        ],
        [
            row("session.resume", context={"cwd": "/project"}),
            row("session.model_change", newModel="m", reasoningEffort="high"),
            row("session.mode_changed", newMode="plan"),
            row("session.permissions_changed", allowAllPermissionMode="on"),
            row("subagent.selected", agentName="careful"),
        ],
    ]
    return [made.stamped([made.start(), *turn]) for turn in turns]


def opencode():
    """A row is the session's model, a message, a part of the last message, or the plugin's mark."""
    [turn] = captured("opencode")
    asked, step = turn[:3], turn[3]["message"]
    at = step["time"]["created"]
    data = {
        "message": "The usage limit has been reached",
        "statusCode": 429,
        "isRetryable": True,
        "responseHeaders": {"retry-after": "7200"},
        "responseBody": '{"error": {"resets_at": 1798240000}}',
    }
    errors = [{"name": "APIError", "data": data}, {"name": "MessageAbortedError"}]
    retry = {"at": at + 1, "next": at + 9_000_000, "attempt": 1, "message": data["message"]}
    waiting = {"role": "assistant", "parentID": "msg_1", "time": {"created": at}}
    return [
        turn,
        asked,
        [*asked, {"message": waiting}, {"retry": retry}],
        *([*asked, {"message": {**step, "error": error}}] for error in errors),
    ]


_TEXT = {"model": "opus", "content": [{"type": "text", "text": "Done."}]}
_DENIED = {"tool": "bash", "state": {"error": "The user rejected permission"}}
OUTPUT = {
    "codex": [
        {"type": "thread.started", "thread_id": SESSION},
        {"type": "item.completed", "item": {"type": "run", "status": "declined", "command": "ls"}},
        {"type": "error", "message": "waiting for network"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
    ],
    "claude": [
        {"type": "system", "subtype": "init", "session_id": SESSION},
        {"type": "system", "subtype": "permission_denied", "tool_name": "Bash"},
        {"type": "system", "subtype": "api_retry", "retry_delay_ms": 500},
        {"type": "system", "subtype": "task_started", "is_backgrounded": True, "task_id": "a"},
        {"type": "system", "subtype": "task_notification", "task_id": "b"},
        {"type": "assistant", "message": _TEXT},
        {"type": "result", "subtype": "error_max_budget_usd"},
    ],
    "copilot": [
        {"type": "tool.execution_complete", "data": {"error": {"code": "denied", "message": "No"}}},
        {"type": "result", "sessionId": SESSION},
    ],
    "opencode": [
        {"type": "wakeline.session", "sessionID": "ses_one"},
        {"type": "wakeline.retry", "next": NOW * 1000},
        {"type": "tool_use", "part": _DENIED},
        {"type": "error", "error": {"name": "UnknownError", "data": {"message": "No model."}}},
    ],
}

MESSAGES = [
    "You've hit your session limit · resets 8pm (America/Los_Angeles)",
    "You’ve hit your usage limit. Try again at Dec 27th, 2026 9:09 PM.",
    "You've hit your usage limit. Try again in 4 days, 2 hours and 1 minute.",
    "Weekly limit reached, resets Mon 12:00am (UTC+5:30)",
    "Usage limit reached|1798240000",
    'status 429: {"type":"usage_limit_reached","resets_in_seconds":7200}',
    "Quota exceeded. You will regain access on 2027-01-01 at 00:00 EST.",
    "Rate limit reached. Retrying in less than 20s. Try again at 26/12/2026, 9:09:10",
    "已达到使用上限，将在 2026年12月26日 下午9:09 重置",
]
DURATIONS = ["90s", "1h30m", "2 hours", "1.5d 500ms", "99y", "0"]
TIMES = ["9am", "21:30", "tomorrow at 9:00:01 p.m. UTC", "2027-03-14 02:30", "Europe/London"]
TIMES += ["9999-12-31T23:59:59.5-01:00", "9999-12-31 23:59", "0001-01-01 00:00+01:00"]
CRONS = ["30 9 * * mon-fri", "*/5 0-23/2 1,15 jan-dec ?", "0 0 29 2 7", "@daily"]
PATTERNS = [r"(?a)ready on \d{2,5}$", r"(?i)(?P<a>ok|[a-z]+)(?<!x)\1"]


def _call(name, /, **arguments):
    params = {"name": name, "arguments": arguments, "_meta": {"threadId": SESSION}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


_PRINTED = f"wakeline-request:another:{'0' * 32}:AAAA;"
CALLS = [
    [{"id": "a", "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}],
    [[{"id": 1, "method": "tools/list"}, {"method": "notifications/initialized"}]],
    [_call("CronCreate", prompt="p", cron="0 0 1 1 *", timezone="UTC", max_runs=2)],
    [_call("CronCreate", prompt="p", every_seconds=9999, name="n", if_closed="hold")],
    [_call("CronCreate", prompt="p", at="9999-12-30T23:59:59Z", expires_at="9999-12-31T00:00:00Z")],
    [_call("CronDelete", id="a")],
    [_call("hook", tool="Bash", call="c", transcript_path="sessions/a.jsonl", output=_PRINTED)],
]

_FROM = {"address": SESSION, "at_time": NOW, "env": {"PATH": "/bin"}, "wants_folder": False}
_ORDER = {"kind": "job", "argv": ["make", "all"], "cwd": "/", "fail_on": [2], "since": []}
_WATCH = {
    "kind": "condition",
    "argv": [],
    "file": "log",
    "match": "(?a)ok|[a-z]{2}",
    "since": [1, 2],
}
_TIMES = {"timeout": 600, "checkpoint_every": 60, "poll_every": 1, "check_timeout": 5}
REQUESTS = [
    [{**_FROM, "verb": "start", "order": {**_ORDER, "label": "l", "if_closed": "hold"}}],
    [{**_FROM, "verb": "start", "order": {**_ORDER, **_WATCH, **_TIMES, "changed": False}}],
    [{**_FROM, "verb": "send", "text": "Look.", "at": NOW + 60, "if_closed": "hold"}],
    [{**_FROM, "verb": "cancel", "given": "abc", "kill": False}],
]
