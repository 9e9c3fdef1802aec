"""What a verb returns. One place prints it."""

from typing import Any, NamedTuple


class Result(NamedTuple):
    data: dict[str, Any]
    text: str
    exit_code: int = 0
