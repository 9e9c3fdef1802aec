"""The checks of wakeline itself. None of them changes anything."""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from wakeline import __version__, hosts
from wakeline.actions import start
from wakeline.core.errors import UserError
from wakeline.features.keep_awake import distribution
from wakeline.hosts.kit.installing import Check
from wakeline.ipc import doorbell, keepers
from wakeline.setup import service, state, targets
from wakeline.store import database, sessions, settings, wakes
from wakeline.system import locks, paths, private_folders, processes, services, wsl
from wakeline.system.services import launchd, systemd

_FULL, _NEARLY_FULL = 2**18, 2**24  # free bytes; the first is about what a new store needs


def checks() -> Iterator[Check]:
    yield _platform()
    yield _shell()
    yield _state_folder()
    yield _settings()
    yield (store := _store())
    if store.status != "fail":
        yield _daemon()
        yield _keepers()
    yield from _failures()
    yield from _service()
    if wsl.is_inside():
        yield _wsl()


def _platform() -> Check:
    what = f"wakeline {__version__}, Python {platform.python_version()}, {sys.platform}"
    if sys.platform in ("linux", "darwin", "win32"):
        return Check("platform", "ok", f"{what}.")
    return Check("platform", "warn", f"{what}, which is untried.", "Run: wakeline doctor --live")


