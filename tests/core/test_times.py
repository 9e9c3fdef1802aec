from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.core import times
from wakeline.core.errors import UserError
from wakeline.core.times import format_local, parse_rfc3339, parse_when, rfc3339, zone

seeded = settings(derandomize=True, deadline=None, database=None)
NOW = 1798210800.0  # Friday 2026-12-25, 10:00 in New York
NEW_YORK = zone("America/New_York")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-12-25T15:00:00Z", NOW),
        ("2026-12-25T20:30:00+05:30", NOW),
        ("2026-12-25T9:00:00-06:00", NOW),
        ("2026-12-26T15:00:00+24:00", NOW),
        ("2026-12-25 15:00:00z", NOW),
        ("2026-12-25T15:00:00.250000000000Z", NOW + 0.25),
        ("2026-12-25T15:00:00,5Z", NOW + 0.5),
        ("0000-12-31T23:59:59Z", times.EARLIEST - 1),
        ("9999-12-31T23:59:59Z", times.LATEST),
    ],
)
def test_rfc3339_forms(text, expected):
    assert parse_rfc3339(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", "2026-12-25", "2026-12-25T15:00:00", "2026-02-29T00:00:00Z", "2026-12-25T24:00:00Z"],
)
def test_rfc3339_refusals_give_an_example(text):
    with pytest.raises(UserError, match="2026-12-26T09:00:00Z"):
        parse_rfc3339(text)


def test_a_fraction_is_written_only_when_there_is_one():
    assert rfc3339(NOW + 0.25) == "2026-12-25T15:00:00.250Z"
    assert rfc3339(NOW - 0.0001) == "2026-12-25T15:00:00Z"


@seeded
@given(st.floats(times.EARLIEST, times.LATEST))
def test_rfc3339_round_trip(at):
    assert parse_rfc3339(rfc3339(at)) == pytest.approx(at, abs=0.001, rel=0)


@pytest.mark.parametrize(
    "name", ["", "Mars/Olympus", "America", "../UTC", "/UTC", "zone.tab", "leapseconds", "a\0"]
)
def test_only_zones_are_zones(name):
    with pytest.raises(UserError, match="Europe/London"):
        zone(name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-12-26T09:00:00+01:00", "2026-12-26T08:00:00Z"),
        ("2026-12-26 09:00", "2026-12-26T14:00:00Z"),
        ("2026-11-01 01:30 -05:00", "2026-11-01T06:30:00Z"),
        ("09:00", "2026-12-26T14:00:00Z"),
        ("10:00", "2026-12-26T15:00:00Z"),
        ("10:00:01", "2026-12-25T15:00:01Z"),
        ("9am", "2026-12-26T14:00:00Z"),
        ("12am", "2026-12-26T05:00:00Z"),
        ("12:30\u202fPM", "2026-12-25T17:30:00Z"),
        ("tomorrow at 9pm", "2026-12-27T02:00:00Z"),
        ("16:00 UTC", "2026-12-25T16:00:00Z"),
    ],
)
def test_times_that_people_type(text, expected):
    assert rfc3339(parse_when(text, NOW, NEW_YORK)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9", "clear time"),
        ("2026-12-26", "clear time"),
        ("01/02/2027 09:00", "clear time"),
        ("13pm", "does not exist"),
        ("2027-02-30 09:00", "does not exist"),
        ("2026-11-01 01:30", "happens twice"),
        ("2027-03-14 02:30", "does not happen"),
        ("9" * 101, "at most"),
    ],
)
def test_unclear_times_are_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_when(text, NOW, NEW_YORK)


def test_a_local_time_has_its_date_unless_it_is_today():
    assert format_local(NOW + 13 * 3600, NOW, NEW_YORK) == "23:00"
    assert format_local(NOW + 14 * 3600, NOW, NEW_YORK) == "Sat 2026-12-26 00:00"
    assert format_local(times.LATEST, NOW, zone("Asia/Tokyo")) == "9999-12-31T23:59:59Z"


@pytest.mark.parametrize(
    "rule", ["AAA24", "AAA-23BBB,J40/3,J40/20", "AAA0BBB-24,J40/3,J41/5", "AAA12BBB-13"]
)
def test_a_zone_rule_whose_offset_ever_reaches_a_day_is_refused(rule):
    with pytest.raises(ValueError, match="far from UTC"):
        times.posix_zone(rule)


def test_the_numbers_in_a_zone_rules_names_and_dates_are_no_offsets():
    found = times.posix_zone("<+0545>-5:45<+0645>,J60,300/25")
    assert found.utcoffset(datetime(2001, 1, 1)).total_seconds() == (5 * 60 + 45) * 60
