"""What an error message means: whether waiting helps, and until when.

Clear words outrank the HTTP status, since gateways send limits as 403 and an empty balance as 500.
"""

import html
import re
from collections.abc import Iterator
from datetime import timedelta, timezone, tzinfo
from http import HTTPStatus
from typing import NamedTuple

from wakeline.core.events import FailureKind
from wakeline.core.resets import Reset, find_reset
from wakeline.core.text import plain

MAX_CHARACTERS = 16_000  # the rest of a message is not read
THROTTLE = 120  # a wait of fewer seconds is a throttle, unless a usage window is named
JUST_PAST = 600  # how long after its reset a window of hours may still be refusing
CHINA = timezone(timedelta(hours=8))


class Reading(NamedTuple):
    kind: FailureKind
    reset_at: float | None = None  # only of a limit
    slack: float = 0.0  # how much later the true reset may be, because the text cuts it short
    bare: bool = False  # an outage only by its look: a 4xx with no word from the model's service


class _AnyOf:
    """Forms are matched against lower-case words, where `snake_case` and `camelCase` are split.

    They are compiled at their first use: most daemons never read an error.
    """

    def __init__(self, *forms: str) -> None:
        self._pattern = "|".join(forms)

    def search(self, words: str) -> re.Match[str] | None:
        return re.search(self._pattern, words)

    def finditer(self, words: str) -> Iterator[re.Match[str]]:
        return re.finditer(self._pattern, words)

    def sub(self, replacement: str, words: str) -> str:
        return re.sub(self._pattern, replacement, words)


_NEAR = r"(?:[^.·∙]|\.(?=\w)){0,40}?"  # in the same sentence
_PERIOD = r"(?:\d{1,3}[- ]?(?:hour|h|day)|hourly|daily|weekly|monthly|session)"
_SPENT = r"\b(?:reached|exceeded|exhausted|hit|used up)\b"
_STATUS = r"(?:^\W{0,4}|(?:error|status|code|http|rejected|failed)\W{1,6})"

