"""Taking in the hooks' notes."""

from typing import Any

from wakeline import hosts
from wakeline.core.events import TurnEnded
from wakeline.core.model import Session
from wakeline.daemon import watching
from wakeline.daemon.runtime import Runtime
from wakeline.features.api import Context, log
from wakeline.hosts.kit import records
from wakeline.ipc import inbox
from wakeline.store import sessions
from wakeline.store.database import get_meta, set_meta
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import RUNS
from wakeline.system import files, paths


def take_notes(runtime: Runtime) -> None:
    pending = inbox.pending()

    def store() -> None:
        for path in pending:
            note = files.read_json(path)
            if _is_note(note):
                _store(runtime.context, note)
            else:
                log.warning("dropped a note that makes no sense: %s", path)

    if pending:
        runtime.commit(store)
    for path in pending:
        files.remove(path)


def _is_note(note: Any) -> bool:
    if not isinstance(note, dict) or note.get("host") not in hosts.NAMES:
        return False
    if not note.get("id") and not note.get("may_reopen"):
        return False
    if not all(_is_table(note.get(name) or {}) for name in ("launch", "client")):
        return False
    texts = (
        note.get("home"),
        *(note.get(name, "") for name in ("id", "record", "cwd", "parent", "run", "leaves")),
    )
    return all(isinstance(text, str) and _is_name(text) for text in texts)


def _is_name(text: str) -> bool:
    """Whether both a path and the store can hold it."""
    return len(text) < paths.LONGEST and records.string(text) == text


def _is_table(value: object) -> bool:
    try:
        return isinstance(value, dict) and records.shallow(value) is value
    except ValueError:
        return False


def _store(context: Context, note: dict[str, Any]) -> None:
    db, host, home = context.db, note["host"], note["home"]
    if note.get("may_reopen"):  # a client has started, in a host that does not say what it opens
        sessions.nudge_awaiting_client(db, host, home)
        return
    session = sessions.ensure(db, Session(host, home, note["id"]))
    fields: dict[str, Any] = {"look_at": 0, "stirred_at": context.now}
    if note.get("record") and not session.record:
        fields["record"] = note["record"]
    # An agent in one of wakeline's runs may start another, which inherits the run's name.
    run = RUNS.find(db, note.get("run", ""))
    ours = run is not None and run.session == session.key
    launched = "launch" in note and not ours
    if launched:
        fields |= {name: note[name] for name in ("launch", "cwd") if name in note}
        fields["headless"] = bool(note.get("headless", session.headless))
        fields["client"] = note.get("client")
    if launched or note.get("ignored"):
        fields["ignored"] = bool(note.get("ignored"))
    if note.get("parent"):
        session = sessions.set_parent(db, session, note["parent"])
    session = SESSIONS.refresh(db, session, **fields)
    if note.get("abandoned"):
        watching.apply(context, session, TurnEnded(context.now, "interrupted"))
    # The user has cleared another session away, in a host that tells only of the new one.
    if left := sessions.find(db, host, home, note.get("leaves", "")):
        watching.apply(context, left, TurnEnded(context.now, "interrupted"))
    if note.get("stirs_others"):
        sessions.nudge_open_in(db, host, home)
    if context.now - get_meta(db, seen := f"hook_seen {host} {home}", 0) > 60:
        set_meta(db, seen, context.now)  # for `doctor`
