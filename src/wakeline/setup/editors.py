"""The choice that `setup` offers about sessions whose editor has been closed."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wakeline import hosts
from wakeline.actions import config
from wakeline.core.errors import UserError
from wakeline.store import settings

_EDITORS = ("vscode", "desktop", "acp", "other")  # a program opts in by itself
_CHOICE = (
    "An editor or a desktop app can restrict its agent in ways that no file records, such as a "
    "late switch to plan mode. So once you close it, its sessions wait until you reopen them. "
    "They can be resumed with the rights that were recorded instead, which may be more than they "
    "had."
)
_QUESTION = "Resume the sessions of a closed editor or app?"


class Offer(NamedTuple):
    answer: bool | None = None  # from a flag
    ask: Callable[[str, str], bool] | None = None  # None if no person is there to answer


def settle(chosen: Sequence[str], offer: Offer) -> list[str]:
    """Ask once, and store the answer for those hosts. Returns notes for the user."""
    current, answer = settings.load(hosts.NAMES).resume_clients, offer.answer
    concerned = [host for host in dict.fromkeys(chosen) if hosts.installer(host).HAS_CLIENTS]
    if answer is None:
        concerned = [host for host in concerned if host not in current]
    if not concerned:
        return []
    try:
        if answer is None and offer.ask:
            answer = offer.ask(_CHOICE, _QUESTION)
        if answer is None:
            return [f"{_CHOICE} To choose that, run: wakeline setup --resume-editors"]
        for host in concerned:
            programs = ["sdk"] if {"sdk", "all"} & set(current.get(host, ())) else []
            names = [*(_EDITORS if answer else ()), *programs]
            config.change(f"hosts.{host}.resume_clients", json.dumps(names))
    except UserError as error:  # the rest of the setup stands
        return [f"The choice about editors was not stored: {error.message}"]
    if answer:
        return ["A closed editor's or app's sessions are resumed with their recorded rights."]
    return ["A closed editor's or app's sessions wait until you reopen them."]
