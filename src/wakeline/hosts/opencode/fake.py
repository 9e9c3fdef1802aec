"""The fake backend as OpenCode sees it: an OpenAI-compatible chat endpoint.

OpenCode has many providers, so each refusal follows one of them:
- A limit has the body of ChatGPT's: github.com/earendil-works/pi/issues/4172.
- One that OpenCode waits out has the error type of OpenCode Zen's
  (github.com/anomalyco/opencode/issues/42029), and the `retry-after` that OpenCode reads in
  packages/opencode/src/session/retry.ts.
- Spent credits are OpenRouter's 402: github.com/Alishahryar1/free-claude-code/issues/237.
- A full context has the code that packages/opencode/src/provider/error.ts looks for.
The header `retry-after-ms: 0` is no provider's. It only spares a test OpenCode's pauses.
"""

import math
import time
from collections.abc import Mapping
from pathlib import Path

from wakeline.hosts.kit import chat_completions, fakes
from wakeline.hosts.kit.chat_completions import error
from wakeline.hosts.kit.fakes import Json, Limit, Reply, Request, Step

CONFIG = Path(".config", "opencode")
OWN_RETRIES = 5
_AT_ONCE = {"retry-after-ms": "0"}
_THROTTLED = "Rate limit exceeded. Please try again later."
_NO_CREDITS = "This request requires more credits, or fewer max_tokens."
# What makes a start quick. Without the empty catalogue it takes twice as long.
_VARIABLES = (
    *("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "EXTERNAL_SKILLS", "CLAUDE_CODE"),
    *("LSP_DOWNLOAD", "FFF"),
)
_OPTIMISED = ("Soon", "AfterWarmUp", "AfterLongWarmUp")  # each is 1000 by default


class Fake(fakes.FakeModel):
    """OpenCode repeats a failed request five times, and no setting changes that.

    So a failure asks for those tries at once, and they get the same answer without taking a step
    or being logged. With `host_waits`, a limit has the `retry-after` that OpenCode waits out.
    """

    def __init__(self) -> None:
        super().__init__()
        self.host_waits = False
        self._repeats: dict[str, tuple[Json, list[Reply]]] = {}

    def prepare(self, home: Path, project: Path) -> dict[str, str]:
        def provider(name: str, model: str) -> Json:
            options = {"baseURL": f"{self.url}/v1", "apiKey": "made-up-key"}
            models = {model: {"id": f"{name}/{model}", "name": model, "reasoning": True}}
            return {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}

        config = {
            "$schema": "https://opencode.ai/config.json",  # or OpenCode rewrites the file to add it
            "model": "fake/usual",
            "enabled_providers": ["fake", "second"],
            "provider": {"fake": provider("fake", "usual"), "second": provider("second", "other")},
            "agent": {"title": {"disable": True}},
            **dict.fromkeys(("snapshot", "lsp", "formatter"), False),
        }
        fakes.create(home / CONFIG / "opencode.json", config)
        # These make OpenCode believe that it has downloaded its package for plugins.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        fakes.create(home / CONFIG / "package-lock.json", lock)
        (home / CONFIG / "node_modules").mkdir()
        fakes.create(catalogue := home / CONFIG / "no-models.json", {})
        return {
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _VARIABLES},
            "OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER": "1",
            "OPENCODE_MODELS_PATH": str(catalogue),
            "npm_config_offline": "true",
            # In a short run, a third of the CPU would go to the optimiser and the collector.
            **{f"BUN_JSC_thresholdForOptimize{when}": "20000" for when in _OPTIMISED},
            "BUN_JSC_useFTLJIT": "0",
            "BUN_JSC_gcMaxHeapSize": str(256 * 2**20),
        }

    def headless(self, binary: str, *flags: str) -> list[str]:
        return [binary, "run", "--format", "json", *flags]

    def session_in(self, event: Json) -> str | None:
        return event.get("sessionID")

    def parse(self, path: str, headers: Mapping[str, str], body: Json) -> Request | None:
        if path != "/v1/chat/completions":
            return None
        own, parent = headers["x-session-id"], headers.get("x-parent-session-id")
        failed, replies = self._repeats.get(own, ({}, []))
        if replies and failed["messages"][1:] == body["messages"][1:]:
            return None
        return Request(
            session=parent or own,
            model=body["model"],
            effort=body.get("reasoning_effort"),
            text=chat_completions.newest_input(body["messages"]),
            body=body | {"user": own},
            purpose="turn" if body.get("tools") else "compact",
            subagent=parent is not None,
        )

    def other(self, path: str, headers: Mapping[str, str]) -> Reply:
        _, replies = self._repeats.get(headers.get("x-session-id", ""), ({}, []))
        return replies.pop() if replies else Reply(404)

    def render(self, step: Step, request: Request) -> Reply:
        match step:
            case Limit() if self.host_waits:
                seconds = max(math.ceil(step.resets_at - time.time()), 1)
                wait = {"retry-after": str(seconds)}
                return error(429, _THROTTLED, wait, type="FreeUsageLimitError")
            case Limit():
                fields: Json = {"type": "usage_limit_reached", "plan_type": "plus"}
                if step.tells_reset:
                    seconds = max(math.ceil(step.resets_at - time.time()), 0)
                    fields |= {"resets_at": step.resets_at, "resets_in_seconds": seconds}
                return self._failing(request, 429, "The usage limit has been reached", **fields)
            case fakes.Credits():
                return error(402, _NO_CREDITS, {}, code=402)
            case fakes.Status(code) if code == 429 or code >= 500:
                return self._failing(request, code, "scripted failure")
            case fakes.Status(code):
                return error(code, "scripted failure", {})
            case fakes.ContextFull():
                return error(400, "Input is too large", {}, code="context_length_exceeded")
            case fakes.Hang():
                return chat_completions.beginning()
            case fakes.DroppedStream():
                self._failing(request, 502, "scripted failure")
                return chat_completions.beginning()
        return chat_completions.answer(step, request, self.bill(step, request), "wakeline_")

    def verbatim(self, step: fakes.Raw, request: Request) -> Reply:
        """OpenCode also judges by the words whether to try again, so any reply may be repeated."""
        names_a_wait = any(name.lower().startswith("retry-after") for name in step.headers)
        reply = Reply(step.code, step.body, {**({} if names_a_wait else _AT_ONCE), **step.headers})
        self._repeats[request.body["user"]] = request.body, [reply] * OWN_RETRIES
        return reply

    def _failing(self, request: Request, status: int, message: str, **fields: object) -> Reply:
        reply = error(status, message, _AT_ONCE, **fields)
        self._repeats[request.body["user"]] = request.body, [reply] * OWN_RETRIES
        return reply
