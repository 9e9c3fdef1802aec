"""Dates and clock times as messages print them, such as `Jun 3 at 4pm (Europe/Berlin)`."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from itertools import product

from wakeline.core.errors import UserError
from wakeline.core.times import instants, zone

# Desktop apps print dates in the system's language. Any start of three letters or more will do.
_MONTHS = (
    "january januar janvier enero janeiro gennaio",
    "february februar février febrero fevereiro febbraio",
    "march märz mars marzo março",
    "april avril abril aprile",
    "may mai mayo maio maggio",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_REGIONS = {
    "pt": "America/Los_Angeles",
    "pacific": "America/Los_Angeles",
    "mt": "America/Denver",
    "mountain": "America/Denver",
    "ct": "America/Chicago",
    "central": "America/Chicago",
    "et": "America/New_York",
    "eastern": "America/New_York",
}
_OFFSETS = {
    name: hours
    for names, hours in (
        ("hst", -10), ("akst", -9), ("pst akdt", -8), ("pdt mst", -7), ("mdt cst", -6),
        ("cdt est", -5), ("edt ast", -4), ("adt brt", -3), ("z utc gmt wet", 0),
        ("bst cet wat", 1), ("cest eet sast", 2), ("eest msk", 3), ("pkt", 5), ("ist", 5.5),
        ("ict wib", 7), ("sgt hkt awst", 8), ("jst kst", 9), ("acst", 9.5), ("aest", 10),
        ("acdt", 10.5), ("aedt", 11), ("nzst", 12), ("nzdt", 13),
    )
    for name in names.split()
}  # fmt: skip

_GLUE = r"(?:[ ,]|\b(?:at|on|after|by|around|about|the|this|next|um|à|às|a las|alle)\b){0,8}"
_YEAR = r"(?:,? (?:de )?(?P<year>\d{4})\b)?"
_NAME = r"(?P<month>[^\W\d]{3,10})\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_CLOCK = (
    r"(?P<before>上午|下午|오전|오후)? ?(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:\.\d{1,9})?)?)?(?!\d)(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
)
_DATES = (
    r"(?P<year>\d{4}) ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)(?:t(?=\d)|[.日일])?",
    r"(?P<either>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)\b",
    r"(?P<either>\d\d?)/(?P<other>\d\d?)\b",
    rf"{_NAME} {_DAY}\b(?!:| ?[ap]m\b){_YEAR}",
    rf"{_DAY}\.? (?:of |de )?{_NAME}{_YEAR}",
)
_WORDS = (
    r"(?P<weekday>mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?",
    r"(?P<relative>today|tonight|tomorrow)\b",
    r"(?P<named>noon|midnight)\b",
)
_ZONES = (
    r"\(?(?:utc|gmt)? ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?\b\)?",
    r"[(\[] ?(?P<place>[a-z_ ]+/[\w/+ -]+)[)\]]?",
    r"(?P<place>[a-z]+/[\w/+-]+)",
    rf"\(?(?P<short>{'|'.join([*_REGIONS, *_OFFSETS])})\b(?: (?:standard |daylight )?time)?\)?",
    r"\((?P<short>[a-z]{2,4}t)\)",
)
# What is left of a date that could not be read, such as `on 5 floréal`.
_STRAY_DATE = r",? (?:on |next |(?:le|am|el) \d)|, (?:\w+\.? )?\d\d?(?:st|nd|rd|th)?\b(?![%-])"

_Parts = dict[str, str]


def read_date_and_time(phrase: str, at: float, tz: tzinfo) -> tuple[float, float] | None:
    """The instant that `phrase` starts with, and its slack. What it leaves out comes from `at`."""
    parts, rest = _take_parts(phrase)
    dated = "day" in parts or "either" in parts
    timed = "hour" in parts or "named" in parts
    if not (dated or timed) or (not dated and re.match(_STRAY_DATE, rest, re.I)):
        return None
    slack = 1.0 if "second" in parts else 60.0 if timed else 86400.0
    try:
        tz = _zone(parts, at, tz)
        days = _days(parts, datetime.fromtimestamp(at, tz).date())
        walls = [datetime.combine(day, _clock(parts)) for day in days]
        found = [
            instant
            for wall in walls
            for instant in instants(wall, tz) or [wall.replace(tzinfo=tz).timestamp()]
        ]
    except (KeyError, ValueError, OverflowError, OSError, UserError):
        return None  # no such zone, day or time
    if "either" in parts:  # day or month first: only one reading may be near
        found = [instant for instant in found if -86400 < instant - at < 35 * 86400]
        return (found[0], slack) if len(set(found)) == 1 else None
    if dated:  # one that has just passed is not next year's
        found = [instant for instant in found if instant < at + 358 * 86400] or found
    coming = [instant for instant in found if instant >= at // 60 * 60]
    return ((coming or found[-1:])[0], slack) if found else None


def _take_parts(phrase: str) -> tuple[_Parts, str]:
    """The date, clock time and zone that `phrase` starts with, in any order, and the rest."""
    parts: _Parts = {}
    groups = [_DATES, *((form,) for form in _WORDS), (_CLOCK,), _ZONES]
    while True:
        start = re.sub(_GLUE, "", phrase, count=1, flags=re.I)
        matches = ((group, re.match(form, start, re.I)) for group in groups for form in group)
        taken = next(((g, match) for g, match in matches if match and _is_part(match)), None)
        if taken is None:
            return parts, phrase
        groups.remove(taken[0])
        for name, value in taken[1].groupdict().items():
            if value:
                parts[name] = value if name == "place" else value.lower()
        phrase = start[taken[1].end() :]


def _is_part(match: re.Match[str]) -> bool:
    found = match.groupdict()
    if "hour" in found:
        return bool(found["minute"] or found["half"])
    return "month" not in found or _month(found["month"].lower()) is not None


def _month(text: str) -> int | None:
    if text.isdecimal():
        return int(text)
    numbers = [number for number, names in enumerate(_MONTHS, 1) if f" {text}" in f" {names}"]
    return numbers[0] if len(numbers) == 1 else None


def _clock(parts: _Parts) -> time:
    hour = 12 if parts.get("named") == "noon" else int(parts.get("hour", 0))
    if (half := parts.get("half") or parts.get("before")) and hour <= 12:
        hour = hour % 12 + (12 if half in ("p", "下午", "오후") else 0)
    return time(hour, int(parts.get("minute", 0)), int(parts.get("second", 0)))


def _days(parts: _Parts, today: date) -> list[date]:
    """The days that the parts could mean, earliest first."""
    if "day" in parts:
        return _dates({(_month(parts["month"]) or 0, int(parts["day"]))}, parts, today)
    if "either" in parts:
        one, other = int(parts["either"]), int(parts["other"])
        return _dates({(one, other), (other, one)}, parts, today)
    week = [today + timedelta(days) for days in range(8)]
    if "weekday" in parts:
        return [day for day in week if _WEEKDAYS[day.weekday()] == parts["weekday"][:3]]
    return {"today": week[:1], "tomorrow": week[1:2]}.get(parts.get("relative", ""), week[:2])


def _dates(months_and_days: set[tuple[int, int]], parts: _Parts, today: date) -> list[date]:
    years = [today.year - 1, today.year, today.year + 1]
    if year := parts.get("year"):
        years = [int(year) + (2000 if len(year) == 2 else 0)]
    found = []
    for number, (month, day) in product(years, months_and_days):
        try:
            found.append(date(number, month, day))
        except ValueError:
            continue  # another year or order may have that day
    return sorted(found)


def _zone(parts: _Parts, at: float, local: tzinfo) -> tzinfo:
    if "sign" in parts:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts.get("minutes", 0)))
        return timezone(-offset if parts["sign"] == "-" else offset)
    if "place" in parts:
        return zone(parts["place"].replace(" ", ""))  # a line may have been wrapped inside it
    if (short := parts.get("short")) is None:
        return local
    if short in _REGIONS:
        return zone(_REGIONS[short])
    # Several zones share names such as CST and IST, and the reader's own is the likeliest.
    here = datetime.fromtimestamp(at, UTC).astimezone(local)
    if (here.tzname() or "").lower() == short:
        return timezone(here.utcoffset() or timedelta())
    return timezone(timedelta(hours=_OFFSETS[short]))
