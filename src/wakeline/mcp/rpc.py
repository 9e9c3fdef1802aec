"""JSON-RPC 2.0: one line in, at most one line out, whatever the line holds."""

from __future__ import annotations

import json
import re
import sys

from wakeline.mcp.lines import MAX_LINE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Handler = Callable[[str, dict[str, Any]], dict[str, Any]]

PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD = -32700, -32600, -32601
INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603
MAX_BATCH = 100

_ID = r'"id"\s*:\s*(-?[1-9]\d{0,19}|0|"[ !#-\[\]-~]{0,200}")\s*'
_PLAIN_MEMBER = r'\s*"\w+"\s*:\s*"[^"\\]*"\s*'


class Failure(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def answer(line: bytearray, whole: bool, handle: Handler) -> object:
    """The reply to a line, or None if it asks for none."""
    text = line.decode(errors="replace")
    if not whole:
        return _unread(text, f"A message has at most {MAX_LINE} bytes.", handle)
    try:
        message = json.loads(text)
    except ValueError as error:
        return _error(None, PARSE_ERROR, f"The line is not JSON: {error}")
    except RecursionError:
        return _unread(text, "The message is nested too deeply.", handle)
    if not isinstance(message, list):
        return _answer_one(message, handle)
    if not 0 < len(message) <= MAX_BATCH:
        return _error(None, INVALID_REQUEST, f"A batch has 1 to {MAX_BATCH} messages.")
    return [reply for item in message if (reply := _answer_one(item, handle))] or None


def complain(error: BaseException) -> None:
    """Hosts keep a server's stderr in their logs."""
    try:
        print(f"wakeline mcp: {type(error).__name__}: {error}"[:500], file=sys.stderr, flush=True)
    except OSError:
        pass


def _answer_one(message: object, handle: Handler) -> dict[str, Any] | None:
    if not isinstance(message, dict):
        return _error(None, INVALID_REQUEST, "A request is a JSON object.")
    method, key, params = message.get("method"), message.get("id"), message.get("params")
    if method is None and ("result" in message or "error" in message):
        return None  # a reply, though nothing was asked
    if isinstance(method, str) and "id" not in message:
        return None  # no notification needs anything done
    if type(key) not in (str, int):
        return _error(None, INVALID_REQUEST, "A request's id is a string or an integer.")
    if not isinstance(method, str):
        return _error(key, INVALID_REQUEST, "A request's method is a string.")
    if not isinstance(params, dict | None):
        return _error(key, INVALID_PARAMS, "A request's params are an object.")
    try:
        return {"jsonrpc": "2.0", "id": key, "result": handle(method, params or {})}
    except Failure as failure:
        return _error(key, failure.code, str(failure))
    except Exception as error:
        complain(error)
        return _error(key, INTERNAL_ERROR, f"wakeline failed: {error!r}"[:500])


def _unread(text: str, why: str, handle: Handler) -> dict[str, Any] | None:
    """Refuse a message that cannot be parsed, by its id, or its sender would wait for ever."""
    head, tail = text[: 2**15], text[-500:]
    found = re.match(rf"(?a)\s*\{{(?:{_PLAIN_MEMBER},)*\s*{_ID},", head) or re.search(
        rf"(?a),\s*{_ID}(?:,{_PLAIN_MEMBER})*\}}\s*$", tail
    )
    key = json.loads(found[1]) if found else None
    if found and re.search(r'"name"\s*:\s*"hook"', head):
        # A hook carries another tool's output, however large, and must not fail on it.
        return _answer_one({"id": key, "method": "tools/call", "params": {"name": "hook"}}, handle)
    return _error(key, INVALID_REQUEST, why)


def _error(key: object, code: int, message: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": key, "error": {"code": code, "message": message}}
