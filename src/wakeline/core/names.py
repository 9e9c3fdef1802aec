"""The short names by which people know a project and a session."""

from collections.abc import Iterable
from itertools import pairwise

from wakeline.core.text import one_line

SHORT = 8


def project(cwd: str) -> str:
    folder = cwd.rstrip("/\\")
    # A backslash is an ordinary character in a POSIX path.
    name = (folder if cwd.startswith("/") else folder.replace("\\", "/")).rpartition("/")[2]
    return one_line(name or cwd, 40) or "?"


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """The start of each id that tells it from the others. Some hosts' ids begin with the time."""
    lengths = dict.fromkeys(sorted(ids), SHORT)
    for one, other in pairwise(list(lengths)):
        length = SHORT
        while one[:length] == other[:length]:
            length += 1
        lengths[one], lengths[other] = max(lengths[one], length), length
    return {whole: whole[:length] for whole, length in lengths.items()}
