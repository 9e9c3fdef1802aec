"""What all tasks together have spent in the last 24 hours, for `tokens_per_day`."""

import json
from collections import Counter

from wakeline.features.api import Context
from wakeline.store import database, sessions

DAY = 86400
SLOT = 600  # seconds whose tokens are kept as one figure
_NAME = "task_tokens"  # in `meta`: the end of each slot, and its tokens


def add(context: Context, tokens: int) -> None:
    was_held, slots = held_until(context), _slots(context)
    slots[_present_slot(context)] += tokens
    _store(context, slots)
    if not was_held and held_until(context):
        sessions.nudge_owed(context.db)


def total(context: Context) -> int:
    return _slots(context).total()


def held_until(context: Context) -> float | None:
    """When tasks may spend again, or None if they may now."""
    most, until = context.settings.tokens_per_day, None
    if not most:
        return None
    slots = _slots(context)
    left = slots.total()
    for end, tokens in sorted(slots.items()):
        if left >= most:
            left, until = left - tokens, end + DAY
    return until


def mend_times(context: Context) -> None:
    """After the clock was set back, what seems to lie ahead counts from now."""
    slots, present = _slots(context), _present_slot(context)
    ahead = [slots.pop(end) for end in list(slots) if end > present]
    if ahead:
        slots[present] += sum(ahead)
        _store(context, slots)


def _present_slot(context: Context) -> int:
    return (int(context.now) // SLOT + 1) * SLOT


def _slots(context: Context) -> Counter[int]:
    stored = json.loads(database.get_meta(context.db, _NAME, "[]"))
    return Counter({end: tokens for end, tokens in stored if end + DAY > context.now})


def _store(context: Context, slots: Counter[int]) -> None:
    database.set_meta(context.db, _NAME, json.dumps(list(slots.items())))
