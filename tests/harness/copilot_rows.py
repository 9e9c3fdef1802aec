"""Made-up rows of Copilot CLI's events.jsonl, in the form of its session-events.schema.json."""

import json
import uuid
from datetime import UTC, datetime

BEGAN = 1_798_226_400.0  # 19:20 UTC on 25 December 2026


def row(kind, agent=None, **data):
    return {"type": kind, "data": data} | ({"agentId": agent} if agent else {})


def start(**data):
    usual = {"copilotVersion": "1.0.102", "selectedModel": "gpt-5.4", "reasoningEffort": "medium"}
    return row("session.start", **usual | {"context": {"cwd": "/home/user/project"}} | data)


def prompt(text="Begin.", **data):
    return row("user.message", **{"content": text, "delivery": "idle"} | data)


def usage(tokens=100, agent=None, **details):
    used = {"inputTokens": tokens - 10, "outputTokens": 10, "isByok": True} | details
    return row("session.usage_record", agent, usage=used)


def step(*rows):
    """One request to the model, and what came of it."""
    return [row("assistant.turn_start"), *rows, row("assistant.turn_end")]


def says(text="Done.", **data):
    return row("assistant.message", **{"content": text, "toolRequests": []} | data)


def calls(tool="bash"):
    call = {"toolCallId": "call_1", "arguments": {"command": "make"}}
    asked = says("", toolRequests=[{**call, "name": tool}])
    return [asked, row("tool.execution_start", **call, toolName=tool)]


def result(text=""):
    return row("tool.execution_complete", toolCallId="call_1", result={"content": text})


def error(kind, message, status=None, code=None, agent=None):
    details = {"errorType": kind, "message": message, "statusCode": status, "errorCode": code}
    return row("session.error", agent, **{key: value for key, value in details.items() if value})


def account_limit(code="user_global_rate_limited:pro", reset="in 3 hours 49 minutes"):
    return error("rate_limit", f"Wait for your limit to reset {reset}.", 429, code)


def failed_turn(failure):
    return [prompt(), *step(), failure]


def stamped(rows, began=BEGAN):
    """The rows with ids, and with times that are one second apart."""
    times = (datetime.fromtimestamp(began + number, UTC) for number in range(len(rows)))
    return [
        {**each, "id": str(uuid.uuid4()), "timestamp": at.isoformat()}
        for each, at in zip(rows, times, strict=True)
    ]


def dump(rows, began=BEGAN):
    return "".join(json.dumps(each) + "\n" for each in stamped(rows, began)).encode()


def finished():
    """The record of a session whose one turn went well."""
    return dump([start(), prompt(), *step(usage(), says())])
