"""Whose MCP call this is, in Codex."""

from __future__ import annotations

import os

from wakeline.hosts import api
from wakeline.hosts.codex import default_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wakeline.core.model import Json


class CodexCalls(api.Calls):
    SHOWS_SKILL = False  # some models get only its name
    # At its exit Codex gives the group two seconds to empty, and never sees that happen, since it
    # collects the ended server only afterwards. If the group is empty, it kills the server at once.
    WAITS_FOR_SERVER_GROUP = True

    def owner(self, added: Json, meta: Json) -> tuple[str, str, bool] | None:
        thread, turn = meta.get("threadId"), meta.get("x-codex-turn-metadata")
        turn = turn if isinstance(turn, dict) else {}
        root = meta.get("sessionId") or turn.get("session_id") or thread
        if not thread or not isinstance(thread, str) or not isinstance(root, str):
            return None
        return (
            default_home(os.environ),
            root,
            root != thread or turn.get("thread_source") == "subagent",
        )


ROLE = CodexCalls()
