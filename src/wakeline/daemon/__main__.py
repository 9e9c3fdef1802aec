"""`python -m wakeline.daemon [--service] [--state-dir DIR]`."""

import logging
import os
import sys
import time

from wakeline.ipc import doorbell
from wakeline.system import collector, installation, locks, paths, platforms

MAX_LOG = 2**20
HAND_OVER_SECONDS = 4


def main(arguments: list[str]) -> None:
    if "--state-dir" in arguments:
        paths.use_state_dir(arguments[arguments.index("--state-dir") + 1])
    os.chdir(os.path.abspath(os.sep))  # or it would keep a project's disk from being unmounted
    if "--service" not in arguments and _hand_over():
        return
    if "--service" in arguments and platforms.is_macos():
        from wakeline.system.services import launchd

        launchd.shed_old_umask()
    collector.spare_exit()
    from wakeline.daemon.loop import Daemon

    daemon = Daemon()
    if not daemon.take_lock(patience=0.5):
        return
    _start_log()
    try:
        daemon.serve()
    except Exception:
        logging.exception("the daemon failed")
        raise
    if installation.changed():
        _succeed(arguments)


def _hand_over() -> bool:
    """Let the service manager run the daemon, so that it outlasts this login and its own crash."""
    from wakeline.system import services

    deadline = time.monotonic() + HAND_OVER_SECONDS if services.start() else 0
    while time.monotonic() < deadline:
        if locks.is_held(doorbell.lock_file()):
            return True
        time.sleep(0.05)
    return False


def _start_log() -> None:
    path = paths.state("daemon.log")
    logging.raiseExceptions = False  # a full disk must not stop the daemon
    try:
        if os.path.exists(path) and os.path.getsize(path) > MAX_LOG:
            os.replace(path, f"{path}.1")
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        logging.basicConfig(
            filename=path, level=logging.INFO, format="%(asctime)s %(message)s", encoding="utf-8"
        )
    except OSError:
        pass


def _succeed(arguments: list[str]) -> None:
    """Become the upgraded daemon. An installer may need a moment to put its files in place."""
    for _ in range(20):
        time.sleep(0.5)
        if installation.present():
            if sys.platform == "win32":  # where exec does not keep the process
                return doorbell.ring()
            os.execv(sys.executable, [sys.executable, "-P", "-m", "wakeline.daemon", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
