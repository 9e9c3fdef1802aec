"""Each verb's `--everywhere`, as JSON and for a person."""

import time
from collections.abc import Callable, Sequence

from wakeline.core.durations import exact_duration
from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.machines import everywhere, known
from wakeline.machines.everywhere import Reply


def status(show_all: bool, limit: float) -> Result:
    from wakeline.actions import status

    def render(reply: Reply) -> str:
        return status.render(reply.data, time.time(), show_all, reply.machine)

    flags = ["--all"] if show_all else []
    replies = everywhere.ask_all("status", flags, lambda: status.status(show_all).data, limit)
    return Result(everywhere.merge("status", replies), _sections(replies, render))


def task_list(limit: float) -> Result:
    from wakeline.actions import tasks

    replies = everywhere.ask_all("task list", (), lambda: tasks.listing().data, limit)
    text = _sections(replies, lambda reply: tasks.render_list(reply.data["tasks"], time.time()))
    return Result(everywhere.merge("task list", replies), text)


def usage(fail_above: float | None, only: Sequence[str], limit: float) -> Result:
    from wakeline.actions import usage

    def render(reply: Reply) -> str:
        return usage.result(reply.data["accounts"], fail_above, only, time.time()).text

    # The hosts are chosen here, since another version may not know the same ones.
    replies = everywhere.ask_all("usage", (), lambda: usage.usage(None, only).data, limit)
    for reply in replies:
        if only and not reply.error:
            reply.data["accounts"] = [row for row in reply.data["accounts"] if row["host"] in only]
    data = everywhere.merge("usage", replies)
    return Result(
        data, _sections(replies, render), int(usage.is_above(data["accounts"], fail_above))
    )


def sessions(everything: bool, limit: float) -> Result:
    from wakeline.actions import sessions
    from wakeline.cli import _report

    flags = ["--all"] if everything else []
    replies = everywhere.ask_all("sessions", flags, lambda: sessions.sessions(everything), limit)
    shown = [everywhere.for_screen(reply) for reply in replies]
    data = everywhere.merge("sessions", shown)
    data["sessions"].sort(key=lambda row: row["last_active_at"] or "", reverse=True)
    data["problems"] = [f"{r.title}: {text}" for r in shown for text in r.data.get("problems", ())]
    table = _report.session_table(data, time.time(), everything)
    return Result(everywhere.merge("sessions", replies), _with_failures(table, replies))


def report(period: float, limit: float) -> Result:
    from wakeline.actions import report
    from wakeline.cli import _report

    flags = ["--since", exact_duration(period)]
    replies = everywhere.ask_all("report", flags, lambda: report.report(period, None), limit)
    data = everywhere.merge("report", [everywhere.for_screen(reply) for reply in replies])
    data["wakes_waiting"] = sum(reply.data.get("wakes_waiting", 0) for reply in replies)
    text = _report.report(data, period, whole=False)
    return Result(everywhere.merge("report", replies), _with_failures(text, replies))


def turn(enabled: bool, limit: float) -> Result:
    from wakeline.actions import switch

    verb = "enable" if enabled else "disable"
    try:
        replies = everywhere.ask_all(verb, (), lambda: switch.turn(enabled).data, limit)
    except UserError as error:
        if error.code != known.DAMAGED:
            raise
        switch.turn(enabled)
        message = f"Only this machine is {verb}d. {error.message}"
        raise UserError(error.code, message, error.hint) from None
    lines = [f"{reply.title}: {reply.error or f'{verb}d'}" for reply in replies]
    missed = ", ".join(reply.title for reply in replies if reply.error)
    if missed:
        lines.append(f"NOT known to be {verb}d: {missed}. Try again: wakeline {verb} --everywhere")
    elif not enabled:
        lines.append("Wakes are kept, and go after: wakeline enable --everywhere")
    return Result(everywhere.merge(verb, replies), "\n".join(lines), int(bool(missed)))


def _sections(replies: Sequence[Reply], render: Callable[[Reply], str]) -> str:
    """Only a machine's name begins a line, so no machine's text can pass for another's."""
    sections = []
    for reply in map(everywhere.for_screen, replies):
        text = f"Problem: {reply.error}" if reply.error else render(reply)
        lines = [f"  {line}".rstrip() for line in text.splitlines()]
        sections.append("\n".join([f"{reply.title}:", *lines]))
    return "\n\n".join(sections)


def _with_failures(text: str, replies: Sequence[Reply]) -> str:
    failures = [f"Problem: {r.title} is left out: {r.error}" for r in replies if r.error]
    return "\n".join([text, *failures])
