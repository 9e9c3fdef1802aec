"""Installing and removing the service."""

import time
from contextlib import suppress

from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.hosts.kit.installing import FOREIGN
from wakeline.ipc import doorbell
from wakeline.setup import changes, state
from wakeline.setup.changes import Change
from wakeline.system import files, paths, platforms, services, user_files
from wakeline.system.services import launchd, systemd

WITHOUT = "Waits go on while you are logged in, but after a reboot only once you next use an agent."
LINGER_QUESTION = "Keep waiting after you log out (loginctl enable-linger)?"
_LINGER_MARK = "lingering"  # in the state folder: it was wakeline that turned lingering on


def plan() -> list[Change]:
    """The change to the service file, for showing. Raises if it could not be made."""
    manager, found = services.manager(), services.text()
    if found is None:
        user_files.read(manager.file())  # refuses a dangling link
    elif "wakeline.daemon" not in found:
        raise UserError("bad_file", f"{manager.file()} {FOREIGN}.", "Move it, or use --no-service.")
    is_outdated = manager is launchd and launchd.has_old_umask()
    if services.is_current() and (not is_outdated or user_files.why_read_only(manager.file())):
        return []
    if instructions := to_add_by_hand():
        raise UserError("read_only", instructions)
    return [Change(manager.file(), found, manager.render(services.command()))]


def to_add_by_hand() -> str:
    """What the user has to do where the service file is read-only, else ""."""
    manager = services.manager()
    why = user_files.why_read_only(manager.file())
    if not why or services.is_current():
        return ""
    text = manager.render(services.command()).rstrip()
    return f"{why} Give it this text, then run `wakeline install-service`:\n{text}"


def to_remove_by_hand() -> str:
    path = services.manager().file()
    why = user_files.why_read_only(path)
    if not why or "wakeline.daemon" not in (services.text() or ""):
        return ""
    return f"{why} Disable the service and remove {path} yourself."


def can_linger() -> bool:
    """Whether lingering is off, and there is a login manager to turn it on."""
    return platforms.is_linux() and systemd.lingers() is False


def install(linger: bool) -> Result:
    manager = services.manager()
    if not manager.is_available():
        raise UserError("no_service_manager", f"{manager.NAME} is not running for you.", WITHOUT)
    state.require_usable()
    paths.folder()
    planned = plan()
    with changes.all_or_nothing([manager.file()]):
        for change in planned:
            text = (change.after or "").encode(manager.ENCODING)
            user_files.write_bytes(change.path, text, 0o644)  # launchd refuses a wider mode
        if planned or not manager.is_enabled():
            manager.enable()
            stop_daemon()  # one that runs detached would keep the service's own from starting
            services.start()
    lines = [f"The {manager.NAME} service is installed: {manager.file()}"]
    if linger and can_linger():
        try:
            systemd.set_lingering(True)
            files.write(paths.state(_LINGER_MARK), b"")
        except UserError as error:
            lines.append(f"Lingering is still off. {error} Run: sudo loginctl enable-linger $USER")
    data = {"installed": True, "manager": manager.NAME, "file": str(manager.file())}
    return Result(data, "\n".join(lines))


def plan_removal() -> list[Change]:
    found = services.text()
    if found is None or "wakeline.daemon" not in found:
        return []
    if instructions := to_remove_by_hand():
        raise UserError("read_only", instructions)
    return [Change(services.manager().file(), found, None)]


def remove() -> Result:
    manager = services.manager()
    if not plan_removal():
        return Result({"removed": False}, "No service is installed.")
    lines = [f"The {manager.NAME} service is removed."]
    try:
        if manager.is_available() or platforms.is_linux():
            manager.disable()
    except UserError as error:
        if manager.is_enabled():
            raise
        if manager.is_available():
            lines.append(error.message)
    manager.file().unlink()
    if platforms.is_linux():
        wants = manager.file().with_name("default.target.wants")
        changes.remove_if_empty([wants, *wants.parents[:3]])
        if files.remove(paths.state(_LINGER_MARK)):
            lines.append(_end_lingering(others=wants.exists()))
    return Result({"removed": True}, "\n".join(lines))


def _end_lingering(others: bool) -> str:
    if others:
        return "Lingering stays on for your other services. To end it: loginctl disable-linger"
    try:
        systemd.set_lingering(False)
    except UserError as error:
        return f"Lingering is still on. {error}"
    return "Lingering is off again."


def stop_daemon() -> None:
    """End the daemon alone, which loses nothing. Its keepers go on."""
    import psutil  # slow to import, and `setup` seldom needs it

    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        pid = doorbell.daemon_pid()
        if pid is None and not doorbell.is_starting():
            return
        with suppress(psutil.Error):
            # For a moment after a daemon's start, the recorded pid is still the last one's.
            if pid and "wakeline.daemon" in (process := psutil.Process(pid)).cmdline():
                process.terminate()
        time.sleep(0.05)
