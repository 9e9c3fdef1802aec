"""`supervise`: starting a task, and refusing what would keep its first round from running."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from wakeline import hosts
from wakeline.actions import (
    access,
    callers,
    cancelling,
    ceilings,
    gating,
    queueing,
    relaying,
    resolver,
    tasks,
    trees,
)
from wakeline.actions.ceilings import Ceilings
from wakeline.actions.gating import Gating
from wakeline.actions.plans import Checklist
from wakeline.actions.queueing import Queueing
from wakeline.actions.relaying import Relaying
from wakeline.actions.trees import Branching
from wakeline.core import clients
from wakeline.core.errors import UserError
from wakeline.core.launch import Launch
from wakeline.core.model import NEEDS_PERSON, Json, Session
from wakeline.core.result import Result
from wakeline.core.text import encodable, one_line
from wakeline.features.api import Context
from wakeline.features.task import journal, relay, shell_environment, starting
from wakeline.features.task.rounds import Task, TaskSpec
from wakeline.features.task.tasks import TASKS
from wakeline.hosts.kit import new_flags
from wakeline.hosts.values import Parcel, Refused
from wakeline.ipc import env_holders
from wakeline.store import sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import batch, confinement, git, processes
from wakeline.system.environment import storable

MAX_PROMPT = 1_000_000  # bytes; a host takes little more
START_SECONDS = 20  # how long each start of a host gets to take the prompt or reject its flags
_NO_PROMPT = Parcel("", "", False)
_STATE_RIGHTS = "After --, give the flags that it should run with, its restrictions included."


class Order(NamedTuple):
    """What `supervise` was given."""

    prompt: str
    terms: Mapping[str, Any]  # the fields of `TaskSpec` for its label, its end and its bounds
    host: str | None = None
    session: str | None = None
    flags: Sequence[str] = ()
    has_flags: bool = False  # it had a `--`, even if nothing came after it
    allowed: float | None = None  # a `--deadline` that was given as a duration
    queue: Queueing = Queueing()
    plan: Checklist | None = None
    keep_going: bool = False
    relay: Relaying = Relaying()
    branching: Branching = Branching()
    gate: Gating = Gating()
    bounds: Ceilings = Ceilings()

    def starts_later(self) -> bool:
        """Whether anything comes before its first round, which is then not awaited."""
        if self.plan or self.relay.applies() or self.bounds.applies():
            return True
        return self.queue.applies() or self.branching.applies() or self.gate.applies()


class Started(NamedTuple):
    task: Task
    notes: Sequence[str] = ()  # what its user should know now rather than at night


def start(order: Order) -> Started:
    _check(order)
    access.catch_up()
    with access.reading() as context:
        leader = queueing.leader(context, order.queue.after, order.terms["label"])
        trees.refuse_misfits(order.branching, leader, order.session)
        order = _like(context, order, leader) if leader else order
        order = _with_own_flags(context, order)
        session = _adopted(context, order) if order.session else _new(context, order)
        wrapper = context.settings.commands.get(session.host, ())
        spec = _spec(context.new_id(), order, session)
    if order.starts_later():
        return _add(order, spec, session, wrapper, leader)
    # An adopted session gives up its own continue, so it must not do that in vain.
    if order.session and (problem := _try_flags(session, wrapper, order.flags)):
        raise _not_started(session, problem)
    base = git.base(spec.cwd, spec.env)
    with access.changing() as context:
        before = sessions.ensure(context.db, session) if session.id else None
        if before:  # ahead of the keeper that a refusal would leave behind
            starting.refuse_second(context.db, before)
        held = shell_environment.hold_for(spec)
        task = starting.begin(context, held, base, allowed=order.allowed)
    try:
        problem = _await_start(task, session._replace(launch=task.launch), wrapper, order.flags)
    except KeyboardInterrupt:
        tasks.stop(task.id, force=True)
        raise
    if problem:
        _undo(task, before)
        raise _not_started(session, problem)
    return Started(task)


def _add(
    order: Order, spec: TaskSpec, session: Session, wrapper: Sequence[str], leader: Task | None
) -> Started:
    """Nobody will see its first round begin, so all that could stop that is tried now."""
    at = queueing.joins_at(order.queue, session)
    if spec.deadline and spec.deadline <= at:
        raise UserError("past_time", "The deadline is before --at.", "Give a later one, or 8h.")
    more: dict[str, Any] = {"allowed": order.allowed}
    more["tree"], tree_notes = trees.plan(order.branching, spec, leader)
    more["plan"] = order.plan.column(order.keep_going) if order.plan else {}
    more["relay"], wrappers = _relay(order, session)
    listed = relay.listed(more["relay"], session)  # every host that may work on it
    notes = [_after_reboot(each, wrappers.get(each.host, ())) for each in listed]
    notes.append(trees.rules_left_behind(more["tree"], listed))
    notes += order.plan.lines() if order.plan else []
    if problem := _obstacle_now(session, wrapper) or _try_flags(session, wrapper, order.flags):
        raise _not_started(session, problem)
    more["gate"] = gating.column(order.gate, listed, leader, more, order.queue.applies())
    more["ceiling"] = ceilings.column(order.bounds, listed)
    # The queue finds a task's base when it starts the task.
    base = "" if order.queue.applies() or more["tree"] else git.base(spec.cwd, spec.env)
    with access.changing() as context:
        trees.refuse_taken_branch(context, more["tree"])
        if session.id:
            starting.refuse_second(context.db, sessions.ensure(context.db, session))
        if order.queue.applies():
            more |= queueing.fields(context.now, at, leader)
        spec, more["env_digest"] = shell_environment.share_for(context, spec, listed[1:])
        task = starting.begin(context, spec, base, at, **more)
    return Started(task, list(filter(None, [*tree_notes, *notes])))


def _like(context: Context, order: Order, leader: Task) -> Order:
    """A task that follows another has its host and flags, unless it is given its own."""
    if leader.relay and not order.session:
        inherited = relaying.inherited(order.relay, leader.relay)
        return order._replace(host=inherited.hosts[0], relay=inherited)
    host = SESSIONS.get(context.db, leader.session).host
    if order.session or order.host not in (None, host):
        return order
    flags = order.flags if order.has_flags else leader.launch.get("flags", ())
    return order._replace(host=host, flags=flags)


def _with_own_flags(context: Context, order: Order) -> Order:
    """The order with its first host's part of `--flags`."""
    given = order.relay
    if given.flags and not given.hosts and not order.session:
        order = order._replace(host=order.host or _usual_host(context))
        given = given._replace(hosts=[order.host or ""])
    relaying.check(given, order.has_flags, adopts=bool(order.session))
    if order.session or order.has_flags or not order.host:
        return order
    return order._replace(flags=given.flags.get(order.host, order.flags))


