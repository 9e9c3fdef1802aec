"""`Task.relay`: the hosts that may go on with a task, and what one hands over to the next."""

from typing import TypedDict

from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session


class Leg(TypedDict):
    """One of the listed hosts. While it has the task, `Task.launch` counts instead of `launch`."""

    host: str
    home: str
    launch: Launch
    flags: list[str]  # as they were given, for a task that follows this one


class Relay(TypedDict, total=False):
    hosts: list[Leg]  # all of them, in the user's order
    switch_after: float


def listed(relay: Json, session: Session) -> list[Session]:
    """A session for each host that may work on a task: `session`, then one for each other host.

    `relay` is the task's, and may be empty. The others are in the same folder, and are not stored.
    """
    others = [leg for leg in relay.get("hosts", ()) if leg["host"] != session.host]
    return [session, *(new_session(leg, session.cwd) for leg in others)]


def new_session(leg: Leg, folder: str) -> Session:
    return Session(leg["host"], leg["home"], "", cwd=folder, launch=leg["launch"], headless=True)
