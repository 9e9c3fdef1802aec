"""The fake backend as Copilot CLI sees it: a user's own OpenAI-compatible provider.

A GitHub account cannot be faked, so each refusal follows one of the providers that it can use:
- A limit has the type and the fields of ChatGPT's: github.com/earendil-works/pi/issues/4172. They
  are in its message too, as a gateway passes them on, since Copilot records only the message.
- Spent credits are OpenRouter's 402: github.com/Alishahryar1/free-claude-code/issues/237.
- A full context has the code of OpenAI's API.
`x-should-retry: false` is a header that OpenAI's own libraries obey. It spares a test five retries.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from wakeline.hosts.kit import chat_completions, fakes
from wakeline.hosts.kit.chat_completions import error
from wakeline.hosts.kit.fakes import Json, Limit, Reply, Request, Step

MODEL = "gpt-5.4"
_NO_RETRY = {"x-should-retry": "false"}
_NO_CREDITS = "This request requires more credits, or fewer max_tokens."
_SESSION_FOLDER = re.compile(r"session-state[/\\]+([0-9a-f-]{36})")
_PURPOSES = {"conversation-compaction": "compact"}


class Fake(fakes.FakeModel):
    """Copilot asks again after a dropped stream. That try is refused, and is not logged."""

    def __init__(self) -> None:
        super().__init__()
        self._dropped: list[list[Json]] = []

    def prepare(self, home: Path, project: Path) -> dict[str, str]:
        folder = home / ".copilot"
        fakes.create(folder / "config.json", {"trustedFolders": [str(project.parent)]})
        quiet = {"banner": "never", "showTipsOnStartup": False, "ide": {"autoConnect": False}}
        fakes.create(folder / "settings.json", quiet)
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{self.url}/v1",
            "COPILOT_MODEL": MODEL,
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def headless(self, binary: str, *flags: str) -> list[str]:
        return [binary, "--output-format", "json", *flags]

    def session_in(self, event: Json) -> str | None:
        return event.get("sessionId")

    def parse(self, path: str, headers: Mapping[str, str], body: Json) -> Request | None:
        if path != "/v1/chat/completions":
            return None
        if body["messages"][1:] in self._dropped:
            self._dropped.remove(body["messages"][1:])
            return None
        kind = headers.get("x-interaction-type", "")
        # No header names the session, but the system prompt has its folder.
        folder = _SESSION_FOLDER.search(json.dumps(body["messages"][0]))
        return Request(
            session=folder[1] if folder else None,
            model=body["model"],
            effort=body.get("reasoning_effort"),
            text=chat_completions.newest_input(body["messages"]),
            body=body,
            purpose=_PURPOSES.get(kind, "turn" if body.get("tools") else "title"),
            subagent=kind == "conversation-subagent",
        )

    def other(self, path: str, headers: Mapping[str, str]) -> Reply:
        is_retry = path == "/v1/chat/completions"
        return error(502, "scripted failure", _NO_RETRY) if is_retry else Reply(404)

    def render(self, step: Step, request: Request) -> Reply:
        match step:
            case Limit():
                return _limit(step)
            case fakes.Credits():
                return error(402, _NO_CREDITS, {}, code="402")
            case fakes.Status(code):
                return error(code, "scripted failure", _NO_RETRY)
            case fakes.ContextFull():
                words = "Your input exceeds the context window of this model."
                return error(400, words, {}, code="context_length_exceeded")
            case fakes.Hang():
                return chat_completions.beginning()
            case fakes.DroppedStream():
                self._dropped.append(request.body["messages"][1:])
                return chat_completions.beginning()
        return chat_completions.answer(step, request, self.bill(step, request), "wakeline-")

    def verbatim(self, step: fakes.Raw, request: Request) -> Reply:
        return Reply(step.code, step.body, {**_NO_RETRY, **step.headers})


def _limit(limit: Limit) -> Reply:
    fields: Json = {"type": "usage_limit_reached"}
    if limit.tells_reset:
        fields["resets_at"] = limit.resets_at
    if limit.model:
        fields["code"] = "user_model_rate_limited"  # see `errorCode` in Copilot's event schema
    words = f"The usage limit has been reached {json.dumps(fields)}"
    return error(429, words, _NO_RETRY, **fields)
