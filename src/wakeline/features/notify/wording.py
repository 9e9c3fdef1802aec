"""The words of a notification: fixed phrases, times and project names, and nothing else."""

from collections.abc import Iterable
from typing import NamedTuple

from wakeline.core.times import format_local
from wakeline.system.notifications import Message

MOST_NAMES = 5
# By urgency. The keys are those of history, and "resumed".
_PHRASES = {
    "attention": "Needs you (something is in the way; see wakeline status)",
    "trouble": "Needs you (see wakeline history)",
    "blocked": "Needs you (blocked)",
    "failed": "Needs you (failed)",
    "unsure": "Needs you (a wake may not have arrived)",
    "unresumable": "Needs you (it cannot be resumed once closed; see wakeline status)",
    "held": "Needs you (it waits for its editor or program; see wakeline status)",
    "unplaced": "Needs you (stopped on an error; see wakeline status)",
    "queue_ended": "The queue has ended",
    "task_done": "Task done",
    "limited": "Limited until {until}",
    "keep_open": "Keep its editor or app open",
    "resumed": "Resumed",
}


class Notice(NamedTuple):
    what: str
    project: str
    session: int | None = None
    until: float = 0


def compose(notices: Iterable[Notice], now: float) -> Message:
    """One message, with a line for each kind of event."""
    groups: dict[str, dict[int | None, str]] = {}
    for notice in sorted(notices, key=lambda n: (list(_PHRASES).index(n.what), n.until)):
        phrase = _PHRASES[notice.what].format(until=format_local(notice.until, now))
        groups.setdefault(phrase, {})[notice.session] = notice.project
    lines = [f"{phrase}: {_listed(list(names.values()))}" for phrase, names in groups.items()]
    urgent = lines[0].startswith("Needs you")
    return Message("wakeline needs you" if urgent else "wakeline", "\n".join(lines), urgent)


def _listed(projects: list[str]) -> str:
    names = list(dict.fromkeys(projects))
    text = ", ".join(names[:MOST_NAMES])
    text += f" and {len(names) - MOST_NAMES} more" if names[MOST_NAMES:] else ""
    return f"{text} ({len(projects)} sessions)" if len(projects) > 1 else text
