"""Where a Codex session is, and what its rollout says."""

import glob
import json
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO

from wakeline.core.decision import QUEUE_PAUSED, UNATTENDED
from wakeline.core.events import Quota, TurnEnded, TurnStarted, Window
from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.codex import (
    NAME,
    clients,
    hook,
    launch,
    old_adapter,
    providers,
    rollout,
    rpc,
    storage,
    terminals,
    witness,
)
from wakeline.hosts.codex.commands import environment_of, service_of
from wakeline.hosts.kit import launches, records, services
from wakeline.hosts.values import Observation, Presence
from wakeline.system import locks

JUST_NOW = 10.0  # seconds after a prompt for which its user is taken to be still there

_silent_since: dict[str, float] = {}  # homes whose daemon did not answer


class CodexObserver(api.Observer):
    def find(self, home: str, prefix: str) -> Iterable[Session]:
        return [_at(home, path) for path in storage.find(home, prefix)]

    def recent(self, home: str, since: float) -> Iterable[Session]:
        paths = records.changed_since(os.path.join(home, "sessions"), since, 3, storage.SUFFIXES)
        return [_at(home, path) for path in storage.newest(paths)]

    def observe(self, session: Session, skip: bool) -> Observation:
        if not (path := storage.current(session)):
            return Observation([], {})
        if storage.rewind_of(path) == storage.rewind_of(session.record) or not session.record:
            return _with_clearing(session, _follow(session, path, skip))
        # The user has rewound the thread. First comes the rest of the file that it has left.
        if os.path.exists(session.record):
            rest = _follow(session, session.record, skip)
            if rest.more or rest.fields["cursor"] != session.cursor:
                return rest._replace(more=True)
        seen = _follow(session, path, skip)
        with storage.opened(path) as file:
            head = rollout.read_head(file)
        if not head:  # it is not written yet
            return Observation([], {})
        # A turn that was taken back is not to be continued.
        with suppress(*records.MISSHAPEN):
            seen = seen._replace(
                events=[TurnEnded(records.moment(head), "interrupted"), *seen.events]
            )
        return _with_clearing(session, seen)

    def presence(self, session: Session, closely: bool) -> Presence:
        if old_adapter.made(session) and old_adapter.has_open(session):
            return Presence("waiting", detail=old_adapter.NO_ROUTE)
        lock = os.path.join(self.watched(session.home), f"{session.id}.lock")
        if not _is_held(lock):
            path = storage.current(session)
            if not path:
                return Presence("gone", detail="the session was deleted")
            if storage.is_archived(path):
                return Presence("gone", detail="the session is archived; see: codex unarchive")
            return Presence("closed")
        if not closely:
            return Presence("open")
        found = _in_daemon(session) or _by_holder(lock)
        is_paused = found.via in ("terminal", "client") and _was_interrupted(session)
        in_terminal = found.via == "terminal" or (found.via == "daemon" and not session.client)
        if in_terminal and terminals.may_have_left(session):
            return found._replace(detail=UNATTENDED)
        return found._replace(detail=QUEUE_PAUSED) if is_paused else found

    def quota(self, session: Session, program: Sequence[str]) -> Quota | None:
        """The account's reading or, if `session.model` is set, that of the model's own limit."""
        known = launches.of_home(session)
        asked_at = time.time()
        command = launches.program(session, program, known)
        service = _quota_service(session, known)
        if service is None or not known["env"]:  # without its variables, its login is not known
            return None
        command += service
        try:
            with rpc.private(command, environment_of(session, known)) as server:
                reply = server.call("account/rateLimits/read")
                provider = session.provider if service else _metered_provider(server, session)
        except rpc.RpcError:
            return None  # an API key has no windows
        limits = _of_model(reply, session) if session.model else reply["rateLimits"]
        windows = tuple(
            Window(
                w.get("windowDurationMins") or 0, w["usedPercent"], records.epoch(w.get("resetsAt"))
            )
            for w in (limits.get("primary"), limits.get("secondary"))
            if w
        )
        allowed: bool | None
        if limits.get("rateLimitReachedType") or limits.get("spendControlReached"):
            allowed = False
        elif "ordinaryUsageAllowed" in reply and not session.model:
            allowed = reply["ordinaryUsageAllowed"]  # null if the service does not vouch for it
        else:
            allowed = all(window.percent < 100 for window in windows) if windows else None
        return Quota(asked_at, provider, reply.get("accountId") or "", windows, allowed)

    def opening(self, session: Session) -> str:
        if storage.rewind_of(session.record):  # its earlier prompts are in another file
            return ""
        rows = (row.get("payload") or {} for row in records.first_rows(session.record))
        items = [row["item"] for row in rows if row.get("type") == "item_completed"]
        prompts = [str(item["content"]) for item in items if item["type"] == "UserMessage"]
        return prompts[0] if len(prompts) == 1 else ""

    def sign_in_files(self, session: Session) -> list[str]:
        """A login in the keyring changes no file, so there only a turn that succeeds tells."""
        return [os.path.join(session.home, "auth.json")]

    def watched(self, home: str) -> str:
        return os.path.join(home, "thread-writer-locks")

    def opened(self, home: str) -> set[str]:
        held = filter(_is_held, glob.glob(os.path.join(glob.escape(self.watched(home)), "*.lock")))
        return {os.path.basename(lock).removesuffix(".lock") for lock in held}


