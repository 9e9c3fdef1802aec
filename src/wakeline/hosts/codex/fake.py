"""The fake backend as Codex sees it: the Responses stream and the ChatGPT usage endpoint.

Each form names the public capture or the file of github.com/openai/codex that it follows.
"""

import base64
import json
import os
import time
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import tomlkit

from wakeline.hosts.kit import fakes
from wakeline.hosts.kit.fakes import Json, Limit, Reply, Request, Step, Window

ACCOUNT, USER, PLAN = "made-up-account", "made-up-user", "plus"
NO_CREDITS = "workspace_owner_credits_depleted"
MODEL_LIMIT = "codex_bengalfox"  # the id of a real limit on one model
WINDOWS: dict[str, Window] = {"primary": "five_hour", "secondary": "weekly"}


class Fake(fakes.FakeModel):
    _metered_model = ""  # the one that has a limit of its own
    account, user = ACCOUNT, USER  # who is signed in
    has_reserve = False  # whether the plan has a reserve model for when its limit is reached

    def prepare(self, home: Path, project: Path) -> dict[str, str]:
        config = {
            "chatgpt_base_url": f"{self.url}/backend-api",
            "openai_base_url": f"{self.url}/v1",
            "check_for_update_on_startup": False,
            # The built-in provider's retries cannot be set, so this is a copy of it without them.
            "model_provider": "fake",
            "model_providers": {
                "fake": {
                    "name": "OpenAI",
                    "base_url": f"{self.url}/v1",
                    "requires_openai_auth": True,
                    "request_max_retries": 0,
                    "stream_max_retries": 0,
                }
            },
            "analytics": {"enabled": False},
            "features": {"enable_request_compression": False, "apps": False, "plugins": False},
            "projects": {str(project): {"trust_level": "trusted"}},
        }
        fakes.create(home / ".codex" / "auth.json", self.login())
        fakes.create(home / ".codex" / "config.toml", tomlkit.dumps(config))
        updates = {"updater": {"autoUpdateEnabled": False}}
        fakes.create(home / ".codex" / "app-server-daemon" / "settings.json", updates)
        # After a 401, Codex would take the made-up login to the real service.
        env = {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{self.url}/oauth/token"}
        if os.name == "nt":  # where Codex would use the real profile, whatever USERPROFILE says
            env["CODEX_HOME"] = str(home / ".codex")
        return env

    def login(self) -> Json:
        """What `auth.json` holds for the account and user."""
        return _login(self.account, self.user)

    def headless(self, binary: str, *flags: str) -> list[str]:
        return [binary, "exec", "--json", "--skip-git-repo-check", *flags, "-"]

    def session_in(self, event: Json) -> str | None:
        return event.get("thread_id")

    def parse(self, path: str, headers: Mapping[str, str], body: Json) -> Request | None:
        if not path.endswith("/responses"):
            return None
        thread = headers.get("thread-id")
        root = headers.get("session-id", thread)
        return Request(
            session=root,
            model=body["model"],
            effort=(body.get("reasoning") or {}).get("effort"),
            text=_newest_input(body["input"]),
            body=body,
            purpose=_purpose(body),
            subagent=thread != root,
        )

    def render(self, step: Step, request: Request) -> Reply:
        match step:
            case Limit():
                return self._refusal(step, request)
            case fakes.Credits():
                # The header that codex-rs/codex-api/src/api_bridge.rs reads the cause from.
                reached = {"x-codex-rate-limit-reached-type": NO_CREDITS}
                return Reply(429, _limit_error(None), self._usage_headers(None) | reached)
            case fakes.Status(code):
                # What codex-rs/codex-api/src/api_bridge.rs takes for a failure of no special kind.
                kind = "server_error" if code >= 500 else "invalid_request_error"
                error = {"message": "scripted failure", "type": kind, "param": None, "code": None}
                return Reply(code, {"error": error})
        is_answered = not isinstance(step, fakes.Hang | fakes.DroppedStream | fakes.ContextFull)
        bill = self.bill(step, request) if is_answered else fakes.Bill()
        return Reply(headers=self._usage_headers(None), events=_events(step, request, bill))

    def other(self, path: str, headers: Mapping[str, str]) -> Reply:
        if "upgrade" in headers:
            return Reply(426)  # makes Codex fall back from WebSocket to HTTP at once
        if path.endswith("/usage"):
            return Reply(body=self._usage_report())
        if path.endswith("/models"):
            return Reply(body={"models": []})  # Codex keeps its built-in list
        if path.endswith("/accounts/check"):
            account = {
                "id": self.account,
                # Codex insists on https here, and does not use it.
                "workspace_backend_origin": self.url.replace("http:", "https:"),
                "account_routing_override": "NO_CONSTRAINT",
            }
            return Reply(body={"accounts": [account], "default_account_id": self.account})
        return Reply(404)

    def _refusal(self, limit: Limit, request: Request) -> Reply:
        """As in github.com/earendil-works/pi/issues/4172, where no header names the cause."""
        if not limit.tells_reset:
            return Reply(429, _limit_error(None))
        headers = self._usage_headers(limit)
        if limit.window == "model":
            # codex-rs/codex-api/src/api_bridge.rs reads the headers that the active limit names.
            self._metered_model = request.model
            family = MODEL_LIMIT.replace("_", "-")
            headers["x-codex-active-limit"] = MODEL_LIMIT
            headers[f"x-{family}-limit-name"] = request.model
            headers |= _window_headers(f"{family}-primary", "five_hour", 100, limit.resets_at)
        return Reply(429, _limit_error(limit.resets_at), headers)

    def _usage_headers(self, limit: Limit | None) -> dict[str, str]:
        """Answers and refusals have the same ones: see github.com/earendil-works/pi/issues/4172.

        No header starts with `x-premium-`, so Codex records an ordinary refusal with no windows.
        """
        headers = {
            "x-codex-active-limit": "premium",
            "x-codex-plan-type": PLAN,
            "x-codex-primary-over-secondary-limit-percent": "0",
            "x-codex-credits-has-credits": "False",
            "x-codex-credits-balance": "0",
            "x-codex-credits-unlimited": "False",
        }
        for name, window in WINDOWS.items():
            headers |= _window_headers(f"codex-{name}", window, *self.usage(window, limit))
        return headers

    def _usage_report(self) -> Json:
        """`wham/usage`, as captured in github.com/getpaseo/paseo/pull/4383."""
        limit = self.active_limit() or self.still_shown
        full = limit is not None and limit.window != "model"
        reached = NO_CREDITS if self.out_of_credits else "rate_limit_reached" if full else None
        windows = {
            f"{name}_window": _window_report(window, *self.usage(window, limit))
            for name, window in WINDOWS.items()
        }
        report: Json = {
            "account_id": self.account,
            "user_id": self.user,
            "email": "user@example.com",
            "plan_type": PLAN,
            "rate_limit": {"allowed": not reached, "limit_reached": bool(reached), **windows},
            "code_review_rate_limit": None,
            "additional_rate_limits": None,
            "credits": {"has_credits": False, "unlimited": False, "balance": "0"},
            "rate_limit_reached_type": {"type": reached} if reached else None,
        }
        if self.has_reserve and full:
            # What codex-rs/tui/src/chatwidget/backend_banners.rs changes a terminal's model for.
            report["rate_limit_upsell"] = {
                "banner_type": "luna_reserve",
                "presentation": "inline",
                "title": "The reserve is in use",
                "description": "The plan's limit was reached.",
                "ctas": [],
            }
        if self._metered_model:  # it is listed whether it is full or not
            spent = limit if limit and limit.window == "model" else None
            use = (100, spent.resets_at) if spent else self.usage("five_hour", None)
            own = {"allowed": not spent, "limit_reached": bool(spent)}
            report["additional_rate_limits"] = [
                {
                    "limit_name": self._metered_model,
                    "metered_feature": MODEL_LIMIT,
                    "rate_limit": own | {"primary_window": _window_report("five_hour", *use)},
                    "normal_model_slug": None,
                }
            ]
        return report


def _limit_error(resets_at: int | None) -> Json:
    error: Json = {
        "type": "usage_limit_reached",
        "message": "The usage limit has been reached",
        "plan_type": PLAN,
        "eligible_promo": None,
    }
    if resets_at:
        error |= {"resets_at": resets_at, "resets_in_seconds": resets_at - int(time.time())}
    return {"error": error}


def _window_headers(name: str, window: Window, used: float, resets_at: int) -> dict[str, str]:
    return {
        f"x-{name}-used-percent": f"{used:g}",
        f"x-{name}-window-minutes": str(fakes.WINDOW_SECONDS[window] // 60),
        f"x-{name}-reset-after-seconds": str(resets_at - int(time.time())),
        f"x-{name}-reset-at": str(resets_at),
    }


def _window_report(window: Window, used: float, resets_at: int) -> Json:
    return {
        "used_percent": round(used),
        "limit_window_seconds": fakes.WINDOW_SECONDS[window],
        "reset_after_seconds": resets_at - int(time.time()),
        "reset_at": resets_at,
    }


def _login(account: str, user: str) -> Json:
    """A ChatGPT login. Codex reads the token's claims and checks no signature."""
    claims = {
        "email": "user@example.com",
        "exp": int(time.time()) + 365 * 86400,
        "https://api.openai.com/auth": {
            "chatgpt_plan_type": PLAN,
            "chatgpt_account_id": account,
            "chatgpt_user_id": user,
        },
    }
    parts = [json.dumps({"alg": "none"}), json.dumps(claims), "unsigned"]
    token = ".".join(base64.urlsafe_b64encode(p.encode()).decode().rstrip("=") for p in parts)
    return {
        "auth_mode": "chatgpt",
        "OPENAI_API_KEY": None,
        "tokens": {
            "id_token": token,
            "access_token": token,
            "refresh_token": "made-up",
            "account_id": account,
        },
        "last_refresh": datetime.now(UTC).isoformat(),
    }


def _purpose(body: Json) -> str:
    if any(item.get("type") == "compaction_trigger" for item in body["input"]):
        return "compaction"
    schema = ((body.get("text") or {}).get("format") or {}).get("schema") or {}
    return "title" if "title" in schema.get("properties", {}) else "turn"


def _newest_input(items: list[Json]) -> str:
    def is_input(item: Json) -> bool:
        return item.get("role") != "assistant" and not item.get("type", "").endswith("_call")

    texts: list[str] = []
    for item in reversed(list(takewhile(is_input, reversed(items)))):
        content = item.get("content") or item.get("output") or ""
        texts += [content] if isinstance(content, str) else [p.get("text", "") for p in content]
    return "\n".join(filter(None, texts))


def _events(step: Step, request: Request, bill: fakes.Bill) -> list[Json]:
    """The stream, and its failure, as codex-rs/codex-api/src/sse/responses.rs reads them."""
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    created = {"type": "response.created", "response": response}
    if isinstance(step, fakes.Hang | fakes.DroppedStream):
        return [created]
    if isinstance(step, fakes.ContextFull):
        error = {"code": "context_length_exceeded", "message": "scripted failure"}
        return [created, {"type": "response.failed", "response": {**response, "error": error}}]
    usage = {
        "input_tokens": bill.input,
        "input_tokens_details": {"cached_tokens": bill.cache_read},
        "output_tokens": bill.output + bill.reasoning,
        "output_tokens_details": {"reasoning_tokens": bill.reasoning},
        "total_tokens": bill.total,
    }
    return [
        created,
        {"type": "response.output_item.done", "item": _output(step, request)},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _output(step: Step, request: Request) -> Json:
    match step:
        case _ if request.purpose == "compaction":
            return {"type": "compaction", "encrypted_content": "made-up summary"}
        case _ if request.purpose == "title":
            return _message(json.dumps({"title": "A session"}))
        case fakes.Say():
            return _message(step.words(request))
        case fakes.Shell(command, args):
            return _call("exec_command", {"cmd": command, **args})
        case fakes.Mcp(tool, args):
            return _call(f"mcp__wakeline.{tool}", args)
        case fakes.Tool("exec", {"input": script}):  # JavaScript that calls other tools
            return _call("exec", {}) | {"type": "custom_tool_call", "input": script}
        case fakes.Tool(name, args):
            return _call(name, args)
    raise TypeError(f"Codex has no form for {step}")


def _message(text: str) -> Json:
    content = [{"type": "output_text", "text": text}]
    return {
        "type": "message",
        "id": f"msg_{uuid.uuid4().hex}",
        "role": "assistant",
        "content": content,
    }


def _call(tool: str, args: Json) -> Json:
    """A call of `name` or `namespace.name`."""
    namespace, _, name = tool.rpartition(".")
    suffix = uuid.uuid4().hex[:12]
    call = {"type": "function_call", "id": f"fc_{suffix}", "call_id": f"call_{suffix}"}
    call |= {"name": name, "arguments": json.dumps(args)}
    return call | {"namespace": namespace} if namespace else call
