"""`Task.relay`: the hosts that may go on with a task, and what one hands over to the next."""

from typing import NotRequired, TypedDict

from wakeline.core.launch import Launch
from wakeline.core.model import Json, Session

SWITCH_AFTER = 1800.0
MAX_ANSWER = 4000  # characters
MAX_REPLIES = 5


class Leg(TypedDict):
    """One of the listed hosts. While it has the task, `Task.launch` counts instead of `launch`."""

    host: str
    home: str
    launch: Launch
    flags: list[str]  # as they were given, for a task that follows this one
    # Once the task has left the host, the provider, account and model that it had there.
    used: NotRequired[dict[str, str]]


class Relay(TypedDict, total=False):
    hosts: list[Leg]  # all of them, in the user's order
    switch_after: float
    # The rest is dropped when the task ends. All but `prompt` also go with each item of a plan.
    prompt: str
    answer: str  # the last one that an agent gave
    replies: list[str]  # to its questions
    handed_over_by: str  # the host that has left the work unfinished
    diff: str


def listed(relay: Json, session: Session) -> list[Session]:
    """A session for each host that may work on a task: `session`, then one for each other host.

    `relay` is the task's, and may be empty. The others are in the same folder, and are not stored.
    They are in the order in which they would take over.
    """
    legs = relay.get("hosts", [])
    at = next((index for index, leg in enumerate(legs) if leg["host"] == session.host), 0)
    others = [*legs[at + 1 :], *legs[:at]]
    return [session, *(_new_session(leg, session.cwd) for leg in others)]


def leaving(relay: Json, session: Session, launch: Launch) -> Json:
    """With what the task needs in order to come back to that session's host."""
    used = {"provider": session.provider, "account": session.account, "model": session.model}
    legs = [
        {**leg, "launch": launch, "used": used} if leg["host"] == session.host else leg
        for leg in relay["hosts"]
    ]
    return {**relay, "hosts": legs}


def with_answer(relay: Json, answer: str) -> Json:
    return {**relay, "answer": answer[-MAX_ANSWER:]} if relay and answer.strip() else relay


def with_reply(relay: Json, reply: str) -> Json:
    return relay and {**relay, "replies": [*relay.get("replies", ()), reply][-MAX_REPLIES:]}


def without_hand_over(relay: Json) -> Json:
    return {name: relay[name] for name in ("hosts", "switch_after", "prompt") if name in relay}


def without_texts(relay: Json) -> Json:
    return {name: relay[name] for name in ("hosts", "switch_after") if name in relay}


def _new_session(leg: Leg, folder: str) -> Session:
    session = Session(leg["host"], leg["home"], "", cwd=folder, launch=leg["launch"], headless=True)
    if not (used := leg.get("used")):
        return session
    return session._replace(provider=used["provider"], account=used["account"], model=used["model"])
