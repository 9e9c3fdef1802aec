"""Edits JSON text in place, so that comments, spacing and line ends outlive the edit.

`append` and `delete` are exact inverses. A place is a path of keys and indexes.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from wakeline.hosts.kit.installing import Unusable

Place = tuple[str | int, ...]

# One that is never closed is matched too, or each quote within it would begin another search.
_STRING = r'"(?:[^"\\\n]|\\.)*"?'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_TOKEN = re.compile(rf'{_COMMENT}|({_STRING}|[][{{}}:,]|[^][{{}}:,"/\s]+)')
_LINE_REST = re.compile(r"[ \t]*(?://[^\r\n]*|/\*[^\n]*?\*/[ \t]*)?(?=\r?\n)")


@dataclass
class _Node:
    begin: int  # of its key, in an object
    start: int
    end: int
    comma: int | None = None  # the one that follows it
    children: dict[str | int, "_Node"] = field(default_factory=dict)


def load(text: str) -> dict[str, Any]:
    """The object in `text`, which may have comments and trailing commas, or be blank."""

    def blank(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"\S", " ", match[0])

    bare = re.sub(rf"({_STRING})|{_COMMENT}", blank, text)
    bare = re.sub(rf"({_STRING})|,(?=\s*[]}}])", blank, bare)
    try:
        value = json.loads(bare) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Unusable(f"is not valid JSON ({error})") from None
    if not isinstance(value, dict):
        raise Unusable("does not hold a JSON object")
    return value


def get(text: str | None, place: Place) -> Any:
    """The value at `place`, or None."""
    value: Any = load(text or "")
    for step in place:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def dump(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def append(text: str | None, place: tuple[str, ...], value: object) -> str:
    """Add `value` to the list at `place`, creating the list and its parents as needed."""
    if not text or not text.strip():
        text = "{}" + (text or "\n")
    holder: Any = load(text)
    for depth, key in enumerate(place):
        if key not in holder:
            nested: object = [value]
            for inner in reversed(place[depth + 1 :]):
                nested = {inner: nested}
            return _insert(text, place[:depth], key, nested)
        holder = holder[key]
        kind, name = (list, "a list") if depth == len(place) - 1 else (dict, "an object")
        if not isinstance(holder, kind):
            raise Unusable(f'has a "{".".join(place[: depth + 1])}" that is not {name}')
    return _insert(text, place, None, value)


def put(text: str | None, place: tuple[str, ...], value: object) -> str:
    """Set the value at `place`, creating its parents as needed."""
    if not text or not text.strip():
        text = "{}" + (text or "\n")
    holder: Any = load(text)
    for depth, key in enumerate(place):
        if not isinstance(holder, dict):
            raise Unusable(f'has a "{".".join(place[:depth])}" that is not an object')
        if key not in holder:
            for inner in reversed(place[depth + 1 :]):
                value = {inner: value}
            return _insert(text, place[:depth], key, value)
        holder = holder[key]
    return text if holder == value else replace(text, place, value)


def replace(text: str, place: Place, value: object) -> str:
    node = _find(text, place)
    rendered = _render(text, value, _indent_at(text, node.begin))
    return text[: node.start] + rendered + text[node.end :]


def delete(text: str, place: Place, original: str | None) -> str:
    """Take out the value at `place`, and each parent that this empties and `original` lacks."""
    parent, above = _find(text, place[:-1]), place[:-1]
    node = parent.children[place[-1]]
    if len(parent.children) == 1 and _is_bare(text, parent, node):
        if above and get(original, above) is None:
            return delete(text, above, original)
        empty = text[parent.start] + text[parent.end - 1]
        if original and original.strip() and get(original, above) in ({}, []):
            was = _find(original, above)
            empty = original[was.start : was.end]
        return text[: parent.start] + empty + text[parent.end :]

    start = len(text[: node.begin].rstrip(" \t"))
    # The line break goes too, unless it ends a comment that would swallow what follows.
    rest = node.end if node.comma is None else node.comma + 1
    if _LINE_REST.match(text, rest) or "/" not in text[: start - 1].rpartition("\n")[2]:
        start = len(text[:start].removesuffix("\n").removesuffix("\r"))
    if node.comma is not None:
        return text[:start] + text[node.end : node.comma].strip(" \t") + text[rest:]
    commas = [n.comma for n in parent.children.values() if n.comma and n.comma < node.begin]
    if not commas:
        return text[:start] + text[rest:]
    return text[: max(commas)] + text[max(commas) + 1 : start] + text[rest:]


def settle(text: str, original: str | None) -> str | None:
    """After deletions: a file that held nothing before, or did not exist, is so again."""
    return original if text.strip() == "{}" and not (original or "").strip() else text


def include(text: str | None, place: tuple[str, ...], value: str) -> str | None:
    """`append`, unless the list has `value` already."""
    items = get(text, place)
    return text if isinstance(items, list) and value in items else append(text, place, value)


def exclude(text: str, place: tuple[str, ...], value: str, original: str | None) -> str | None:
    """Undo `include`."""
    items = get(text, place)
    if not isinstance(items, list) or value not in items:
        return text
    return settle(delete(text, (*place, items.index(value)), original), original)


def _insert(text: str, place: Place, key: str | None, value: object) -> str:
    parent = _find(text, place)
    label = "" if key is None else f"{json.dumps(key)}: "
    newline = _newline(text)
    if not parent.children:
        outer = _indent_at(text, parent.begin)
        indent = outer + _step(text)
        inside = text[parent.start + 1 : parent.end - 1]
        item = newline + indent + label + _render(text, value, indent)
        if not inside.strip():
            inside = newline + outer
        elif not re.match(r"[ \t]*\r?\n", inside):  # a comment on the bracket's own line
            comments = inside.rstrip()
            item, inside = comments + item, inside[len(comments) :]
        return text[: parent.start + 1] + item + inside + text[parent.end - 1 :]

    last = max(parent.children.values(), key=lambda node: node.end)
    at, before, after = (last.end, ",", "") if last.comma is None else (last.comma + 1, "", ",")
    if rest := _LINE_REST.match(text, at):
        indent = _indent_at(text, last.begin)
        item = newline + indent + label + _render(text, value, indent)
        return text[:at] + before + rest[0] + item + after + text[rest.end() :]
    return f"{text[:at]}{before} {label}{json.dumps(value, ensure_ascii=False)}{after}{text[at:]}"


def _find(text: str, place: Place) -> _Node:
    """The node at `place` in text that `load` accepts."""
    tokens = (match for match in _TOKEN.finditer(text) if match[1])

    def read(token: re.Match[str], begin: int) -> _Node:
        node = _Node(begin, token.start(), token.end())
        if token[0] not in "{[":
            return node
        child = node
        while (inner := next(tokens))[0] not in "}]":
            if inner[0] == ",":
                child.comma = inner.start()
            elif token[0] == "[":
                child = node.children[len(node.children)] = read(inner, inner.start())
            else:
                next(tokens)  # the colon
                child = node.children[json.loads(inner[0])] = read(next(tokens), inner.start())
        node.end = inner.end()
        return node

    first = next(tokens)
    node = read(first, first.start())
    for step in place:
        node = node.children[step]
    return node


def _is_bare(text: str, parent: _Node, only: _Node) -> bool:
    """Whether no comment stands beside a container's only child."""
    around = text[parent.start + 1 : only.begin] + text[only.end : parent.end - 1]
    return not around.strip(", \t\r\n")


def _render(text: str, value: object, indent: str) -> str:
    lines = json.dumps(value, indent=_step(text), ensure_ascii=False).split("\n")
    return (_newline(text) + indent).join(lines)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _step(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
