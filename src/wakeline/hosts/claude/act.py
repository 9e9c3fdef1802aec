"""Getting a message into a Claude Code session."""

import re
from collections.abc import Iterable, Mapping, Sequence

from wakeline.core import clients, events
from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.claude import NAME, default_home, launch, observe, payer
from wakeline.hosts.kit import launches, records, services
from wakeline.hosts.values import Command, Parcel, Presence, Refused, Route
from wakeline.ipc.outbox import Outbox

_PRINT = ["-p", "--output-format", "stream-json", "--verbose"]
_PIN_FLAGS = {"model": "--model", "mode": "--permission-mode", "effort": "--effort"}
_BUDGET = "--max-budget-usd"
_LEAST_BUDGET = 1e-9  # it refuses 0
_CAPS = {"error_max_turns": "--max-turns", "error_max_budget_usd": _BUDGET}


class ClaudeActor(api.Actor):
    ROUTES: Mapping[str, Route] = {"bell": Route("bell", patience=5)}
    COMPACTS_ON_RESUME = False
    # A mention of a file, an agent or a resource, and the keywords that change how a turn is run.
    EXPANDS = re.compile(
        r"(?i)(?:^|(?<=[\s\ufeff。、？！]))(?=@\S)|(?<=\bultra)(?=think|code|plan|review)"
    )

    def route(self, session: Session, presence: Presence) -> Route | None:
        # A program that makes a single query ends with its turn, and would cut the wake's short.
        may_end = clients.is_program(session) and presence.via != observe.STAYS_OPEN
        return None if presence.headless or may_end else self.ROUTES["bell"]

    def deliver(self, session: Session, route: str, parcel: Parcel, program: Sequence[str]) -> None:
        if (
            parcel.after_limit or parcel.after_error
        ):  # an open Claude Code follows a new sign-in too
            _refuse_other_account(session, launches.of_home(session))
        box = Outbox(NAME, session.home, session.id)
        box.put(parcel.text)
        box.touch("bell")

    def point_to_notice(self, session: Session) -> None:
        """The mod hears the bell too, and reads the line."""
        Outbox(NAME, session.home, session.id).touch("bell")

    def resume(self, session: Session, parcel: Parcel, program: Sequence[str]) -> Command:
        command = _headless(session, parcel.text, program)
        if parcel.max_cost is None:
            return command
        # The cap is on what this process spends. The last of a flag counts.
        flags = launch.FLAGS.parse(launches.seen(session)["flags"])
        own = [float(values[0]) for flag, values in flags if flag == _BUDGET]
        most = min([max(parcel.max_cost, _LEAST_BUDGET), *own[-1:]])
        return command._replace(argv=[*command.argv, _BUDGET, f"{most:.9f}"])

    def compact(self, session: Session, program: Sequence[str]) -> Command:
        return _headless(session, "/compact", program)

    def reopen(self, session: Session, program: Sequence[str]) -> Command:
        known = launches.of_home(session)
        flags = _restored(session, known, *launch.FOR_PRINT_ONLY)
        return _command(session, known, program, ["--resume", session.id, *flags])

    def read_output(self, row: Json, at: float) -> Iterable[events.Event]:
        match row.get("type"), row.get("subtype"):
            case "system", "init":
                yield events.Started(at, records.string(row["session_id"]))
            case "system", "permission_denied":
                by_rule = str(row.get("message")).endswith("has been denied.")
                yield events.Denied(at, records.string(row["tool_name"]), by_rule)
            case "system", "api_retry":
                yield events.Resting(at, records.instant(at + row["retry_delay_ms"] / 1000))
            # `-p` waits in silence for a command that runs in the background.
            case "system", "task_started" if row.get("is_backgrounded"):
                description = records.string(f"background: {row.get('description')}")
                yield events.ToolStarted(at, str(row["task_id"]), description)
            case "system", "task_notification":
                yield events.ToolEnded(at, str(row["task_id"]))
            case "assistant", _ if not row.get("parent_tool_use_id"):
                blocks = row["message"]["content"]
                text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
                if text and row["message"]["model"] != "<synthetic>":
                    yield events.Said(at, text)
            case "result", subtype:
                if cap := _CAPS.get(str(subtype)):
                    yield events.TurnEnded(at, "failed", events.Failure("cap", cap))


ROLE = ClaudeActor()


def _headless(session: Session, prompt: str, program: Sequence[str]) -> Command:
    known = launches.seen(session)
    launches.check(session, program, known)
    _refuse_other_account(session, known)
    if not session.id:
        flags = launch.without(known["flags"])
    elif "mode" in session.pins:
        flags = ["--resume", session.id, *_restored(session, known)]
        for flag, values in launches.chosen(known, launch.FLAGS):  # the last of a flag counts
            flags += [flag, *values] if flag in launch.PINNED else []
    else:
        raise Refused("blocked", f"{session.record} does not show the session's permission mode")
    return _command(session, known, program, [*_PRINT, *flags])._replace(stdin=prompt)


def _refuse_other_account(session: Session, known: Launch) -> None:
    if payer.has_switched(session, known):
        raise services.other_account("Claude Code", session)
    services.check(session, payer.service)


def _restored(session: Session, known: Launch, *unwanted: str) -> list[str]:
    """The launch's flags, overruled by what the transcript shows."""
    pins = {flag: session.pins[name] for name, flag in _PIN_FLAGS.items() if name in session.pins}
    if "--permission-mode" in pins:
        unwanted += ("--dangerously-skip-permissions",)
    kept = launch.without(known["flags"], *pins, *unwanted)
    return [*(word for pin in pins.items() for word in pin), *kept]


def _command(session: Session, known: Launch, program: Sequence[str], flags: list[str]) -> Command:
    env = dict(known["env"])
    if default_home(env) != session.home:  # set only if needed: it also moves .claude.json
        env["CLAUDE_CONFIG_DIR"] = session.home
    return Command([*launches.program(session, program, known), *flags], env, session.cwd)
