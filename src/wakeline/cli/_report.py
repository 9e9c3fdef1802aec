"""`report` and `sessions` for a person, fitted to the terminal."""

import io
import shutil
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from wakeline.core.durations import format_duration
from wakeline.core.names import project
from wakeline.core.text import one_line
from wakeline.core.times import parse_rfc3339
from wakeline.machines.known import HERE

Row = dict[str, Any]

NARROWEST = 60
_QUOTE = "  │ "  # before a model's words, so that they cannot pass for wakeline's
_ANSWER_LINES = (6, 3, 2, 1, 0)  # for each session, the most that lets the report fit
_QUESTION_LINES = 2  # at least
_LONGEST = 4000  # characters of an answer that are laid out
_CHECKS = {True: "passed", False: "failed"}
_STATES = {"busy": "at work", "waiting": "asking", "gone": "gone"}


def session_table(data: Row, now: float, everything: bool) -> str:
    problems = [f"Problem: {problem}" for problem in data["problems"]]
    if not data["sessions"]:
        older = "" if everything else " in the last week. For older ones: wakeline sessions --all"
        return "\n".join([*problems, f"No session was found{older or '.'}"])
    table = [["NAME", "ID", "HOST", "FOLDER", "STATE", "WAKES", "ACTIVE"]]
    for row in data["sessions"]:
        at = row["last_active_at"]
        age = format_duration(max(round(now - parse_rfc3339(at)), 1)).split()[0] if at else ""
        where = [one_line(row["short_id"], 40), row["host"], _cut(project(row["cwd"]), 14)]
        wakes = str(row["wakes"] or "-")
        table.append([row["name"], *where, row["state"], wakes, f"{age} ago" if at else "-"])
    if "machines" in data:
        machines = ["MACHINE", *(row["machine"] or HERE for row in data["sessions"])]
        for cells, machine in zip(table, machines, strict=True):
            cells.insert(1, machine)
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    widths[0] = min(widths[0], max(_width() - sum(width + 2 for width in widths[1:]), 16))
    lines = []
    faults = [None, *(row["problem"] for row in data["sessions"])]
    for cells, fault in zip(table, faults, strict=True):
        sized = zip(cells, widths, strict=True)
        lines.append("  ".join(set_cell_size(_cut(c, width), width) for c, width in sized).rstrip())
        if fault:
            lines.append(f"  Problem: {fault}")
    return "\n".join([*problems, *lines])


def report(data: Row, period: float, whole: bool) -> str:
    """With `whole`, nothing is cut. Else the answers are, until it all fits the screen."""
    if whole:
        return "\n".join(_in_full(data["sessions"][0]))
    for answer_lines in _ANSWER_LINES:
        lines = list(_overview(data, period, answer_lines))
        if len(lines) < shutil.get_terminal_size().lines:
            break
    return "\n".join(lines)


def _overview(data: Row, period: float, answer_lines: int) -> Iterator[str]:
    in_need = [row for row in data["sessions"] if row["needs"]]
    # A task's row speaks for the sessions that it has left.
    shown = {row["task"]["id"] for row in data["sessions"] if row["task"]}
    calm_rows = (row for row in data["sessions"] if not row["needs"])
    others = [row for row in calm_rows if row["continued_by_task"] not in shown]
    gap = [""] if answer_lines else []
    span = f"in the last {format_duration(period)}"
    count = data["wakes_waiting"]
    status = "wakeline status --everywhere" if "machines" in data else "wakeline status"
    waiting = f"{_counted(count, 'wake')} still to come: {status}" if count else ""
    if not data["sessions"]:
        yield f"Nothing needs you, and no session was woken {span}."
    if in_need:
        yield "NEEDS YOU"
    for row in in_need:
        yield from _session_in_need(row, answer_lines)
        yield from gap
    if others:
        calm = "" if in_need else "Nothing needs you. "
        heading = f"{calm}WOKEN {span}" if in_need else f"{calm}Woken {span}:"
        yield f"{heading} ({waiting})" if waiting and not gap else heading
    for row in others:
        yield from _woken_session(row, answer_lines)
        yield from gap if row is not others[-1] or waiting else []
    if waiting and (gap or not others):
        yield waiting


def _session_in_need(row: Row, answer_lines: int) -> Iterator[str]:
    questions = [need["question"] for need in row["needs"] if need["question"]]
    if answer_lines or row["problem"]:
        yield _heading(row)
        yield from _details(row)
    else:
        yield _cut(f"{_short_heading(row)}  {_facts(row)}", _width())
        yield from _review(row)
    if answer_lines and row["answer"]:
        before = one_line(row["answer"], _LONGEST)
        if questions:
            before = before.removesuffix(one_line(questions[0], _LONGEST))
        yield from _quoted(before, answer_lines)
    for need in row["needs"]:
        if need["question"]:
            yield from _quoted(need["question"], max(answer_lines, _QUESTION_LINES), from_end=True)
        else:
            yield from _wrapped(f"{need['why'][0].upper()}{need['why'][1:]}", "  ")
        yield from _commands(need)


def _woken_session(row: Row, answer_lines: int) -> Iterator[str]:
    if answer_lines:
        yield _heading(row)
        yield from _details(row)
        yield from _quoted(row["answer"] or "", answer_lines)
        return
    answer = f"│ {one_line(row['answer'] or '', _LONGEST)}" if row["answer"] else ""
    problem = f"Problem: {row['problem']}" if row["problem"] else ""
    yield _cut(f"{_short_heading(row)}  {_outcome(row)}  {problem or answer}".rstrip(), _width())
    yield _cut(f"  {_facts(row)}", _width())
    yield from _review(row)