ROLE = CodexObserver()


def _of_model(reply: Json, session: Session) -> Json:
    """The limit that last refused the session, or else the one that bears its model's name."""
    by_id: Json = reply.get("rateLimitsByLimitId") or {}
    refused_by = (session.cursor or {}).get("model_limit") or {}
    named = (
        limits
        for limit_id, limits in by_id.items()
        if limit_id == refused_by.get(session.model)
        or (limits.get("limitName") or "").lower() == session.model.lower()
    )
    return next(named, {})


def _quota_service(session: Session, known: Launch) -> list[str] | None:
    """The flags for reading the session's quota, or None if a reading would be of another."""
    home, name = session.home, providers.name_of(session.provider)
    if session.provider in (name, providers.identify(name, home, {})):
        return []
    # It has another endpoint or key than the home's settings give now.
    own = providers.settings(home, known).get("chatgpt_base_url")
    usual = providers.settings(home, {}).get("chatgpt_base_url")
    if own and own != usual and providers.uses_sign_in(name, home, known):
        return ["-c", f"chatgpt_base_url={json.dumps(own)}"]
    return None


def _metered_provider(server: rpc.Server, session: Session) -> str:
    """A provider of the user's own, such as a proxy, may spend the same login's quota."""
    try:
        config = server.call("config/read", {})["config"]
    except rpc.RpcError:
        config = {}
    name = providers.name_of(session.provider) or config.get("model_provider") or "openai"
    own = (config.get("model_providers") or {}).get(name) or {}
    metered = name if own.get("requires_openai_auth") else "openai"
    if metered == providers.name_of(session.provider):
        return session.provider
    return providers.identify(metered, session.home, {})


def _at(home: str, path: str) -> Session:
    return Session(NAME, home, hook.thread_of(path), record=path)


def _follow(session: Session, path: str, skip: bool) -> Observation:
    reader, parent = rollout.Rollout(session), None
    if path.endswith(storage.PACKED) and path == session.record and reader.state.get("all_read"):
        return Observation([], {"cursor": session.cursor})  # Codex unpacks a file to add to it
    reader.delivering = not skip
    with storage.opened(path) as file:
        if session.provider:
            reader.use_provider(providers.name_of(session.provider))
        elif head := rollout.read_head(file):
            parent = rollout.parent_in(head)
            _take_head(reader, head)
        if reader.current("account") and (account := (session.launch or {}).get("account")):
            reader.fields["account"] = account  # its user may have resumed it under another
        seen = records.follow_in(file, reader, path, skip)
        if not seen.more and not seen.fields["cursor"].get("client_sought"):
            seen = _with_client(session, seen, file)
    seen.fields["cursor"]["all_read"] = not seen.more
    began = seen.fields["cursor"].pop("to_vouch_for", None)
    if began and session.launch and witness.missed(session.home, session.id, began):
        seen = seen._replace(fields={**seen.fields, "launch": None})
    seen = services.track(session, seen, service_of, anew="provider" in seen.fields)
    return seen._replace(parent=parent)


