"""What a bug report may show of a Copilot CLI session's record."""

from collections.abc import Iterable

from wakeline.core.model import Json, Session
from wakeline.hosts import api
from wakeline.hosts.copilot import record_file
from wakeline.hosts.kit import captures, install_advice

_FIELDS = (
    *("copilotVersion", "selectedModel", "newModel", "model", "reasoningEffort"),
    *("newMode", "mode", "allowAllPermissionMode", "delivery", "outcome"),
    *("errorType", "errorCode", "statusCode", "infoType", "warningType", "shutdownType"),
    *("hookType", "usage.finishReason", "usage.interactionType", "usage.isByok"),
)
# Other rows have a `message` or a `reason` too, in a model's or a user's words.
_ERROR_TEXTS = {
    "session.error": ("data.message",),
    "abort": ("data.reason",),
    "hook.start": ("data.input.error.message",),
}
_CONVERSATION = (
    *("user.message", "assistant.message", "assistant.reasoning"),
    *("tool.execution_start", "tool.execution_complete"),
)


class CopilotCapture(api.Capture):
    KEPT = ("timestamp", "type", *(f"data.{name}" for name in _FIELDS))

    def version(self, session: Session) -> str:
        starts = (row for row in self.rows(session) if row.get("type") == "session.start")
        return str(install_advice.value(next(starts, None), "data", "copilotVersion") or "")

    def rows(self, session: Session) -> Iterable[Json]:
        with open(record_file(session.home, session.id), "rb") as file:
            yield from captures.json_lines(file)

    def error_texts(self, row: Json) -> Iterable[str]:
        return _ERROR_TEXTS.get(str(row.get("type")), ())

    def conversation(self, row: Json) -> object:
        if row.get("type") not in _CONVERSATION or not isinstance(row.get("data"), dict):
            return None
        return [row["data"].get(name) for name in ("content", "arguments", "result")]


ROLE = CopilotCapture()
