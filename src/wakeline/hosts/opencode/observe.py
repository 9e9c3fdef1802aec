"""Where an OpenCode session is, and what its database says."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Any

from wakeline.core.errors import UserError
from wakeline.core.events import Event, Received, TurnEnded, TurnStarted
from wakeline.core.model import Session
from wakeline.core.wording import tokens_in
from wakeline.hosts import api
from wakeline.hosts.kit import launches, records, services
from wakeline.hosts.opencode import (
    NAME,
    database,
    database_file,
    default_home,
    holders,
    launch,
    payer,
    servers,
)
from wakeline.hosts.opencode.turns import Turns
from wakeline.hosts.values import Observation, Presence
from wakeline.ipc.outbox import Outbox
from wakeline.system import files

TAIL = 20  # messages read at first sight
BATCH = 500  # messages read in one look
_MAX_DEPTH = 20


class OpenCodeObserver(api.Observer):
    def find(self, home: str, prefix: str) -> Iterable[Session]:
        if not (prefix.startswith("ses_") or "ses_".startswith(prefix)):
            return []
        try:
            return _select(home, "id >= ?1 AND id < ?1 || '~' LIMIT 20", prefix)
        except database.Unreadable as error:
            raise UserError("unreadable", f"OpenCode's database {error}.", error.fix) from error

    def recent(self, home: str, since: float) -> Iterable[Session]:
        last = (
            "SELECT time_updated FROM message WHERE session_id = session.id ORDER BY time_created"
        )
        return _select(home, f"({last} DESC LIMIT 1) >= ?", since * 1000)

    def presence(self, session: Session, closely: bool) -> Presence:
        path = database_of(session)
        with database.opened(path) as db:
            query = "SELECT directory, time_archived FROM session WHERE id = ?"
            row = db.execute(query, (session.id,)).fetchone()
        if not row:
            return Presence(
                "gone", detail="the session is not in OpenCode's database: it was deleted"
            )
        if found := holders.known(session):
            return holders.beside_run(session, found, path, row[0]) if found.headless else found
        if row[1]:
            return Presence("gone", detail="the session was archived")
        return holders.presumed(session, path, row[0], closely) or Presence("closed")

    def observe(self, session: Session, skip: bool) -> Observation:
        path, cursor = database_of(session), session.cursor or {}
        is_left = session.presence != "closed" and _is_left_to_a_server(session, path)
        if is_left:
            session = session._replace(presence="closed")
        # The marks first: a row is then never older than what they say of it.
        marks = files.read_json(Outbox(NAME, session.home, session.id).path("marks")) or {}
        turns = Turns(session, marks, time.time())
        with database.opened(path) as db:
            if database.has_moved(db, session.id):
                raise database.not_understood(path, "its messages are in session_message")
            fields, parent = _settings(db, session, path), _root(db, session.id)
            since = cursor.get("since") or database.start_of_tail(
                db, session.id, TAIL if skip else 200
            )
            rows = database.messages(db, session.id, since, BATCH)
            if database.is_newer(db):
                fields["warning"] = f"{path} is from a newer OpenCode than wakeline was tried with"
        found = list(turns.read(rows))
        if turns.damaged:
            fields["warning"] = f"a damaged message in {path} was skipped"
        fresh: dict[str, Event] = {}
        for _, (key, event) in found:
            fresh.setdefault(key, event)
        events = [event for key, event in fresh.items() if key not in cursor.get("told", ())]
        # The last step may still change, so the next look begins with it.
        steps = [row.created for row in rows if row.data and row.data.get("role") == "assistant"]
        more = len(rows) == BATCH
        start = steps[-1] if steps and steps[-1] > since else rows[-1].created if more else since
        told = sorted({key for row, (key, _) in found if row.created >= start})
        state = {**cursor, "since": start, "told": told}
        fields |= {"record": path, "cursor": state}
        new_turn = any(isinstance(event, TurnStarted) for event in events)
        if new_turn:
            state["signed_in"] = payer.signed_in(session._replace(**fields))
        if isinstance(marks, dict) and isinstance(marks.get("server"), str):
            fields["account"] = payer.account(marks, state.get("signed_in", ""))
        if prompted_at := _last_prompt(rows, fresh.keys() - set(cursor.get("told", ()))):
            state["to_vouch_for"] = prompted_at
        # Only now is it certain that the plugin has written all that it could.
        if session.presence == "closed" and turns.plugin_missed(state.pop("to_vouch_for", 0)):
            fields["launch"] = None
        if skip and not cursor:
            last_turn = _last_turn(events)
            fields |= records.earlier_progress(event for event in events if event not in last_turn)
            events = last_turn
        if is_left and session.in_turn and not events and not more:
            events = [TurnEnded(session.active_at, "died")]
        seen = Observation(events, fields, parent, more)
        return services.track(session, seen, payer.service, anew=new_turn)

    def opening(self, session: Session) -> str:
        with database.opened(database_of(session)) as db:
            rows = database.messages(db, session.id, 0, TAIL)
        prompts = [row for row in rows if row.data and row.data.get("role") == "user"]
        return " ".join(part.text or "" for part in prompts[0].parts) if len(prompts) == 1 else ""

    def sign_in_files(self, session: Session) -> list[str]:
        data = os.path.dirname(database_file(launches.of_home(session)["env"]))
        settings = (
            name.format(home=session.home, cwd=session.cwd) for name in launch.ROLE.SETTINGS_FILES
        )
        return [os.path.join(data, "auth.json"), *settings]


ROLE = OpenCodeObserver()


def database_of(session: Session) -> str:
    if session.record:
        return session.record
    is_callers = not session.launch and default_home(os.environ) == session.home
    known = database_file(launches.of_home(session)["env"])
    return database_file(os.environ) if is_callers and not os.path.exists(known) else known


def _is_left_to_a_server(session: Session, path: str) -> bool:
    """Whether the process that ran it has ended, so that its record is as a closed session's."""
    return bool(servers.presence(session, path, session.cwd)) and not holders.known(session)


