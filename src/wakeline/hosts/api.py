"""What a host adapter provides, and how the rest of wakeline gets at it.

An adapter is a package. Its `__init__.py` has a `HostInfo` called `INFO`. Each role below is a
module of it, with a subclass and one instance of that, called `ROLE`. A method that is not
abstract is the default for a host that lacks the thing.

A role is loaded only when it is needed. Hooks load this module, so it imports nothing slow.
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from contextlib import AbstractContextManager
    from typing import Any

    from wakeline.core.events import Event, Quota
    from wakeline.core.launch import Launch
    from wakeline.core.model import Delivery, Json, Session
    from wakeline.hosts.kit.flags import FlagTable
    from wakeline.hosts.kit.installing import Check, Piece, Target
    from wakeline.hosts.values import (
        Answer,
        Command,
        Effect,
        Fate,
        Heading,
        Observation,
        Parcel,
        Presence,
        Route,
        Sandbox,
        Spending,
    )

NAMES = ("codex", "claude", "opencode", "copilot")


class HostInfo:
    def __init__(
        self,
        name: str,
        title: str,
        env_prefixes: tuple[str, ...],
        default_home: Callable[[Mapping[str, str]], str],
        stop_key: str = "Esc",
        hook_variable: str = "",
    ) -> None:
        self.name = name  # as in `NAMES`, and of its program
        self.title = title  # for people
        self.env_prefixes = env_prefixes  # of the variables to record for a resume
        self.default_home = default_home  # for a process with that environment
        self.stop_key = stop_key  # what a person presses to end its own wait for a reset
        # For a host that also runs hooks that were written for others: what only its hooks get.
        self.hook_variable = hook_variable


class Hooks(ABC):
    """`hook.py`: runs inside the host's hooks and shells, so it must be quick to import."""

    @abstractmethod
    def on_command(self, payload: Json) -> tuple[int, str, dict[str, Any] | None]:
        """Answer a command hook: the exit code, what to print, and a note for the daemon."""

    def on_tool(self, arguments: Json, meta: Json) -> str:
        """Answer a call of the MCP server's `hook` tool."""
        return ""

    def on_host_gone(self) -> None:  # noqa: B027 - most hosts need nothing
        """In the MCP server, which is about to exit: its input has ended, and no signal came."""

    @abstractmethod
    def caller(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        """The home and id of the root session whose shell has this environment."""

    def sandboxed(self, env: Mapping[str, str]) -> bool:
        """Whether that shell may have fewer rights than its user. If so, see `Shell`."""
        return False


class Launcher(ABC):
    """`launch.py`: what is kept of a command line and environment. See `kit/launches.py`."""

    FLAGS: FlagTable  # every flag of the host, hidden ones too
    RESTRICTING_VARIABLES: Sequence[str] = ()
    SETTINGS_FILES: Sequence[str] = ()  # that may choose a provider; paths with {home} and {cwd}

    @abstractmethod
    def record(self, binary: str, env: Mapping[str, str]) -> Launch:
        """The launch of `binary` from a shell with this environment."""

    def completed(self, launch: Launch, env: Mapping[str, str], cwd: str) -> Launch:
        """The launch, whose flags are now known, with the variables that its providers need."""
        return launch

    def effect(self, flag: str, values: Sequence[str]) -> Effect:
        """What the flag does to a session's rights, beyond what the session's record shows."""
        return "may restrict"

    def chooses_provider(self, flag: str, values: Sequence[str]) -> bool:
        """Whether the flag may change who pays for a request."""
        return True

    @abstractmethod
    def unfit_for_task(self, flag: str, values: Sequence[str]) -> str:
        """Why the flag cannot be stored and given to every round of a task, or ""."""


class Observer(ABC):
    """`observe.py`: never changes anything of the host's."""

    @abstractmethod
    def find(self, home: str, prefix: str) -> Iterable[Session]:
        """The sessions whose id starts with `prefix`."""

    @abstractmethod
    def recent(self, home: str, since: float) -> Iterable[Session]:
        """The sessions whose record has changed since then."""

    @abstractmethod
    def presence(self, session: Session, closely: bool) -> Presence:
        """Where the session is. Unless `closely`, "open" will do for all that is not closed."""

    @abstractmethod
    def observe(self, session: Session, skip: bool) -> Observation:
        """What happened since `session.cursor`. With `skip`, all but the end may be left out."""

    def quota(self, session: Session, program: Sequence[str]) -> Quota | None:
        """The account's quota now, with no model request. `program` is the user's wrapper."""
        return None

    def opening(self, session: Session) -> str:
        """The session's prompt if it has had only one, else ""."""
        return ""

    def sign_in_files(self, session: Session) -> Sequence[str]:
        """The files that change when its user signs in again. The login's own comes first."""
        return ()

    def watched(self, home: str) -> str | None:
        """A folder that changes when a session is reopened, for a host that fires no hook then."""
        return None

    def opened(self, home: str) -> set[str]:
        """The ids that are open according to that folder."""
        return set()


class Actor(ABC):
    """`act.py`. `program` is the user's `command` setting, or empty for the recorded binary."""

    ROUTES: Mapping[str, Route]
    PROMPT_SIZE: int = 10_000  # bytes that a hook can add to a prompt, and the model gets whole
    COMPACTS_ON_RESUME: bool = True
    EXPANDS: re.Pattern[str] | None = None  # where to break what the host would act on in a prompt

    @abstractmethod
    def route(self, session: Session, presence: Presence) -> Route | None:
        """How to reach a session that is not closed, or None if it cannot be reached now."""

    @abstractmethod
    def deliver(self, session: Session, route: str, parcel: Parcel, program: Sequence[str]) -> None:
        """Hand the parcel over. Raises `Refused` only if it is certain that nothing was sent."""

    def point_to_notice(self, session: Session) -> None:  # noqa: B027 - most hosts need nothing
        """Tell the screen that `ipc.notices` has a new line for it. This must not block."""

    def recall(
        self, session: Session, delivery: Delivery, presence: Presence, program: Sequence[str]
    ) -> Fate:
        """Take back a delivery that has no receipt, if that can be done.

        The default is for a host whose hook or plugin fetches its messages from the outbox.
        """
        from wakeline.ipc.outbox import Outbox

        if Outbox(session.host, session.home, session.id).withdraw(delivery.token):
            return "returned"
        if presence.state in ("closed", "gone") or presence.headless:
            return "returned"  # it was in the memory of a process that has ended
        return "unknown" if presence.state == "idle" else "pending"

    @abstractmethod
    def resume(self, session: Session, parcel: Parcel, program: Sequence[str]) -> Command:
        """The headless run of a closed session, or of a new one if it has no id. May refuse."""

    def obstacle(self, session: Session, program: Sequence[str]) -> str:
        """Why `resume` would refuse now, or "". A parcel with no token must start nothing."""
        from wakeline.hosts.values import Parcel, Refused

        try:
            self.resume(session, Parcel("", "", False), program)
        except Refused as refusal:
            return str(refusal)
        return ""

    def compact(self, session: Session, program: Sequence[str]) -> Command:
        """The run that shrinks a full context. A host that `COMPACTS_ON_RESUME` needs none."""
        raise NotImplementedError

    @abstractmethod
    def reopen(self, session: Session, program: Sequence[str]) -> Command:
        """The command that opens the session for a person."""

    @abstractmethod
    def read_output(self, row: Json, at: float) -> Iterable[Event]:
        """What a line of a headless run's output says that the record does not."""

    def left_goal_open(self, session: Session, since: float) -> bool:
        """Whether the run that began then worked on a goal, which asks for a further turn."""
        return False


class Calls(ABC):
    """`calls.py`: whose MCP call this is. Every session's server loads it, so it imports little."""

    TOOL_NAMES: Mapping[str, str] = {}  # the tools that go by another name in this host
    ADDED_ARGUMENTS: Sequence[str] = ()  # set by the host itself, over whatever the model wrote
    SHOWS_SKILL = True  # the model sees its description, so the server needs no instructions
    WAITS_FOR_SERVER_GROUP = False  # the host's exit is slow while that process group has a member

    def has_started_this_server(self) -> bool:
        """Asked of a host with a `hook_variable`, about a server that was meant for another."""
        return False

    def on_start(self) -> None:  # noqa: B027 - most hosts need nothing
        """The host has started this server, which lives for as long as it has a use for it."""

    @abstractmethod
    def owner(self, added: Json, meta: Json) -> tuple[str, str, bool] | None:
        """The home and id of the root session behind a call, and whether a subagent made it."""


class Capture(ABC):
    """`capture.py`: what `explain --capture` may show of a record. See `kit/captures.py`."""

    KEPT: Sequence[str] = ()  # the dotted paths of values that are the host's own terms and times

    @abstractmethod
    def version(self, session: Session) -> str:
        """The host's, as its record has it."""

    @abstractmethod
    def rows(self, session: Session) -> Iterable[Json]:
        """The whole record, oldest first."""

    @abstractmethod
    def error_texts(self, row: Json) -> Iterable[str]:
        """The dotted paths at which the row may have the text of an error."""

    @abstractmethod
    def conversation(self, row: Json) -> object:
        """The part of the row that has prompts, answers and output, which an error may quote."""


class Summariser(ABC):
    """`summary.py`: what a person is shown of a session. See `kit/summaries.py`.

    It reads a bounded part of the host's records, and starts no process. Each method may raise
    `UnreadableRecord`.
    """

    @abstractmethod
    def roots(self, home: str, since: float) -> Iterable[Heading]:
        """The sessions that were active since then, newest first, and without subagents.

        Each is read only when it is asked for. One that cannot be read has a `problem`.
        """

    @abstractmethod
    def heading(self, session: Session) -> Heading:
        """The same for one session."""

    @abstractmethod
    def answer(self, session: Session) -> Answer:
        """The last thing that the model said to its user."""

    @abstractmethod
    def spending(self, session: Session, since: float, cursor: Json | None = None) -> Spending:
        """All that the session and its subagents have used since then.

        `cursor` is that of an earlier count with the same `since`.
        """

    def lacks_cost(self, session: Session, program: Sequence[str]) -> str:
        """Why nothing would tell what the session costs, or "". It may start the host to ask."""
        return "it records no cost"


class Project(ABC):
    """`project.py`: what a session takes from the folder that it works in, and what confines it."""

    # Files and folders, in the session's folder or one above it, that can run or allow something.
    FILES: Sequence[str]
    RULES: Sequence[str]  # those of them that can deny something
    FLAGS_FOR_FILES: Sequence[str] = ()  # whose values are more such paths

    def essence(self, name: str, content: bytes) -> bytes:
        """What such a file holds, less what the host adds to it by itself."""
        return content

    def sandbox(self, session: Session, program: Sequence[str]) -> list[str]:
        """The words that run a command in the session's sandbox, or none if it has no sandbox.

        For a session with no id, its flags and the settings tell. Raises `Refused` if it has one
        that cannot be entered, or may have.
        """
        from wakeline.hosts.values import Refused

        if program:
            raise Refused("blocked", f"hosts.{session.host}.command may start it in a sandbox")
        return []


class Installer(ABC):
    """`install.py`: what `setup`, `uninstall` and `doctor` ask. See `kit/installing.py`."""

    TESTED: tuple[str, str]  # the oldest and the newest version that the tests drive
    NEEDS_TRUST: bool = False  # whether `activate` grants trust, and so is what `trust-hooks` runs
    HAS_CLIENTS: bool = False  # whether an editor can restrict it in ways that no file records
    HAS_QUOTA: bool = False  # whether `Observer.quota` can ever give a reading
    EXTENSION: str = ""  # what `extension_pieces` are for and turn on, in sentences

    @abstractmethod
    def pieces(self, target: Target) -> dict[str, Piece]:
        """The files, by the name under which `doctor` reports each. Nothing is written."""

    def extension_pieces(self, target: Target) -> dict[str, Piece]:
        """Those that are installed only if the user asks. `pieces` then has them too."""
        return {}

    def has_extension(self, target: Target) -> bool:
        return False

    def consent(self, target: Target) -> list[str]:
        """What the user agrees to beyond the files, in sentences."""
        return []

    def activate(self, target: Target) -> list[Check]:
        """Finish once the files are written, and say what is left for the user to do.

        A finding that fails, such as a policy against hooks, makes the setup a partial one.
        It may write only to the files of `pieces`, so that a failure can be rolled back.
        """
        return []

    def checks(self, target: Target) -> Iterable[Check]:
        """What `doctor` should know beyond whether the files are current."""
        return ()


class Plugin(ABC):
    """`install_plugin.py`, only for a host that can also install wakeline from this repository."""

    @abstractmethod
    def manifests(self) -> dict[str, str]:
        """The marketplace's and the plugin's files, by their paths in the repository."""

    @abstractmethod
    def is_installed(self, target: Target) -> bool: ...


class Shell(ABC):
    """`shell.py`, only for a host with a sandbox: how work starts from inside it.

    The shell sends a request to the session's MCP server, which loads this role too, so it must be
    quick to import. It is a `ConfirmedShell` or an `AttachedShell`.
    """

    CAPABILITIES: Json = {}  # noqa: RUF012 - the experimental ones, for the reply to `initialize`

    @abstractmethod
    def address(self, env: Mapping[str, str]) -> str:
        """The name by which the right server knows this shell's requests."""

    @abstractmethod
    def owner(self, address: str, digest: str, call: Json) -> Session | None:
        """The session that made the request, by the host's word alone. `call` is the hook's."""


class ConfirmedShell(Shell):
    """The shell prints a line and exits. The hook after that call answers the request."""

    @abstractmethod
    def line(self, env: Mapping[str, str], digest: str, body: str) -> str:
        """What to print. `body` is empty unless the request could not be sent."""

    @abstractmethod
    def vouched(self, arguments: Json, meta: Json) -> list[tuple[str, str, str]]:
        """The address, digest and body of each line that this very call printed."""

    @abstractmethod
    def reply(self, text: str, answer: str) -> str:
        """The hook's `answer`, with `text` for the model added."""

    @abstractmethod
    def sandbox(self, session: Session, call: Json, env: Mapping[str, str]) -> Sandbox:
        """That call's sandbox. `env` is the request's, which can only make it stricter."""


class AttachedShell(Shell):
    """The request is answered at once, and the work stays in the shell."""

    NOTE: str  # what that means for the agent
    NETWORK_NOTE: str

    @abstractmethod
    def serves(self, address: str) -> bool:
        """In a server: whether requests with that address may be its own."""

    @abstractmethod
    def witness(self, digest: str) -> AbstractContextManager[object]:
        """While this is open, `owner` can see that the request comes from this shell."""


def info(host: str) -> HostInfo:
    found = _load(host, "", "INFO")
    assert isinstance(found, HostInfo)
    return found


def hooks(host: str) -> Hooks:
    role = _load(host, "hook")
    assert isinstance(role, Hooks)
    return role


def launcher(host: str) -> Launcher:
    role = _load(host, "launch")
    assert isinstance(role, Launcher)
    return role


def observer(host: str) -> Observer:
    role = _load(host, "observe")
    assert isinstance(role, Observer)
    return role


def actor(host: str) -> Actor:
    role = _load(host, "act")
    assert isinstance(role, Actor)
    return role


def calls(host: str) -> Calls:
    role = _load(host, "calls")
    assert isinstance(role, Calls)
    return role


def capture(host: str) -> Capture:
    role = _load(host, "capture")
    assert isinstance(role, Capture)
    return role


def summariser(host: str) -> Summariser:
    role = _load(host, "summary")
    assert isinstance(role, Summariser)
    return role


def project(host: str) -> Project:
    role = _load(host, "project")
    assert isinstance(role, Project)
    return role


def installer(host: str) -> Installer:
    role = _load(host, "install")
    assert isinstance(role, Installer)
    return role


def plugin(host: str) -> Plugin | None:
    role = _load(host, "install_plugin")
    assert isinstance(role, Plugin | None)
    return role


def shell(host: str) -> ConfirmedShell | AttachedShell | None:
    role = _load(host, "shell")
    assert isinstance(role, ConfirmedShell | AttachedShell | None)
    return role


def _load(host: str, module: str, name: str = "ROLE") -> object:
    """None if the adapter has no such module."""
    if host not in NAMES:
        raise LookupError(f"unknown host {host!r}")
    path = f"wakeline.hosts.{host}.{module}".rstrip(".")
    try:
        __import__(path)
    except ModuleNotFoundError as error:
        if error.name != path:
            raise
        return None
    return getattr(sys.modules[path], name)