def _in_full(row: Row) -> Iterator[str]:
    yield f"{row['name']}  {row['host']} {one_line(row['session_id'])}  {_outcome(row)}"
    yield f"  In {one_line(row['cwd'], 1000)}"
    yield from _details(row)
    yield from (f"{_QUOTE}{line}".rstrip() for line in (row["answer"] or "").splitlines())
    for need in row["needs"]:
        yield f"  Needs you: {need['why']}"
        question = need["question"] or ""
        if question.split() != (row["answer"] or "").split()[-len(question.split()) :]:
            yield from (f"{_QUOTE}{line}".rstrip() for line in question.splitlines())
        yield from _commands(need)


def _heading(row: Row) -> str:
    folder = project(row["cwd"])
    where = f"{row['host']} {one_line(row['short_id'], 40)}".strip()
    where += "" if folder == row["name"] else f" in {_cut(folder, 20)}"
    rest = f"  ({where})  {_outcome(row)}"
    start = _machine(row)
    return start + _cut(row["name"], max(_width() - cell_len(start + rest), 16)) + rest


def _short_heading(row: Row) -> str:
    return f"{_machine(row)}{_cut(row['name'], 20)} {one_line(row['short_id'], 40)}"


def _machine(row: Row) -> str:
    return f"{row['machine'] or HERE}: " if "machine" in row else ""


def _outcome(row: Row) -> str:
    if any(need["question"] for need in row["needs"]):
        return "asks"
    if row["task_state"]:
        return f"task {row['task_state']}"
    if row["state"] in _STATES:
        return _STATES[row["state"]]
    if row["last_result"] and row["last_result"].endswith("finished"):
        return "finished"
    return "waits" if row["wakes"] else "stopped"


def _details(row: Row) -> Iterator[str]:
    yield from _wrapped(_facts(row, with_branch=True), "  ")
    if row["problem"]:
        yield from _wrapped(f"Problem: {row['problem']}", "  ")
    if row["task"] and row["task"]["left_out"]:
        paths = ", ".join(each["path"] for each in row["task"]["left_out"])
        yield _cut(f"  Not committed: {one_line(paths)}", _width())
    yield from _review(row)


def _review(row: Row) -> Iterator[str]:
    task = row["task"]
    if task and task["review"]:
        yield f"  Review {one_line(task['branch'])}: {task['review']}"


def _facts(row: Row, with_branch: bool = False) -> str:
    task = row["task"] or {}
    facts = [_changes(row["git"], with_branch and not task.get("review"))] if row["git"] else []
    if task.get("gate") and task["gate"]["check"]:
        last = task["gate"]["last_check"]
        facts.append("check not run" if not last else f"check {_CHECKS[last['passed']]}")
    waits = [
        f"{format_duration(round(seconds))} ({cause})"
        for cause, seconds in row["waited_for"].items()
        if round(seconds)
    ]
    if waits:
        facts.append(f"waited {', '.join(waits)}")
    tokens = max(row["tokens"], task.get("tokens") or 0)  # a task's is over all its sessions
    cost = max(row["cost_usd"] or 0, task.get("cost_usd") or 0)
    if tokens or not row["problem"]:
        most = f" of {_rounded(task['max_tokens'])}" if task.get("max_tokens") else ""
        facts.append(f"{_rounded(tokens)}{most} tokens")
    if cost:
        facts.append(f"${cost:.2f}" if cost >= 0.005 else "<$0.01")
    return " · ".join(facts)


def _changes(git: Row, with_branch: bool) -> str:
    parts = [_counted(git["commits"], "commit")] if git["commits"] else []
    if git["files"]:
        parts.append(f"{_counted(git['files'], 'file')} +{git['insertions']} -{git['deletions']}")
    if git["untracked"]:
        parts.append(_counted(git["untracked"], "new file"))
    if not parts:
        return "no change in git"
    return (f"{_cut(git['branch'], 30)}: " if with_branch else "") + ", ".join(parts)


def _commands(need: Row) -> Iterator[str]:
    """They are never cut, since they are there to be copied."""
    commands = [f"  {command['to']}: {command['run']}" for command in need["commands"]]
    together = "  ".join(commands)
    yield from [together] if 0 < cell_len(together) <= _width() else commands


def _quoted(text: str, most: int, from_end: bool = False) -> list[str]:
    line = one_line(text[-_LONGEST:] if from_end else text[:_LONGEST], _LONGEST)
    lines = _wrapped(line, _QUOTE, spare=1)
    if len(lines) <= most:
        return lines
    if from_end:
        first, *rest = lines[-most:]
        return [f"{_QUOTE}…{first.removeprefix(_QUOTE)}", *rest]
    return [*lines[: most - 1], f"{lines[most - 1]}…"]


def _wrapped(text: str, indent: str, spare: int = 0) -> list[str]:
    lines = Text(text).wrap(Console(file=io.StringIO()), _width() - len(indent) - spare)
    return [indent + line.plain.rstrip() for line in lines if line.plain.strip()]


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def _width() -> int:
    return max(shutil.get_terminal_size().columns, NARROWEST)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _rounded(number: int) -> str:
    if number >= 999_500:
        return f"{number / 10**6:.1f}M"
    return f"{number / 1000:.0f}k" if number >= 10_000 else f"{number:,}"
