"""Getting a message into a Copilot CLI session."""

import os
import shlex
import uuid
from collections.abc import Iterable, Mapping, Sequence

from wakeline.core import events
from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session
from wakeline.core.wording import tokens_in
from wakeline.hosts import api
from wakeline.hosts.copilot import INFO, NAME, agents, default_home, launch, observe, payer, record
from wakeline.hosts.kit import launches, records, services
from wakeline.hosts.values import Command, Parcel, Presence, Refused, Route
from wakeline.ipc.outbox import Outbox

_AS_JSON = ["--output-format", "json"]
_ALLOW_ALL_VARIABLE = "COPILOT_ALLOW_ALL"
_NOBODY_TO_ASK = "no interactive user response"


class CopilotActor(api.Actor):
    ROUTES: Mapping[str, Route] = {
        "hook": Route("hook", patience=1, mid_turn=True, size=10_000),
        "extension": Route("extension", patience=10),
    }
    COMPACTS_ON_RESUME = False
    EXPANDS = None  # only its terminal's input box expands a prompt, and wakes do not go there

    def route(self, session: Session, presence: Presence) -> Route | None:
        if session.presence == "busy":
            return self.ROUTES["hook"]
        return self.ROUTES["extension"] if presence.via == observe.EXTENSION else None

    def deliver(self, session: Session, route: str, parcel: Parcel, program: Sequence[str]) -> None:
        box = Outbox(NAME, session.home, session.id)
        box.put(parcel.text)
        if route == "extension":
            box.touch("bell")

    def resume(self, session: Session, parcel: Parcel, program: Sequence[str]) -> Command:
        # Copilot trims its input, so an invisible character keeps the space that a text ends with.
        guard = "\N{WORD JOINER}" if parcel.text[-1:].isspace() else ""
        command = _headless(session, program)
        naming = [] if session.id else [f"--session-id={_id_for(parcel.text)}"]
        return command._replace(argv=[*command.argv, *naming], stdin=parcel.text + guard)

    def compact(self, session: Session, program: Sequence[str]) -> Command:
        """On stdin, a command would be plain text."""
        command = _headless(session, program)
        return command._replace(argv=[*command.argv, "--prompt=/compact"])

    def reopen(self, session: Session, program: Sequence[str]) -> Command:
        """The terminal restores --yolo by itself, but none of the denials that stood beside it."""
        known = launches.of_home(session)
        flags = [f"--resume={session.id}", *_restored(session, known)]
        command = _command(session, known, program, flags)
        if agent := agents.missing(session, flags):
            raise Refused(
                "blocked",
                f"no file of its custom agent {agent} was found, and without that Copilot would "
                f"give it every tool; put the file back, or run: {shlex.join(command.argv)}",
            )
        if _ALLOW_ALL_VARIABLE in os.environ:  # the shell that reopens it would pass that on
            return command._replace(env={_ALLOW_ALL_VARIABLE: "false", **command.env})
        return command

    def read_output(self, row: Json, at: float) -> Iterable[events.Event]:
        data = row.get("data") or {}
        match row["type"]:
            case "user.message" if record.is_own(row) and tokens_in(data["content"]):
                yield events.Started(at, _id_for(data["content"]))
            case "result":
                yield events.Started(at, records.string(row["sessionId"]))
            case "tool.execution_complete" if (data.get("error") or {}).get("code") == "denied":
                if record.is_own(row):
                    by_rule = _NOBODY_TO_ASK not in data["error"]["message"]
                    # The row does not name its tool, but a shell's says what kind of error it is.
                    is_shell = "shell_error_category" in str(data.get("toolTelemetry"))
                    yield events.Denied(at, "bash" if is_shell else "a tool", by_rule)


ROLE = CopilotActor()


def _id_for(prompt: str) -> str:
    """A new session's id. The output names that only at its end, but shows the prompt first."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, " ".join(tokens_in(prompt)[:1])))


def _headless(session: Session, program: Sequence[str]) -> Command:
    known = launches.seen(session)
    launches.check(session, program, known)
    if payer.has_switched(session):
        raise services.other_account(INFO.title, session)
    services.check(session, payer.service)
    if not session.id:
        return _command(session, known, program, [*_AS_JSON, *known["flags"]])
    # Never --session-id, which would create a session that it does not find.
    flags = [f"--resume={session.id}", *_AS_JSON, *_restored(session, known)]
    return _command(session, known, program, flags)


def _restored(session: Session, known: Launch) -> list[str]:
    """The launch's flags, overruled by what the record shows. Copilot keeps the model itself."""
    unwanted, recorded = set(launch.MODEL), []
    if "agent" in session.pins:
        unwanted.add("--agent")
        recorded += ["--agent", session.pins["agent"]] if session.pins["agent"] else []
    if "mode" in session.pins:
        unwanted.update(launch.MODE)
        recorded += ["--mode", session.pins["mode"]]
    if _has_asked_for_a_tool(session, known):
        unwanted.add("--allow-all-tools")
    if _was_told_to_ask(session, known):
        unwanted.update(launch.ALLOWING_ALL)
    elif session.pins.get("permissions") == "allow-all" and not session.headless:
        unwanted.update(launch.ALLOWING_ALL)
        recorded.append("--allow-all")  # a terminal keeps this, and a headless run would not
    chosen = launches.chosen(known, launch.FLAGS)
    for flag, values in chosen:
        if flag in unwanted:
            same_kind = launch.MODE if flag in launch.MODE else [flag]
            recorded = [*launch.FLAGS.without(recorded, same_kind), flag, *values]
    return [*recorded, *launch.FLAGS.without(known["flags"], unwanted)]


def _was_told_to_ask(session: Session, known: Launch) -> bool:
    """Whether its user has since taken back the right to do anything unasked.

    Each session that has that right has a row that says so. One that a terminal began after the
    right was taken back, as by /new, has no row about it.
    """
    if "permissions" in session.pins:
        return session.pins["permissions"] in ("manual", "assisted")
    allowed_all = "--allow-all" in known["flags"] or "--yolo" in known["flags"]
    return allowed_all and not session.headless and not session.client


def _has_asked_for_a_tool(session: Session, known: Launch) -> bool:
    """The only sign that its user has taken back the right to all tools, if it had no other."""
    asked_at: float = (session.cursor or {}).get("asked_for_tool_at", 0)
    return asked_at > known.get("began", asked_at)


def _command(session: Session, known: Launch, program: Sequence[str], flags: list[str]) -> Command:
    env = dict(known["env"])
    if default_home(env) != session.home:
        env["COPILOT_HOME"] = session.home
    if _was_told_to_ask(session, known) or _has_asked_for_a_tool(session, known):
        env.pop(_ALLOW_ALL_VARIABLE, None)
    return Command([*launches.program(session, program, known), *flags], env, session.cwd)