_NOT_REFUSED = _AnyOf(
    r"status\W{1,5}allowed",
    r"now using (?:your )?(?:extra usage|usage|overage)|limit reached\W{1,4}now using",
    r"\bfast (?:mode disabled|limit reached)",
)
_WARNING = _AnyOf(
    r"\d ?% (?:of|left|used|remaining)",
    r"approaching|close to your|nearing|running low|limit has (?:been )?reset",
)
# What to do about an error is weaker evidence than its cause, since it may be added to any.
_ASKS_FOR_LOGIN = _AnyOf(
    r"not (?:logged|signed) in|(?:log|sign)(?:ging|ing)?[ -]?in again|re-?auth(?:enticate)?\b"
)
_ASKS_FOR_MONEY = _AnyOf(
    r"plan and billing|add funds|\brecharge\b|increase your limits to continue",
    r"(?:check|review) your (?:credit|account) balance",
)
_FOR_NOW = _AnyOf(r"temporarily (?:unavailable|down)|overload|high demand|maintenance")
_RENEWAL = _AnyOf(
    r"(?:failed to|unable to|could not|error) (?:refresh|renew)(?:ing)? (?:\w{1,10} ){0,3}"
    r"(?:token|credentials)",
    r"(?:token|auth|credentials?) (?:refresh|renewal) (?:request )?(?:failed|error|timed out)",
    r"(?:token|credentials|login|session) could not be (?:refreshed|renewed)",
)
_RENEWAL_REFUSED = _AnyOf(r"invalid grant|revoked|already used|refresh token (?:has )?expired")
_SIGN_IN = _AnyOf(
    r"invalid grant|login expired",
    r"(?:invalid|incorrect|wrong|bad|missing|no) (?:x-)?"
    r"(?:api[ -]?key|access token|bearer|credentials|authentication)",
    r"(?:api[ -]?key|(?:access|o?auth|authentication|bearer|refresh|security|session) token"
    rf"|token is|token may be|credentials?){_NEAR}"
    r"(?:expired|revoked|invalid|incorrect|missing|not valid)",
    r"token (?:has )?expired|expired token|\bsso (?:session|login|token)|\b(?:aws|az|auth) login",
    rf"(?:could not|unable to|failed to) (?:load|locate|resolve){_NEAR}credentials",
    r"invalid (?:token|key)\b(?! [a-z])|\bkey (?:is invalid|is not valid|was reported as leaked)",
    r"无效的?令牌|令牌(?:已过期|无效)|身份验证失败",
    rf"(?:account|organization|workspace){_NEAR}(?:disabled|suspended|deactivated|not have access)",
)
# A gateway's trouble with its own logins, which no sign-in of the user's would mend.
_GATEWAYS_LOGIN = _AnyOf(rf"upstream{_NEAR}invalid (?:token|key)|no (?:auth|credentials) available")
_CONTEXT = _AnyOf(
    r"(?:prompt|input|conversation|request|request entity|payload) (?:is )?too (?:long|large|big)",
    rf"context (?:window|length|limit|size){_NEAR}(?:exceed|reached|full|is only)",
    rf"(?:exceed|out of room|(?:longer|greater) than|reached its){_NEAR}context",
    r"maximum (?:context|prompt|allowed input) length|context overflow|configured context size",
    r"token count.{0,40}exceeds|exceeded model token limit|more than max tokens allowed",
    r"reduce the length of the messages|too large to compact|max prompt tokens exceeded",
    r"too many (?:input )?tokens(?!,? (?:please wait|per))|range of input length",
    r"(?:^\W{0,4}|the |: )token limit exceeded",
)
_MONEY = _AnyOf(
    r"(?:credit|account) balance|insufficient (?:account )?(?:balance|credit|fund|quota)",
    r"out of (?:extra |usage |ai )?(?:credits|usage)|credits (?:depleted|exhausted)",
    r"out of (?:your |included |ai ){1,3}credits|additional usage limit",
    r"credits are depleted|requires more credits|no (?:quota|credits|payment method)",
    r"(?:spend|spending|credit|billing) (?:hard )?(?:cap|limit)|exceeded budget",
    r"(?:budget|hard) (?:cap|limit)(?! must| of \d+(?![\d.]| ?usd))",
    r"budget (?:has been |is )?(?:exceeded|exhausted)|key limit exceeded \(total",
    r"(?:balance|credits?) (?:is |are )?(?:too low|insufficient|not enough)|arrear|overdue",
    r"(?:not enough|used (?:all|up) (?:\w{1,10} ){0,3}) ?(?:credits|balance|funds)|余额不足|欠费",
    r"(?:balance|credits|funds) (?:is |are |has been |have been )?(?:used up|exhausted|depleted)",
    r"billing error|limit is set to \$0|(?<!temporarily )disabled by your admin",
    r"limit reached\W{1,4}contact an admin to keep working",  # one host's spend cap
    r"usage not included|(?:seat type|plan) does(?:n't| not) include|plan, upgrade to",
    r"(?:extra usage|usage credits) (?:is |are )?required",
    r"(?:subscription|plan|package|trial) (?:has )?expired|额度(?:不足|已用尽)|套餐已到期",
)
_WINDOW = _AnyOf(
    rf"(?:usage|{_PERIOD}|free|plan)(?: (?:rate|usage|token|request))? (?:limit|quota)s?"
    rf"{_NEAR}{_SPENT}",
    rf"{_SPENT}{_NEAR}(?:usage|{_PERIOD})\b.{{0,40}}?(?:limit|quota|allowance)",
    r"(?:hit|reached) your (?:(?!rate |retry )[\w.'-]{1,30} ){0,4}limit",
    r"(?:account|organization|workspace|project|team) has (?:hit|reached) its limit",
    r"usage (?:is )?(?:exceeded|exhausted)|usage limit error|(?:^\W{0,4}|: )limit reached",
    r"limit reached\W{1,4}resets|使用上限",
    r"rate limit info\W{1,6}status\W{1,5}rejected",
)
_USED_UP = _AnyOf(
    r"\b(?:used|spent|consumed) (?:up|all|your (?:entire|full|whole))\b",
    r"exhausted|depleted|maxed out|(?:fully|been|is|are) (?:spent|consumed)|fully used",
    r"\bno (?:\w{1,12} ){1,3}(?:left|remaining)|\b(?:run|ran|are|'re) out\b|用完|用尽|耗尽",
    rf"(?:used|consumed|reached|at) 100(?:\.0+)? ?%|\b100(?:\.0+)? ?%{_NEAR}(?:used|consumed)",
    rf"(?<![\d.])0(?:\.0+)? ?%{_NEAR}(?:left|remaining)",
)
_ALLOWANCE = _AnyOf(
    r"allowance|allocation|allotment|quota|\busage\b|额度|次数",
    rf"(?:your|free|included|premium|{_PERIOD}) (?:messages|requests|tokens|prompts)",
    r"(?:messages|requests|tokens|prompts) (?:left |remaining )?(?:for )?(?:today|this)",
)
_NO_ALLOWANCE = _AnyOf(
    r"(?:resource|retries|attempts|pool) (?:has been |is )?exhausted|out of (?:memory|time|range)"
)
_COMES_BACK = _AnyOf(
    r"\b(?:resets|renews|refills|replenishes)\b",
    r"\b(?:will|they) (?:be )?(?:reset|renew|refill|replenish)",
)
_DAILY = _AnyOf(r"per[ -]day|daily (?:quota|limit)")
_QUOTA = _AnyOf(
    rf"quota{_NEAR}(?:{_SPENT}|used)|{_SPENT}{_NEAR}quota|exhausted your capacity",
    r"limit (?:will |to )?resets?\b|premium requests? (?:allowance|limit)",
)
_THROTTLED = _AnyOf(
    r"rate[ -]?limit|too many (?:requests|tokens)|throttl|resource (?:has been )?exhausted",
    rf"{_STATUS}429\b|limiting requests|cooling down|exceeded your (?:\w{{1,20}} )?token usage",
)
_PER_MINUTE = _AnyOf(r"per[ -](?:min|second)|\b[rt]pm\b|concurren")
# These say no more than their status does, and hosts add them to whatever came with it.
_UNAUTHORIZED = _AnyOf(
    rf"{_STATUS}401\b|unauthori[sz]ed|unauthenticated|authentication (?:error|fail|required)",
    r"(?:run /login|failed to authenticate)(?!\W{1,5}api error\W{1,3}403)",
)
_UNPAID = _AnyOf(rf"{_STATUS}402\b|payment required")
_FORBIDDEN = _AnyOf(rf"{_STATUS}403\b")
_OUTAGE = _AnyOf(
    r"overload|at capacity|no capacity|capacity (?:is )?(?:unavailable|exhausted)|too hot",
    r"high (?:demand|load|traffic)|server(?:s are| is)? busy|server(?:-side)? (?:had an )?error",
    r"(?:service|temporarily|currently) unavailable|bad gateway|internal error|upstream connect",
    rf"{_STATUS}(?:408|5\d\d)\b|error occurred while processing|slow down|deadline exceeded",
    r"no (?:healthy|available) (?:upstream|deployment|channel|provider|account)|负载已饱和|繁忙",
    r"no deployments available|upstream (?:request failed|error)|provider returned error",
    r"(?:connection|socket) (?:was |has )?(?:disconnected|closed|error|failed|lost|reset|refused"
    r"|dropped|ended|interrupted|hang up|limit)",
    r"timed out|(?:gateway|request|connect|headers) time-?out|timeout error",
    r"(?:unable to|cannot|could not|can't) (?:connect|reach)|network error|fetch failed",
    r"error sending request|reconnecting|network is (?:unreachable|down)|dns error|tls handshake",
    r"\b(?:econn[a-z]{1,9}|etimedout|enotfound|e(?:net|host)unreach|eai again|epipe)\b",
)
# An answer began, and could not be used.
_CUT_OFF = _AnyOf(
    r"mid-(?:response|stream)|(?:idle|body) time-?out|sse read timed out|error: terminated",
    r"error (?:decoding response|while reading the server response)",
    r"tool call could not be parsed|malformed (?:tool|function) (?:call|use)",
    r"output token maximum|reason: max output tokens|output length error",
    r"no response was returned|missing finish reason",
    r"(?:empty|malformed|unexpected) response|response (?:was|is) not valid json",
    r"json pars(?:e error|ing failed)|unexpected end of json|unexpected token.{0,40}not valid json",
)
# One host says this of any failed request, so the words after it come first.
_DROPPED = _AnyOf(
    r"(?:stream|response) (?:was |has )?(?:disconnected|closed|error|failed|lost|reset|dropped"
    r"|ended|stalled|interrupted)"
)
# The host took it for a passing error, and has no better word for it.
_GAVE_UP = _AnyOf(r"retried \d+ times|stopped after \d+ attempts|transient (?:api )?error")

