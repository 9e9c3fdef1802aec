"""What `status` warns of, beside the wakes themselves."""

import os
from collections.abc import Iterable, Iterator

from wakeline.actions import callers, naming, start
from wakeline.core.model import Session
from wakeline.features.api import Context
from wakeline.features.budget.reserve import reserve_doubt
from wakeline.features.continues.rule import left_alone
from wakeline.features.keep_awake import distribution
from wakeline.features.limit import holds
from wakeline.store import history, sessions
from wakeline.store.database import AFTER_DAMAGE, Database, damaged_copies, get_meta
from wakeline.system import awake, paths

MOST = 5  # sessions of each kind that are named


def problems(context: Context, owed: Iterable[Session]) -> list[str]:
    db, settings, now = context.db, context.settings, context.now
    found = [*settings.problems, *_of_hooks(now), *_of_sessions(context)]
    found += [f"a damaged store was set aside as {c}. {AFTER_DAMAGE}" for c in damaged_copies()]
    if settings.reserve:
        accounts = sorted({holds.account_of(session) for session in owed})
        found += dict.fromkeys(filter(None, (reserve_doubt(db, a, now) for a in accounts)))
    if stops := distribution.problem(db):
        found.append(stops)
    if lost := history.last_of(db, "unnotified", since=now - 86400):
        found.append(f"a notification was lost ({lost.detail}); try: wakeline notify --test")
    return found


def sleep_warning(context: Context, due: float | None) -> str | None:
    """Whether the machine's sleep could make the wake late that is next `due`."""
    if due is None:
        return None
    warning = "If this machine sleeps, wakes are late"
    if not context.settings.keep_awake:
        return f"{warning}; to prevent it: wakeline config keep_awake true"
    if due > context.now + awake.AHEAD:
        return f"{warning}: keep_awake begins six hours before one is due."
    problem = get_meta(context.db, "awake_problem")
    return f"{warning}: {problem}." if problem else None


def _of_hooks(now: float) -> Iterator[str]:
    yield from (f"{failure}; see: wakeline doctor" for failure in start.failures(now))
    # There a hook cannot even leave a trace.
    state = paths.state_dir()
    if os.path.exists(state) and not os.access(state, os.W_OK) and not callers.is_sandboxed():
        yield f"{state} cannot be written from here; if hooks cannot either, no limit is noticed"


def _of_sessions(context: Context) -> Iterator[str]:
    db, settings, since = context.db, context.settings, context.now - 86400
    asking = sessions.asking_in_woken_turn(db)
    yield from _some(db, [(s, f"its woken turn has stopped: {s.detail}") for s in asking])
    yield from _some(db, [(s, s.problem or s.warning) for s in sessions.troubled_since(db, since)])
    # Leaving a session alone is the user's own choice. It surprises only where other wakes go on.
    listed = settings.ignore_sessions or settings.ignore_folders or not settings.wake_headless
    owed = sessions.owed_since(db, since, only_ignored=not listed)
    whys = ((s, left_alone(s, settings)) for s in owed)
    yield from _some(db, [(s, f"a limit will not wake it: {why}") for s, why in whys if why])


def _some(db: Database, troubled: list[tuple[Session, str]]) -> Iterator[str]:
    for session, trouble in troubled[:MOST]:
        # The whole id is all that tells a program which session a problem is about.
        heading = naming.heading(naming.name(db, session), session.host, session.id, session.cwd)
        yield f"{heading}: {trouble}"
    if troubled[MOST:]:
        yield f"and {len(troubled) - MOST} more sessions like that"
