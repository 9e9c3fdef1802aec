"""Reading the settings file."""

import os

from wakeline.core.settings import Settings, parse
from wakeline.system import files, paths

MAX_SIZE = 2**20
_LAST_GOOD = "config.last-good.toml"


def load(hosts: tuple[str, ...], remember: bool = False) -> Settings:
    """The settings in force. A file that does not parse gives way to the last one that did."""
    path = paths.settings_file()
    try:
        content = _content(path)
        settings = _parse(content, hosts)
    except (OSError, ValueError, RecursionError) as error:
        if isinstance(error, UnicodeError):
            error = ValueError("it is not UTF-8 text")
        problem = f"it cannot be read: {error}. The last readable settings apply."
        try:
            settings = _parse(_content(paths.state(_LAST_GOOD)), hosts)
        except (OSError, ValueError):
            settings = Settings()
        settings = settings._replace(problems=(problem,))
    else:
        if remember and content != _content(paths.state(_LAST_GOOD)):
            files.write(paths.state(_LAST_GOOD), content)
    return settings._replace(problems=tuple(f"{path}: {problem}" for problem in settings.problems))


def is_unreadable_with(names: tuple[str, ...], hosts: tuple[str, ...]) -> bool:
    """Whether the file does not parse, and has one of those names outside its comment lines."""
    content = b""
    try:
        content = _content(paths.settings_file())
        _parse(content, hosts)
    except (OSError, ValueError, RecursionError):
        lines = [line for line in content.splitlines() if not line.lstrip().startswith(b"#")]
        return any(name.encode() in line for name in names for line in lines)
    return False


def stamp() -> object:
    """A value that changes when the file does."""
    try:
        status = os.stat(paths.settings_file())
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_SIZE + 1)
    except FileNotFoundError:
        return b""
    if len(content) > MAX_SIZE:
        raise ValueError("it is larger than 1 MiB")
    return content


def _parse(content: bytes, hosts: tuple[str, ...]) -> Settings:
    if not content:
        return Settings()
    import tomllib

    settings = parse(tomllib.loads(content.decode("utf-8-sig")), hosts)
    folders = [os.path.expanduser(folder) for folder in settings.ignore_folders]
    relative = tuple(
        f"ignore_folders needs full paths, and {folder} is not one."
        for folder in folders
        if not os.path.isabs(folder)
    )
    defaults = []
    for table in settings.task_defaults:
        if os.path.isabs(folder := os.path.expanduser(table["folder"])):
            defaults.append({**table, "folder": os.path.realpath(folder)})
        else:
            relative += (f"task_defaults needs full paths, and {folder} is not one.",)
    real = (os.path.realpath(folder) for folder in folders if os.path.isabs(folder))
    return settings._replace(
        ignore_folders=(*folders, *real),
        task_defaults=tuple(defaults),
        problems=settings.problems + relative,
    )
