"""The host adapters. `api.py` says what each one provides."""

from wakeline.hosts.api import (  # noqa: I001
    NAMES, actor, calls, capture, hooks, info, installer, launcher, observer, plugin, project,
    shell, summariser,
)  # fmt: skip

__all__ = ["NAMES", "actor", "calls", "capture", "hooks", "info", "installer", "launcher"]
__all__ += ["observer", "plugin", "project", "shell", "summariser"]