def _select(home: str, where: str, value: object) -> list[Session]:
    if not os.path.exists(path := database_of(Session(NAME, home, ""))):
        return []  # OpenCode has never run
    with database.opened(path) as db:
        rows = db.execute(f"SELECT id, directory FROM session WHERE {where}", (value,))
        return [Session(NAME, home, found, cwd=folder, record=path) for found, folder in rows]


def _settings(db: sqlite3.Connection, session: Session, path: str) -> dict[str, Any]:
    query = "SELECT directory, agent, model FROM session WHERE id = ?"
    if not (row := db.execute(query, (session.id,)).fetchone()):
        return {}
    folder, agent, chosen = row
    if not agent or not chosen:  # before its first prompt
        return {"cwd": folder}
    try:
        model = json.loads(chosen)
        provider, name = records.string(model["providerID"]), records.string(model["id"])
        variant = records.string(model.get("variant") or "default")
    except records.MISSHAPEN as error:
        raise database.not_understood(path, "the session's model") from error
    pins = {"agent": agent, "model": f"{provider}/{name}", "variant": variant}
    return {"cwd": folder, "pins": pins, "provider": provider, "model": name}


def _root(db: sqlite3.Connection, session_id: str) -> str | None:
    root = None
    for _ in range(_MAX_DEPTH):
        row = db.execute("SELECT parent_id FROM session WHERE id = ?", (session_id,)).fetchone()
        if not row or not row[0]:
            break
        root = session_id = row[0]
    return root


def _last_prompt(rows: Sequence[database.Message], new_keys: set[str]) -> int:
    """When the last new turn was asked for by other than wakeline and OpenCode itself, or 0."""
    for row in reversed(rows):
        if f"turn {row.id}" not in new_keys:
            continue
        given = [part for part in row.parts if not part.synthetic and part.type != "compaction"]
        if given and not any(tokens_in(part.text or "") for part in given):
            return row.created
    return 0


def _last_turn(events: list[Event]) -> list[Event]:
    """At first sight, earlier turns are over and done with."""
    last = max((i for i, event in enumerate(events) if isinstance(event, TurnStarted)), default=0)
    return [event for i, event in enumerate(events) if i >= last or isinstance(event, Received)]
