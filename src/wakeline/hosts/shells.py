"""The `shell.py` role: how work starts from a shell that may be sandboxed.

A host with no sandbox has no such module, and its shell starts its own keepers. Else the shell
sends a request to the session's MCP server, and the module is `Confirmed` or `Attached`.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from wakeline.core.model import Json, Session


class Sandbox(NamedTuple):
    argv: list[str]  # runs the command that follows it with the shell's rights; may be empty
    env: dict[str, str]  # for that command line itself: never the request's
    notes: list[str]  # what the job will lack


class Shell(Protocol):
    """It runs in the MCP server too, so it must be quick to import."""

    ATTACHED: bool
    CAPABILITIES: Json  # the experimental ones, for the reply to `initialize`

    def address(self, env: Mapping[str, str]) -> str:
        """The name by which the right server knows this shell's requests."""

    def owner(self, address: str, digest: str, call: Json) -> Session | None:
        """The session that made the request, by the host's word alone. `call` is the hook's."""


class Confirmed(Shell, Protocol):
    """The shell prints a line and exits. The hook after that call answers the request."""

    def line(self, env: Mapping[str, str], digest: str, body: str) -> str:
        """What to print. `body` is empty unless the request could not be sent."""

    def vouched(self, arguments: Json, meta: Json) -> list[tuple[str, str, str]]:
        """The address, digest and body of each line that this very call printed."""

    def reply(self, text: str, answer: str) -> str:
        """The hook's `answer`, with `text` for the model added."""

    def sandbox(self, session: Session, call: Json, env: Mapping[str, str]) -> Sandbox:
        """That call's sandbox. `env` is the request's, which can only make it stricter."""


class Attached(Shell, Protocol):
    """The request is answered at once, and the work stays in the shell."""

    NOTE: str  # what that means for the agent
    NETWORK_NOTE: str

    def serves(self, address: str) -> bool:
        """In a server: whether requests with that address may be its own."""

    def witness(self, digest: str) -> AbstractContextManager[object]:
        """While this is open, `owner` can see that the request comes from this shell."""
