"""The short names by which people know a project and a session, and what fits them."""

from collections.abc import Iterable
from itertools import pairwise

from wakeline.core.text import one_line

SHORT = 8
_CUT = "…"  # ends what `one_line` has shortened


def project(cwd: str) -> str:
    folder = cwd.rstrip("/\\")
    # A backslash is an ordinary character in a POSIX path.
    name = (folder if cwd.startswith("/") else folder.replace("\\", "/")).rpartition("/")[2]
    return one_line(name or cwd, 40) or "?"


def is_under(folder: str, top: str) -> bool:
    top = top.rstrip("/\\")
    return folder.startswith(top) and folder[len(top) :][:1] in ("", "/", "\\")


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """The start of each id that tells it from the others. Some hosts' ids begin with the time."""
    lengths = dict.fromkeys(sorted(ids), SHORT)
    for one, other in pairwise(list(lengths)):
        length = SHORT
        while one[:length] == other[:length]:
            length += 1
        lengths[one], lengths[other] = max(lengths[one], length), length
    return {whole: whole[:length] for whole, length in lengths.items()}


def is_whole(given: str, name: str) -> bool:
    return bool(name) and _typed(given) == name


def is_whole_in_any_case(given: str, name: str) -> bool:
    """Also when `name` was cut short, and `given` goes on past that."""
    typed, known = _typed(given).casefold(), name.casefold()
    if len(known) > 1 and known.endswith(_CUT) and typed.startswith(known.removesuffix(_CUT)):
        return True
    return bool(name) and typed == known


def is_start(given: str, name: str) -> bool:
    """A name that was shown cut short may be typed with its dots."""
    start = _typed(given).casefold().removesuffix(_CUT).removesuffix("...")
    return bool(start) and name.casefold().startswith(start)


def is_label(given: str, label: str) -> bool:
    """The start of a job's label is not enough, unless its dots say that it was shown so."""
    was_cut = given.endswith((_CUT, "..."))
    return is_start(given, label) if was_cut else is_whole_in_any_case(given, label)


def _typed(given: str) -> str:
    """Names are shown as one plain line, so that is how they are compared."""
    return one_line(given, len(given))
