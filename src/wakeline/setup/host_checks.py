"""The checks that every host gets. None of them writes anything of the host's."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.core.text import one_line
from wakeline.hosts.kit.installing import Check, Edited, Piece, Target
from wakeline.hosts.values import Refused
from wakeline.ipc import inbox
from wakeline.setup import changes, targets
from wakeline.store import database, sessions, settings
from wakeline.system import environment, files, user_files

_SETUP = "Run: {setup}"
_HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "wakeline doctor", "version": "1"},
    },
}


def checks(target: Target, in_use: bool, optional: bool) -> Iterator[Check]:
    installer = hosts.installer(target.host)
    if not target.binary:
        message = f"There is no `{target.host}` on PATH."
        yield Check("host", "warn", message, "If you use it, add its folder to PATH.")
        return
    yield (version := _version(target.binary, installer.TESTED))
    pieces = [_piece(name, piece) for name, piece in installer.pieces(target).items()]
    if not in_use:
        yield Check("setup", "warn" if optional else "fail", "wakeline is not set up.", _SETUP)
        yield from (check for check in pieces if check and check.fix not in ("", _SETUP))
        return
    if targets.has_plugin(target) and not targets.is_set_up(target):
        yield _plugin()
    else:
        yield from filter(None, pieces)
    yield _fired(target)
    yield _server(target)
    if version.status != "fail":
        yield from installer.checks(target)
        if installer.HAS_QUOTA:
            yield _quota(target)


def _version(binary: str, tested: tuple[str, str]) -> Check:
    said, failure = _output([binary, "--version"])
    found = re.search(r"\d{1,20}\.\d{1,20}\.\d{1,20}", said)
    if failure or not found:
        message = f"`{binary} --version` gave no version: {failure or one_line(said)}"
        return Check("host", "fail", message, "Install the agent again.")
    oldest, version, newest = ([*map(int, v.split("."))] for v in (tested[0], found[0], tested[1]))
    what = f"{binary} is version {found[0]}"
    if version < oldest:
        return Check("host", "fail", f"{what}; wakeline needs {tested[0]}.", "Upgrade the agent.")
    if version > newest:
        message = f"{what}, newer than the last one tried ({tested[1]})."
        return Check("host", "warn", message, "Prove it with: wakeline doctor --live")
    return Check("host", "ok", f"{what}.")


def _piece(name: str, piece: Piece) -> Check | None:
    try:
        planned = changes.adding(piece)
    except Edited:
        message = f"You have edited {piece.path}, so it gets no updates."
        return Check(name, "warn", message, "To get the current one, delete it and run: {setup}")
    except UserError as error:
        return Check(name, "fail", error.message, "Mend that, then run: {setup}")
    if not planned:
        return Check(name, "ok", str(piece.path)) if piece.add(None) else None
    if planned[-1].before and piece.still_works(planned[-1].before):
        message = f"{piece.path} is from an earlier release. It works, and today's is faster."
        return Check(name, "warn", message, _SETUP)
    message = f"In {piece.path}, wakeline's part is missing, switched off or out of date."
    if planned[-1].before is None:
        message = f"{piece.path} is missing."
    if why := user_files.why_read_only(piece.path):
        message += f" {why} Setup prints what to add to it."
    return Check(name, "fail", message, _SETUP)


def _plugin() -> Check:
    if shutil.which("wakeline"):
        return Check("plugin", "ok", "Installed from the marketplace.")
    fix = f"Put {targets.program_folder()} on PATH."
    return Check("plugin", "fail", "The plugin calls `wakeline`, which is not on PATH.", fix)


def _fired(target: Target) -> Check:
    notes = (files.read_json(path) or {} for path in inbox.pending())
    seen = any(note.get("host") == target.host for note in notes)
    try:
        with database.opened(read_only=True) as db:
            seen = seen or sessions.any_launch_seen(db, target.host, str(target.home))
    except UserError:
        pass  # the store has its own check
    if seen:
        return Check("hooks fire", "ok", "A session has reported itself.")
    fix = "Start a new session and send it a prompt, then look again."
    return Check("hooks fire", "warn", "No session has reported itself yet.", fix)


def _server(target: Target) -> Check:
    with tempfile.TemporaryDirectory() as folder:
        command = [target.program, "mcp", "--host", target.host, "--state-dir", folder]
        said, failure = _output(command, json.dumps(_HELLO) + "\n")
    if "serverInfo" in said:
        return Check("MCP start", "ok", "The server starts and answers.")
    message = f"`{target.program} mcp` gives no answer: {failure or one_line(said)}"
    return Check("MCP start", "fail", message, "Install wakeline again, with its folder on PATH.")


def _quota(target: Target) -> Check:
    env = environment.storable(target.env, hosts.info(target.host).env_prefixes)
    session = Session(
        target.host,
        str(target.home),
        "",
        launch={"binary": target.binary or target.host, "env": env},
    )
    observer = hosts.observer(target.host)
    try:
        quota = observer.quota(session, settings.load(hosts.NAMES).commands.get(target.host, ()))
    except (OSError, LookupError, TypeError, Refused) as error:  # or a reply of a new shape
        fix = "See that the agent starts and is logged in, then run: wakeline doctor --live"
        return Check("quota", "fail", f"It cannot be read: {error}", fix)
    if quota and quota.windows:
        used = max(window.percent for window in quota.windows)
        return Check("quota", "ok", f"It can be read; the fullest window is at {used:.0f}%.")
    message = "There is no reading, so a limit that is lifted early would go unnoticed."
    return Check(
        "quota", "warn", message, "It needs a subscription's login and one answered prompt."
    )


def _output(command: list[str], stdin: str = "") -> tuple[str, str]:
    """What the command printed, and why it failed if it did."""
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return "", str(error)
    failure = one_line(done.stderr[-300:]) or f"exit {done.returncode}"
    return done.stdout, failure if done.returncode else ""
