"""Where a Claude Code session is, and what its transcript says."""

import glob
import json
import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from wakeline.core.clients import is_program
from wakeline.core.events import Quota, TurnStarted, Window
from wakeline.core.model import Json, Session
from wakeline.core.text import one_line
from wakeline.hosts import api
from wakeline.hosts.claude import NAME, clients, old_adapter, payer, transcript, witness
from wakeline.hosts.claude.payer import SUBSCRIPTION
from wakeline.hosts.claude.transcript import Transcript
from wakeline.hosts.kit import records, services
from wakeline.hosts.values import Observation, Presence
from wakeline.system import files, platforms, processes

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10080}
STAYS_OPEN = "stays open"  # a note to `Actor.route`: the process has been idle for a while
_STAYING_SECONDS = 5
_NO_HOOKS = (
    "its program runs Claude Code without wakeline's hooks, so no wake can reach it; start it "
    'again with "user" among its setting sources'
)


class ClaudeObserver(api.Observer):
    def find(self, home: str, prefix: str) -> Iterable[Session]:
        name = os.path.join(glob.escape(home), "projects", "*", f"{glob.escape(prefix)}*.jsonl")
        yield from (_at(home, path) for path in glob.glob(name))
        for entry in running(home):  # there is no transcript before the first prompt
            if entry["sessionId"].startswith(prefix):
                yield Session(NAME, home, entry["sessionId"], cwd=entry.get("cwd", ""))

    def recent(self, home: str, since: float) -> Iterable[Session]:
        paths = records.changed_since(os.path.join(home, "projects"), since, depth=1)
        return (_at(home, path) for path in paths)

    def observe(self, session: Session, skip: bool) -> Observation:
        reader = Transcript(session)
        if not (path := _transcript(session)):
            return Observation([], payer.of(session, ""))
        process = (session.launch or {}).get("process")
        ended = process and not processes.is_alive(*process)  # asked before the last rows are read
        if ended and reader.state.get("ended") != process:
            reader.ended_at = _only_prompt_at(session, path)
        reader.ended_at = witness.of(session).get("ended_at", reader.ended_at)
        reader.catch_up_on_client(path)
        seen = records.follow(reader, path, skip)
        if ended and not seen.more:
            seen.fields["cursor"]["ended"] = process
        # A limit holds the account that it was met on, wherever the session is reopened.
        new_turn = any(isinstance(event, TurnStarted) for event in seen.events)
        if new_turn or not session.turn_at:
            paying = payer.of(session, reader.current("pins").get("owner", ""))
            seen = seen._replace(fields={**seen.fields, **paying})
        marks = _service_at_turn(session, seen) if new_turn else []
        seen = services.track(session, seen, payer.service, anew=new_turn, marks=marks)
        subscribed = seen.fields.get("provider", session.provider) == SUBSCRIPTION
        # At every look: the mod may write it after the reply's last row, or for another session.
        reading = self.quota(session, ()) if subscribed else None
        return seen._replace(events=[reading, *seen.events]) if reading else seen

    def presence(self, session: Session, closely: bool) -> Presence:
        holders = [entry for entry in running(session.home) if entry["sessionId"] == session.id]
        if attended := [entry for entry in holders if not _is_plain_run(entry)]:
            return _presence_in(attended[0], session)
        if old_adapter.has_open(session):
            return Presence("waiting", detail=old_adapter.ADVICE)
        if holders:
            return Presence("busy", headless=True, pid=holders[0].get("pid", 0))
        if _transcript(session):
            return Presence("closed")
        return Presence("gone", detail="the session has no transcript: it was deleted, or not used")

    def quota(self, session: Session, program: Sequence[str]) -> Quota | None:
        """The reading that wakeline's mod saved after the latest reply of any session."""
        path = os.path.join(session.home, "wakeline-quota.json")
        try:
            windows = tuple(
                Window(
                    _WINDOW_MINUTES[window["kind"]],
                    records.percent(window["percentUsed"]),
                    datetime.fromisoformat(window["resetsAt"]).timestamp(),
                )
                for window in files.read_json(path) or ()
                if window["kind"] in _WINDOW_MINUTES
            )
            return Quota(os.stat(path).st_mtime, SUBSCRIPTION, "", windows) if windows else None
        except (OSError, *records.MISSHAPEN):
            return None

    def opening(self, session: Session) -> str:
        prompts = (row for row in records.first_rows(session.record) if transcript.is_prompt(row))
        found = [str(row["message"]["content"]) for row in prompts]
        return found[0] if len(found) == 1 else ""

    def sign_in_files(self, session: Session) -> list[str]:
        """macOS keeps the login in its keychain, so there only a turn that succeeds tells."""
        return [os.path.join(session.home, name) for name in (".credentials.json", "settings.json")]


