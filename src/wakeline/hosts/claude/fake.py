"""The fake backend as Claude Code sees it: the Messages API with a subscription's headers.

The replies follow these public accounts of real ones:
- A limit's headers, with a utilization above 1, and its message:
  github.com/Yeachan-Heo/gajae-code/pull/2444 and /pull/2464.
- The claims and the overage headers: github.com/manaflow-ai/subrouter/pull/24.
- The headers that every answer has: github.com/anthropics/claude-code/issues/41506.
- An error's body: github.com/anthropics/claude-code/issues/38038.
No capture of a refusal for spent credits, or by one model's limit, was found. Those two have the
headers by which Claude Code itself tells them apart.
"""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from wakeline.hosts.kit import fakes
from wakeline.hosts.kit.fakes import Json, Limit, Reply, Request, Step, Window

LOGIN_FILE = Path(".claude", ".credentials.json")
WINDOWS: dict[str, Window] = {"5h": "five_hour", "7d": "weekly"}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
REFUSAL = "This request would exceed your account's rate limit. Please try again later."
NO_OVERAGE = "org_level_disabled"


class Fake(fakes.FakeModel):
    def prepare(self, home: Path, project: Path) -> dict[str, str]:
        login = {
            "accessToken": "made-up-access-token",
            "refreshToken": None,  # with one, a 401 would send Claude Code to the real service
            "expiresAt": int(time.time() + 365 * 86400) * 1000,
            "scopes": ["user:inference"],
            "subscriptionType": "max",
        }
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "projects": {project.as_posix(): {"hasTrustDialogAccepted": True}},
        }
        fakes.create(home / LOGIN_FILE, {"claudeAiOauth": login})
        fakes.create(home / ".claude.json", state)
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def token_login(self, home: Path) -> dict[str, str]:
        """Swap a prepared home's login for one that lives only in the returned variable."""
        (home / LOGIN_FILE).unlink()
        return {"CLAUDE_CODE_OAUTH_TOKEN": "made-up-variable-token"}

    def headless(self, binary: str, *flags: str) -> list[str]:
        return [binary, "-p", "--output-format", "stream-json", "--verbose", *flags]

    def session_in(self, event: Json) -> str | None:
        return event.get("session_id")

    def parse(self, path: str, headers: Mapping[str, str], body: Json) -> Request | None:
        if path != "/v1/messages":
            return None
        return Request(
            session=headers.get("x-claude-code-session-id"),
            model=body["model"],
            effort=body.get("output_config", {}).get("effort"),
            text=_newest_input(body["messages"]),
            body=body,
            purpose="turn" if body.get("tools") else "side",
            subagent="x-claude-code-agent-id" in headers,
        )

    def render(self, step: Step, request: Request) -> Reply:
        match step:
            case Limit():
                return _error(429, REFUSAL, self._refusal(step, request))
            case fakes.Credits():
                return _error(429, REFUSAL, _standing("rejected", "overage", "out_of_credits"))
            case fakes.Status(code):
                return _error(code, "Overloaded" if code == 529 else "scripted failure", {})
            case fakes.ContextFull():
                return _error(400, "prompt is too long: 1200000 tokens > 1000000 maximum", {})
            case fakes.Hang() | fakes.DroppedStream():
                return Reply(events=[next(_events(_message(fakes.Say(), request, fakes.Bill())))])
        message = _message(step, request, self.bill(step, request))
        headers = _standing("allowed", "five_hour", NO_OVERAGE) | self._usage_headers(None)
        headers |= _unified({"reset": self.usage("five_hour", None)[1]})
        if request.body.get("stream"):
            return Reply(headers=headers, events=list(_events(message)))
        return Reply(body=message, headers=headers)

    def other(self, path: str, headers: Mapping[str, str]) -> Reply:
        if path == "/v1/messages/count_tokens":
            return Reply(body={"input_tokens": 100})
        return _error(404, path, {})

    def _refusal(self, limit: Limit, request: Request) -> dict[str, str]:
        family = "opus" if "opus" in request.model else "sonnet"
        claims = {"five_hour": "five_hour", "weekly": "seven_day", "model": f"seven_day_{family}"}
        headers = _standing("rejected", claims[limit.window], NO_OVERAGE)
        if limit.tells_reset:
            headers |= self._usage_headers(limit) | _unified({"reset": limit.resets_at})
            headers["retry-after"] = str(max(1, limit.resets_at - int(time.time())))
        return headers

    def _usage_headers(self, limit: Limit | None) -> dict[str, str]:
        headers: dict[str, str] = {}
        for name, window in WINDOWS.items():
            used, resets_at = self.usage(window, limit)
            values = {"status": "allowed", "utilization": used / 100, "reset": resets_at}
            if limit and limit.window == window:
                values |= {"status": "rejected", "utilization": 1.01, "surpassed-threshold": 1.0}
            headers |= _unified({f"{name}-{key}": value for key, value in values.items()})
        return headers


def _unified(values: Mapping[str, object]) -> dict[str, str]:
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in values.items()}


def _standing(status: str, claim: str, why_no_credits: str) -> dict[str, str]:
    return _unified(
        {
            "status": status,
            "fallback-percentage": 0.5,
            "representative-claim": claim,
            "overage-status": "rejected",
            "overage-disabled-reason": why_no_credits,
        }
    )


def _error(status: int, message: str, headers: Mapping[str, str]) -> Reply:
    error = {"type": ERROR_TYPES.get(status, "api_error"), "message": message}
    request_id = f"req_{uuid.uuid4().hex[:24]}"
    body = {"type": "error", "error": error, "request_id": request_id}
    return Reply(status, body, {"request-id": request_id, **headers})


def _newest_input(messages: list[Json]) -> str:
    texts: list[str] = []
    for message in messages:
        texts = [] if message["role"] == "assistant" else [*texts, _text(message["content"])]
    return "\n".join(texts)


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or _text(block.get("content", "")) for block in content)


def _block(step: Step, request: Request) -> Json:
    call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}"}
    match step:
        case fakes.Say():
            return {"type": "text", "text": step.words(request)}
        case fakes.CutShort():
            return {"type": "text", "text": "First I will"}
        case fakes.Shell(command, args):
            return {**call, "name": "Bash", "input": {"command": command, **args}}
        case fakes.Mcp(tool, args):
            return {**call, "name": f"mcp__plugin_wakeline_wakeline__{tool}", "input": args}
        case fakes.Tool(name, args):
            return {**call, "name": name, "input": args}
    raise TypeError(f"Claude Code has no form for {step}")


def _message(step: Step, request: Request, bill: fakes.Bill) -> Json:
    return {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [_block(step, request)],
        "stop_reason": _stop_reason(step),
        "stop_sequence": None,
        "usage": {
            "input_tokens": bill.fresh,
            "cache_read_input_tokens": bill.cache_read,
            "cache_creation_input_tokens": bill.cache_write,
            "output_tokens": bill.output + bill.reasoning,
        },
    }


def _stop_reason(step: Step) -> str:
    match step:
        case fakes.Say():
            return "end_turn"
        case fakes.CutShort("length"):
            return "max_tokens"
    return "tool_use"


def _events(message: Json) -> Iterator[Json]:
    """The stream that spells out a message of one block."""
    block = message["content"][0]
    if block["type"] == "tool_use":
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        empty = {**block, "text": ""}
        delta = {"type": "text_delta", "text": block["text"]}
    # The output is counted only at the end.
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}
