"""Other people's text, made safe to show."""

import re

_ESCAPE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # CSI
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # OSC and the other string commands
    r"|\x1b[ -/]*[0-~]"
)
# Controls, the marks that reorder a line, and the surrogates that stand for undecodable bytes.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """`text` without escape codes and control characters. Tabs and line breaks stay."""
    return _CONTROL.sub("", _ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def visible(text: str) -> str:
    """`text` with each control character spelled out, where a reviewer must miss nothing."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def encodable(text: str) -> str:
    """`text` with a `?` for each byte that was not UTF-8, as in a path or an argument."""
    return text.encode(errors="replace").decode()


def one_line(text: str, width: int = 200) -> str:
    """`text` as one plain line of at most `width` characters."""
    line = " ".join(plain(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"
