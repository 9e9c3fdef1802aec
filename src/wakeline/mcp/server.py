"""`wakeline mcp`: the Model Context Protocol on stdio.

Written by hand because the SDK costs 74 MB and seconds of start-up in every session.
"""

from __future__ import annotations

import json
import signal
import sys

from wakeline import __version__, hosts
from wakeline.core.errors import UserError
from wakeline.mcp import lines, rpc, tools
from wakeline.mcp.hook_tool import HookTool
from wakeline.mcp.renewal import Renewal
from wakeline.system import installation, paths, processes, traces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_FOR_JOBS = "To wait for a long command or CI without polling, read the wakeline skill."
_OPTIONS = ("--host", "--session", "--thread", "--state-dir")
_USAGE = f"Usage: wakeline mcp [--host {'|'.join(hosts.NAMES)}] [--session ID] [--state-dir DIR]"


def main(arguments: list[str]) -> int:
    if (options := _options(arguments)) is None:
        print(_USAGE, file=sys.stderr)
        return 2
    if "--state-dir" in options:
        paths.use_state_dir(options["--state-dir"])
    host = _true_host(options["--host"]) if "--host" in options else None
    if host and hosts.calls(host).WAITS_FOR_SERVER_GROUP:
        _leave_group()
    server = Server(host, options.get("--session") or options.get("--thread"))
    renewal = Renewal(arguments, server.close)
    output, sys.stdout = sys.stdout, sys.stderr  # a stray print must not reach the client
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        for line, whole in lines.read(0, renewal.wait_for_input):
            if (reply := rpc.answer(line, whole, server.handle)) is not None:
                output.buffer.write(json.dumps(reply).encode() + b"\n")
                output.buffer.flush()
        server.host_has_gone()
    except ConnectionError:
        server.host_has_gone()
    except KeyboardInterrupt:
        pass
    finally:
        server.close()
    return 0


def _leave_group() -> None:
    try:
        processes.leave_own_group()
    except OSError as error:  # a slow exit is better than no server
        rpc.complain(error)


def _true_host(named: str) -> str:
    """A host that loads another's plugin starts this server under that other's name."""
    borrowers = (name for name in hosts.NAMES if name != named and hosts.info(name).hook_variable)
    return next((name for name in borrowers if hosts.calls(name).has_started_this_server()), named)


def _options(arguments: list[str]) -> dict[str, str] | None:
    words = [w for word in arguments for w in word.split("=", int(word.startswith("--")))]
    options = dict(zip(words[::2], words[1::2], strict=False))
    known = all(name in _OPTIONS and value for name, value in options.items())
    if len(words) % 2 or not known or options.get("--host") not in (None, *hosts.NAMES):
        return None
    return options


class Server:
    """Serves one `host`, or with none a manual client, which `session` may bind."""

    def __init__(self, host: str | None, session: str | None) -> None:
        self._host, self._session = host, session
        self._named: dict[str, tools.Tool] = {}
        self._hook: HookTool | None = None
        self._hook_trace = traces.of_hook(host or "", traces.TOOL_EVENT)
        try:
            self._hook = HookTool(host) if host else None
            if host:
                hosts.calls(host).on_start()
        except Exception as error:  # the listed tools can still say what is wrong
            traces.record(self._hook_trace, error)
            rpc.complain(error)

    def handle(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method == "tools/call":
            return self._call(params)
        if method == "tools/list":
            return {"tools": [tool.listing(name) for name, tool in self._tools().items()]}
        if method == "initialize":
            return self._initialize(params.get("protocolVersion"))
        if method == "ping":
            return {}
        raise rpc.Failure(rpc.UNKNOWN_METHOD, f"Method not found: {method[:100]}")

    def host_has_gone(self) -> None:
        try:
            if self._host:
                hosts.hooks(self._host).on_host_gone()
        except Exception as error:
            rpc.complain(error)

    def close(self) -> None:
        try:
            if self._hook:
                self._hook.close()
        except Exception as error:
            rpc.complain(error)

    def _initialize(self, version: object) -> dict[str, Any]:
        experimental = dict(self._hook.capabilities) if self._hook else {}
        reply = {
            "protocolVersion": version if version in VERSIONS else VERSIONS[0],
            "capabilities": {"tools": {}, "experimental": experimental},
            "serverInfo": {"name": "wakeline", "version": __version__},
        }
        if not self._host:
            reply["instructions"] = tools.instructions(self._tools())
        elif not hosts.calls(self._host).SHOWS_SKILL:
            reply["instructions"] = f"{_FOR_JOBS} {tools.instructions(self._tools())}"
        return reply

    def _tools(self) -> dict[str, tools.Tool]:
        if not self._named:  # once: the folder may be gone, or half new, in an upgrade
            names = hosts.calls(self._host).TOOL_NAMES if self._host else {}
            self._named = {names.get(tool.name, tool.name): tool for tool in tools.every()}
        return self._named

    def _call(self, params: dict[str, Any]) -> dict[str, Any]:
        name, arguments, meta = params.get("name"), params.get("arguments"), params.get("_meta")
        meta = meta if isinstance(meta, dict) else {}
        if name == "hook":
            return _text(self._answer_hook(arguments or {}, meta))
        if not isinstance(name, str) or not (tool := self._tools().get(name)):
            raise rpc.Failure(rpc.INVALID_PARAMS, f"The tools are {', '.join(self._tools())}.")
        try:
            from wakeline.mcp import calls

            reply = calls.run(tool, arguments, meta, self._host, self._session)
        except Exception as error:
            return {**_text(_in_words(error)), "isError": True}
        return {**_text(json.dumps(reply, ensure_ascii=False)), "structuredContent": reply}

    def _answer_hook(self, arguments: Any, meta: dict[str, Any]) -> str:
        if not self._hook:
            return ""
        try:
            answer = self._hook.answer(arguments, meta)
        except Exception as error:
            traces.record(self._hook_trace, error)
            rpc.complain(error)
            return ""
        traces.clear(self._hook_trace)
        return answer


def _text(text: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}]}


def _in_words(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    rpc.complain(error)
    if installation.changed():
        return "wakeline was upgraded or removed. Try again, or ask the user to restart this agent."
    return f"wakeline failed: {error!r}. Ask the user to run: wakeline doctor"
