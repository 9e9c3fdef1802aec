"""What `top` draws, and which row is chosen.

Colour only repeats what the words say, and no text is read as markup.
"""

import textwrap
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.text import Text

from wakeline.actions import history, status, top, usage
from wakeline.actions.status import Row
from wakeline.core.durations import format_duration
from wakeline.core.model import NEEDS_PERSON
from wakeline.core.names import project
from wakeline.core.text import one_line
from wakeline.core.times import format_local, parse_rfc3339
from wakeline.machines.known import HERE

BAR = 20
MOST_PROBLEMS, MOST_QUOTA_LINES, MOST_NOTICE_LINES = 3, 6, 3
LEAST_ROOM = 6  # lines for the wakes, before a short terminal loses the events and the quota
HOST, PROJECT, DUE, MACHINE = 8, 16, 9, 12  # widths
WIDE = 110  # columns, from which the folder is shown beside the name
NAME_KEPT = 30  # seconds, before a title is read again
LONGEST_ANSWER = 100_000  # characters, counted from its end
KEYS = "arrows choose  n send now  c cancel  a attach  Enter last answer  q quit"
ANSWER_KEYS = "the arrows and space scroll; any other key goes back"


class Frame:
    def __init__(self, data: Row, now: float, ascii_only: bool = False) -> None:
        self._full, self._empty, self._dots = ("#", ".", "~") if ascii_only else ("█", "░", "…")
        self._first = self._shown = self._place = 0
        self._width, self._is_live = 80, False
        self._rows: list[Row] = []
        self._names: dict[str, str] = {}
        self._named_at = now
        self._answer: _Answer | None = None
        self.notice = ""  # a question, or how an action went; it stands in place of the keys
        self.take(data, now)

    @property
    def chosen(self) -> Row | None:
        return self._rows[self._place] if self._rows else None

    def take(self, data: Row, now: float) -> None:
        """The choice follows its wake. If that has gone, it stays in the same place."""
        before = self.chosen
        self._data, self.trouble = data, ""
        self._rows = [row for rows in status.by_session(data["wakes"], now) for row in rows]
        places = (n for n, row in enumerate(self._rows) if before and _key(row) == _key(before))
        self._place = next(places, self._within(self._place))
        self._id_width = min(max([8, *(len(row["short_id"]) for row in self._rows)]), 18)
        names = [HERE, *(machine["name"] or HERE for machine in data.get("machines", ()))]
        widest = min(max(map(len, ["MACHINE", *names])), MACHINE)
        self._machine_width = widest if "machines" in data else 0
        self._tally = status.tally(self._rows)
        if abs(now - self._named_at) > NAME_KEPT:
            self._names, self._named_at = {}, now

    def name(self, row: Row) -> str:
        if not self._is_live or row.get("machine"):
            return str(row["name"])
        if row["id"] not in self._names:
            self._names[row["id"]] = top.name(row)
        return self._names[row["id"]]

    def move(self, rows: int, pages: int) -> None:
        """Move the choice, and scroll with it while there is more to see."""
        if self._answer:
            self._answer.scroll(rows, pages)
            return
        step = rows + pages * self._shown
        self._place = self._within(self._place + step)
        self._first = max(min(self._first + step, len(self._rows) - self._shown), 0)

    def show_answer(self, text: str | None) -> None:
        """Show the chosen row's last answer in place of the list, or with None the list again."""
        row = self.chosen
        self._answer = _Answer(self.name(row), text) if row and text else None

    def is_showing_answer(self) -> bool:
        return self._answer is not None

    def draw(self, now: float, width: int, height: int | None) -> list[Text]:
        """The lines of the screen. With no height, of every wake, and with none chosen."""
        self._width, self._is_live = width, height is not None
        if height is None:
            lines = self._overview(now, None)
        else:
            last = self._last_lines()[:height]
            room = height - len(last)
            body = self._answer.draw(width, room) if self._answer else self._overview(now, room)
            lines = [*body[:room], *last]
        for line in lines:
            if line.cell_len > width:
                line.truncate(width - 1)
                line.append(self._dots)
        return lines

    def _within(self, place: int) -> int:
        return max(min(place, len(self._rows) - 1), 0)

    def _last_lines(self) -> list[Text]:
        if not self.notice:
            return [Text(ANSWER_KEYS if self._answer else KEYS if self._rows else "q quit", "dim")]
        lines = _wrapped(one_line(self.notice, 600), self._width)[:MOST_NOTICE_LINES]
        return [Text(line, "bold yellow") for line in lines]

    def _overview(self, now: float, height: int | None) -> list[Text]:
        head = list(self._head(now, height))
        panels = [panel for panel in (self._quota(now), self._recent(now)) if panel]
        while panels and height and height - len(head) - sum(map(len, panels)) < LEAST_ROOM:
            panels.pop()
        foot = [line for panel in panels for line in panel]
        room = None if height is None else height - len(head) - len(foot)
        return [*head, *self._wakes(now, room), *foot]

    def _head(self, now: float, height: int | None) -> Iterator[Text]:
        data = self._data
        title = Text.assemble(("wakeline", "bold"), f"  {self._tally}")
        clock = format_local(now, now)
        yield title.append(clock.rjust(max(self._width - title.cell_len, len(clock) + 2)), "dim")
        problems = [self.trouble] if self.trouble else []
        if "machines" in data:
            problems = _fitting([*problems, *data["problems"]], height)
        else:
            problems = [*problems, *top.problems(data)][:MOST_PROBLEMS]
        for problem in problems:
            yield Text(f"! {one_line(problem, 400)}", "yellow")
        yield Text()

    def _wakes(self, now: float, room: int | None) -> list[Text]:
        """Only what fits is drawn, so a thousand wakes cost no more than ten."""
        if not self._rows:
            return [Text("Nothing is waiting.")]
        titles = self._columns(
            "MACHINE", "NAME", "SESSION", "HOST", "PROJECT", "WAITS FOR", "DUE IN"
        )
        # The chosen row stays in sight. A wake takes two or three lines.
        most = len(self._rows) if room is None else max(room // 2, 1)
        self._first = max(min(self._first, self._place), self._place - most + 1)
        if room is None or 3 * len(self._rows) + 1 < room:
            self._first = 0
        blocks = self._blocks(now, room)
        while self._first + len(blocks) <= self._place:
            self._first += 1
            blocks = self._blocks(now, room)
        self._shown = len(blocks)
        lines = [Text(self._margin(False) + titles, "bold")]
        lines += [line for block in blocks for line in block]
        if self._shown < len(self._rows):
            span = f"{self._first + 1}-{self._first + self._shown} of {len(self._rows)}"
            lines.append(Text(f"{span}; space and b turn the page", "dim"))
        return lines

    def _blocks(self, now: float, room: int | None) -> list[list[Text]]:
        """The lines of each wake that fits, from the first one shown."""
        blocks: list[list[Text]] = []
        used = 1
        for row in self._rows[self._first :]:
            block = list(self._wake(row, now))
            used += len(block)
            if room is not None and blocks and used >= room:
                break
            blocks.append(block)
        return blocks

    def _wake(self, row: Row, now: float) -> Iterator[Text]:
        stuck = row["state"] in NEEDS_PERSON
        is_chosen = self._is_live and row is self.chosen
        what = f"{row['kind']}: {row['label']}" if row["label"] else row["kind"]
        who = self.name(row), row["short_id"] or "new", row["host"], project(row["cwd"])
        cells = self._columns(row.get("machine") or HERE, *who, what, _countdown(row, now))
        line = Text(self._margin(is_chosen) + cells)
        line.stylize("bold cyan" if is_chosen else "", 0, -DUE)
        line.stylize("bold red" if stuck else "bold green", -DUE)
        yield line
        indent = self._margin(False) + "  "
        reason = f"{row['state']}: {row['reason']}" if stuck else row["reason"]
        yield Text(f"{indent}{one_line(reason, 400)}", "red" if stuck else "dim")
        if output := top.last_line(row):
            yield Text(f"{indent}> {output}")

    def _margin(self, is_chosen: bool) -> str:
        if not self._is_live:
            return ""
        return "* " if is_chosen else "  "

    def _columns(
        self, machine: str, name: str, short: str, host: str, folder: str, what: str, due: str
    ) -> str:
        fixed = [self._fit(short, self._id_width), self._fit(host, HOST)]
        if self._width >= WIDE:
            fixed.append(self._fit(folder, PROJECT))
        middle = " ".join(fixed)
        start = self._machine_cell(machine)
        rest = max(self._width - len(self._margin(False)) - cell_len(start + middle) - DUE - 3, 10)
        name, what = self._fit(name, rest - rest // 2), self._fit(what, rest // 2)
        return f"{start}{name} {middle} {what} {due.rjust(DUE)}"

    def _machine_cell(self, name: str | None) -> str:
        """It is empty unless several machines are shown."""
        return f"{self._fit(name or HERE, self._machine_width)} " if self._machine_width else ""

    def _fit(self, text: str, width: int) -> str:
        text = one_line(text)
        if cell_len(text) > width:
            return set_cell_size(text, width - 1) + self._dots
        return set_cell_size(text, width)

    def _quota(self, now: float) -> list[Text]:
        accounts = self._data["accounts"]
        windows = [(account, window) for account in accounts for window in account["windows"]]
        if self._machine_width:  # there may be more than fit, so the fullest come first
            windows.sort(key=lambda pair: (pair[1]["has_reset"], -pair[1]["used_percent"]))
        lines = [self._bar(account, window, now) for account, window in windows[:MOST_QUOTA_LINES]]
        return [Text(), Text("QUOTA", "bold"), *lines] if lines else []

    def _bar(self, account: Row, window: Row, now: float) -> Text:
        used = window["used_percent"]
        full = 0 if window["has_reset"] else min(max(round(used * BAR / 100), 0), BAR)
        age = now - parse_rfc3339(account["read_at"])
        read = f"read {format_duration(age // 60 * 60)} ago" if age >= 60 else "just read"
        return Text.assemble(
            self._machine_cell(account.get("machine")),
            f"{account['host']:<{HOST}} {window['name']:<5}",
            (self._full * full, "red" if used >= 90 else "yellow" if used >= 70 else "green"),
            (self._empty * (BAR - full), "dim"),
            f"{used:>4.0f}%  {usage.resets_in_words(window, now):<19}",
            (read, "dim"),
        )

    def _recent(self, now: float) -> list[Text]:
        lines = [
            Text.assemble(
                self._machine_cell(row.get("machine")),
                (format_local(parse_rfc3339(row["at"]), now), "dim"),
                f"  {row['name']}  " if row["host"] else "  ",
                history.in_words(row),
            )
            for row in self._data["history"]
        ]
        return [Text(), Text("RECENT", "bold"), *lines] if lines else []


class _Answer:
    """A session's last answer, which can be scrolled."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text[-LONGEST_ANSWER:]
        self._first = self._room = self._width = 0
        self._lines: list[str] = []

    def scroll(self, rows: int, pages: int) -> None:
        self._first += rows + pages * self._room

    def draw(self, width: int, height: int) -> list[Text]:
        if width != self._width:
            self._width, self._lines = width, _wrapped(self._text, width)
        self._room = max(height - 2, 1)
        self._first = max(min(self._first, len(self._lines) - self._room), 0)
        shown = self._lines[self._first : self._first + self._room]
        return [Text(f"The last answer of {self._name}", "bold"), Text(), *map(Text, shown)]


def _key(row: Row) -> tuple[str | None, str]:
    return row.get("machine"), row["id"]


def _fitting(problems: list[str], height: int | None) -> list[str]:
    """The problems of many machines take a third of the screen at most."""
    room = len(problems) if height is None else max(height // 3, MOST_PROBLEMS)
    if len(problems) <= room:
        return problems
    rest = dict.fromkeys(problem.partition(":")[0] for problem in problems[room - 1 :])
    return [*problems[: room - 1], f"see status --everywhere for more on {', '.join(rest)}"]


def _wrapped(text: str, width: int) -> list[str]:
    """textwrap counts characters, of which some take two cells."""
    lines = (line for whole in text.splitlines() for line in textwrap.wrap(whole, width) or [""])
    return [piece for line in lines for piece in chop_cells(line, width) or [""]]


def _countdown(row: Row, now: float) -> str:
    if row["state"] in NEEDS_PERSON or row["rule"] in ("dialog", "no_credit"):
        return "NEEDS YOU"
    if row["state"] == "sending":
        return "sending"
    if not row["due_at"]:
        return "running" if row.get("running") else "-"
    if (left := round(parse_rfc3339(row["due_at"]) - now)) > 0:
        return format_duration(left)
    return "now" if row["rule"] in ("due", "not_due", "limited") else "held"
