"""The host homes that `setup` has seen: where the sweep looks, and what starts each host."""

from typing import NamedTuple

from wakeline.system import files, paths


class Home(NamedTuple):
    host: str
    path: str
    binary: str
    env: dict[str, str]  # storable variables only


def known() -> list[Home]:
    return [Home(**entry) for entry in files.read_json(paths.state("homes.json")) or []]


def remember(home: Home) -> None:
    _save([*_others(home.host, home.path), home])


def forget(host: str, path: str) -> None:
    _save(_others(host, path))


def _others(host: str, path: str) -> list[Home]:
    return [home for home in known() if (home.host, home.path) != (host, path)]


def _save(homes: list[Home]) -> None:
    paths.folder()
    files.write_json(paths.state("homes.json"), [home._asdict() for home in homes])
