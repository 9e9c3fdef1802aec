"""Which new files are not committed, and why."""

import os
import re
import stat
from collections.abc import Collection, Mapping, Sequence

HUGE = 10_000_000  # bytes
TOO_MANY = 1000  # new files in one commit
NESTED = "a repository of its own"

_SECRET_NAME = re.compile(
    r"\.env(\..*)?|.*\.env|\.envrc|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.*\.(pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate)"
    r"|\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt))?|service[-_]account.*\.json"
)
_EXAMPLE = re.compile(r"\.(example|sample|template|dist)\b")
_SECRET_TEXT = re.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n)+[\w+/]|_authToken=\w"
)
_READ = 65536  # bytes of each file


def left_out(
    top: str, new: Sequence[str], tracked: Collection[str], filters: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The `new` paths that may be committed, and the reason for each file or folder that not."""
    kept, reasons = _without_crowds(new, tracked)
    for path in kept:
        if reason := _reason(top, path, filters.get(path, "")):
            reasons[path] = reason
    return [path for path in kept if path not in reasons], reasons


def _without_crowds(
    new: Sequence[str], tracked: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """The fullest new folders go first, so that the work beside them is still committed."""
    if len(new) < TOO_MANY:
        return list(new), {}
    known = {folder for path in tracked for folder in _folders_of(path)}
    groups: dict[str, list[str]] = {}
    for path in new:
        folders = _folders_of(path) or ["./"]
        first_new = next((folder for folder in folders if folder not in known), folders[-1])
        groups.setdefault(first_new, []).append(path)
    kept: list[str] = []
    reasons = {}
    for folder, paths in sorted(groups.items(), key=lambda group: len(group[1])):
        if len(kept) + len(paths) < TOO_MANY:
            kept += paths
        else:
            reasons[folder] = f"{len(paths):,} new files"
    return kept, reasons


def _folders_of(path: str) -> list[str]:
    """Outermost first, each with its slash."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def _reason(top: str, path: str, filter_name: str) -> str:
    if path.endswith("/"):  # as git lists one
        return NESTED
    status = os.lstat(os.path.join(top, path))
    if not stat.S_ISREG(status.st_mode):
        return ""
    name = path.rpartition("/")[2].lower()
    if _SECRET_NAME.fullmatch(name) and not _EXAMPLE.search(name):
        return "looks like a secret"
    if status.st_size > HUGE and filter_name != "lfs":
        return f"{status.st_size / 1e6:,.0f} MB"
    with open(os.path.join(top, path), "rb") as file:
        return "looks like a secret" if _SECRET_TEXT.search(file.read(_READ)) else ""
