"""The commands that another machine's sentences suggest. Typed here, they would act on this one."""

import re

# The verbs, so that "wakeline is disabled" is not taken for a command.
VERBS = (
    *("attach", "cancel", "config", "disable", "doctor", "enable", "explain", "history"),
    *("install-service", "logs", "notify", "now", "reply", "report", "schedule", "send"),
    *("sessions", "setup", "start", "status", "supervise", "task", "top", "trust-hooks"),
    *("update", "usage", "wait"),
)
_COMMAND = re.compile(rf"(?<![\w/.-])wakeline (?=(?:{'|'.join(VERBS)})(?![\w-]))")


def aimed_at(machine: str, sentence: str) -> str:
    return _COMMAND.sub(f"wakeline --on {machine} ", sentence)


def are_in(text: str) -> bool:
    return bool(_COMMAND.search(text))
