"""`Task.plan`: wakeline's own copy of a checklist, which only wakeline ticks."""

import re
from typing import Literal, NotRequired, TypedDict

from wakeline.core.model import Json

BOX = re.compile(r"\[([^\S\n]|[xX])\]")
MAX_NOTE = 1000  # characters
MAX_NOTES = 20  # the latest ones are passed on
MAX_REPLIES = 5

State = Literal["open", "done", "parked"]


class Item(TypedDict):
    line: int  # its first in the file, from 1
    last_line: int
    state: State
    title: NotRequired[str]
    note: NotRequired[str]  # what the agent said when it was done
    why: NotRequired[str]  # it was parked, in wakeline's words
    question: NotRequired[str]  # what the agent said then


class Plan(TypedDict, total=False):
    items: list[Item]
    current: int | None  # an index; None while the task has halted between two items
    keep_going: bool
    # These and the items' texts are dropped when the task ends.
    text: str
    prompt: str
    replies: list[str]  # to the parked items


def having(plan: Json, state: State) -> list[int]:
    return [index for index, item in enumerate(plan["items"]) if item["state"] == state]


def is_between_items(plan: Json) -> bool:
    return bool(plan) and plan["current"] is None


def at_next_item(plan: Json) -> Json:
    return {**plan, "current": having(plan, "open")[0]}


def ticked(plan: Json, note: str) -> Json:
    return _leaving_item(plan, state="done", note=_short(note), why="", question="")


def parked(plan: Json, why: str, question: str) -> Json:
    return _leaving_item(plan, state="parked", why=why, question=_short(question))


def taken_up_again(plan: Json, reply: str) -> Json:
    """The parked items are open again, and keep their questions."""
    items = [
        {**item, "state": "open"} if item["state"] == "parked" else item for item in plan["items"]
    ]
    replies = [*plan.get("replies", ()), *filter(None, [reply])]
    return {**plan, "items": items, "replies": replies[-MAX_REPLIES:]}


def questions(plan: Json) -> str:
    parked = [(index + 1, plan["items"][index]) for index in having(plan, "parked")]
    return "\n".join(f"Item {number}: {item['question'] or item['why']}" for number, item in parked)


def as_it_stands(plan: Json) -> str:
    """The text, with a tick for each item that is done."""
    lines = plan["text"].split("\n")
    for item in plan["items"]:
        if item["state"] == "done":
            lines[item["line"] - 1] = BOX.sub("[x]", lines[item["line"] - 1], count=1)
    return "\n".join(lines).strip("\n")


def text_of_current(plan: Json) -> str:
    item = plan["items"][plan["current"]]
    return "\n".join(plan["text"].split("\n")[item["line"] - 1 : item["last_line"]]).rstrip()


def without_texts(plan: Json) -> Json:
    if not plan:
        return plan
    kept = ("line", "last_line", "state")
    items = [{name: item[name] for name in kept} for item in plan["items"]]
    return {"items": items, "current": None, "keep_going": plan["keep_going"]}


def _leaving_item(plan: Json, **fields: str) -> Json:
    items = list(plan["items"])
    items[plan["current"]] = {**items[plan["current"]], **fields}
    return {**plan, "items": items, "current": None}


def _short(text: str) -> str:
    """Its end, which is where an agent is asked to put its note or its question."""
    text = text.strip()
    return text if len(text) <= MAX_NOTE else "…" + text[1 - MAX_NOTE :]
