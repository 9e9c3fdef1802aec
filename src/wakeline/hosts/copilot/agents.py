"""Whether a custom agent still has its file.

A headless Copilot refuses an agent that it cannot find. Its terminal opens without a word, and
with every tool.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wakeline.core.model import Session
from wakeline.hosts.copilot import launch
from wakeline.hosts.kit import install_advice

_IN_A_PROJECT = (".github/agents", ".claude/agents")
_NAME_LINE = re.compile(r"""(?m)^name:[ \t]*["']?(.*?)["']?\s*$""")


def missing(session: Session, flags: Sequence[str]) -> str:
    """The agent that these flags choose, if no file on this machine defines it, or ""."""
    options = list(launch.FLAGS.parse(flags))
    chosen = [values[0] for flag, values in options if flag == "--agent" and values]
    if not chosen:
        return ""
    agent = chosen[-1]
    wanted = {agent.casefold(), agent.rpartition(":")[2].casefold()}  # a plugin's is PLUGIN:NAME
    files = (path for folder in _folders(session, options) for path in folder.rglob("*.md"))
    return "" if any(wanted & _names_in(path) for path in files) else agent


def _folders(session: Session, options: list[tuple[str, list[str]]]) -> Iterator[Path]:
    cwd = Path(session.cwd)
    projects = [cwd, *cwd.parents]
    for flag, values in options:
        if flag == "--add-dir":
            projects += [cwd / value for value in values]
        elif flag == "--plugin-dir":
            yield from (cwd / value for value in values)
    yield Path(session.home, "agents")
    yield from (project / name for project in projects for name in _IN_A_PROJECT)
    yield from Path(session.home, "installed-plugins").rglob("agents")


def _names_in(path: Path) -> set[str]:
    """An agent goes by its file's name, and by the one at the head of the file."""
    text = install_advice.text_of(path)
    names = [path.stem.removesuffix(".agent"), *_NAME_LINE.findall(text)[:1]] if text else []
    return {name.casefold() for name in names}
