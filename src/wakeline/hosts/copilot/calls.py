"""Whose MCP call this is, in Copilot CLI. Each session has a server of its own.

Its subagents use that server too: see `callers.py`.
"""

from __future__ import annotations

import os

from wakeline.hosts import api
from wakeline.hosts.copilot import SESSION_VARIABLE, default_home, registry
from wakeline.system import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wakeline.core.model import Json


class CopilotCalls(api.Calls):
    def has_started_this_server(self) -> bool:
        """It loads the plugins of other hosts. Another agent in its shell has the variable too."""
        parent = processes.describe(os.getppid()) if SESSION_VARIABLE in os.environ else None
        return parent is not None and registry.is_copilot(parent[0], parent[1])

    def on_start(self) -> None:
        session_id = os.environ.get(SESSION_VARIABLE, "")
        if session_id.replace("-", "").isalnum():
            registry.enrol(default_home(os.environ), session_id, registry.own_copilot())

    def owner(self, added: Json, meta: Json) -> tuple[str, str, bool] | None:
        from wakeline.hosts.copilot import callers

        home, session_id = default_home(os.environ), os.environ.get(SESSION_VARIABLE)
        return (home, session_id, callers.is_subagent(home, session_id)) if session_id else None


ROLE = CopilotCalls()
