"""A host's flags, and reading a command line by them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Sequence


class FlagTable:
    """Flags, separated by spaces, by how many values each takes. `|` joins two tables."""

    def __init__(
        self, *, none: str = "", one: str = "", optional: str = "", several: str = "", any: str = ""
    ) -> None:
        """`several` is one or more, and `any` may be none."""
        groups = {"none": none, "one": one, "optional": optional, "several": several, "any": any}
        self._takes = {flag: takes for takes, flags in groups.items() for flag in flags.split()}

    def __or__(self, other: FlagTable) -> FlagTable:
        joined = FlagTable()
        joined._takes = self._takes | other._takes
        return joined

    def __contains__(self, flag: object) -> bool:
        return flag in self._takes

    def __iter__(self) -> Iterator[str]:
        return iter(self._takes)

    def parse(self, words: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        """Each flag in a command line, with its values. Anything else comes with the flag ""."""
        rest = list(words)
        while rest and (word := rest.pop(0)) != "--":
            is_short_and_more = word[1:2] != "-" and len(word) > 2
            if word == "-" or not word.startswith("-"):
                yield "", [word]
            elif word.startswith("--") and "=" in word:
                yield word.partition("=")[0], [word.partition("=")[2]]
            elif is_short_and_more and self._takes.get(word[:2], "none") != "none":
                yield word[:2], [word[2:].removeprefix("=")]
            elif is_short_and_more:
                rest[:0] = [word[:2], f"-{word[2:]}"]
            else:
                takes = self._takes.get(word, "none")
                values = [rest.pop(0)] if rest and takes in ("one", "several") else []
                most = {"several": len(words), "any": len(words), "optional": 1}.get(takes, 0)
                while rest and len(values) < most and not rest[0].startswith("-"):
                    values.append(rest.pop(0))
                yield word, values

    def without(self, words: Sequence[str], unwanted: Container[str]) -> list[str]:
        """A command line less the `unwanted` flags and their values."""
        kept: list[str] = []
        for flag, values in self.parse(words):
            if flag and values and flag not in self:  # only the `=` says that this is its value
                kept += [f"{flag}={values[0]}"] if flag not in unwanted else []
            elif flag not in unwanted:
                kept += [flag, *values] if flag else values
        return kept
