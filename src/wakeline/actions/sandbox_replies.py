"""Carrying out a sandboxed shell's requests, outside it, in a process that the MCP server starts.

Nothing in a request is trusted. Its owner and its sandbox come from the host, and all that it can
do is start, cancel or send something for that session.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from wakeline import hosts
from wakeline.actions import (
    access,
    cancelling,
    jobs,
    messages,
    resolver,
    sandbox_requests,
)
from wakeline.core.errors import UserError
from wakeline.core.model import Json, Session
from wakeline.core.result import Result
from wakeline.core.text import plain
from wakeline.features.job import orders
from wakeline.features.message.trigger import Message
from wakeline.hosts.api import AttachedShell, ConfirmedShell
from wakeline.ipc import requests
from wakeline.system import files

_PARTIAL_ENV = "Of the shell's variables it has only PATH and VIRTUAL_ENV."
Answer = Callable[[], Result]


def main() -> None:
    given = json.load(sys.stdin.buffer)
    shell, until = hosts.shell(given["host"]), time.monotonic() + jobs.PATIENCE
    assert shell  # only a host with a sandbox has requests
    # All are started before any is waited for.
    begun = [
        (address, digest, _attempt(partial(_begin, shell, address, digest, body, given, until)))
        for address, digest, body in given["requests"]
    ]
    texts = []
    for address, digest, answer in begun:
        result = answer if isinstance(answer, UserError) else _attempt(answer)
        if isinstance(result, UserError):
            reply: Json = {"error": [result.code, result.message, result.hint]}
            texts.append(f"wakeline: request {digest[:12]} was NOT carried out. {result!s:.2000}")
        else:
            reply = {"result": result}
            texts.append(f"wakeline: {result.text}")
        if isinstance(shell, AttachedShell):
            files.write_json(requests.path(address, digest, "reply"), reply)
    sys.stdout.buffer.write(plain("\n\n".join(texts)).encode())


def _attempt(step: Callable[[], Any]) -> Any:
    try:
        return step()
    except UserError as error:
        return error
    except Exception as error:  # one bad request must not cost the others their answers
        return UserError("bad_request", f"It could not be handled: {error!r:.200}.")


def _begin(
    shell: ConfirmedShell | AttachedShell,
    address: str,
    digest: str,
    body: str,
    given: Json,
    until: float,
) -> Answer:
    request = sandbox_requests.unpack(body.encode())
    fresh = abs(time.time() - request["at_time"]) < requests.FRESH_FOR
    if requests.digest(body.encode()) != digest or request["address"] != address or not fresh:
        raise UserError("stale_request", "It is old, damaged or another session's.")
    if not (owner := shell.owner(address, digest, given["call"])):
        message = "The host does not show it to come from a session that can be woken."
        raise UserError("no_session", message)
    with access.changing() as context:
        owner = resolver.stored_root(context.db, owner)
    if request["verb"] == "cancel":
        return partial(cancelling.cancel, request["given"], False, bool(request["kill"]), owner)
    if request["verb"] == "send":
        at = None if request["at"] is None else _moment(request["at"], request["at_time"])
        if_closed = request["if_closed"] if request["if_closed"] in ("resume", "hold") else None
        sent = Message(request["text"], at, if_closed, is_next=bool(request.get("next")))
        return partial(messages.send, sent, owner.id)
    return _start(shell, request, owner, digest[:12], given["call"], until)


def _moment(at: float, asked_at: float) -> float | None:
    """A time that has passed since the request was made means now."""
    if not 0 < at < 1e11:
        raise ValueError("not a time")
    return None if asked_at - 1 <= at <= time.time() else float(at)


def _start(
    shell: ConfirmedShell | AttachedShell,
    request: Json,
    owner: Session,
    job_id: str,
    call: Json,
    until: float,
) -> Answer:
    order = orders.parse(request["order"])
    if isinstance(shell, AttachedShell):
        started = jobs.start(order, owner, job_id, {"key": str(request["key"])[:64]})
        return partial(Result, started._asdict(), "")
    if not all(isinstance(value, str) for value in request["env"].values()):
        raise ValueError("not an environment")
    sandbox = shell.sandbox(owner, call, request["env"])
    partial_env = bool(request.get("partial_env"))
    how: dict[str, Any] = {
        "work": jobs.work(order, job_id, request["env"]) | {"partial_env": partial_env}
    }
    if "limits" in request:  # one from before an upgrade has none
        how["work"]["limits"] = orders.parse_limits(request["limits"])
    if sandbox.argv:
        how["sandbox"] = sandbox._asdict()
    notes = [sandbox_requests.NO_FOLDER] if request["wants_folder"] else []
    notes += [*(sandbox.notes if order.argv else []), *([_PARTIAL_ENV] if partial_env else [])]
    return partial(jobs.confirm, order, jobs.start(order, owner, job_id, how), notes, until)
