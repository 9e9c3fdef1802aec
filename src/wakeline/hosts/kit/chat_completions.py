"""The wire format of OpenAI's chat endpoint, for the fake backends of hosts that speak it."""

import json
import uuid
from collections.abc import Mapping

from wakeline.hosts.kit import fakes
from wakeline.hosts.kit.fakes import Json, Reply, Request, Step


def error(status: int, message: str, headers: Mapping[str, str], **fields: object) -> Reply:
    return Reply(status, {"error": {"message": message, **fields}}, headers)


def beginning() -> Reply:
    """An answer that has begun, and no more."""
    return Reply(events=[_chunk({"role": "assistant"})])


def answer(step: Step, request: Request, bill: fakes.Bill, mcp_prefix: str) -> Reply:
    """`mcp_prefix` is what the host puts before the name of one of wakeline's tools."""
    match step:
        case fakes.Say():
            return _ending({"content": step.words(request)}, "stop", bill)
        case fakes.CutShort(why):
            reason = "length" if why == "length" else "tool_calls"
            return _ending({"content": "First I will"}, reason, bill)
        case fakes.Shell(command, extra):
            name, arguments = "bash", {"command": command, "description": "Run it", **extra}
        case fakes.Mcp(tool, arguments):
            name = mcp_prefix + tool
        case fakes.Tool(name, arguments):
            pass
        case _:
            raise TypeError(f"this backend has no {step!r}")
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return _ending({"tool_calls": [call]}, "tool_calls", bill)


def _ending(delta: Json, reason: str, bill: fakes.Bill) -> Reply:
    usage = {
        "prompt_tokens": bill.input,
        "prompt_tokens_details": {"cached_tokens": bill.cache_read},
        "completion_tokens": bill.output + bill.reasoning,
        "completion_tokens_details": {"reasoning_tokens": bill.reasoning},
        "total_tokens": bill.total,
    }
    last = _chunk({}, finish_reason=reason) | {"usage": usage}
    return Reply(events=[_chunk(delta), last, "[DONE]"])


def _chunk(delta: Json, **fields: str) -> Json:
    return {"choices": [{"index": 0, "delta": delta, **fields}]}


def newest_input(messages: list[Json]) -> str:
    """What has come in since the model last spoke."""
    texts: list[str] = []
    for message in reversed(messages):
        if message["role"] in ("assistant", "system"):
            break
        content = message.get("content") or ""
        blocks = [{"text": content}] if isinstance(content, str) else content
        texts[:0] = [block["text"] for block in blocks if "text" in block]
    return "\n".join(texts)
