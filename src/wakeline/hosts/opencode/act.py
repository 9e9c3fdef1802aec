"""Getting a message into an OpenCode session."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence

from wakeline.core import events
from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session
from wakeline.core.text import one_line
from wakeline.hosts import api
from wakeline.hosts.kit import json_edit, launches, records, services
from wakeline.hosts.kit.installing import Unusable
from wakeline.hosts.opencode import (
    NAME,
    clients,
    database,
    default_home,
    holders,
    launch,
    payer,
    servers,
)
from wakeline.hosts.opencode.turns import REJECTED
from wakeline.hosts.values import Command, Parcel, Presence, Refused, Route
from wakeline.ipc.outbox import Outbox
from wakeline.system import files

# Each waits for a person, and only a session that `run` has made denies them by itself.
_DIALOGS = dict.fromkeys(("question", "plan_enter", "plan_exit"), "deny")
# Not `launches.RUN_VARIABLE`, which an OpenCode inherits from a run of any other host.
_OWN_RUN = "WAKELINE_OPENCODE_RUN"
_SYSTEM_FILE = "WAKELINE_OPENCODE_SYSTEM"  # `run` has no flag for it, so the plugin adds it
_DENIALS = (*REJECTED, "The user has specified a rule")


class OpenCodeActor(api.Actor):
    ROUTES: Mapping[str, Route] = {"plugin": Route("plugin", patience=10)}
    COMPACTS_ON_RESUME = False  # a turn fails on a full context only if it has not compacted itself
    EXPANDS = None  # only its terminal and its commands expand a prompt, and wakes take neither

    def route(self, session: Session, presence: Presence) -> Route | None:
        # A prompt for a running turn would be stranded by Esc, so it is held until the turn ends.
        return self.ROUTES["plugin"] if presence.state == "idle" and presence.via else None

    def deliver(self, session: Session, route: str, parcel: Parcel, program: Sequence[str]) -> None:
        # An open OpenCode follows a new sign-in, though it keeps the settings that it has read.
        if parcel.after_limit or parcel.after_error:
            _refuse_other_account(session)
        pins = _pins(session)
        provider, _, model = pins["model"].partition("/")
        body = {
            "agent": pins["agent"],
            "model": {"providerID": provider, "modelID": model},
            "variant": pins["variant"],
            "parts": [{"type": "text", "text": parcel.text}],
        }
        if system := _last_system(session):
            body["system"] = system
        holder = holders.known(session) or servers.presence(session, session.record, session.cwd)
        if not holder or not holder.via:
            raise Refused("waiting", "the session was closed at that moment")
        request = {"path": {"id": session.id}, "query": {"directory": session.cwd}, "body": body}
        Outbox(NAME, session.home, session.id).put(json.dumps(request, ensure_ascii=False))
        files.write(os.path.join(holder.via, f"{session.id}.bell"), b"")

    def resume(self, session: Session, parcel: Parcel, program: Sequence[str]) -> Command:
        known = launches.seen(session)
        launches.check(session, program, known)
        if launch.is_pure(known["env"]):  # it would give no signs of life, and could start no job
            raise Refused("blocked", "OPENCODE_PURE turns off wakeline's plugin; unset it.")
        _refuse_other_account(session)
        services.check(session, payer.service)
        flags = ["run", "--format", "json", f"--dir={session.cwd}"]
        added = {_OWN_RUN: "1", launch.PERMISSION: _with(known, launch.PERMISSION, _DIALOGS)}
        if session.id:
            chosen = launches.chosen(known, launch.FLAGS)
            pins = launch.overruled(_pins(session), chosen)
            flags += [f"--session={session.id}", *_carried(known)]
            flags += [f"{flag}={pins[name]}" for name, flag in launch.PINS.items()]
            # `run` falls back to the default agent if this one is gone; now it fails instead.
            only = {"default_agent": pins["agent"]}
            added[launch.INLINE_CONFIG] = _with(known, launch.INLINE_CONFIG, only)
            if parcel.token and (system := _last_system(session)):
                added[_SYSTEM_FILE] = Outbox(NAME, session.home, session.id).touch("system")
                files.write(added[_SYSTEM_FILE], system.encode())
        else:
            flags += launch.FLAGS.without(known["flags"], ["--format"])
        command = _command(session, known, program, flags)
        return command._replace(env=command.env | added, stdin=parcel.text)

    def compact(self, session: Session, program: Sequence[str]) -> Command:
        """The plugin compacts the session in place of this prompt."""
        command = self.resume(session, Parcel("", "Summarise the work so far.", False), program)
        return command._replace(env=command.env | {"WAKELINE_OPENCODE_COMPACT": "1"})

    def reopen(self, session: Session, program: Sequence[str]) -> Command:
        """The terminal takes agent, model and variant from the session's last prompt."""
        return _command(session, launches.of_home(session), program, [f"--session={session.id}"])

    def read_output(self, row: Json, at: float) -> Iterable[events.Event]:
        """The `wakeline.` lines are the plugin's. How the run ended is for the record to say."""
        match row["type"]:
            case "wakeline.session" | "step_start":
                yield events.Started(at, records.string(row["sessionID"]))
            case "wakeline.retry":
                yield events.Resting(at, records.instant(row["next"] / 1000))
            case "tool_use" if (error := row["part"]["state"].get("error", "")).startswith(
                _DENIALS
            ):
                by_rule = not error.startswith(REJECTED)
                yield events.Denied(at, records.string(row["part"]["tool"]), by_rule)
            case "error" if row["error"]["name"] == "UnknownError":  # such as an unknown model
                failure = events.Failure("other", one_line(row["error"]["data"]["message"], 300))
                yield events.TurnEnded(at, "failed", failure)


