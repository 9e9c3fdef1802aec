"""The daemon's sleep: until a wall-clock deadline, a ring, or a change in a watched folder."""

import ctypes
import os
import select
import sys
import time
from collections.abc import Iterable

from wakeline.ipc import doorbell
from wakeline.system import platforms

# Where no timer follows the wall clock, a suspend or a clock change is noticed this late at most.
LONGEST_NAP = 15.0


def _nap(deadline: float) -> float:
    return min(max(deadline - time.time(), 0), LONGEST_NAP)


if sys.platform == "win32":
    from wakeline.system import windows

    class Waiter:
        def __init__(self) -> None:
            self._bell = windows.Bell(doorbell.address())

        def wait(self, deadline: float, folders: Iterable[str] = ()) -> None:
            self._bell.wait(_nap(deadline))

        def was_rung(self) -> bool:
            return self._bell.wait(0)

        def interrupt(self) -> None:
            self._bell.ring()

else:
    _ABSOLUTE_AND_CANCEL_ON_SET = 1 | 2
    _MOVED_CREATED_DELETED = 0x80 | 0x100 | 0x200

    class Waiter:
        def __init__(self) -> None:
            try:
                os.mkfifo(doorbell.address(), 0o600)
            except FileExistsError:
                pass
            # Open for writing too, or the FIFO would read as ended whenever no caller has it open.
            self._bell = os.open(doorbell.address(), os.O_RDWR | os.O_NONBLOCK)
            self._timer = self._watcher = -1
            self._watches: set[int] = set()
            self._libc = ctypes.CDLL(None)
            if sys.platform == "linux" and platforms.is_linux():
                flags = os.O_NONBLOCK | os.O_CLOEXEC
                self._timer = self._libc.timerfd_create(time.CLOCK_REALTIME, flags)
                self._watcher = self._libc.inotify_init1(flags)

        def wait(self, deadline: float, folders: Iterable[str] = ()) -> None:
            if self._watcher >= 0:
                add, events = self._libc.inotify_add_watch, _MOVED_CREATED_DELETED
                watches = {add(self._watcher, os.fsencode(folder), events) for folder in folders}
                for unwanted in self._watches - watches:
                    self._libc.inotify_rm_watch(self._watcher, unwanted)
                self._watches = watches
            timeout = None if self._set_timer(deadline) else _nap(deadline)
            sources = [fd for fd in (self._bell, self._timer, self._watcher) if fd >= 0]
            for ready in select.select(sources, [], [], timeout)[0]:
                try:
                    os.read(ready, 1 << 16)
                except OSError:
                    pass  # ECANCELED: the clock was set, which is reason enough to look

        def was_rung(self) -> bool:
            try:
                return bool(os.read(self._bell, 1 << 16))
            except BlockingIOError:
                return False

        def interrupt(self) -> None:
            try:
                os.write(self._bell, b".")
            except BlockingIOError:
                pass

        def _set_timer(self, deadline: float) -> bool:
            if self._timer < 0:
                return False
            seconds, fraction = divmod(min(max(deadline, 1), time.time() + 86400), 1)
            when = (ctypes.c_long * 4)(0, 0, int(seconds), int(fraction * 1e9))
            failed = self._libc.timerfd_settime(
                self._timer, _ABSOLUTE_AND_CANCEL_ON_SET, when, None
            )
            return not failed