ROLE = ClaudeObserver()


def running(home: str) -> Iterator[Json]:
    """The entries that live Claude Code processes keep in `sessions/`."""
    for path in glob.glob(os.path.join(glob.escape(home), "sessions", "[0-9]*.json")):
        pid = os.path.basename(path).removesuffix(".json")
        if not pid.isdecimal() or not (born := processes.birth(int(pid))):
            continue
        if (entry := files.read_json(path)) is None:
            time.sleep(0.05)  # being rewritten; taking it for closed would fork the session
            entry = files.read_json(path)
        if isinstance(entry, dict) and isinstance(entry.get("sessionId"), str):
            entry = _usable(entry)
            if _same_process(entry, born):
                yield {**entry, "pid": int(pid)}


def _usable(entry: Json) -> Json:
    """Without the fields that make no sense. The rest still tells that the session is open."""
    usable = dict(entry)
    for name in ("sessionId", "cwd"):
        text = usable.pop(name, None)
        if isinstance(text, str):
            usable[name] = records.string(text)
    for name in ("startedAt", "statusUpdatedAt"):
        milliseconds = usable.pop(name, None)
        if isinstance(milliseconds, int | float) and 0 <= milliseconds < 1e13:
            usable[name] = milliseconds
    return usable


def _only_prompt_at(session: Session, path: str) -> float:
    """A killed run does not say when it ended, but a plain `-p` takes only one prompt."""
    start = witness.of(session)
    if not start or not session.headless or session.client:
        return math.inf
    with open(path, "rb") as file:
        lines, _ = records.read_lines(file, start["size"], file.seek(0, os.SEEK_END))
    for line in lines:
        with suppress(*records.MISSHAPEN):
            row = json.loads(line)
            # A fork begins with copies of earlier prompts.
            if transcript.is_prompt(row) and records.moment(row) >= start["at"]:
                return records.moment(row)
    return math.inf


def _service_at_turn(session: Session, seen: Observation) -> list[str]:
    """The checksums from its start, unless the settings, as they are now, were the turn's."""
    start = witness.of(session)
    if not start or not session.launch:
        return []
    turn_at = max(event.at for event in seen.events if isinstance(event, TurnStarted))
    changed_at = payer.settings_changed_at(session.launch, session.home, session.cwd)
    is_later_process = turn_at > start.get("ended_at", math.inf)
    return [] if is_later_process or start["at"] < changed_at <= turn_at else start["service"]


def _same_process(entry: Json, born: str) -> bool:
    if platforms.is_linux():
        return "procStart" not in entry or born.startswith(f"{entry['procStart']}@")
    return bool(float(born) <= entry.get("startedAt", 0) / 1000 + 5)


def _is_plain_run(entry: Json) -> bool:
    """Whether it is a `claude -p` that was given its one prompt, as wakeline's own runs are."""
    entrypoint = str(entry.get("entrypoint"))
    return entrypoint.startswith("sdk") and not clients.of_process(entry["pid"], entrypoint, {})


def _presence_in(entry: Json, session: Session) -> Presence:
    """Of a session that a terminal or a client has open."""
    status, pid = entry.get("status"), entry.get("pid", 0)
    if is_program(session) and session.launch is None:
        return Presence("waiting", detail=_NO_HOOKS)
    if status == "waiting" and not is_program(session):  # a program answers by itself
        what = one_line(str(entry.get("waitingFor", "a prompt")), 60)
        fix = "close the menu with Esc" if what == "dialog open" else "answer it"
        return Presence("waiting", detail=f"Claude Code waits for you ({what}): {fix}", asks=True)
    if status in ("busy", "waiting"):
        return Presence("busy", pid=pid)
    idle_since = entry.get("statusUpdatedAt", entry.get("startedAt", 0)) / 1000
    stays = abs(time.time() - idle_since) >= _STAYING_SECONDS
    return Presence("idle", via=STAYS_OPEN if stays else "", pid=pid)


def _at(home: str, path: str) -> Session:
    return Session(NAME, home, os.path.basename(path).removesuffix(".jsonl"), record=path)


def _transcript(session: Session) -> str | None:
    if os.path.exists(session.record):
        return session.record
    return next(filter(None, (found.record for found in ROLE.find(session.home, session.id))), None)