ROLE = OpenCodeActor()


def _refuse_other_account(session: Session) -> None:
    if payer.has_switched(session):
        raise services.other_account("OpenCode", session)


def _pins(session: Session) -> Json:
    """Left out, they would be the defaults, without the agent's restrictions."""
    if not session.pins:
        reason = "OpenCode has recorded no agent and model for it; send it a prompt yourself first"
        raise Refused("blocked", reason)
    return session.pins


def _last_system(session: Session) -> str:
    try:
        with database.opened(session.record) as db:
            return database.last_system(db, session.id)
    except database.Unreadable as error:
        raise Refused("waiting", f"OpenCode's database {error}") from error


def _carried(known: Launch) -> list[str]:
    """The flags that approve, and those that the settings carry."""
    unwanted = [flag for flag in launch.FLAGS if flag not in launch.APPROVING]
    return launch.FLAGS.without(known["flags"], unwanted)


def _with(known: Launch, variable: str, values: Json) -> str:
    """The JSON in a variable of the launch, with `values` at its end, where they win."""
    try:
        given = json_edit.load(known["env"].get(variable, ""))
    except Unusable as error:
        raise Refused("blocked", f"its {variable} {error}") from error
    return json.dumps({key: item for key, item in given.items() if key not in values} | {**values})


def _command(session: Session, known: Launch, program: Sequence[str], flags: list[str]) -> Command:
    env = dict(known["env"])
    if default_home(env) != session.home:
        env["XDG_CONFIG_HOME"] = os.path.dirname(session.home)
    is_apps = session.client and session.client["name"] == "desktop"
    if not program and (is_apps or clients.is_electron(known["binary"])):
        known = known | {"binary": _command_line_program(session, known)}
    return Command([*launches.program(session, program, known), *flags], env, session.cwd)


def _command_line_program(session: Session, known: Launch) -> str:
    """In place of the desktop app's own program, which would open a window."""
    from_setup = launches.of_home(session._replace(launch=None))["binary"]
    for name in (from_setup, NAME):
        found = shutil.which(name, path=known["env"].get("PATH"))
        if found and not clients.is_electron(os.path.realpath(found)):
            return found
    raise Refused(
        "blocked",
        "the desktop app cannot run it headless, and no opencode command is installed; reopen it "
        f"in the app, install the command, or set hosts.{NAME}.command",
    )
