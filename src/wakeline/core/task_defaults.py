"""The `[[task_defaults]]` tables of the settings: options of `supervise`, by folder."""

from collections.abc import Iterable
from typing import Any

from wakeline.core.model import Json
from wakeline.core.names import is_under

NAME = "task_defaults"


def read_tables(value: object) -> tuple[tuple[Json, ...], list[str]]:
    """The tables, and what is wrong with their shape. `supervise` checks the options themselves."""
    if not isinstance(value, list) or not all(isinstance(table, dict) for table in value):
        return (), [f"{NAME} is skipped: begin each table with the line [[{NAME}]]."]
    if not all(isinstance(table.get("folder"), str) and table["folder"] for table in value):
        return (), [f'{NAME} is skipped: each table needs a folder, such as folder = "~/code".']
    return tuple(value), []


def for_folder(tables: Iterable[Json], folder: str) -> dict[str, Any]:
    """The options, as if they were typed. Those of a nearer folder win."""
    found: dict[str, Any] = {}
    for table in sorted(tables, key=lambda table: len(table["folder"])):
        if is_under(folder, table["folder"]):
            found |= {name.replace("-", "_"): _as_typed(value) for name, value in table.items()}
    found.pop("folder", None)
    return found


def _as_typed(value: object) -> object:
    if isinstance(value, list):
        return [str(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)
