"""The schedule tools. Their fields and replies are those that skills written for cronex expect."""

from __future__ import annotations

import json

from wakeline.core.errors import UserError
from wakeline.mcp.tools import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wakeline.core.model import Json, Session
    from wakeline.hosts.values import Owner


PAGE_BYTES = 40_000  # of the jobs in one reply, as JSON


def _field(kind: str, example: object, description: str = "") -> dict[str, Any]:
    return {"type": kind, "description": description, "examples": [example]}


_FIELDS = {
    "prompt": _field(
        "string", "Check pull request 123. If it is merged, delete this schedule.", "Self-contained"
    ),
    "name": _field("string", "pr 123"),
    "cron": _field("string", "30 9 * * mon-fri", "5 fields"),
    "every_seconds": _field("integer", 600),
    "at": _field("string", "2031-01-05T09:00:00Z", "RFC 3339"),
    "timezone": _field("string", "Europe/Berlin", "IANA, for cron; default UTC"),
    "recurring": _field("boolean", False),
    "expires_at": _field("string", "2031-01-12T09:00:00Z", "RFC 3339"),
    "max_runs": _field("integer", 10),
    "if_closed": _field(
        "string", "hold", "hold (default), or resume to run unattended: only if the user asked"
    ),
}
_RENAMED = {"every_seconds": "every", "timezone": "zone"}
_SPELLING = {
    _RENAMED.get(name, name): (name, json.dumps({name: field["examples"][0]}))
    for name, field in _FIELDS.items()
}


def _create(owner: Owner, arguments: Json) -> dict[str, Any]:
    from wakeline.actions import schedules
    from wakeline.core.times import parse_rfc3339
    from wakeline.features.schedule.definition import Request, refusal

    session = _session(owner)
    # Models fill the fields that they do not mean with "" and 0.
    given: dict[str, Any] = {"prompt": ""}
    given |= {_RENAMED.get(k, k): v for k, v in arguments.items() if v or v is False}
    if "zone" in given and "cron" not in given:
        raise refusal(_SPELLING, "zone", "goes only with cron; leave it out otherwise.")
    if given.get("zone") == "Local":
        given["zone"] = schedules.local_zone_name()
    for field in ("at", "expires_at"):
        try:
            given[field] = parse_rfc3339(given[field]) if field in given else None
        except UserError as error:
            raise refusal(_SPELLING, field, f"is not valid. {error.message}") from None
    job = schedules.add(Request(**given), _SPELLING, session).data
    del job["times"]
    return job


def _list(owner: Owner, arguments: Json) -> dict[str, Any]:
    from wakeline.actions import schedules

    jobs = schedules.listing(_session(owner)).data["jobs"]
    cursor = arguments.get("cursor")
    if not cursor and _size(jobs) <= PAGE_BYTES:
        return {"jobs": jobs}
    return _page(jobs, cursor)


def _page(jobs: list[Json], cursor: str | None) -> dict[str, Any]:
    """A cursor is a place in the order, so deleting what one page showed skips none of the next."""
    rest = sorted(jobs, key=lambda job: _place(_cursor(job)))
    if cursor:
        start = _place(cursor)
        rest = [job for job in rest if _place(_cursor(job)) > start]
    page: list[Json] = []
    room = PAGE_BYTES
    for job in rest:
        room -= _size([job])
        if page and room < 0:
            break
        page.append(job)
    reply: dict[str, Any] = {"total": len(jobs)}
    if len(page) < len(rest):
        reply["next_cursor"] = _cursor(page[-1])
        reply["note"] = (
            f"This page has {len(page)} of {len(jobs)} schedules. "
            "For the next, call again with next_cursor as cursor."
        )
    return {**reply, "jobs": page}  # the jobs last, since a host may cut a long reply


def _cursor(job: Json) -> str:
    return f"{job['next_run_at']}/{job['id']}"


def _place(cursor: str) -> tuple[float, str]:
    from wakeline.core.times import parse_rfc3339

    time, _, schedule_id = cursor.partition("/")
    try:
        return parse_rfc3339(time), schedule_id
    except UserError:
        hint = "Leave it out for the first page."
        raise UserError("bad_field", "cursor must be a reply's next_cursor.", hint) from None


def _size(jobs: list[Json]) -> int:
    return len(json.dumps(jobs, ensure_ascii=False).encode())


def _delete(owner: Owner, arguments: Json) -> dict[str, Any]:
    from wakeline.actions import schedules

    try:
        reply = schedules.remove(arguments["id"], _session(owner), exact=True).data
    except UserError as error:
        if error.code != "unknown_schedule":
            raise
        return {"deleted": False}
    del reply["id"]
    return reply


def _session(owner: Owner) -> Session:
    from wakeline.actions import callers
    from wakeline.core.model import Session

    callers.require_no_subagent(owner.subagent)
    return Session(owner.host, owner.home, owner.id)


TOOLS = (
    Tool(
        "CronCreate",
        "Wake this session with a prompt, also after a limit or restart. Give one of cron, "
        "every_seconds, at. Then end your turn.",
        _create,
        {"destructiveHint": False},
        _FIELDS,
        required=("prompt",),
        advice="To do something later or repeatedly, call {CronCreate} and end your turn.",
    ),
    Tool(
        "CronList",
        "List schedules; do so first to avoid a duplicate.",
        _list,
        {"readOnlyHint": True},
        {"cursor": _field("string", "")},
    ),
    Tool(
        "CronDelete",
        "Delete a schedule once its work is done.",
        _delete,
        {"idempotentHint": True},
        {"id": _field("string", "0b9f6c1e-5d0a-4c57-9d6e-3f1a2b4c5d6e")},
        required=("id",),
    ),
)
