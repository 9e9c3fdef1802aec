"""`run`, `arm`, `cancel` and `send`, from a shell that may be sandboxed.

A shell that can, acts by itself. Any other sends a request, which `sandbox_replies` carries out.
"""

import base64
import json
import os
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any

from wakeline.actions import access, callers, cancelling, jobs, messages, resolver
from wakeline.core.errors import UserError
from wakeline.core.model import Json
from wakeline.core.result import Result
from wakeline.features.job.orders import Order, check
from wakeline.features.message.trigger import Message
from wakeline.hosts.api import AttachedShell, ConfirmedShell
from wakeline.ipc import keepers, requests
from wakeline.system import files, processes, rlimits

_PUBLIC = ("PATH", "VIRTUAL_ENV")  # all that may pass through the model's context
_REPLY_SECONDS = 40
NO_FOLDER = "--job-dir is ignored in this shell: a sandbox cannot choose where logs are written."


def begin(
    order: Order, session: str | None, folder: str | None, say: Callable[[Result], None]
) -> Result | int:
    """Start a job or a condition. One that stays in this shell is `say`d, and gives its code."""
    check(order)
    session = resolver.own_session_only(session, "start work for")
    if not (found := callers.sandboxed_shell()):
        with access.reading() as context:
            owner = resolver.session(context.db, session)
        job_id = os.urandom(6).hex()
        how = {"work": jobs.work(order, job_id, os.environ) | {"limits": rlimits.current()}}
        started = jobs.start(order, owner, job_id, how, folder or "")
        return jobs.confirm(order, started, [], time.monotonic() + jobs.PATIENCE)
    host, shell = found
    request = {"verb": "start", "order": order._asdict(), "wants_folder": bool(folder)}
    if isinstance(shell, AttachedShell):
        return _stay(host, shell, order, request, say)
    asked = _leave(host, shell, {**request, "limits": rlimits.current()}, with_env=True)
    return asked._replace(data=jobs.fields(order, asked.data["id"]))


def cancel(given: str | None, everything: bool, kill: bool) -> Result:
    if not callers.is_shut_out():
        return cancelling.cancel(given, everything, kill)
    if everything:
        callers.require_right_to_cancel_all()
    given = given and resolver.settled(given)
    with access.reading() as context:  # so that a wrong id is refused here, with exit code 1
        cancelling.select(context, given, False, kill, resolver.session(context.db, None))
    return _ask({"verb": "cancel", "given": given, "kill": kill})


def send(message: Message, session: str | None, limit_ends: float | None = None) -> Result:
    if not callers.is_shut_out():
        return messages.send(message._replace(by_user=not callers.agent()), session, limit_ends)
    resolver.own_session_only(session, "send to")
    terms = {"at": message.at, "if_closed": message.if_closed, "next": message.is_next}
    return _ask({"verb": "send", "text": message.text, **terms})


def pack(request: Json) -> bytes:
    return base64.b64encode(zlib.compress(json.dumps(request).encode()))


def unpack(body: bytes) -> Any:
    return json.loads(zlib.decompressobj().decompress(base64.b64decode(body), requests.MAX_SIZE))


def _ask(request: Json) -> Result:
    if not (found := callers.sandboxed_shell()):
        message = "This sandboxed shell cannot reach its session."
        raise UserError("sandboxed", message, callers.ASK_THE_USER)
    host, shell = found
    if isinstance(shell, AttachedShell):
        return _exchange(host, shell, request)
    return _leave(host, shell, request)


def _sealed(request: Json, address: str) -> bytes:
    """The nonce keeps a printed digest from confirming a guess at the environment."""
    fields = {**request, "address": address, "at_time": time.time(), "nonce": os.urandom(16).hex()}
    if len(json.dumps(fields)) > requests.MAX_SIZE // 2:
        message = "The request, with its environment, is over 2 MiB."
        raise UserError("too_long", message, "Put long text in a file.")
    return pack(fields)


def _leave(host: str, shell: ConfirmedShell, request: Json, with_env: bool = False) -> Result:
    """Leave a request for the hook that follows this shell call."""
    address, env = shell.address(os.environ), dict(os.environ) if with_env else {}
    body, printed = _sealed({**request, "env": env}, address), ""
    if not requests.send(host, address, body):
        env = {name: env[name] for name in _PUBLIC if name in env}
        body = _sealed({**request, "env": env, "partial_env": True}, address)
        printed = body.decode()
    digest = requests.digest(body)
    print(shell.line(os.environ, digest, printed), file=sys.stderr, flush=True)
    text = (
        f"Request {digest[:12]}: requested, not yet done. wakeline confirms it right after this "
        "call. With no confirmation, nothing has happened; see: wakeline doctor"
    )
    return Result({"state": "requested", "id": digest[:12]}, text)


def _exchange(host: str, shell: AttachedShell, request: Json) -> Result:
    """Send a request that is answered at once, in a file."""
    address = shell.address(os.environ)
    body = _sealed(request, address)
    digest, until = requests.digest(body), time.monotonic() + _REPLY_SECONDS
    with shell.witness(digest):
        sent = requests.is_name(address) and requests.send(host, address, body)
        while sent and time.monotonic() < until:
            if reply := files.read_json(requests.path(address, digest, "reply")):
                if "error" in reply:
                    raise UserError(*reply["error"])
                return Result(*reply["result"])
            time.sleep(0.03)
    if not sent and requests.is_forbidden(host):
        message = "This sandbox forbids writing to wakeline's FIFO, as the one on macOS does."
        hint = "Run the command itself in the background, or ask to run this outside the sandbox."
        raise UserError("sandboxed", message, hint)
    message = "wakeline's MCP server does not answer, and a sandboxed shell has no other way out."
    raise UserError("no_server", message, "Ask the user to run: wakeline doctor")


def _stay(
    host: str, shell: AttachedShell, order: Order, request: Json, say: Callable[[Result], None]
) -> int:
    key = os.urandom(8).hex()
    started = jobs.Started.of(_exchange(host, shell, {**request, "key": key}).data)
    job_id, feed = started.job.id, keepers.path(started.job.id, "feed")
    while not os.path.exists(feed):
        if not keepers.lives(job_id):
            raise UserError("no_keeper", "Its keeper did not start.", "Run: wakeline doctor")
        time.sleep(0.02)
    spec = {"work": jobs.work(order, job_id, os.environ), "feed": feed, "key": key}
    command = processes.own_command("wakeline.keeper.worker")
    with subprocess.Popen(command, stdin=subprocess.PIPE) as worker:
        assert worker.stdin
        worker.stdin.write(json.dumps(spec).encode() + b"\n")
        worker.stdin.flush()
        network = [shell.NETWORK_NOTE] if order.kind == "condition" and order.argv else []
        notes = [*([NO_FOLDER] if request["wants_folder"] else []), shell.NOTE, *network]
        say(jobs.confirm(order, started, notes, time.monotonic() + jobs.PATIENCE))
    return 1 if worker.returncode else 0