_ANY_STATUS = re.compile(rf"{_STATUS}([45]\d\d)\b")
_PAGE = re.compile(r"<(?:!doctype html|html|head|body|title|h1)\b")
_MARKUP = re.compile(r"(?i)<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>")
# Who else may refuse a request, and what only the model's service would speak of.
_ON_THE_WAY = _AnyOf(
    r"proxy|firewall|\b(?:waf|vpn|rbac|acl|ip|squid)\b|tunnel|ngrok|cloud ?(?:flare|front)|zscaler",
    r"(?:network|security|egress|gateway) (?:policy|rule)|(?:web|url|content) filtering",
    r"no route matched|client closed request|sent to https port",
)
_OF_THE_REQUEST = _AnyOf(r"\b(?:model|key|token|prompt|param|tool|input|invalid request)|模型|令牌")
_OF_THE_ACCOUNT = _AnyOf(
    r"account|organi[sz]ation|workspace|project|\b(?:plan|team|user|seat)\b|subscription|licen[sc]e",
    r"permission|scope|credential|authori[sz]|country|region|moderation|flagged|safety|权|账",
    r"(?:content|usage) polic|terms of|authentication required|not have access",
)
# What hosts and web servers put around a status when the service has said nothing.
_TRACES = _AnyOf(r"\b(?:cf-ray|request[ -]id): ?[^\s,]*", r"cannot (?:post|get) /\S*")
_FILLER = (
    "api error unexpected status code http unknown no body empty page detail message type null "
    "exceeded retry limit last request rejected failed to authenticate please run login access "
    "denied default backend route matched nginx the requested url was on this server"
)

