"""Noticing that a host's settings now send a session to another service, or with another key.

A resume reads the settings anew. So what they gave at the session's last turn is kept in its
cursor, as checksums, and is compared with what they give when it is to be resumed.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wakeline.core.events import TurnEnded
from wakeline.core.model import Session
from wakeline.hosts.kit import launches
from wakeline.hosts.values import Observation, Refused
from wakeline.ipc import env_holders


class Service(NamedTuple):
    """Each part is any value that JSON can hold. Only its checksum is stored."""

    address: object
    key: object


Reading = Callable[[Session], Service]


def track(
    session: Session, seen: Observation, read: Reading, anew: bool, marks: Sequence[str] = ()
) -> Observation:
    """Keep the service in the cursor. `anew` says that the host has just read its settings.

    If that is a while ago, `marks` are the checksums of the address and the key that it found.
    """
    after = session._replace(**seen.fields)
    noted = dict((session.cursor or {}).get("service", {}))
    # A hook's note with the launch can come after the turn's first row.
    if anew or (noted and noted["basis"] != _basis(after)):
        address, key = marks or map(launches.mark, read(after))
        noted.update(basis=_basis(after), address=address, key=key)
    if not noted:
        return seen
    for event in seen.events:
        if isinstance(event, TurnEnded):
            noted["key_refused"] = bool(event.failure and event.failure.kind == "sign_in")
    cursor = {**(after.cursor or {}), "service": noted}
    return seen._replace(fields={**seen.fields, "cursor": cursor})


def check(session: Session, read: Reading) -> None:
    """Refuse to go on elsewhere. A key that the service has turned down may be replaced."""
    noted = (session.cursor or {}).get("service")
    if not noted or not session.id:
        return
    service = read(session)
    if launches.mark(service.address) != noted["address"]:
        change = "another service"
    elif launches.mark(service.key) != noted["key"] and not noted.get("key_refused"):
        change = "another key"
    else:
        return
    raise Refused(
        "blocked",
        f"its host's settings now give {change} than the session had; change them back, or go on "
        f"there yourself with: wakeline attach {session.id}",
    )


def other_account(title: str, session: Session) -> Refused:
    return Refused(
        "blocked",
        f"{title} is now signed in to another account than the session's; sign in to the first "
        f"again, or reopen it with: wakeline attach {session.id}",
    )


def _basis(session: Session) -> str:
    """What decides which of the settings count."""
    known = session.launch or {}
    env = {**known.get("env", {}), env_holders.VARIABLE: ""}
    return launches.mark([known.get("flags"), env, session.cwd, session.provider.partition("@")[0]])
