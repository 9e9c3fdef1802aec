"""Handing a session back to its user."""

import os
import time
from collections.abc import Callable

from wakeline import hosts
from wakeline.actions import access, callers, resolver, tasks
from wakeline.core import clients
from wakeline.core.decision import ATTACH_TIME
from wakeline.core.errors import UserError
from wakeline.core.model import Run, Session
from wakeline.core.settings import Settings
from wakeline.hosts.kit import new_flags
from wakeline.hosts.values import Command, Refused
from wakeline.store import database, sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import RUNS
from wakeline.system import confinement


def attach(given: str, wait: bool, say: Callable[[str], None]) -> Command:
    """End or await the session's headless turn. Returns the command that opens it."""
    access.catch_up()
    with access.reading() as context:  # a search for a title must not hold the store's lock
        named = resolver.session_named(context.db, given)
    with access.changing() as context:
        db = context.db
        session = resolver.stored_root(db, named)
        tasks.make_way(context, session)
        SESSIONS.update(db, session, attach_until=context.now + ATTACH_TIME)
        run = wakes.running(db, session.key)
        if run and not wait and not run.stopped_for:
            RUNS.update(db, run, stopped_for="reopened", stop_detail="you attached to the session")
            sessions.nudge(db, session.key)
    try:
        return _hand_over(session, run, wait, say, context.settings)
    except BaseException:
        _keep_for_user(session, 0)
        raise


def _hand_over(
    session: Session, run: Run | None, wait: bool, say: Callable[[str], None], settings: Settings
) -> Command:
    kept_at = time.monotonic()

    def pause(seconds: float) -> None:
        nonlocal kept_at
        time.sleep(seconds)
        if time.monotonic() - kept_at > ATTACH_TIME / 4:
            kept_at = time.monotonic()
            _keep_for_user(session, ATTACH_TIME)

    if run:
        say("Waiting for the headless turn to end..." if wait else "Ending the headless turn...")
    with database.opened(read_only=True) as db:
        while run and _goes_on(db, run):
            pause(0.1)
        session = SESSIONS.get(db, session.key)
    observer = hosts.observer(session.host)
    while (presence := observer.presence(session, True)).headless and wait:
        pause(0.5)
    if presence.state == "gone":
        raise UserError("gone", f"It cannot be opened: {presence.detail}.")
    if presence.headless:
        message = "The session is in a headless run that wakeline did not start."
        raise UserError("busy", message, f"Run: wakeline attach --wait {session.id}")
    if presence.state != "closed" and not presence.joinable:
        message = f"The session is already open, in {session.cwd}."
        raise UserError("open", message, "Use that terminal: a second one would fork it.")
    session, program = new_flags.settled(session, settings), settings.commands.get(session.host, ())
    session = session._replace(**observer.observe(session, True).fields)
    if clients.needs_consent(session, settings):  # once opened here, it is no longer its client's
        callers.require_right_to_accept_rights()
    for missing in _left_out(session, wrapped=bool(program)):
        say(f"Note: it was started with {missing}. It opens without, and so may have more rights.")
    return _command(session, program)


def _goes_on(db: database.Database, run: Run) -> bool:
    stored = RUNS.find(db, run.name)
    return stored is not None and stored.ended_at is None


def _keep_for_user(session: Session, seconds: float) -> None:
    """Have no wake resume the session for so long, or until it is open."""
    with access.changing() as context:
        SESSIONS.update(context.db, session, attach_until=seconds and context.now + seconds)
        sessions.nudge(context.db, session.key)


def _left_out(session: Session, wrapped: bool) -> list[str]:
    if not session.launch:
        return ["flags that were not seen"]
    missing = [session.launch.get("unrestorable", "")]
    if session.client and session.client["lost"]:
        missing.append(f"whatever {session.client['title']} had set ({session.client['lost']})")
    missing += [entry["flag"] for entry in session.launch.get("unknown", ())]
    walls = confinement.lacking(session.launch.get("walls", {}), confinement.walls())
    if walls and not wrapped:
        missing.append(f"a sandbox or container around it ({', '.join(walls)})")
    return list(filter(None, missing))


def _command(session: Session, program: tuple[str, ...]) -> Command:
    if not os.path.isdir(session.cwd):
        raise UserError("no_folder", f"The session's folder {session.cwd} is gone.", "Restore it.")
    try:
        command = hosts.actor(session.host).reopen(session, program)
    except Refused as refusal:
        raise UserError("cannot_open", f"It cannot be opened: {refusal}.") from refusal
    # The user's terminal and login, with the host's own variables as the session had them.
    prefixes = hosts.info(session.host).env_prefixes
    own = {name: value for name, value in command.env.items() if name.startswith(prefixes)}
    return command._replace(env={**command.env, **os.environ, **own})
