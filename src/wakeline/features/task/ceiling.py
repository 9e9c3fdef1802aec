"""A task's ceilings on tokens and cost, and what it has spent: the `ceiling` column."""

from typing import TypedDict, cast

from wakeline.core.amounts import format_dollars
from wakeline.core.model import Json

STOPPED_FOR = "ceiling"  # of a run that was ended at a ceiling, the day's included


class Spent(TypedDict):
    tokens: int
    cost: float | None  # None if the host has no figures


class Ceiling(TypedDict, total=False):
    # What its user gave, and grants again with `now`:
    max_tokens: int
    max_cost: float
    # What had been spent at the last grant:
    tokens_before: int
    cost_before: float
    # Every task that has started has these, with or without a ceiling:
    since: float  # when it started; what an adopted session spent earlier is not the task's
    spent: dict[str, Spent]  # by the key of each session
    cursors: dict[str, Json]  # the same, for those that are still being counted


def of(column: Json) -> Ceiling:
    return cast("Ceiling", dict(column))


def is_set(column: Json) -> bool:
    return "max_tokens" in column or "max_cost" in column


def tokens(column: Json) -> int:
    return sum(spent["tokens"] for spent in of(column).get("spent", {}).values())


def cost(column: Json) -> float:
    return round(sum(spent["cost"] or 0 for spent in of(column).get("spent", {}).values()), 9)


def most_tokens(column: Json) -> int | None:
    """The count at which the task is out of budget."""
    own = of(column)
    return own.get("tokens_before", 0) + own["max_tokens"] if "max_tokens" in own else None


def most_cost(column: Json) -> float | None:
    own = of(column)
    return round(own.get("cost_before", 0) + own["max_cost"], 9) if "max_cost" in own else None


def excess(column: Json) -> str:
    """Why the task may spend no more, or "" if it may."""
    if _is_out_of_tokens(column):
        used = f"{tokens(column):,} of {most_tokens(column):,}"
        return f"it is out of tokens ({used} by --max-tokens, cached ones included)"
    if _is_out_of_money(column):
        used = f"{format_dollars(cost(column))} of {format_dollars(most_cost(column) or 0)}"
        return f"it is out of money ({used} by --max-cost)"
    if _has_no_figures(column):
        return "its host records no cost for its model; `now` has it go on without --max-cost"
    return ""


def granted(column: Json) -> Ceiling:
    """With as much again of whatever has run out, counted from what is spent."""
    own = of(column)
    if _is_out_of_tokens(column):
        own["tokens_before"] = tokens(column)
    if _is_out_of_money(column):
        own["cost_before"] = cost(column)
    if _has_no_figures(column) and own == column:  # only once that was the reason given
        del own["max_cost"]
    return own


def _is_out_of_tokens(column: Json) -> bool:
    most = most_tokens(column)
    return most is not None and tokens(column) >= most


def _is_out_of_money(column: Json) -> bool:
    most = most_cost(column)
    return most is not None and cost(column) >= most


def _has_no_figures(column: Json) -> bool:
    every = of(column).get("spent", {}).values()
    return "max_cost" in column and any(one["tokens"] and one["cost"] is None for one in every)
