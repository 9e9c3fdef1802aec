import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.core.durations import format_duration, parse_duration
from wakeline.core.errors import UserError

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("500ms", 0.5),
        ("10sec", 10),
        ("5min", 300),
        ("2hours", 7200),
        ("1h30m", 5400),
        (" 1 h\u00a030 mins\n", 5400),
        ("1w 1d", 691200),
        ("1M", 2630016),
        ("1y", 31557600),
        ("4.2s", 4.2),
        ("1.1h", 3960),
        ("1µs 500ns", 1.5e-6),
        ("0", 0),
    ],
)
def test_forms(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("90", "no unit"),
        ("1H", "unknown unit 'H'"),
        ("", "not a duration"),
        ("-5m", "not a duration"),
        ("1h30", "not a duration"),
        ("1,5h", "not a duration"),
        ("9" * 90 + "y", "over 100 years"),
        ("1s" * 51, "at most 100 characters"),
    ],
)
def test_a_refusal_names_the_cause_and_gives_an_example(text, cause):
    with pytest.raises(UserError, match=f"{cause}.*1h30m"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (7199, "1h 59m"),
        (3 * 86400 + 4 * 3600 + 59, "3d 4h"),
        (86400 + 59, "1d"),
        (45.9, "45s"),
        (0.9999, "1s"),
        (0.25, "250ms"),
        (0, "0s"),
        (-3, "0s"),
    ],
)
def test_formatting(seconds, text):
    assert format_duration(seconds) == text


@seeded
@given(st.integers(1, 10**9))
def test_what_is_printed_can_be_typed_back(seconds):
    assert seconds * 0.95 <= parse_duration(format_duration(seconds)) <= seconds
