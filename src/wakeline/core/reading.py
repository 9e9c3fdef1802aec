"""What an error message means: whether waiting helps, and until when."""

import re
from datetime import tzinfo
from typing import Literal, NamedTuple

from wakeline.core.resets import Reset, find_reset
from wakeline.core.text import plain

MAX_CHARACTERS = 16_000  # the rest of a message is not read
THROTTLE = 120  # a wait of fewer seconds is a throttle, unless a usage window is named
JUST_PAST = 600  # how long after its reset a window of hours may still be refusing

Kind = Literal["limit", "blocked", "transient", "context", "other"]


class Reading(NamedTuple):
    kind: Kind
    reset_at: float | None = None  # only of a limit
    slack: float = 0.0  # how much later the true reset may be, because the text cuts it short


def _any_of(*forms: str) -> re.Pattern[str]:
    """Forms are matched against lower-case words, where `snake_case` and `camelCase` are split."""
    return re.compile("|".join(forms))


_NEAR = r"[^.·∙]{0,40}?"
_PERIOD = r"(?:\d{1,3}[- ]?(?:hour|h|day)|hourly|daily|weekly|monthly|session)"
_SPENT = r"\b(?:reached|exceeded|exhausted|hit|used up)\b"
_STATUS = r"(?:^\W{0,4}|(?:error|status|code|http|rejected|failed)\W{1,6})"

_NOT_REFUSED = _any_of(
    r"status\W{1,5}allowed",
    r"now using (?:your )?(?:extra usage|usage|overage)|limit reached\W{1,4}now using",
    r"\bfast (?:mode disabled|limit reached)",
)
_WARNING = _any_of(
    r"\d ?% (?:of|left|used|remaining)",
    r"approaching|close to your|nearing|running low|limit has (?:been )?reset",
)
_SIGN_IN = _any_of(
    r"run /login|not (?:logged|signed) in|(?:log|sign)(?:ging|ing)?[ -]?in again|re-?authenticate",
    r"failed to authenticate|authentication (?:error|failed|required)|unauthori[sz]ed",
    r"unauthenticated|invalid grant|token refresh failed|could not be refreshed|login expired",
    r"(?:invalid|incorrect|missing|no) (?:x-)?(?:api[ -]key|bearer|credentials|authentication)",
    r"(?:api key|oauth token|(?:access|auth|authentication|refresh) token|token is|credentials)"
    rf"{_NEAR}(?:expired|revoked|invalid|missing|not valid)|token expired",
    rf"(?:account|organization|workspace){_NEAR}(?:disabled|suspended|deactivated|not have access)",
)
_CONTEXT = _any_of(
    r"(?:prompt|input|conversation|request|request entity|payload) (?:is )?too (?:long|large|big)",
    rf"context (?:window|length|limit|size){_NEAR}(?:exceed|reached|full|is only)",
    rf"(?:exceed|out of room|(?:longer|greater) than|reached its){_NEAR}context",
    r"maximum (?:context|prompt|allowed input) length|context overflow|configured context size",
    r"token count.{0,40}exceeds|exceeded model token limit|more than max tokens allowed",
    r"reduce the length of the messages|too large to compact|max prompt tokens exceeded",
    r"too many (?:input )?tokens(?!,? (?:please wait|per))|range of input length",
    r"(?:^\W{0,4}|the |: )token limit exceeded",
)
_MONEY = _any_of(
    r"(?:credit|account) balance|insufficient (?:account )?(?:balance|credit|fund|quota)",
    r"out of (?:extra |usage |ai )?(?:credits|usage)|credits (?:depleted|exhausted)",
    r"credits are depleted|requires more credits|no (?:quota|credits|payment method)",
    r"(?:spend|spending|budget|credit|billing|hard) (?:cap|limit)|budget (?:exceeded|exhausted)",
    r"plan and billing|payment required|billing error|limit is set to \$0|add funds",
    r"contact (?:an|your) admin|disabled by your admin|increase your limits to continue",
    r"usage not included|(?:seat type|plan) does(?:n't| not) include|plan, upgrade to",
    r"(?:extra usage|usage credits) (?:is |are )?required|subscription (?:has )?expired|余额不足",
)
_WINDOW = _any_of(
    rf"(?:usage|{_PERIOD}|free|plan)(?: (?:rate|usage|token|request))? (?:limit|quota)s?"
    rf"{_NEAR}{_SPENT}",
    rf"{_SPENT}{_NEAR}(?:usage|{_PERIOD})\b.{{0,40}}?(?:limit|quota|allowance)",
    r"(?:hit|reached) your (?:(?!rate |retry )[\w.'-]{1,30} ){0,4}limit",
    r"usage (?:is )?(?:exceeded|exhausted)|usage limit error|(?:^\W{0,4}|: )limit reached",
    r"limit reached\W{1,4}resets|使用上限",
    r"rate limit info\W{1,6}status\W{1,5}rejected",
)
_DAILY = _any_of(r"per[ -]day|daily (?:quota|limit)")
_QUOTA = _any_of(
    rf"quota{_NEAR}(?:{_SPENT}|used)|{_SPENT}{_NEAR}quota|exhausted your capacity",
    r"limit (?:will )?resets?\b|premium requests? (?:allowance|limit)",
)
_THROTTLED = _any_of(
    r"rate[ -]?limit|too many (?:requests|tokens)|throttl|resource (?:has been )?exhausted",
    rf"{_STATUS}429\b|limiting requests|cooling down|exceeded your (?:\w{{1,20}} )?token usage",
)
_PER_MINUTE = _any_of(r"per[ -](?:min|second)|\b[rt]pm\b|concurren")
_DENIED = _any_of(rf"{_STATUS}40[123]\b")
_OUTAGE = _any_of(
    r"overload|at capacity|no capacity|capacity (?:is )?(?:unavailable|exhausted)|too hot",
    r"high (?:demand|load|traffic)|server(?:s are| is)? busy|server(?:-side)? (?:had an )?error",
    r"(?:service|temporarily|currently) unavailable|bad gateway|internal error|upstream connect",
    rf"{_STATUS}(?:408|5\d\d)\b|error occurred while processing|slow down|deadline exceeded",
    r"(?:stream|connection|socket|response) (?:was |has )?(?:disconnected|closed|error|failed|lost"
    r"|reset|refused|dropped|ended|stalled|interrupted|hang up|limit)",
    r"timed out|(?:idle|gateway|request|connect|headers|body) time-?out|timeout error",
    r"(?:unable to|cannot|could not|can't) (?:connect|reach)|network error|fetch failed",
    r"error (?:sending request|decoding response|while reading the server response)|reconnecting",
    r"\b(?:econn[a-z]{1,9}|etimedout|enotfound|eai again|epipe)\b|error: terminated|mid-response",
)


