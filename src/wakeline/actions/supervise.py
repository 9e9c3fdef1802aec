"""`supervise`: starting a task, and refusing what would keep its first round from running."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from wakeline import hosts
from wakeline.actions import access, callers, cancelling, resolver, tasks
from wakeline.core import clients
from wakeline.core.errors import UserError
from wakeline.core.launch import Launch
from wakeline.core.model import NEEDS_PERSON, Session
from wakeline.core.result import Result
from wakeline.core.text import encodable, one_line
from wakeline.features.api import Context
from wakeline.features.task import journal, shell_environment, starting
from wakeline.features.task.rounds import Task, TaskSpec
from wakeline.features.task.tasks import TASKS
from wakeline.hosts.kit import new_flags
from wakeline.hosts.values import Parcel, Refused
from wakeline.ipc import env_holders
from wakeline.store import sessions, wakes
from wakeline.store.sessions import SESSIONS
from wakeline.store.wakes import WAKES
from wakeline.system import batch, git, processes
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


def start(order: Order) -> Task:
    _check(order)
    with access.reading() as context:
        session = _adopted(context, order) if order.session else _new(context, order)
        wrapper = context.settings.commands.get(session.host, ())
        spec = _spec(context.new_id(), order, session)
    # An adopted session gives up its own continue, so it must not do that in vain.
    if order.session and (problem := _try_flags(session, wrapper, order.flags)):
        raise _not_started(session, problem)
    base = git.base(spec.cwd, spec.env)
    with access.changing() as context:
        before = sessions.ensure(context.db, session) if session.id else None
        if before:  # ahead of the keeper that a refusal would leave behind
            starting.refuse_second(context.db, before)
        task = starting.begin(context, shell_environment.hold_for(spec), base)
    try:
        problem = _await_start(task, session._replace(launch=task.launch), wrapper, order.flags)
    except KeyboardInterrupt:
        tasks.stop(task.id, force=True)
        raise
    if problem:
        _undo(task, before)
        raise _not_started(session, problem)
    return task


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


def started(task: Task) -> Result:
    result = tasks.report(task.id)
    advice = f"Follow it: wakeline logs --follow {task.id}    Stop it: wakeline supervise --stop"
    lines = result.text.split("\n")[:2]
    return result._replace(text="\n".join([*lines, f"{advice} {task.id}"]))


def _check(order: Order) -> None:
    callers.require_right_to_start_tasks()
    if len(order.prompt.encode(errors="replace")) > MAX_PROMPT:
        hint = "Put it in a file in the project, and name that file in the prompt."
        raise UserError("long_prompt", f"A prompt has at most {MAX_PROMPT:,} bytes.", hint)
    if not order.prompt.strip():
        raise UserError("empty_prompt", "The prompt is empty.", "Say what the agent is to do.")
    texts = {"prompt": order.prompt, "--until command": order.terms["until"]}
    for what, text in {**texts, "folder's name": os.getcwd()}.items():
        if encodable(text) != text:
            raise UserError("bad_text", f"The {what} is not UTF-8 text.", "Save it as UTF-8.")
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
            raise UserError("bad_flags", message, "Change what follows --.")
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
    session = session._replace(launch={**(session.launch or {}), "login": "", "secrets": {}})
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