def _relay(order: Order, first: Session) -> tuple[Json, Mapping[str, Sequence[str]]]:
    """`Task.relay`, once each further host has been tried. Also gives each host's wrapper."""
    flags = order.relay.flags
    with access.reading() as context:
        wrappers = context.settings.commands
        orders = [order._replace(host=host, flags=flags[host]) for host in order.relay.hosts[1:]]
        others = [_new(context, each) for each in orders]
    for other in others:
        wrapper = wrappers.get(other.host, ())
        if problem := _obstacle_now(other, wrapper) or _try_flags(
            other, wrapper, flags[other.host]
        ):
            raise _not_started(other, problem)
    return (relaying.column(order.relay, [first, *others]) if others else {}), wrappers


def _obstacle_now(session: Session, wrapper: Sequence[str]) -> str:
    """What would refuse its first round although this shell's variables are held for it."""
    return hosts.actor(session.host).obstacle(_without_login(session)._replace(id=""), wrapper)


def _after_reboot(session: Session, wrapper: Sequence[str]) -> str:
    """What will block it once no process holds this shell's environment, or ""."""
    lost = hosts.actor(session.host).obstacle(session._replace(id=""), wrapper)
    if not lost and not wrapper and confinement.OWN_MOUNTS in confinement.walls():
        lost = "it was added inside a sandbox that a daemon outside could not enter"
    return lost and f"After a reboot it will be blocked until you run `now`: {lost}."


def _without_login(session: Session) -> Session:
    return session._replace(launch={**(session.launch or {}), "login": "", "secrets": {}})


def _spec(task_id: str, order: Order, session: Session) -> TaskSpec:
    spec = TaskSpec(
        task_id,
        order.prompt,
        session.host,
        session.home,
        session.cwd,
        session.launch or {},
        session.id,
        session.record,
        folder=os.getcwd(),
        env=storable(os.environ, hosts.info(session.host).env_prefixes),
        **order.terms,
    )
    return spec._replace(label=one_line(spec.label, 100))


