"""`wakeline mcp --host HOST [--state-dir DIR]`: JSON-RPC lines on stdio.

Written by hand because the SDK costs 74 MB and seconds of start-up in every session.
"""

from __future__ import annotations

import json
import sys

from wakeline import __version__
from wakeline.mcp.hook_tool import HookTool
from wakeline.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main(arguments: list[str]) -> int:
    options = dict(zip(arguments[::2], arguments[1::2], strict=False))
    if "--state-dir" in options:
        paths.use_state_dir(options["--state-dir"])
    hook = HookTool(options["--host"])
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **_answer(hook, request)}))
            sys.stdout.flush()
    return 0


def _answer(hook: HookTool, request: dict[str, Any]) -> dict[str, Any]:
    params = request.get("params") or {}
    if request["method"] == "initialize":
        capabilities: Any = {"tools": {}, "experimental": hook.capabilities}
        info = {"name": "wakeline", "version": __version__}
        version = params["protocolVersion"]
        return {
            "result": {"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}
        }
    if request["method"] == "tools/list":
        return {"result": {"tools": []}}
    if request["method"] == "tools/call" and params["name"] == "hook":
        text = hook.answer(params.get("arguments") or {}, params.get("_meta") or {})
        return {"result": {"content": [{"type": "text", "text": text}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}
