"""Where a machine's `setup` saw its hosts, which the shell that ssh starts there does not know."""

import os
from collections.abc import Iterable, Sequence

from wakeline import hosts
from wakeline.system import homes
from wakeline.system.homes import Home


def search_path(seen: Sequence[Home], otherwise: str) -> str:
    """The latest `setup` comes first. Its whole PATH counts, since a host may need `node`."""
    latest_first = seen[::-1]
    folders = [folder for home in latest_first for folder in home.env.get("PATH", "").split(":")]
    folders += [home.binary.rpartition("/")[0] for home in latest_first]
    return _joined([*folders, *otherwise.split(":")])


def take_on() -> None:
    """For a wakeline that another machine has started: find the hosts, and their homes, there."""
    seen = [home for home in homes.known() if home.host in hosts.NAMES]
    os.environ["PATH"] = search_path(seen, os.environ.get("PATH", os.defpath))
    for home in reversed(seen):
        default_home = hosts.info(home.host).default_home
        if default_home(os.environ) in [other.path for other in seen if other.host == home.host]:
            continue
        for name, value in home.env.items():
            if default_home({**os.environ, name: value}) == home.path:
                os.environ[name] = value
                break


def _joined(folders: Iterable[str]) -> str:
    """A relative folder would be looked for in the project, where an agent can write."""
    return ":".join(dict.fromkeys(folder for folder in folders if folder.startswith("/")))