def started(task: Task, notes: Sequence[str]) -> Result:
    result = tasks.report(task.id)
    advice = f"Follow it: wakeline logs --follow {task.id}    Stop it: wakeline supervise --stop"
    lines = result.text.split("\n")[:2]
    text = "\n".join([*lines, *(one_line(note, 600) for note in notes), f"{advice} {task.id}"])
    return Result({**result.data, "notes": notes}, text)


def check_prompt(prompt: str) -> None:
    if len(prompt.encode(errors="replace")) > MAX_PROMPT:
        hint = "Put it in a file in the project, and name that file in the prompt."
        raise UserError("long_prompt", f"A prompt has at most {MAX_PROMPT:,} bytes.", hint)
    if not prompt.strip():
        raise UserError("empty_prompt", "The prompt is empty.", "Say what the agent is to do.")
    _require_utf8("prompt", prompt)


def _require_utf8(what: str, text: str) -> None:
    if encodable(text) != text:
        raise UserError("bad_text", f"The {what} is not UTF-8 text.", "Save it as UTF-8.")


def _check(order: Order) -> None:
    callers.require_right_to_start_tasks()
    if order.prompt or not order.plan:
        check_prompt(order.prompt)
    _require_utf8("--until command", order.terms["until"])
    _require_utf8("--check or --prepare command", order.gate.check + order.gate.prepare)
    _require_utf8("folder's name", os.getcwd())
    if order.terms["deadline"] and order.terms["deadline"] <= time.time():
        raise UserError("past_time", "The deadline has passed.", "Give a later one, such as 8h.")


def _new(context: Context, order: Order) -> Session:
    host = order.host or _usual_host(context)
    home = hosts.info(host).default_home(os.environ)
    launch = _with_flags(host, _launch_here(context, host), order.flags)
    return Session(host, home, "", cwd=os.getcwd(), launch=launch, headless=True)


def _adopted(context: Context, order: Order) -> Session:
    session = sessions.root_of(context.db, resolver.session(context.db, order.session))
    if order.host not in (None, session.host):
        message = f"Session {session.id} belongs to {session.host}, not to {order.host}."
        raise UserError("wrong_host", message, "Leave out --host.")
    starting.refuse_second(context.db, session)
    observer = hosts.observer(session.host)
    presence = observer.presence(session, True)
    if presence.state == "gone":
        raise UserError("gone", f"The session cannot be adopted: {presence.detail}.")
    if presence.state != "closed" or wakes.running(context.db, session.key):
        message = f"Session {session.id} is open."
        raise UserError("session_open", message, "Quit it first; a host may hold it for a minute.")
    seen = observer.observe(session, True).fields
    session = session._replace(
        cwd=seen.get("cwd") or session.cwd,
        launch=seen.get("launch", session.launch),
        client=seen.get("client", session.client),
    )
    if clients.needs_consent(session, context.settings):
        _refuse_lost_rights(session, order)
    session = new_flags.settled(session, context.settings)
    launch = session.launch or _launch_here(context, session.host)
    if not session.launch and not order.flags:
        _refuse_unknown_rights(context, session)
    launch = _with_flags(session.host, launch, order.flags)
    return session._replace(launch={**launch, "chosen": list(order.flags), "narrower": ""})


def _refuse_lost_rights(session: Session, order: Order) -> None:
    """Its user may take it from its client by stating its rights anew."""
    callers.require_right_to_accept_rights()
    if session.client and session.client["lost"] and not order.flags:
        message = f"Session {session.id} cannot be adopted: {clients.why_held(session)}."
        raise UserError("unknown_rights", message, _STATE_RIGHTS)


def _refuse_unknown_rights(context: Context, session: Session) -> None:
    """Where only the launch tells a session's restrictions, the user has to state them anew."""
    wrapper = context.settings.commands.get(session.host, ())
    unseen = Session(session.host, session.home, "", cwd=os.getcwd())
    if obstacle := hosts.actor(session.host).obstacle(unseen, wrapper):
        message = f"Session {session.id} cannot be adopted: {obstacle.partition(';')[0]}."
        raise UserError("unknown_rights", message, _STATE_RIGHTS)


