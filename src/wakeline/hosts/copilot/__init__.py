"""The GitHub Copilot CLI adapter."""

from __future__ import annotations

import os

from wakeline.hosts.api import HostInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

NAME = "copilot"
ENV_PREFIXES = ("COPILOT_", "GITHUB_COPILOT_", "GH_HOST", "USE_BUILTIN_RIPGREP", "USE_TGREP")
SESSION_VARIABLE = "COPILOT_AGENT_SESSION_ID"  # which its shells and MCP servers get
PID_VARIABLE = "COPILOT_LOADER_PID"  # and its hooks too
RECORDS_FOLDER = "session-state"  # in the home


def default_home(env: Mapping[str, str]) -> str:
    user = env.get("HOME") or os.path.expanduser("~")
    return os.path.realpath(env.get("COPILOT_HOME") or os.path.join(user, ".copilot"))


def record_file(home: str, session_id: str) -> str:
    """Where a session's record is. It appears with the first prompt."""
    return os.path.join(home, RECORDS_FOLDER, session_id, "events.jsonl")


INFO = HostInfo(
    NAME,
    "Copilot CLI",
    ENV_PREFIXES,
    default_home,
    stop_key="Esc twice",
    hook_variable="COPILOT_PROJECT_DIR",
)
