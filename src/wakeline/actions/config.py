"""Showing and changing the settings."""

import os
import tomllib
from typing import Any

from wakeline import hosts
from wakeline.actions import callers
from wakeline.core import settings as rules
from wakeline.core.durations import exact_duration
from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.ipc import doorbell
from wakeline.store import settings
from wakeline.system import files, paths


def show(key: str | None) -> Result:
    current = settings.load(hosts.NAMES)
    values = {name: _as_written(name, getattr(current, name)) for name in rules.READERS}
    for host in hosts.NAMES:
        for name, (field, _) in rules.HOST_READERS.items():
            values[f"hosts.{host}.{name}"] = list(getattr(current, field).get(host, ()))
    values[rules.RULES] = [rule.as_written() for rule in current.error_rules]
    values["task_defaults"] = list(current.task_defaults)
    if key is not None:
        if key not in values:
            rules.read_one(key, None, hosts.NAMES)
        values = {key: values[key]}
    lines = [f"{name} = {_toml(value)}" for name, value in values.items()]
    header = [] if key else [f"# {paths.settings_file()}"]
    problems = [f"# Problem: {problem}" for problem in current.problems]
    data = {"path": paths.settings_file(), "settings": values, "problems": current.problems}
    return Result(data, "\n".join(header + lines + problems), 1 if problems else 0)


def change(key: str, text: str | None) -> Result:
    """Set a setting from the way a person types it, or with None go back to its default."""
    import tomlkit

    callers.require_store("change the settings", hint="")
    path = os.path.realpath(paths.settings_file())
    value = None if text is None else _typed(key, text)
    if value and key.endswith(".resume_clients"):
        callers.require_right_to_accept_rights()
    if key == "tokens_per_day":
        callers.require_right_to_raise_ceilings()
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            document = tomlkit.parse(file.read())
    except FileNotFoundError:
        document = tomlkit.document()
    except ValueError as error:
        raise UserError("bad_settings", f"{path} cannot be read: {error}.", "Mend it.") from error
    *tables, name = key.split(".")
    table: Any = document
    for part in tables:
        table = table.setdefault(part, tomlkit.table(is_super_table=part == "hosts"))
        if not isinstance(table, dict):
            raise UserError(
                "bad_settings", f"{part} in {path} is not a table.", "Remove that line."
            )
    if text is not None:
        table[name] = value
    elif table.pop(name, None) is None:
        return show(key)
    paths.folder()
    files.write(path, tomlkit.dumps(document).encode())
    doorbell.ring(start=False)
    return show(key if key in rules.READERS or text else None)._replace(exit_code=0)


def _toml(value: Any) -> str:
    """A value on one line."""
    import tomlkit

    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + "}"
    return str(tomlkit.item(value).as_string())


def _typed(key: str, text: str) -> object:
    try:
        value = tomllib.loads(f"value = {text}")["value"]
        rules.read_one(key, value, hosts.NAMES)
    except (ValueError, UserError):
        rules.read_one(key, value := text, hosts.NAMES)
    return value


def _as_written(name: str, value: Any) -> object:
    if value is None:
        return "off"
    if name == "active_hours":
        return "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in value)
    if name == "log_cap":
        units = {"MiB": 2**20, "GB": 10**9, "MB": 10**6, "KiB": 2**10, "KB": 10**3}
        return next(f"{value // size}{unit}" for unit, size in units.items() if value % size == 0)
    if name == "notify_urls":  # they hold credentials
        return [f"{url.partition('://')[0]}://..." for url in value]
    if "float" in str(rules.Settings.__annotations__[name]):
        return exact_duration(value)
    return list(dict.fromkeys(value)) if isinstance(value, tuple) else value
