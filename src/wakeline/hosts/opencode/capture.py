"""What a bug report may show of a session in OpenCode's database."""

import json
from collections.abc import Iterable, Iterator

from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.opencode import NAME, database
from wakeline.ipc.outbox import Outbox
from wakeline.system import files

_MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY 2, 1"
_PARTS = "SELECT data FROM part WHERE message_id = ? AND json_valid(data) ORDER BY id"


class OpenCodeCapture(api.Capture):
    KEPT = (
        *("created", "data.role", "data.time.*", "data.finish", "data.modelID"),
        *("data.error.name", "data.error.data.statusCode"),
        "data.error.data.responseHeaders.retry-after",
        "data.error.data.responseHeaders.retry-after-ms",
        *("parts.type", "parts.time.*", "parts.state.status"),
        *("marks.*.at", "marks.retry.next", "marks.retry.attempt"),
    )

    def version(self, session: Session) -> str:
        with database.opened(session.record) as db:
            found = db.execute("SELECT * FROM session WHERE id = ?", (session.id,))
            names = [column[0] for column in found.description]
            return str(dict(zip(names, found.fetchone() or (), strict=False)).get("version", ""))

    def rows(self, session: Session) -> Iterator[Json]:
        """Each message with its parts, and last what the plugin has noted of its status."""
        with database.opened(session.record) as db:
            for message_id, created, text in db.execute(_MESSAGES, (session.id,)):
                parts = [_parsed(part) for (part,) in db.execute(_PARTS, (message_id,))]
                yield {"created": created, "data": _parsed(text), "parts": parts}
        yield {"marks": files.read_json(Outbox(NAME, session.home, session.id).path("marks")) or {}}

    def error_texts(self, row: Json) -> Iterable[str]:
        return ["data.error.data.message", "data.error.data.responseBody", "marks.retry.message"]

    def conversation(self, row: Json) -> object:
        return row.get("parts")


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None


ROLE = OpenCodeCapture()
