"""The host adapters. `protocols` says what each one provides.

An adapter is a package with one module for each role, loaded only when that role is needed.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAMES = ("codex", "claude", "opencode")


def load(host: str, role: str = "") -> Any:
    """A host's module for `role`, or with no role its package."""
    if host not in NAMES:
        raise LookupError(f"unknown host {host!r}")
    name = f"{__name__}.{host}.{role}".rstrip(".")
    __import__(name)
    return sys.modules[name]
