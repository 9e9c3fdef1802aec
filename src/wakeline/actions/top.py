"""All that `top` shows. It reads the store and the records, and starts no daemon and no host."""

import os
from contextlib import suppress

from wakeline.actions import access, catalogue, history, naming, status, usage
from wakeline.core.errors import UserError
from wakeline.core.text import one_line, plain
from wakeline.hosts.values import UnreadableRecord
from wakeline.ipc import calm
from wakeline.store import database
from wakeline.system import files

EVENTS = 5
TAIL = 2048  # bytes of a log


def overview(titles: int | None = 0) -> status.Row:
    """`titles` is as for `status`. The live view asks for each `name` as it comes on screen."""
    calm.end()  # so that each turn's quota reading is taken in while somebody watches
    with access.reading() as context:
        data = status.snapshot(context)
        if titles != 0:
            status.add_titles(context, data["wakes"], titles)
        return {
            **data,
            "accounts": usage.accounts(context.db, context.now),
            "history": history.events(context.db, EVENTS),
        }


def problems(data: status.Row) -> list[str]:
    """What is amiss on the machine that gave this `overview`."""
    if not data["enabled"]:
        return ["disabled, so nothing is sent; run: wakeline enable", *data["problems"]]
    if not data["daemon"]["running"] and any(row["state"] == "waiting" for row in data["wakes"]):
        return ["the daemon is not running; wakeline status starts it", *data["problems"]]
    return list(data["problems"])


def name(row: status.Row) -> str:
    """The name of a wake's session. It reads a host's record, so ask only for a row on screen."""
    with suppress(UserError), database.opened(read_only=True) as db:
        if session := status.session_behind(db, row["id"]):
            return naming.name(db, session)
    return str(row["name"])


def last_answer(row: status.Row) -> str:
    """What a wake's session last said, or why that cannot be shown."""
    try:
        with database.opened(read_only=True) as db:
            session = status.session_behind(db, row["id"])
            answer = catalogue.answer_of(db, session).text if session else ""
    except (UnreadableRecord, UserError) as error:
        return f"It cannot be read: {one_line(str(error))}"
    return answer or "It has given no answer yet."


def last_line(row: status.Row) -> str:
    """The latest output of the job or condition behind a wake. Ask only for a row on screen."""
    output, log = row.get("last_output") or "", row.get("log_path")
    if not output and log and not row.get("machine") and os.path.isfile(log):
        try:
            output = files.tail(log, TAIL)
        except OSError:
            pass
    return one_line(plain(output).rstrip().rpartition("\n")[2], 400)
