"""Getting a message into a Codex session."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress

from wakeline.core import events
from wakeline.core.decision import QUEUE_PAUSED
from wakeline.core.model import Delivery, Json, Session
from wakeline.hosts import api
from wakeline.hosts.codex import NAME, commands, goals, hook, logins, old_adapter, rpc
from wakeline.hosts.kit import launches, records, services
from wakeline.hosts.values import Command, Fate, Parcel, Presence, Refused, Route
from wakeline.ipc.outbox import Outbox


class CodexActor(api.Actor):
    ROUTES: Mapping[str, Route] = {
        "turn": Route("turn", patience=20),
        "queue": Route("queue", patience=20),  # Codex looks at it every ten seconds
        "tool": Route("tool", patience=0, mid_turn=True, size=hook.CONTEXT_SIZE),
    }
    PROMPT_SIZE = hook.CONTEXT_SIZE
    # `$skill`, and links to a skill or a plugin. Codex takes the usual variables for what they are.
    EXPANDS = re.compile(
        r"(?<=\$)(?!(?:PATH|HOME|USER|SHELL|PWD|TMPDIR)(?![\w:-]))(?=[\w:-])|(?<=\[@)"
    )

    def route(self, session: Session, presence: Presence) -> Route | None:
        if presence.via == "daemon":
            return self.ROUTES["turn"]
        if presence.state == "busy":
            return self.ROUTES["tool"]
        # Never for exec, which starts a queued message after its turn and then aborts it.
        return self.ROUTES["queue"] if presence.via in ("terminal", "client") else None

    def deliver(self, session: Session, route: str, parcel: Parcel, program: Sequence[str]) -> None:
        if route == "tool":
            return Outbox(NAME, session.home, session.id).put(parcel.text)
        request = {
            "threadId": session.id,
            "clientUserMessageId": parcel.token,
            "input": [{"type": "text", "text": parcel.text}],
        }
        asked = False
        try:
            with (
                rpc.shared(session.home)
                if route == "turn"
                else _private(session, program) as server
            ):
                if route == "turn" and not _file_confirms_login(session):
                    _check_login(server, session)  # the daemon's, which is what the turn would use
                asked = True
                if route == "turn":
                    own = _own_model(session)
                    server.call("turn/start", {**request, **own, "turnTrigger": "wakeline"})
                else:
                    server.call("thread/queue/add", request)
                # Only now: on an idle thread this would start a second turn.
                if status := goals.stopped_as(session, parcel):
                    goals.reactivate(server, session, status)
        except (rpc.RpcError, OSError) as error:
            if asked and isinstance(error, OSError):
                raise
            raise Refused("waiting", f"Codex did not take it: {error}") from error

    def recall(
        self, session: Session, delivery: Delivery, presence: Presence, program: Sequence[str]
    ) -> Fate:
        if delivery.route == "tool":
            if Outbox(NAME, session.home, session.id).withdraw(delivery.token):
                return "returned"
        elif delivery.route == "queue":
            with _private(session, program) as server:
                thread = {"threadId": session.id}
                for entry in server.call("thread/queue/list", {**thread, "limit": 100})["data"]:
                    if entry["clientUserMessageId"] == delivery.token:
                        if presence.detail == QUEUE_PAUSED:
                            return "pending"
                        entry_id = {"queuedSubmissionId": entry["id"]}
                        deleted = server.call("thread/queue/delete", thread | entry_id)["deleted"]
                        return "returned" if deleted else "pending"
        if presence.state in ("closed", "gone"):
            return "returned"
        if presence.state != "idle":
            return "pending"
        if not delivery.accepted and delivery.route != "tool":
            return "returned"  # an idle thread would have run it by now
        return "removed" if delivery.route == "queue" else "unknown"

    def resume(self, session: Session, parcel: Parcel, program: Sequence[str]) -> Command:
        command = commands.headless(session, parcel.text, program)
        # With no token this is a dry run, which must start nothing.
        if parcel.token and session.id and old_adapter.has_open(session):
            raise Refused("blocked", old_adapter.NO_ROUTE)
        if parcel.token and not _file_confirms_login(session):
            with suppress(rpc.RpcError, OSError), _private(session, program) as server:
                _check_login(server, session)
        if status := goals.stopped_as(session, parcel):
            with suppress(rpc.RpcError, OSError), _private(session, program) as server:
                goals.reactivate(server, session, status)
        return command

    def reopen(self, session: Session, program: Sequence[str]) -> Command:
        return commands.interactive(session, program)

    def read_output(self, row: Json, at: float) -> Iterable[events.Event]:
        item = row.get("item") or {}
        match row.get("type"), item.get("type"):
            case "thread.started", _:
                yield events.Started(at, records.string(row["thread_id"]))
            case "item.completed", "agent_message":
                yield events.Said(at, records.string(item["text"]))
            case "item.completed", _ if item.get("status") == "declined":
                yield events.Denied(at, records.string(item.get("command") or item["type"]))
            case "error", _ if "waiting for network" in row["message"]:
                yield events.Offline(at)  # it says so again at each try

    def left_goal_open(self, session: Session, since: float) -> bool:
        return goals.worked_on(session, since)


ROLE = CodexActor()


def _own_model(session: Session) -> Json:
    """A terminal that has moved to the reserve model is slow to see that the limit is over."""
    if not session.pins.get("on_reserve"):
        return {}
    return {"model": session.pins["model"], "effort": session.pins.get("effort")}


def _file_confirms_login(session: Session) -> bool:
    """Whether there is no need to ask Codex who is signed in."""
    own, saved = commands.login_of(session), commands.saved_login(session)
    return not own or (bool(saved) and not logins.differ(own, saved))


def _check_login(server: rpc.Server, session: Session) -> None:
    try:
        signed_in = logins.in_reply(server.call("account/read", {}))
    except rpc.RpcError:
        return
    except AttributeError:  # a part of the reply is not a table
        reason = "Codex's answer about who is signed in cannot be read; run: wakeline update"
        raise Refused("blocked", reason) from None
    if logins.differ(commands.login_of(session), signed_in):
        raise services.other_account("Codex", session)


def _private(session: Session, program: Sequence[str]) -> AbstractContextManager[rpc.Server]:
    known = launches.of_home(session)
    command = launches.program(session, program, known)
    return rpc.private(command, commands.environment_of(session, known))
