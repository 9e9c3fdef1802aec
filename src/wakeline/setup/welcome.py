"""What `setup` says last: what will happen from now on, and what to try."""

from wakeline import hosts
from wakeline.core.errors import UserError
from wakeline.store import database, settings

_TO_TRY = (
    ("wakeline doctor --live", "Watch a resume after a fake limit, for free."),
    ('wakeline supervise "PROMPT"', "Leave an agent to finish a task."),
    ("wakeline", "See what is waiting."),
    ("wakeline report", "In the morning, read what was done."),
)


def lines(partly_set_up: bool, has_service: bool) -> list[str]:
    opening = "Once the rest is set up" if partly_set_up else "From now on"
    promises = ["A session that meets a usage limit goes on by itself after the reset."]
    if settings.load(hosts.NAMES).retry:
        promises.append("A turn that fails on a passing error is tried again.")
    promises.append("An agent can ask to be woken when a job ends, or on a schedule.")
    if not has_service:
        promises.append("After a reboot, that waits until you start an agent or run wakeline.")
    if _is_disabled():
        opening = "wakeline is disabled. Once you have run `wakeline enable`"
    return [
        "",
        f"{opening}:",
        *(f"  {promise}" for promise in promises),
        "",
        "To try it:",
        *(f"  {command:<29}{purpose}" for command, purpose in _TO_TRY),
    ]


def _is_disabled() -> bool:
    try:
        with database.opened(read_only=True) as db:
            return not database.is_enabled(db)
    except UserError:
        return False  # `doctor` reports a store that cannot be read
