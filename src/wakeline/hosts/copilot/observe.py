"""Where a Copilot CLI session is, and what its record says."""

import glob
import os
import time
from collections.abc import Iterable

from wakeline.core.events import Received, TurnEnded, TurnStarted
from wakeline.core.model import Session
from wakeline.hosts import api
from wakeline.hosts.copilot import (
    NAME,
    RECORDS_FOLDER,
    holders,
    payer,
    record,
    record_file,
    registry,
)
from wakeline.hosts.kit import records, services
from wakeline.hosts.values import Observation, Presence
from wakeline.ipc.outbox import Outbox
from wakeline.system import files

EXTENSION = "extension"  # a note to `Actor.route`: it listens
EXTENSION_FILE = os.path.join("extensions", "wakeline", "extension.mjs")  # in the home
_JOINING_SECONDS = 30  # in which a session that has just opened starts its server and extension
_UNREACHABLE = (
    "Copilot CLI is idle without wakeline's extension, so the wake waits for your next turn "
    "there or until you close it; to change that, "
)
_TURN_IT_ON = "run: wakeline setup --host copilot --extension"
_LOAD_IT = "restart Copilot, and if that does not load the extension, run: wakeline doctor"


class CopilotObserver(api.Observer):
    def find(self, home: str, prefix: str) -> Iterable[Session]:
        pattern = record_file(glob.escape(home), f"{glob.escape(prefix)}*")
        found = {_id_of(path) for path in glob.glob(pattern)}
        # There is no record before the first prompt.
        found |= {opened for opened in self.opened(home) if opened.startswith(prefix)}
        return [_session(home, session_id) for session_id in sorted(found)]

    def recent(self, home: str, since: float) -> Iterable[Session]:
        folder = os.path.join(home, RECORDS_FOLDER)
        paths = records.changed_since(folder, since, depth=1, suffixes=("events.jsonl",))
        return (_session(home, _id_of(path)) for path in paths)

    def presence(self, session: Session, closely: bool) -> Presence:
        holding = holders.of(session, closely)
        if attended := [holder for holder in holding if not holder.headless]:
            return _presence_in(attended[0], session, closely)
        if holding:
            return Presence("busy", headless=True, pid=holding[0].pid)
        if os.path.exists(record_file(session.home, session.id)):
            return Presence("closed")
        return Presence("gone", detail="the session has no record: it was deleted, or not used")

    def observe(self, session: Session, skip: bool) -> Observation:
        seen = record.observe(session, skip)
        if not seen.fields:
            return seen
        fields = {**seen.fields, "cursor": dict(seen.fields["cursor"])}
        after = session._replace(**fields)
        if _ran_unreported(after, seen):
            fields["launch"] = None
        if not seen.events and _was_cleared_away(session):
            seen = seen._replace(events=[TurnEnded(time.time(), "interrupted")])
        # A limit holds the account that it was met on, wherever the session is reopened.
        new_turn = any(isinstance(event, TurnStarted) for event in seen.events)
        if new_turn or not session.turn_at:
            fields |= payer.of(after)
            fields["cursor"]["signed_in"] = payer.signed_in(after)
        return services.track(session, seen._replace(fields=fields), payer.service, anew=new_turn)

    def opening(self, session: Session) -> str:
        rows = filter(record.is_own, records.first_rows(record_file(session.home, session.id)))
        prompts = [row["data"]["content"] for row in rows if row.get("type") == "user.message"]
        return str(prompts[0]) if len(prompts) == 1 else ""

    def sign_in_files(self, session: Session) -> list[str]:
        return [os.path.join(session.home, "config.json"), str(payer.providers_file(session))]

    def watched(self, home: str) -> str | None:
        return registry.folder(home)

    def opened(self, home: str) -> set[str]:
        return {session_id for session_id, _, _ in registry.held(home)}


ROLE = CopilotObserver()


def _presence_in(holder: holders.Holder, session: Session, closely: bool) -> Presence:
    """Of a session that a terminal or a client has open."""
    listens = registry.has_extension(Outbox(NAME, session.home, session.id))
    working = None if session.client else holders.is_working(session)
    state = Presence("idle" if working is False else "open", pid=holder.pid)
    state = state._replace(via=EXTENSION if listens else "")
    if not closely or (session.client and session.client["is_program"]):
        return state
    if working is not False:
        latest = session._replace(**record.observe(session, skip=True).fields)
        if what := record.waits_for(latest):
            detail = f"Copilot CLI waits for you ({what}): answer it"
            return Presence("waiting", detail=detail, asks=True)
        if (latest.cursor or {}).get("in_turn"):
            return state
    if listens or session.in_turn:
        return state
    if not os.path.exists(os.path.join(session.home, EXTENSION_FILE)):
        return Presence("waiting", detail=_UNREACHABLE + _TURN_IT_ON)
    if abs(time.time() - holder.since) < _JOINING_SECONDS:
        return state
    return Presence("waiting", detail=_UNREACHABLE + _LOAD_IT)


def _was_cleared_away(session: Session) -> bool:
    """Whether its user has dropped a stopped session by /clear, which hooks are told as an exit.

    Its terminal then opens another session at that very moment.
    """
    if session.presence != "closed" or session.outcome != "failed":
        return False
    pid, left_at = files.read_json(Outbox(NAME, session.home, session.id).path("left")) or (0, 0)
    openings = (since for _, holder, since in registry.held(session.home) if holder == pid)
    is_replaced = any(abs(since - left_at) < _JOINING_SECONDS for since in openings)
    return is_replaced and left_at > session.turn_at


def _ran_unreported(session: Session, seen: Observation) -> bool:
    """Whether its user has gone on in a process whose launch no hook could report."""
    turns = [event.at for event in seen.events if isinstance(event, TurnStarted)]
    woken = {event.at for event in seen.events if isinstance(event, Received)}
    resumed_at = (session.cursor or {}).get("resumed_at", 0)
    if not any(at >= resumed_at and at not in woken for at in turns):
        return False
    reported_at = files.read_json(Outbox(NAME, session.home, session.id).path("started"))
    return bool(resumed_at > (reported_at or 0))


def _id_of(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def _session(home: str, session_id: str) -> Session:
    return Session(NAME, home, session_id, record=record_file(home, session_id))
