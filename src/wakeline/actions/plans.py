"""`--plan`: reading a Markdown checklist, and refusing one that could not be worked through."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.core.text import encodable, one_line
from wakeline.features.task.plan import BOX, Item, Plan

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MAX_PLAN = 200_000  # bytes; every session is given all of it
_MEANT_AS_ITEM = re.compile(r"\s*([^\w\s#]|\d+[.)])?\s*\[.?\](?![(\[:])")


class Checklist(NamedTuple):
    text: str
    items: list[Item]
    unread: list[int]  # the lines that look like items, and are none

    def column(self, keep_going: bool) -> Plan:
        first = [item["state"] for item in self.items].index("open")
        return {"text": self.text, "items": self.items, "current": first, "keep_going": keep_going}

    def lines(self) -> list[str]:
        """The items as they were read, for a person to check."""
        to_do = sum(item["state"] == "open" for item in self.items)
        found = [f"The plan has {to_do} of {len(self.items)} items open:"]
        for number, item in enumerate(self.items, 1):
            found.append(
                f"{number:>3}. [{'x' if item['state'] == 'done' else ' '}] {item['title']}"
            )
        return [*found, *_warnings(self.unread)]


def read(text: str) -> Checklist:
    if len(text.encode(errors="replace")) > MAX_PLAN:
        hint = "Move the details to other files, and name those in the plan."
        raise UserError("long_plan", f"A plan has at most {MAX_PLAN:,} bytes.", hint)
    if encodable(text) != text or "\0" in text:
        raise UserError("bad_text", "The plan is not UTF-8 text.", "Save it as UTF-8.")
    text = re.sub("\r\n?", "\n", text)
    blocks = _blocks(text)
    items = list(_items_in(blocks))
    unread = _unread_lines(text, blocks, items)
    if not any(item["state"] == "open" for item in items):
        found = "Every item is ticked." if items else "Fenced and indented code is skipped."
        message = " ".join(["The plan has no open item.", found, *_warnings(unread)])
        raise UserError("empty_plan", message, "Write each as a line such as: - [ ] Add the tests")
    return Checklist(text, items, unread)


def dry_run(checklist: Checklist) -> Result:
    rows = [
        {"number": number, "line": item["line"], "title": item["title"], "state": item["state"]}
        for number, item in enumerate(checklist.items, 1)
    ]
    return Result({"plan": rows, "unread_lines": checklist.unread}, "\n".join(checklist.lines()))


def _blocks(text: str) -> "SyntaxTreeNode":
    from markdown_it import MarkdownIt  # slow to load, and most tasks have no plan
    from markdown_it.tree import SyntaxTreeNode

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).disable("inline")
    return SyntaxTreeNode(parser.parse(text))


def _items_in(node: "SyntaxTreeNode") -> Iterator[Item]:
    """What is nested in an item is part of it, so the search ends there."""
    if item := _as_item(node):
        yield item
        return
    for child in node.children:
        yield from _items_in(child)


def _as_item(node: "SyntaxTreeNode") -> Item | None:
    if node.type != "list_item" or not node.children:
        return None
    # A line of dashes right under an item makes a heading of it.
    first = node.children[0]
    words = first.children[0].content if first.type in ("paragraph", "heading") else ""
    box = BOX.match(words)
    if not box or not node.map or not first.map or words[box.end() :].startswith("("):
        return None  # the last is a link, such as [x](https://example.com)
    title = one_line(words[box.end() :].strip().partition("\n")[0], 100)
    if not title and len(node.children) == 1:
        return None
    return {
        "line": first.map[0] + 1,
        "last_line": node.map[1],
        "state": "open" if box[1].isspace() else "done",
        "title": title,
    }


def _unread_lines(text: str, blocks: "SyntaxTreeNode", items: list[Item]) -> list[int]:
    known = {line for item in items for line in range(item["line"], item["last_line"] + 1)}
    for node in blocks.walk():
        if node.type == "fence" and node.map:
            known.update(range(node.map[0] + 1, node.map[1] + 1))
    lines = enumerate(text.split("\n"), 1)
    return [number for number, line in lines if number not in known and _MEANT_AS_ITEM.match(line)]


def _warnings(unread: list[int]) -> list[str]:
    if not unread:
        return []
    numbers = ", ".join(map(str, unread[:10])) + (" and more" if len(unread) > 10 else "")
    return [f"Not read as an item, despite a box: line {numbers}."]