def read_message(text: str, at: float, tz: tzinfo) -> Reading:
    """Read an error that was written at `at`, on a machine in the zone `tz`. Never raises."""
    line = _clean(text[:MAX_CHARACTERS])
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", line).lower().replace("not your usage limit", "")
    if _NOT_REFUSED.search(words):
        return Reading("other")
    reset = find_reset(line, at, tz)
    if reset is None or not _ends_a_limit(reset, words, at):
        return Reading(_kind(words, hurried=reset is not None and reset.form != "countdown"))
    # A window of a few hours cannot end tomorrow at a clock time that has only just gone by.
    if 0 < at + 86400 - reset.at <= JUST_PAST and re.search(r"(?:session|5-hour) limit", words):
        return Reading("limit", reset.at - 86400, reset.slack)
    return Reading("limit", reset.at, reset.slack)


def _clean(text: str) -> str:
    """One line, without JSON escapes, colours, boxes and links."""
    text = plain(re.sub(r"\\+(?:u([0-9a-fA-F]{4})|([nrt])|)", _unescape, text))
    text = re.sub(r"[\u2500-\u259f]|https?://[^\s\"')]*", " ", text)
    text = re.sub(r"[\u200b-\u200f\ufeff*`]", "", text)
    return " ".join(text.replace("’", "'").replace("−", "-").split())


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " " if escape[2] else ""


def _ends_a_limit(reset: Reset, words: str, at: float) -> bool:
    """Whether the time is a limit's end, rather than a short pause or part of a warning."""
    brief = reset.at - at < THROTTLE
    if reset.form == "countdown" and (brief or _MONEY.search(words)):
        return False
    if _WINDOW.search(words):
        return True
    if _WARNING.search(words) or (brief and reset.form == "wait"):
        return False
    return any(form.search(words) for form in (_MONEY, _QUOTA, _THROTTLED))


def _kind(words: str, hurried: bool) -> Kind:
    """The kind of a message with no reset. `hurried`: it names a time, too soon to be one."""
    window, throttled = _WINDOW.search(words), _THROTTLED.search(words)
    spent = throttled or _QUOTA.search(words)
    if _SIGN_IN.search(words):
        return "blocked"
    if _CONTEXT.search(words) and not _PER_MINUTE.search(words):
        return "context"
    if _WARNING.search(words) and not window and not _OUTAGE.search(words):
        return "other"
    if spent and _DAILY.search(words):
        return "limit"
    if spent and not window and (hurried or _PER_MINUTE.search(words)):
        return "transient"
    if _MONEY.search(words):
        return "limit" if re.search(r"\bresets\b", words) else "blocked"
    if window:
        return "limit"
    if _DENIED.search(words):
        return "blocked"
    if _QUOTA.search(words) and "check quota" not in words:
        return "limit"
    return "transient" if throttled or _OUTAGE.search(words) else "other"
