"""The settings, their defaults, and how each is checked."""

import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

from wakeline.core import task_defaults
from wakeline.core.amounts import parse_tokens
from wakeline.core.durations import parse_duration
from wakeline.core.error_rules import ErrorRule, read_rules
from wakeline.core.errors import UserError
from wakeline.core.launch import ClientName

MAX_PROMPT = 16_000
RULES = "error_rules"
TABLES = (RULES, task_defaults.NAME)  # lists of tables, so they are not among the `READERS`


class Settings(NamedTuple):
    continue_prompt: str = (
        "Continue the task from where it stopped. Do not repeat work that is already done."
    )
    margin: float = 2
    stand_back: float = 180
    wake_open: bool = True
    wake_headless: bool = True
    ignore_sessions: tuple[str, ...] = ()
    ignore_folders: tuple[str, ...] = ()
    retry: bool = True
    retry_delay: float = 30
    stall_after: float = 600
    tool_timeout: float = 3600
    resumes_per_day: int = 200
    max_starting: int = 4
    max_tasks: int = 1
    tokens_per_day: int | None = None
    reserve: int = 0
    active_hours: tuple[int, int] | None = None  # minutes after midnight
    max_wait: float | None = None
    keep_alive: float | None = None
    keep_awake: bool = False
    notify_desktop: bool = True
    notify_urls: tuple[str, ...] = ()
    log_cap: int = 256 * 2**20
    keep_jobs: float = 14 * 86400
    history_rows: int = 100_000
    error_rules: tuple[ErrorRule, ...] = ()
    task_defaults: tuple[Mapping[str, Any], ...] = ()
    # From the [hosts.NAME] tables, by host:
    commands: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    carry_flags: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    drop_flags: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    resume_clients: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    problems: tuple[str, ...] = ()  # what was wrong in the file


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false, without quotes")
    return value


def _prompt(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or len(value.encode()) > MAX_PROMPT:
        raise ValueError(f"text of at most {MAX_PROMPT} bytes")
    return value


def _duration(least: float = 0) -> Callable[[object], float]:
    def read(value: object) -> float:
        try:
            if isinstance(value, str) and (seconds := parse_duration(value)) >= least:
                return seconds
        except UserError:
            pass
        raise ValueError(f'a duration of at least {least:g}s with its unit, such as "90s" or "1h"')

    return read


def _whole(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if type(value) is not int or not least <= value <= most:
            raise ValueError(f"a whole number from {least} to {most}, without quotes")
        return value

    return read


def words(value: object) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) and item for item in items):
        raise ValueError('a list of texts, such as ["one", "two"]')
    return tuple(items)


def _flag_names(value: object) -> tuple[str, ...]:
    if not all(re.fullmatch(r"(?a)--?\w[\w-]*( VALUE(\.\.\.)?)?", name) for name in words(value)):
        raise ValueError(
            'a list of whole flag names, such as ["--calm", "--depth VALUE", "--deny VALUE..."]'
        )
    return words(value)


def _client_names(value: object) -> tuple[str, ...]:
    known = (*get_args(ClientName), "all")
    if not all(name in known for name in words(value)):
        raise ValueError(f'a list such as ["vscode", "acp"], with any of: {", ".join(known)}')
    return words(value)


def _size(value: object) -> int:
    found = re.fullmatch(r"(\d{1,6}) ?([KMG])(i?)B", str(value).strip(), re.IGNORECASE)
    if not found or not int(found[1]):
        raise ValueError('a size with its unit, such as "256MiB"')
    return int(int(found[1]) * (1024 if found[3] else 1000) ** ("KMG".index(found[2].upper()) + 1))


def _hours(value: object) -> tuple[int, int]:
    clock = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
    if found := re.fullmatch(rf"{clock} *[-–] *{clock}", str(value).strip()):
        start, end = (int(found[i]) * 60 + int(found[i + 1]) for i in (1, 3))
        if start != end:
            return start, end
    raise ValueError('two different local times, such as "22:00-07:00"')


def _or_off(read: Callable[[object], Any]) -> Callable[[object], Any]:
    return lambda value: None if value is False or value in ("off", "") else read(value)


READERS: Mapping[str, Callable[[object], Any]] = {
    "continue_prompt": _prompt,
    "margin": _duration(),
    "stand_back": _duration(),
    "wake_open": _flag,
    "wake_headless": _flag,
    "ignore_sessions": words,
    "ignore_folders": words,
    "retry": _flag,
    "retry_delay": _duration(1),
    "stall_after": _duration(1),
    "tool_timeout": _duration(1),
    "resumes_per_day": _whole(0, 100_000),
    "max_starting": _whole(1, 100),
    "max_tasks": _whole(1, 100),
    "tokens_per_day": _or_off(parse_tokens),
    "reserve": _whole(0, 100),
    "active_hours": _or_off(_hours),
    "max_wait": _or_off(_duration(1)),
    "keep_alive": _or_off(_duration(1)),
    "keep_awake": _flag,
    "notify_desktop": _flag,
    "notify_urls": words,
    "log_cap": _size,
    "keep_jobs": _duration(1),
    "history_rows": _whole(100, 10_000_000),
}
# Each key of a [hosts.NAME] table: its field in `Settings`, and its reader.
HOST_READERS: Mapping[str, tuple[str, Callable[[object], tuple[str, ...]]]] = {
    "command": ("commands", words),
    "carry_flags": ("carry_flags", _flag_names),
    "drop_flags": ("drop_flags", _flag_names),
    "resume_clients": ("resume_clients", _client_names),
}


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in table.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return flat


def read_one(key: str, value: object, hosts: tuple[str, ...]) -> Any:
    readers = dict(READERS)
    for name, (_, read) in HOST_READERS.items():
        readers |= {f"hosts.{host}.{name}": read for host in hosts}
    if key in TABLES:
        hint = f"Add a table that begins [[{key}]] to this file: wakeline config --path"
        raise UserError("bad_setting", f"{key} cannot be set by a command.", hint)
    if key not in readers:
        hint = _suggest(key, [*readers, *TABLES])
        raise UserError("unknown_setting", f"{key} is not a setting.", hint)
    try:
        return readers[key](value)
    except ValueError as error:
        raise UserError("bad_setting", f"{key} must be {error}.") from None


def _suggest(key: str, known: list[str]) -> str:
    import difflib

    if (bare := key.rpartition(".")[2]) in known:
        return f"Put {bare} above the first [table] line."
    close = difflib.get_close_matches(key.lower(), known, 1)
    return f"Did you mean {close[0]}?" if close else "See: wakeline config"


def parse(table: Mapping[str, Any], hosts: tuple[str, ...]) -> Settings:
    """The settings in `table`. A wrong one keeps its default and is named in `problems`."""
    rules, problems = read_rules(table.get(RULES, []), hosts)
    defaults, more = task_defaults.read_tables(table.get(task_defaults.NAME, []))
    values: dict[str, Any] = {RULES: rules, task_defaults.NAME: defaults}
    problems += more
    for key, value in flatten({name: table[name] for name in table if name not in TABLES}).items():
        try:
            checked = read_one(key, value, hosts)
        except UserError as error:
            problems.append(str(error))
            continue
        if key in READERS:
            values[key] = checked
        else:
            _, host, name = key.split(".")
            values.setdefault(HOST_READERS[name][0], {})[host] = checked
    return Settings(**values, problems=tuple(problems))