# Z.ai and BigModel stamp a reset in China's time, and do not say so.
_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_FROM_CHINA = _AnyOf(
    r"usage limit reached for (?:the past )?\d|(?:week|month)ly limit exhausted|使用上限|限额将在",
    r"(?:\[|(?:code|type)\W{1,4})13[012]\d\b",
)
_COUNTED_WINDOW = _AnyOf(
    r"\b(\d{1,3})[- ]?(h|hours?|days?) (?:rolling |usage |rate ){0,2}(?:limit|quota|window)",
    r"(?:limit|quota) (?:reached|exceeded) for (?:the (?:past|last) )?(\d{1,3}) (hours?|days?)",
    r"(\d{1,3}) ?(小时|天)的?使用上限",
)
_NAMED_WINDOW = _AnyOf(r"(?:daily|weekly|monthly) (?:usage |rate )?(?:limit|quota)\b")
_PERIOD_DAYS = {"daily": 1, "week": 7, "每周": 7, "month": 31, "每月": 31}


def read_message(text: str, at: float, tz: tzinfo, zone_is_known: bool = False) -> Reading:
    """Read an error that was written at `at`, on a machine in the zone `tz`. Never raises.

    With `zone_is_known`, a time that names no zone is in `tz`, whichever service wrote it.
    """
    line = _clean(text)
    whole = _words(line)
    is_page = _is_page(whole)
    if is_page:
        line = _text_of_page(line)
    words = _words(line)
    if _NOT_REFUSED.search(words):
        return Reading("other")
    if _RENEWAL.search(words):
        return Reading("outage" if _renewal_got_no_answer(words) else "sign_in")
    reset = _find_reset(line, words, at, tz, zone_is_known)
    if reset and _ends_a_limit(reset, words, at):
        return _limit_until(reset, words, at)
    if is_page or _FOR_NOW.search(words):
        words = _ASKS_FOR_LOGIN.sub("", words)
    if _FOR_NOW.search(words) and not _QUOTA.search(words):
        words = _ASKS_FOR_MONEY.sub("", words)
    kind = _kind(words, hurried=reset is not None and reset.form != "countdown")
    if is_page and not _has_clear_words(kind, words):
        return _by_status(whole)
    return _by_status(whole) if _has_no_word_from_the_service(kind, words) else Reading(kind)


