"""Numbers of tokens and of dollars, as people type them."""

import re
from decimal import Decimal

_WHOLE = r"\d{1,3}(?:[,_]\d{3}){1,4}|\d{1,15}"
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def parse_tokens(value: object) -> int:
    """A fraction needs a unit, since some write ninety thousand as 90.000."""
    found = re.fullmatch(rf"(?ai)((?:{_WHOLE})(?:\.\d{{1,9}}(?= ?[kmb]))?) ?([kmb]?)", _text(value))
    tokens = int(_number(found[1]) * _UNITS[found[2].lower()]) if found else 0
    if not 0 < tokens < 10**15:
        raise ValueError('a number of tokens above 0, such as 90000, "90k" or "1.5M"')
    return tokens


def parse_dollars(value: object) -> float:
    found = re.fullmatch(rf"(?a)\$?((?:{_WHOLE})(?:\.\d{{1,6}})?|\.\d{{1,6}})", _text(value))
    if not found or not _number(found[1]):
        raise ValueError("a number of US dollars above 0, such as 10 or 2.50")
    return float(_number(found[1]))


def format_dollars(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${dollars:.4f}"


def _text(value: object) -> str:
    return str(value).strip()


def _number(digits: str) -> Decimal:
    return Decimal(digits.replace(",", ""))
