"""Finding out early what would keep a session from being resumed, so that its user hears of it."""

from wakeline.core import clients
from wakeline.core.decision import would_resume
from wakeline.core.model import Session, Wake
from wakeline.daemon.runtime import Runtime
from wakeline.hosts.kit import new_flags
from wakeline.store import history, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.system import confinement

OUTSIDE = (
    "the daemon was started inside a sandbox or container that this session is not in, and leaves "
    "it alone; to start one outside, run there: wakeline status"
)


def is_outside(session: Session, daemon: confinement.Walls) -> bool:
    """Whether the daemon could neither see the session's processes nor give it its rights."""
    walls = (session.launch or {}).get("walls")
    if walls is None:  # not known, but a sandbox within the machine is no place for it
        return confinement.OWN_MOUNTS in daemon
    return confinement.is_inside(daemon, walls)


def foresee(runtime: Runtime, session: Session) -> Session:
    """Work the resume out as soon as a wake waits that would need one."""
    context = runtime.context
    # A turn that is running may not have recorded yet what a resume would restore.
    if session.in_turn or wakes.running(runtime.db, session.key):
        return session
    # A program's wake is on its way for as long as it lies ready for the next prompt.
    states = ("waiting", "sending") if clients.is_program(session) else ("waiting",)
    waiting = (w for w in wakes.open_for(runtime.db, session.key) if w.state in states)
    wake = next((wake for wake in waiting if would_resume(wake, session)), None)
    if wake and clients.needs_consent(session, context.settings):
        return _held_for_client(runtime, session, wake)
    obstacle = ""
    if wake and session.turn_at and session.presence != "gone":
        resumed = new_flags.settled(session, context.settings)
        obstacle = runtime.world.obstacle(resumed, runtime.program(session))
    if obstacle and obstacle != session.obstacle:
        context.log(session.key, "unresumable", obstacle, wake)
    return SESSIONS.refresh(runtime.db, session, obstacle=obstacle)


def _held_for_client(runtime: Runtime, session: Session, wake: Wake) -> Session:
    """Its user hears once to keep the editor open, and once more if it is closed all the same."""
    is_closed, what, obstacle = session.presence == "closed", "", ""
    if not clients.is_program(session):
        what = "held" if is_closed else "keep_open"
        advice = "reopen it there" if is_closed else "keep it open"
        obstacle = f"{clients.why_held(session)}, so {advice}"
    elif is_closed and wake.due_at is not None:
        what, obstacle = "held", f"{clients.why_held(session)}, so it waits for the next prompt"
    # Whoever has reopened the editor for this wake needs no advice to keep it open.
    is_told = not is_closed and any(
        history.has(runtime.db, session.key, told, wake.created_at)
        for told in ("held", "keep_open")
    )
    if obstacle and obstacle != session.obstacle and not is_told:
        runtime.context.log(session.key, what, obstacle, wake)
    return SESSIONS.refresh(runtime.db, session, obstacle=obstacle)