def read_as_limit(text: str, at: float, tz: tzinfo, zone_is_known: bool = False) -> Reading:
    """The same for an error that is known to be a limit, whatever its words."""
    line = _clean(text)
    words = _words(line)
    reset = _find_reset(line, words, at, tz, zone_is_known)
    if reset is None or (reset.form == "countdown" and reset.at - at < THROTTLE):
        return Reading("limit")
    return _limit_until(reset, words, at)


def names_login(text: str) -> bool:
    """Whether the words themselves, and not just a status, speak of a login or a key."""
    words = _words(_clean(text))
    return any(form.search(words) for form in (_SIGN_IN, _ASKS_FOR_LOGIN, _RENEWAL))


def is_unanswered_renewal(text: str) -> bool:
    """Whether a token's renewal met no network or a server's trouble, and so was not refused."""
    words = _words(_clean(text))
    return bool(_RENEWAL.search(words)) and _renewal_got_no_answer(words)


def unescaped(text: str) -> str:
    """One line, without JSON escapes and colours."""
    text = re.sub(r"\\+(?:u([0-9a-fA-F]{4})|([nrt])|)", _unescape, text[:MAX_CHARACTERS])
    return " ".join(plain(text).replace("’", "'").replace("−", "-").split())


def _clean(text: str) -> str:
    """The same, without boxes and links either."""
    text = re.sub(r"[\u2500-\u259f]|https?://[^\s\"')]*", " ", unescaped(text))
    return " ".join(re.sub(r"[\u200b-\u200f\ufeff*`]", "", text).split())


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " " if escape[2] else ""


