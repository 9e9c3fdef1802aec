"""The files that hosts load from a project, and fingerprints that show when one has changed.

A *place* is a file or a folder, and a *path* is a file or a link. Both are relative to the top of
the tree, with `/` between their parts.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.core.model import Session
from wakeline.core.text import encodable

Fingerprints = dict[str, str]  # by path

MOST_FILES = 20_000
_READ_AT_ONCE = 2**20  # bytes
_LARGEST_READ = 2**28  # of a larger file, the size and the time of its last change have to do


def loaded_by(session: Session, subfolder: str) -> list[str]:
    """The places that the session would load if it began in that subfolder."""
    places = _in_and_above(subfolder, hosts.project(session.host).FILES)
    return [*places, *_named_by_flags(session, subfolder)]


def _named_by_flags(session: Session, subfolder: str) -> list[str]:
    project, places = hosts.project(session.host), []
    for flag, values in hosts.launcher(session.host).FLAGS.parse(_flags(session)):
        if flag in project.FLAGS_FOR_FILES:
            named = [value for value in values if not value.lstrip().startswith("{")]
            named = [value.removeprefix("@") for value in named]  # one host marks a path so
            places += [Path(os.path.normpath(Path(subfolder, value))).as_posix() for value in named]
    return places


def loaded_by_any(sessions: Iterable[Session], subfolder: str) -> list[str]:
    """The places of these sessions and of every host, since any may follow them."""
    names = [name for host in hosts.NAMES for name in hosts.project(host).FILES]
    own = [place for session in sessions for place in loaded_by(session, subfolder)]
    return list(dict.fromkeys([*_in_and_above(subfolder, names), *own]))


def rules_of(sessions: Sequence[Session], subfolder: str) -> list[str]:
    """The places that can deny these sessions something, and the JSON files of their flags."""
    names = [name for session in sessions for name in hosts.project(session.host).RULES]
    named = [place for session in sessions for place in _named_by_flags(session, subfolder)]
    return [
        *_in_and_above(subfolder, names),
        *(place for place in named if place.endswith(".json")),
    ]


def is_in(path: str, places: Iterable[str]) -> bool:
    """Whether it is in one of them, or is a link on the way to one."""
    return any(
        f"{path}/".startswith(f"{place}/") or place.startswith(f"{path}/") for place in places
    )


def paths_in(top: str, places: Iterable[str]) -> list[str]:
    """Links are listed and followed, and git is not asked, so nothing can hide a file."""
    found: dict[str, None] = {}
    for place in places:
        on_the_way = map(PurePosixPath.as_posix, PurePosixPath(place).parents[:-1])
        found |= {path: None for path in on_the_way if os.path.islink(os.path.join(top, path))}
        for count, path in enumerate(_walk(top, place, ())):
            if count > MOST_FILES:
                message = f"{place} has more than {MOST_FILES:,} files, too many to compare."
                raise UserError("too_many_files", message)
            whole = os.path.join(top, path)
            if os.path.islink(whole) or not os.path.isdir(whole):
                found[path] = None
    return list(found)


def fingerprints(top: str, places: Iterable[str]) -> Fingerprints:
    found = {}
    for path in paths_in(top, places):
        whole = os.path.join(top, path)
        link = f"->{os.readlink(whole)}" if os.path.islink(whole) else ""
        if fingerprint := of_content(whole) + link:
            found[encodable(path)] = encodable(fingerprint)
    return found


def contents(top: str, places: Iterable[str]) -> Fingerprints:
    """Those that copies of the files would have."""
    wholes = {path: os.path.join(top, path) for path in paths_in(top, places)}
    return {path: of_content(whole) for path, whole in wholes.items() if os.path.isfile(whole)}


def of_content(file: str) -> str:
    """Empty for what loads nothing, such as the empty files that a sandbox leaves behind."""
    import hashlib  # it loads OpenSSL, which a daemon that only waits can do without

    if not os.path.exists(file) or os.path.isdir(file):
        return ""
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_READ:
        return f"unread {status.st_size} {status.st_ctime_ns}"
    with open(file, "rb") as stream:
        start = stream.read(_READ_AT_ONCE)
        for host in hosts.NAMES:
            start = hosts.project(host).essence(os.path.basename(file), start)
        digest = hashlib.blake2b(start, digest_size=16)
        while more := stream.read(_READ_AT_ONCE):
            digest.update(more)
    return digest.hexdigest() if start else ""


def _flags(session: Session) -> list[str]:
    return (session.launch or {}).get("flags", [])


def _in_and_above(subfolder: str, names: Iterable[str]) -> list[str]:
    folder = PurePosixPath(Path(subfolder).as_posix())
    return [(above / name).as_posix() for name in names for above in (folder, *folder.parents)]


def _walk(top: str, path: str, above: tuple[str, ...]) -> Iterator[str]:
    """`above` has the real paths of the folders that lead here, so that a loop of links ends."""
    whole = os.path.join(top, path)
    if not os.path.lexists(whole):
        return
    yield path
    real = os.path.realpath(whole)
    if os.path.isdir(whole) and real not in above:
        for name in sorted(os.listdir(whole)):
            if name != "__pycache__":  # which running a hook of the user's would change
                yield from _walk(top, f"{path}/{name}", (*above, real))
