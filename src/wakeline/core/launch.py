"""How a host was started, as it is stored with a session so that a resume can repeat it."""

from typing import Any, Literal, NotRequired, TypedDict

ClientName = Literal["vscode", "desktop", "acp", "sdk", "other"]


class Client(TypedDict):
    """The editor, app or program that drives a host. `core/clients.py` says what follows."""

    name: ClientName  # as in the `resume_clients` setting
    title: str  # for a sentence's subject, such as "the desktop app"
    is_program: bool  # no person reads its answers
    lost: str  # what it can set that a resume would lack, in words; "" if all is recorded
    opted_in: NotRequired[bool]  # it was started with WAKELINE_RESUME
    accepted: NotRequired[bool]  # by its user's `now`, until a client opens it again


class UnknownFlag(TypedDict):
    flag: str
    joined: bool  # its value came after an `=`
    words: list[str | None]  # those after it; None for one that may be a prompt or a secret


class Launch(TypedDict, total=False):
    """A recorded launch has the first three. Any other may be absent, as in an older store."""

    binary: str
    env: dict[str, str]  # only variables that are no secret
    flags: list[str]  # those to repeat, with their values
    # What a resume needs as well, and is refused without:
    login: str  # the name of the variable that held its credential
    secrets: dict[str, list[str]]  # the same for each provider's variables
    walls: dict[str, list[str]]  # see `system.confinement`
    limits: dict[str, Any]  # see `system.rlimits`
    unrestorable: str  # in words, something that it had and that cannot be given again
    unknown: list[UnknownFlag]
    rules: list[str]  # in words, what the settings did with such flags; never stored
    # For a task:
    chosen: list[str]  # flags that its user gave an older session, which win over its record
    narrower: str  # restrictions that its user has since opened the session with
    chose_provider: bool  # a flag that is not repeated did
    # For the adapter alone:
    process: list[Any]  # the pid and birth of the host
    client_known: bool  # its hook said who drives it, which an earlier release's did not
    began: float
    account: str
    signed_in: dict[str, str]
    rights: dict[str, str]  # a checksum of each variable that can grant or deny something
    keys: dict[str, str]  # a checksum of each key that was in a variable