def _with_client(session: Session, seen: Observation, file: BinaryIO) -> Observation:
    """Take the thread's creator for its client, unless it is known who has had it since."""
    known, cursor = session.launch or {}, seen.fields["cursor"]
    is_tasks = session.supervised or "chosen" in known
    if session.client or known.get("client_known") or is_tasks or cursor.get("typed"):
        cursor["client_sought"] = True
        return seen
    head = rollout.read_head(file)
    cursor["client_sought"] = bool(head)
    client = clients.of_record(head)
    taken_by_shell = bool(known) and session.headless and head.get("source") != "exec"
    if not client or taken_by_shell:
        return seen
    fields = {**seen.fields, "client": client, "headless": client["is_program"]}
    return seen._replace(fields=fields)


def _was_interrupted(session: Session) -> bool:
    return bool((session.cursor or {}).get("interrupted"))


def _with_clearing(session: Session, seen: Observation) -> Observation:
    """Add that the user has cleared a stopped session away, which its rollout does not show."""
    cursor, now = dict(seen.fields["cursor"] or {}), time.time()
    began = [event.at for event in seen.events if isinstance(event, TurnStarted)]
    if began and cursor.get("typed"):
        cursor["seat"] = terminals.snapshot(session.home) if now - began[-1] < JUST_NOW else None
    stopped = cursor.get("refused", 0) >= cursor.get("asked", now)
    if stopped and cursor.get("seat") and not seen.more:
        if terminals.cleared(session, cursor["seat"], cursor["refused"]):
            seen = seen._replace(events=[*seen.events, TurnEnded(now, "interrupted")])
            cursor["seat"] = None
        elif session.presence == "closed":  # so what is typed from now on is for other threads
            cursor["seat"] = None
    return seen._replace(fields={**seen.fields, "cursor": cursor})


def _take_head(reader: rollout.Rollout, head: Json) -> None:
    if isinstance(first := head.get("subagent_history_start_ordinal"), int):
        reader.state["own_from"] = first
    reader.state["user"] = records.string(str(head.get("creator_user_id") or ""))
    reader.use_provider(records.string(str(head.get("model_provider") or "openai")))
    reader.fields.update(
        account=records.string(str(head.get("creator_account_id") or "")),
        cwd=records.string(str(head.get("cwd") or "")),
    )
    if reader.session.launch is None:
        reader.fields["headless"] = head.get("source") == "exec"


def _is_held(lock: str) -> bool:
    try:
        # Codex locks the file just after making it, and a probe in between would lock Codex out.
        return 0 <= time.time() - os.stat(lock).st_mtime < 0.5 or locks.is_held(lock)
    except FileNotFoundError:
        return False


def _in_daemon(session: Session) -> Presence | None:
    if time.monotonic() - _silent_since.get(session.home, -60) < 30:
        return Presence("waiting", detail="the Codex daemon does not answer; restart Codex")
    try:
        with rpc.shared(session.home, timeout=3) as server:
            status = server.call("thread/read", {"threadId": session.id})["thread"]["status"]
    except TimeoutError:
        _silent_since[session.home] = time.monotonic()  # or it would delay every look
        return _in_daemon(session)
    except (OSError, rpc.RpcError):
        return None
    if status["type"] == "notLoaded":
        return None
    if status.get("activeFlags"):
        detail = "Codex is waiting for your answer or approval"
        return Presence("waiting", detail=detail, joinable=True, asks=True)
    return Presence("busy" if status["type"] == "active" else "idle", via="daemon", joinable=True)


def _by_holder(lock: str) -> Presence:
    """Tell `codex exec`, for which nothing may be queued, from a terminal or a client."""
    import psutil

    for process in psutil.process_iter():
        try:
            if "codex" in process.name().lower() and any(
                file.path == lock for file in process.open_files()
            ):
                argv = process.cmdline()
                if launch.is_exec(argv):
                    return Presence("open", headless=True, via="exec")
                # If it is the daemon, that is still loading the thread.
                vias = {None: "terminal", launch.SHARED_SOCKET: ""}
                via = vias.get(launch.server_address(argv), "client")
                return Presence("open", via=via, pid=process.pid)
        except psutil.Error:
            continue
    return Presence("open")
