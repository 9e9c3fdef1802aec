"""Noticing that wakeline was upgraded or removed under a running process."""

from __future__ import annotations

import os

import wakeline


def _stamp() -> tuple[int, int] | None:
    try:
        status = os.stat(wakeline.__file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


_LOADED = _stamp()


def changed() -> bool:
    return _stamp() != _LOADED


def present() -> bool:
    return _stamp() is not None