def _usual_host(context: Context) -> str:
    """The only host that is installed, else the one last used, in this folder if possible."""
    present = [h for h in hosts.NAMES if h in context.settings.commands or shutil.which(h)]
    if not present:
        message = f"None of {', '.join(hosts.NAMES)} is on PATH."
        raise UserError("no_host", message, "Install one, or add its folder to PATH.")
    used = sessions.last_used(context.db, present, os.getcwd())
    if not used and len(present) > 1:
        message = f"{' and '.join(present)} are installed."
        raise UserError("which_host", message, f"Choose one, such as: --host {present[0]}")
    return used.host if used else present[0]


def _launch_here(context: Context, host: str) -> Launch:
    wrapper = context.settings.commands.get(host)
    name = os.path.expanduser(wrapper[0]) if wrapper else host
    if not (found := shutil.which(name)):
        hint = f"Install it, add its folder to PATH, or set hosts.{host}.command."
        raise UserError("no_host", f"{name} is missing or not executable.", hint)
    binary = os.path.abspath(shutil.which(host) or found)
    return hosts.launcher(host).record(binary, os.environ)


def _with_flags(host: str, launch: Launch, flags: Sequence[str]) -> Launch:
    known = hosts.launcher(host)
    if flags and not flags[0].startswith("-"):
        message = f"{one_line(flags[0], 40)!r} is no flag."
        raise UserError("bad_flags", message, "The prompt goes before --, the host's flags after.")
    for flag, values in known.FLAGS.parse(flags):
        if why := known.unfit_for_task(flag, values):
            message = f"A task cannot take {flag or values[0]}: {why}."
            raise UserError("bad_flags", message, "Change what follows --, or --flags.")
    whole: Launch = {**launch, "env": dict(launch["env"]), "flags": [*launch["flags"], *flags]}
    return known.completed(whole, os.environ, os.getcwd())


def _await_start(task: Task, session: Session, wrapper: Sequence[str], flags: Sequence[str]) -> str:
    """Wait until the host has the prompt. Returns why it never will, or ""."""
    deadline, attempts = time.monotonic() + START_SECONDS, 1
    with access.reading() as context:
        while time.monotonic() < deadline:
            # The wake first: a later round's trouble is no reason to undo the task.
            wake, held = WAKES.get(context.db, task.id), tasks.held_back(context, task.id)
            if TASKS.get(context.db, task.id).code or wake.ended_at:
                break
            if wake.state in NEEDS_PERSON:
                late = TASKS.get(context.db, task.id).state == "exhausted"
                return "" if wake.state == "unsure" or late else wake.reason
            if held:
                return _try_flags(session, wrapper, flags)
            if wake.attempts > attempts:
                deadline, attempts = time.monotonic() + START_SECONDS, wake.attempts
            time.sleep(0.05)
    return ""


def _try_flags(session: Session, wrapper: Sequence[str], flags: Sequence[str]) -> str:
    """Run the host with no prompt, which costs no request, and see if it names a flag."""
    if not flags:
        return ""
    # With no prompt it needs no login.
    session = _without_login(session)
    try:
        act = hosts.actor(session.host)
        command = act.resume(session._replace(id=""), _NO_PROMPT, wrapper)
        done = subprocess.run(
            batch.safe(command.argv, command.env),
            env={**command.env, "WAKELINE_IGNORE": "1"},
            cwd=command.cwd,
            input=b"",
            capture_output=True,
            timeout=START_SECONDS,
            creationflags=processes.NO_WINDOW,
        )
    except (Refused, OSError) as error:
        return str(error)
    except subprocess.TimeoutExpired:
        return ""
    said = done.stderr.decode(errors="replace")
    words = {word.strip("'\"`.,:") for word in said.split()}
    named = any(part in words for flag in flags for part in flag.split("=", 1))
    return one_line(said, 400) if done.returncode and named else ""


def _not_started(session: Session, problem: str) -> UserError:
    message = f"{hosts.info(session.host).title} did not take the task: {problem}"
    return UserError("not_started", message, "Nothing was started. Mend that, and try again.")


def _undo(task: Task, before: Session | None) -> None:
    with access.changing() as context:
        cancelling.withdraw(context, WAKES.get(context.db, task.id))
        env_holders.dismiss(task.env_holder)
        WAKES.remove(context.db, task.id)
        TASKS.remove(context.db, task.id)
        if before:
            earlier = {name: getattr(before, name) for name in ("launch", "client", "headless")}
            SESSIONS.update(context.db, before, **earlier)
    shutil.rmtree(journal.folder(task.id), ignore_errors=True)