def _words(line: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", line).lower().replace("not your usage limit", "")


def _find_reset(line: str, words: str, at: float, tz: tzinfo, zone_is_known: bool) -> Reset | None:
    local = find_reset(line, at, tz)
    if zone_is_known or not (_STAMP.search(line) and _FROM_CHINA.search(words)):
        return local
    in_china = find_reset(line, at, CHINA)
    latest = at + _longest_window(words)
    possible = (r for r in (in_china, local) if r and at - JUST_PAST <= r.at <= latest)
    return next(possible, in_china)  # a gateway may have put it into its user's time


def _longest_window(words: str) -> float:
    """In seconds, of the usage windows that the message names; endless if it names none."""
    lengths = [days * 86400.0 for name, days in _PERIOD_DAYS.items() if name in words]
    for match in _COUNTED_WINDOW.finditer(words):
        number, unit = filter(None, match.groups())
        lengths.append(int(number) * (86400 if unit[0] in "d天" else 3600))
    is_named = _COUNTED_WINDOW.search(words) or _NAMED_WINDOW.search(words)
    return (max(lengths) if is_named else 0) or float("inf")


def _limit_until(reset: Reset, words: str, at: float) -> Reading:
    # A window of a few hours cannot end tomorrow at a clock time that has only just gone by.
    if 0 < at + 86400 - reset.at <= JUST_PAST and re.search(r"(?:session|5-hour) limit", words):
        return Reading("limit", reset.at - 86400, reset.slack)
    is_clock_time = reset.form == "time" and reset.slack > 0  # so its zone may be misjudged
    latest = at + _longest_window(words)
    if is_clock_time and reset.at > latest:
        return Reading("limit", latest)
    return Reading("limit", reset.at, reset.slack)


def _ends_a_limit(reset: Reset, words: str, at: float) -> bool:
    """Whether the time is a limit's end, rather than a short pause or part of a warning."""
    brief = reset.at - at < THROTTLE
    unpaid = _is_about_money(words) or _UNPAID.search(words)
    if reset.form == "countdown" and (brief or unpaid):
        return False
    if _WINDOW.search(words):
        return True
    if _is_used_up(words) and not (brief and reset.form == "wait"):
        return True
    if _WARNING.search(words) or (brief and reset.form == "wait"):
        return False
    return bool(unpaid or _QUOTA.search(words) or _THROTTLED.search(words))


def _is_about_money(words: str) -> bool:
    return bool(_MONEY.search(words) or _ASKS_FOR_MONEY.search(words))


def _is_used_up(words: str) -> bool:
    """Whether an allowance is gone, or something else that comes back by itself."""
    if not _USED_UP.search(_NO_ALLOWANCE.sub("", words)):
        return False
    return bool(_ALLOWANCE.search(words) or _COMES_BACK.search(words))


def _renewal_got_no_answer(words: str) -> bool:
    if _RENEWAL_REFUSED.search(words):
        return False
    status = re.search(r"(?:token|failed|status|code)\W{1,3}([45]\d\d)\b", words)
    if status and status.start() > 0:  # at the very start is the status of the model's request
        return status[1] in ("408", "429") or status[1].startswith("5")
    return bool(_OUTAGE.search(words) or re.search(r"time-?out|network|offline", words))


def _is_page(words: str) -> bool:
    """Whether the reply is a web page, and not a sentence that quotes some of one."""
    before, _, _ = words.partition("<")
    has_tags = _PAGE.search(words) and words.count("<") > 1
    return bool(has_tags) and _says_only(_status(before), before)


def _text_of_page(line: str) -> str:
    return _clean(html.unescape(_MARKUP.sub(" ", line)))


def _has_clear_words(kind: FailureKind, words: str) -> bool:
    return kind in ("limit", "blocked", "context") or bool(_SIGN_IN.search(words))


def _has_no_word_from_the_service(kind: FailureKind, words: str) -> bool:
    """Whether this is a bare 4xx, or one in the words of something on the way, such as a proxy."""
    status = _status(words)
    is_client_error = 400 <= status < 500
    if is_client_error and _says_only(status, words):
        return True
    is_unplaced = kind == "other" or (kind == "sign_in" and status in (403, 407))
    if not is_unplaced or _SIGN_IN.search(words) or _OF_THE_REQUEST.search(words):
        return False
    if _ON_THE_WAY.search(words):
        return is_client_error or "blocked by" in words  # a record may lack the status
    return status == 403 and not (_OF_THE_ACCOUNT.search(words) or _ASKS_FOR_LOGIN.search(words))


def _by_status(words: str) -> Reading:
    kinds: dict[int, FailureKind] = {401: "sign_in", 402: "blocked", 413: "context"}
    kind = kinds.get(_status(words), "outage")
    return Reading(kind, bare=kind == "outage" and not _is_server_trouble(words))


def _status(words: str) -> int:
    found = _ANY_STATUS.search(words)
    return int(found[1]) if found else 0


def _says_only(status: int, words: str) -> bool:
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    said = re.findall(r"[^\W\d]+", _TRACES.sub("", words))
    return set(said) <= set(f"{_FILLER} {phrase.lower()}".split())


def _is_server_trouble(words: str) -> bool:
    return bool(re.search(rf"(?:{_STATUS}|<title>)(?:408|429|5\d\d)\b", words))


def _kind(words: str, hurried: bool) -> FailureKind:
    """The kind of a message with no reset. `hurried`: it names a time, too soon to be one."""
    window, throttled = _WINDOW.search(words), _THROTTLED.search(words)
    used_up = _is_used_up(words)
    spent = throttled or used_up or _QUOTA.search(words)
    if _is_server_trouble(words) and _GATEWAYS_LOGIN.search(words):
        return "outage"
    signed_out = _SIGN_IN.search(words) or _ASKS_FOR_LOGIN.search(words)
    if signed_out and "insufficient balance" not in words:  # a cause of suspensions
        return "sign_in"
    if _CONTEXT.search(words) and not _PER_MINUTE.search(words):
        return "context"
    if _WARNING.search(words) and not (window or used_up or _OUTAGE.search(words)):
        return "other"
    if spent and _DAILY.search(words):
        return "limit"
    if spent and not window and (hurried or _PER_MINUTE.search(words)):
        return "outage"
    if _is_about_money(words):
        comes_back = _COMES_BACK.search(words) and "renew" not in words  # that takes a payment
        return "limit" if comes_back else "blocked"
    if window:
        return "limit"
    if _UNPAID.search(words):
        return "blocked"
    if used_up or (_QUOTA.search(words) and "check quota" not in words):
        return "limit"
    if _UNAUTHORIZED.search(words):
        return "sign_in"
    if _CUT_OFF.search(words) and not _is_server_trouble(words):
        return "transient"
    if throttled or _OUTAGE.search(words):
        return "outage"
    if _FORBIDDEN.search(words):
        return "sign_in"
    gave_up = _GAVE_UP.search(words) and not 400 <= _status(words) < 500
    return "transient" if gave_up or _DROPPED.search(words) else "other"
