"""What Copilot CLI's errors mean.

With a GitHub account an error has a code, and its words have the reset. With the user's own
provider it has no code, and the provider's `retry-after` is only in the process log.
"""

import re
from typing import NamedTuple

from wakeline.core.events import Failure, FailureKind
from wakeline.core.model import Json, Session
from wakeline.core.reading import MAX_CHARACTERS, THROTTLE, read_as_limit
from wakeline.hosts.copilot import process_log
from wakeline.hosts.kit import failures, records

FROM_LOG = "exact time from Copilot's log"
CUT_SHORT = Failure("transient", "the model's answer was cut off at its output limit")
OUT_OF_SESSION_CREDITS = Failure("other", "the session has used the AI credits that it was allowed")
# By a row's `errorType`, for when its words and its status say nothing.
_KINDS: dict[str, FailureKind] = {
    "authentication": "sign_in",
    "quota": "blocked",
    "context_limit": "context",
    "rate_limit": "outage",
}
# An account's five-hour and weekly limits. Its other rate limits may be over in seconds.
_WINDOWS = ("user_global_rate_limited", "user_weekly_rate_limited")
_ON_ONE_MODEL = "user_model_rate_limited"
_ON_ONE_SESSION = "session_quota_exceeded"  # so it must not hold the account's other sessions
_STATUS_LINE = re.compile(r'"?4\d\d [A-Za-z ]+"?')  # what stands for a body that is not JSON


class Request(NamedTuple):
    """What earlier rows say of the request that failed."""

    made_at: float
    provider_said: str  # the provider's own error, as JSON


def of_error(error: Json, at: float, session: Session, request: Request) -> Failure:
    """The `data` of a `session.error` row."""
    words = records.string(error["message"][:MAX_CHARACTERS])
    status = int(error.get("statusCode") or 0)
    code = str(error.get("errorCode") or "").partition(":")[0]  # a plan's name may follow
    usual = _KINDS.get(error.get("errorType", ""), "context" if status == 413 else "other")
    if _STATUS_LINE.fullmatch(request.provider_said) and status not in (401, 429):
        # Copilot's own words then only guess, at an unknown model or a wrong key.
        bare = failures.from_text(request.provider_said.strip('"'), at, session, status)
        return failures.not_from_the_service(bare, status)
    said = failures.from_text(words, at, session, status, usual)
    if request.provider_said:
        fuller = failures.from_text(f"{words} {request.provider_said}", at, session, status, usual)
        said = fuller._replace(message=said.message)
    if code == _ON_ONE_SESSION:
        return failures.as_kind(said, "other")
    if code in _WINDOWS:
        reading = read_as_limit(words, at, failures.zone_of(session))
        said = said._replace(source=failures.FROM_MESSAGE, **reading._asdict())
    elif usual == "blocked" and said.reset_at is None:
        said = failures.as_kind(said, "blocked")
    if said.kind == "limit" or (status == 429 and said.kind == "outage"):
        stated = process_log.retry_at(session, status, request.made_at, at)
        if stated and (stated - at >= THROTTLE or (said.kind == "limit" and not said.reset_at)):
            said = said._replace(kind="limit", reset_at=stated, source=FROM_LOG, slack=0)
    # A gateway to GitHub's models passes the code on.
    if _ON_ONE_MODEL in f"{code} {request.provider_said}" and said.kind == "limit":
        return said._replace(model=session.model)
    return said