def _shell() -> Check:
    """Agents run their commands in a login shell, whose profile can reset PATH."""
    program, found = targets.program(), shutil.which("wakeline")
    if sys.platform != "win32":
        ask = [os.environ.get("SHELL") or "/bin/sh", "-lc", "command -v wakeline"]
        try:
            said = subprocess.run(ask, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
            found = shutil.which(os.fsdecode(said.stdout).strip().rpartition("\n")[2])
        except (OSError, subprocess.TimeoutExpired):
            found = None
    fix = f"Put {targets.program_folder()} first on PATH in your shell's profile."
    if not found:
        message = "A login shell does not find `wakeline`, so an agent cannot start jobs with it."
        return Check("shell", "warn", message, fix)
    if not os.path.samefile(found, program) and sys.platform != "win32":  # there it is a copy
        return Check("shell", "warn", f"A login shell finds another wakeline: {found}.", fix)
    return Check("shell", "ok", f"A login shell finds {found}.")


def _state_folder() -> Check:
    name, folder = "state folder", Path(paths.state_dir())
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    mode = nearest.stat().st_mode
    if not (nearest.is_dir() and mode & 0o200 and os.access(nearest, os.W_OK)):
        fix = f"Mend it, or choose another with {paths.STATE_VARIABLE} and run setup."
        return Check(name, "fail", f"{nearest} is not a folder that you can write.", fix)
    if (free := shutil.disk_usage(nearest).free) < _FULL:
        return Check(name, "fail", f"The disk that holds {folder} is full.", "Free some space.")
    if nearest == folder and mode & 0o022 and sys.platform != "win32":
        fix = f"Run: chmod 700 {shlex.quote(str(folder))}"
        return Check(name, "fail", f"Other users can write {folder}.", fix)
    if free < _NEARLY_FULL:
        message = f"The disk that holds {folder} has only {free / 2**20:.1f} MiB free."
        return Check(name, "warn", message, "Free some space: one job's log can fill that.")
    return Check(name, "ok", str(folder))


def _settings() -> Check:
    if problems := settings.load(hosts.NAMES).problems:
        return Check("settings", "fail", " ".join(problems), "Mend the file; see: wakeline config")
    return Check("settings", "ok", paths.settings_file())


def _store() -> Check:
    try:
        with database.opened(read_only=True) as db:
            verdict = database.soundness(db)
            enabled = database.is_enabled(db)
    except UserError as error:
        return Check("store", "fail", error.message, error.hint)
    if verdict != "ok":
        message = f"{paths.store_file()} is damaged: {verdict}"
        return Check(
            "store", "fail", message, "Move it away. A new one is made, without its wakes."
        )
    if copies := database.damaged_copies():
        message = f"A damaged store was set aside as {copies[-1]}, and its wakes with it."
        return Check("store", "warn", message, database.AFTER_DAMAGE)
    if not enabled:
        return Check("store", "warn", "wakeline is disabled.", "Run: wakeline enable")
    return Check("store", "ok", paths.store_file())


def _daemon() -> Check:
    if (pid := doorbell.daemon_pid()) is not None:
        return Check("daemon", "ok", f"Running as process {pid}.")
    with database.opened(read_only=True) as db:
        enabled = database.is_enabled(db)
    owed = [wake for wake, _ in state.pending() if wake.state in ("waiting", "sending")]
    if enabled and owed:
        message = f"It is not running, though wakes are owed ({len(owed)})."
        fix = f"Start it with `wakeline start`. If it ends again, read {paths.state('daemon.log')}."
        return Check("daemon", "fail", message, fix)
    return Check("daemon", "ok", "Idle. It starts when it is needed.")


def _failures() -> list[Check]:
    fix = f"{start.AGAIN} This goes once the same thing has worked, as in a new session."
    found = [
        Check("failures", "fail", f"Last time, {f}.", fix) for f in start.failures(time.time())
    ]
    return found or [Check("failures", "ok", "No hook and no start of the daemon has failed.")]


def _keepers() -> Check:
    """Not by `keepers.phase`, which tidies up as it looks."""
    lost = [
        name
        for name in state.keeper_names()
        if os.path.exists(keepers.path(name, "lock"))
        and not locks.is_held(keepers.path(name, "lock"))
        and not os.path.exists(keepers.path(name, "result.json"))
    ]
    # Once its session has been told, a lost keeper is history.
    waited_for = {wake.source for wake, _ in state.pending() if wake.due_at is None}
    with database.opened(read_only=True) as db:
        waited_for |= {run.name for run in wakes.all_running(db)}
    if lost := [name for name in lost if name in waited_for or keepers.child_lives(name)]:
        message = f"These ended without a result, as in a reboot: {', '.join(lost)}."
        fix = "See `wakeline status`. `wakeline start` tells their sessions; `cancel` dismisses."
        return Check("keepers", "fail", message, fix)
    return Check("keepers", "ok", f"{len(state.running_keepers())} running, none lost.")


def _service() -> Iterator[Check]:
    manager, again = services.manager(), "Run: wakeline install-service"
    if not manager.is_available():
        fix = "After a reboot, `wakeline start` starts it; put that in your start-up script."
        yield Check("service", "warn", f"{manager.NAME} is not running. {service.WITHOUT}", fix)
    elif services.text() is None:
        yield Check("service", "warn", f"None is installed. {service.WITHOUT}", again)
    elif not services.is_current():
        message = f"{manager.file()} runs another wakeline, or another state folder."
        yield Check("service", "fail", message, again)
    elif not manager.is_enabled():
        yield Check("service", "fail", f"{manager.NAME} does not start it at login.", again)
    else:
        yield Check("service", "ok", f"{manager.NAME} starts it at login.")
        if manager is launchd:
            yield _private_folders()
        if manager is systemd and (lingers := systemd.lingers()) is not None:
            off = "Off, so waits pause from your last logout to your next login."
            fix = "Run: wakeline install-service --linger"
            yield (
                Check("lingering", "ok", "On.") if lingers else Check("lingering", "warn", off, fix)
            )


def _private_folders() -> Check:
    """launchd runs the test, since this process has its terminal's permissions."""
    name, fix = "private folders", f"To work there, {private_folders.remedy()}."
    answer = launchd.run_once([*processes.own_command(private_folders.__name__), str(Path.home())])
    if answer is None:
        message = "A test under launchd gave no answer, so macOS may be asking for your consent."
        return Check(name, "warn", message, f"Answer it, and run doctor again. {fix}")
    refused = [f"~/{folder}" for folder in json.loads(answer)]
    if not refused:
        return Check(name, "ok", "The service may use Documents, Desktop and Downloads.")
    with database.opened(read_only=True) as db:
        owners = sessions.brief(db, {wake.session for wake in wakes.listed(db)})
    in_use = [os.getcwd(), *(session.cwd for session in owners.values())]
    matters = any(private_folders.around(folder) in refused for folder in in_use if folder)
    message = f"macOS refuses the service {', '.join(refused)}, so no session there is resumed."
    return Check(name, "fail" if matters else "warn", message, fix)


def _wsl() -> Check:
    with database.opened(read_only=True) as db:
        daemon_has_failed = bool(distribution.problem(db))
    if wsl.answers() and not daemon_has_failed:
        return Check("WSL", "ok", "wsl.exe keeps this distribution up while a wake is owed.")
    message = "wsl.exe cannot be run, so wakes stop soon after the last terminal closes."
    return Check("WSL", "warn", message, f"Turn on interop in /etc/wsl.conf, or {wsl.REMEDY}.")
