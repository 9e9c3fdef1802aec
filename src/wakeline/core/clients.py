"""Sessions that an editor, an app or a program drives, rather than a terminal.

Such a client can restrict its host over a pipe, which no file records, so a resume may have more
rights than the session had. And a program that asks and then reads would take an unasked turn's
answer for its own.
"""

from wakeline.core.launch import Client, ClientName
from wakeline.core.model import Session
from wakeline.core.settings import Settings

# The route of a message that lies ready for a hook to add to the program's next prompt.
NEXT_PROMPT = "next_prompt"


def is_accepted(session: Session, settings: Settings) -> bool:
    """Whether its user has agreed that a resume has only the rights that were recorded."""
    client, listed = session.client, settings.resume_clients.get(session.host, ())
    if not client:
        return False
    return bool(client.get("opted_in") or client.get("accepted")) or bool(
        {_listed_as(client), "all"} & set(listed)
    )


def _listed_as(client: Client) -> ClientName:
    """Its name in `resume_clients`. A choice about editors must never cover a program."""
    return "sdk" if client["is_program"] else client["name"]


def needs_consent(session: Session, settings: Settings) -> bool:
    """Whether the session is not to be resumed unless its user accepts that."""
    client = session.client
    if not client or is_accepted(session, settings):
        return False
    return bool(client["lost"]) or client["is_program"]


def keeps_own_limits(session: Session, settings: Settings) -> bool:
    """Whether a program drives it that has not asked for help with its limits and errors."""
    return is_program(session) and not is_accepted(session, settings)


def is_program(session: Session) -> bool:
    return bool(session.client and session.client["is_program"])


def waits_for_prompt(session: Session, settings: Settings) -> bool:
    """Whether a wake may reach the session only beside its program's next prompt."""
    if not session.client or not is_program(session) or session.client.get("opted_in"):
        return False
    return session.presence != "closed" or not is_accepted(session, settings)


def why_held(session: Session) -> str:
    """What could not be known about a resume of it, in words."""
    assert session.client
    title, lost = session.client["title"], session.client["lost"]
    if not lost:
        return f"{title} drives it, and may go on with it at any moment"
    return f"{title} can restrict it in ways that no file records ({lost})"


def how_to_accept(session: Session, wake_id: str, would_resume: bool) -> str:
    """The setting is of no help to a wake that waits for its user in any session."""
    assert session.client
    advice = f"to resume it with the rights that were recorded, run: wakeline now {wake_id}"
    if not would_resume:
        return advice
    return f"{advice} (or add {_listed_as(session.client)} to hosts.{session.host}.resume_clients)"
