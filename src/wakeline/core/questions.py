"""Whether an answer ends by asking its reader something. It decides only what is shown."""

import re

_TAIL = 4000  # characters
_ASKS = re.compile(r"""\?[*_"')\]]*(?:\s|$)|[\uff1f\u061f]""")
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_CHOICE = re.compile(r"\s*(?:[-*•]|\(?\w{1,2}[.)])\s")


def closing_question(answer: str) -> str:
    """The answer's last paragraph if that asks something, with any list of choices after it."""
    paragraphs = re.split(r"\n\s*\n", answer[-_TAIL:].strip())
    first = len(paragraphs) - 1
    while first > 0 and _CHOICE.match(paragraphs[first]):
        first -= 1
    ending = "\n".join(paragraphs[first:])
    return ending if _ASKS.search(_CODE.sub("", ending)) else ""
