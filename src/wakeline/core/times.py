"""Instants, which are epoch seconds, to and from text."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING

from wakeline.core.errors import UserError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

MAX_CHARACTERS = 100
EARLIEST = -62135596800.0  # 0001-01-01T00:00:00Z
LATEST = 253402300799.0  # 9999-12-31T23:59:59Z
YEAR_3000 = 32503680000

_EPOCH = datetime(1970, 1, 1)
_SECONDS_IN_400_YEARS = 146097 * 86400
_RFC3339 = (
    r"(?ai)(\d{4})-(\d\d)-(\d\d)[T ](\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?"
    r"(?:Z|([+-])([01]\d|2[0-4]):([0-5]\d|60))"
)
_WHEN = (
    r"(?ai)(?:(?P<day>\d{4}-\d\d-\d\d|today|tomorrow)(?:T| at | ))?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<offset>Z|UTC|[+-]\d\d:?[0-5]\d)?"
)
_WHEN_HINT = "Write it like 9am, 21:30, '2026-12-26 09:00' or 2026-12-26T09:00:00Z."


def rfc3339(at: float) -> str:
    """`at` in UTC, with milliseconds only when it has some."""
    milliseconds = round(min(max(at, EARLIEST), LATEST) * 1000)
    moment = _EPOCH + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds") + "Z"


def parse_rfc3339(text: str) -> float:
    """An RFC 3339 time. As in Go, the hour may have one digit and the fraction follow a comma."""
    hint = "Write it with an offset, like 2026-12-26T09:00:00Z or 2026-12-26T09:00:00+01:00."
    match = re.fullmatch(_RFC3339, _tidy(text, hint))
    if not match:
        raise UserError("bad_time", f"{text!r} is not an RFC 3339 time.", hint)
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    fraction, sign, offset_hours, offset_minutes = match.groups("0")[6:]
    # The calendar repeats every 400 years, which gives the year 0 a stand-in that datetime has.
    cycles, year = divmod(year - 2000, 400)
    try:
        wall = datetime(2000 + year, month, day, hour, minute, second)
    except ValueError as error:
        raise UserError("bad_time", f"{text!r} does not exist: {error}.", hint) from None
    offset = (int(offset_hours) * 3600 + int(offset_minutes) * 60) * (-1 if sign == "-" else 1)
    whole = (wall - _EPOCH).total_seconds() + cycles * _SECONDS_IN_400_YEARS - offset
    return whole + float(f"0.{fraction}")


def zone(name: str) -> "ZoneInfo":
    """The time zone with this IANA name."""
    from zoneinfo import ZoneInfo  # a slow import, which formatting does not need

    if len(name) <= MAX_CHARACTERS and re.fullmatch(r"(?a)[\w+-]+(?:/[\w+-]+)*", name):
        try:
            return ZoneInfo(name)
        except (KeyError, ValueError, OSError, TypeError):
            pass  # nothing has that name, or a folder or a file of another kind has
    raise UserError(
        "bad_zone",
        f"{name[:MAX_CHARACTERS]!r} is not a known time zone.",
        "Use an IANA name, such as UTC, Europe/London or America/New_York.",
    )


def posix_zone(rule: str) -> "ZoneInfo":
    """The zone of a POSIX rule such as `JST-9`. Raises `ValueError` if it is none."""
    import io
    import struct
    from zoneinfo import ZoneInfo

    # Python refuses an offset or a summer's shift of a day only when it is used. Minutes add to it.
    offsets = re.sub(r"<[^<>]*>", "A", rule).partition(",")[0]
    hours = [0, *map(int, re.findall(r"(?<![\d:])[+-]?\d+", offsets))]
    if max(hours) - min(hours) > 20:
        raise ValueError("no place is that far from UTC")
    if "," not in rule and re.search(r"\d(?:[A-Za-z]{3,}|<)", rule):
        rule += ",M3.2.0,M11.1.0"  # the C library's dates for a summer time that names none
    # A zone file (RFC 8536) with no history, so that the rule at its end holds at all times.
    block = struct.pack(">4sc15x6l", b"TZif", b"2", 0, 0, 0, 0, 1, 1) + bytes(7)
    return ZoneInfo.from_file(io.BytesIO(block * 2 + f"\n{rule}\n".encode("ascii")), key=rule)


def instants(wall: datetime, tz: tzinfo) -> list[float]:
    """When the clocks of `tz` show `wall`: twice as they go back, never as they go forward."""
    first, second = (wall.replace(tzinfo=tz, fold=fold).timestamp() for fold in (0, 1))
    return sorted({first, second}) if first <= second else []


def parse_when(text: str, now: float, tz: tzinfo) -> float:
    """A time that a person typed. A clock time with no date is its next occurrence."""
    tidy = _tidy(text, _WHEN_HINT)
    if re.fullmatch(_RFC3339, tidy):
        return parse_rfc3339(tidy)
    match = re.fullmatch(_WHEN, tidy)
    if not match or not (match["minute"] or match["half"]):
        raise UserError("bad_time", f"{text!r} does not give a clear time.", _WHEN_HINT)
    try:
        if offset := match["offset"]:
            tz = datetime.strptime(offset.upper().replace("UTC", "Z"), "%z").tzinfo or UTC
        clock = _clock(match)
        days = _days(match["day"], datetime.fromtimestamp(now, tz).date())
    except ValueError as error:
        raise UserError("bad_time", f"{text!r} does not exist: {error}.", _WHEN_HINT) from None
    if match["day"]:
        return _only_instant(datetime.combine(days[0], clock), tz, text)
    return min(at for day in days for at in instants(datetime.combine(day, clock), tz) if at > now)


def format_local(at: float, now: float, tz: tzinfo | None = None) -> str:
    """`14:05` today, else `Sat 2026-12-26 14:05`. With no `tz`, in the system's zone."""
    if not 86400 <= at < YEAR_3000:  # Windows has no local time outside these years
        return rfc3339(at)
    moment = datetime.fromtimestamp(at, tz)
    today = moment.date() == datetime.fromtimestamp(now, tz).date()
    return moment.strftime("%H:%M" if today else "%a %Y-%m-%d %H:%M")


def _tidy(text: str, hint: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise UserError("bad_time", f"A time has at most {MAX_CHARACTERS} characters.", hint)
    return " ".join(text.split())


def _clock(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("with am or pm, the hour must be in 1..12")
        hour = hour % 12 + (12 if match["half"] in "pP" else 0)
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0))


def _days(day: str | None, today: date) -> list[date]:
    if day is None:
        return [today + timedelta(days) for days in range(3)]  # the clocks may skip it tomorrow
    ahead = {"today": 0, "tomorrow": 1}.get(day.lower())
    return [date.fromisoformat(day) if ahead is None else today + timedelta(ahead)]


def _only_instant(wall: datetime, tz: tzinfo, text: str) -> float:
    found = instants(wall, tz)
    if len(found) == 1:
        return found[0]
    what = "happens twice" if found else "does not happen"
    example = wall.replace(tzinfo=tz).isoformat()
    raise UserError(
        "bad_time",
        f"{text!r} {what} in {tz}, because the clocks change.",
        f"Add an offset, like {example}.",
    )
