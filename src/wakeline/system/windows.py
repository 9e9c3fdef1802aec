"""The Windows calls that the standard library lacks. Import it only on Windows."""

from __future__ import annotations

import binascii
import ctypes
import os
import sys
from ctypes import c_int, c_uint32, c_void_p, c_wchar_p

assert sys.platform == "win32"

import msvcrt  # noqa: E402

# A copy of our own, since types that are set on `ctypes.windll` hold for every library.
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_HANDLE = c_void_p  # undeclared, it would be cut to 32 bits
for _name, (_result, *_arguments) in {
    "AssignProcessToJobObject": (c_int, _HANDLE, _HANDLE),
    "CloseHandle": (c_int, _HANDLE),
    "CreateEventW": (_HANDLE, c_void_p, c_int, c_int, c_wchar_p),
    "CreateJobObjectW": (_HANDLE, c_void_p, c_wchar_p),
    "CreateMutexW": (_HANDLE, c_void_p, c_int, c_wchar_p),
    "GetProcessTimes": (c_int, _HANDLE, c_void_p, c_void_p, c_void_p, c_void_p),
    "LockFileEx": (c_int, _HANDLE, c_uint32, c_uint32, c_uint32, c_uint32, c_void_p),
    "OpenEventW": (_HANDLE, c_uint32, c_int, c_wchar_p),
    "OpenProcess": (_HANDLE, c_uint32, c_int, c_uint32),
    "ReleaseMutex": (c_int, _HANDLE),
    "SetEvent": (c_int, _HANDLE),
    "SetInformationJobObject": (c_int, _HANDLE, c_int, c_void_p, c_uint32),
    "TerminateJobObject": (c_int, _HANDLE, c_uint32),
    "WaitForSingleObject": (c_uint32, _HANDLE, c_uint32),
}.items():
    getattr(_kernel, _name).restype = _result
    getattr(_kernel, _name).argtypes = _arguments

_EPOCH = 116_444_736_000_000_000  # 1970, in Windows' steps of 100 ns since 1601
_EVENT_MODIFY_STATE, _SYNCHRONIZE = 0x2, 0x100000
_PROCESS_TERMINATE, _PROCESS_SET_QUOTA, _PROCESS_QUERY_LIMITED = 0x1, 0x100, 0x1000
_LOCK_AT_ONCE, _LOCK_EXCLUSIVE = 0x1, 0x2
_JOB_BREAKAWAY_OK, _JOB_KILL_ON_CLOSE, _JOB_EXTENDED_LIMITS = 0x800, 0x2000, 9


def _name_for(kind: str, path: str) -> str:
    """Global, so that the desktop and an SSH login mean the same object."""
    folder, name = os.path.split(path)
    spelling = os.path.normcase(os.path.join(os.path.realpath(folder), name))
    return f"Global\\wakeline-{kind}-{binascii.crc32(os.fsencode(spelling)):08x}"


class Bell:
    """Stands in for a FIFO at `path`. A ring is kept until it is heard."""

    def __init__(self, path: str) -> None:
        create = _kernel.CreateEventW
        # If the name is denied, waits must still last: a nameless bell is only never rung.
        self._event = create(None, 0, 0, _name_for("bell", path)) or create(None, 0, 0, None)

    def wait(self, seconds: float) -> bool:
        """Whether it was rung."""
        return bool(_kernel.WaitForSingleObject(self._event, -int(-seconds * 1000 // 1)) == 0)

    def ring(self) -> None:
        _kernel.SetEvent(self._event)


def ring(path: str) -> None:
    """Ring the `Bell` of `path`, if some process has one."""
    if event := _kernel.OpenEventW(_EVENT_MODIFY_STATE, 0, _name_for("bell", path)):
        _kernel.SetEvent(event)
        _kernel.CloseHandle(event)


class Turn:
    """One process at a time is inside this `with` block for `path`."""

    def __init__(self, path: str) -> None:
        self._mutex = _kernel.CreateMutexW(None, 0, _name_for("turn", path))

    def __enter__(self) -> None:
        _kernel.WaitForSingleObject(self._mutex, 10_000)  # the holder may be suspended

    def __exit__(self, *_: object) -> None:
        _kernel.ReleaseMutex(self._mutex)
        _kernel.CloseHandle(self._mutex)


def lock(descriptor: int, shared: bool) -> None:
    """Not `msvcrt.locking`: it has no shared lock, so two probes would see each other as owner."""
    flags = _LOCK_AT_ONCE | (0 if shared else _LOCK_EXCLUSIVE)
    from_start = (c_void_p * 5)()  # an OVERLAPPED
    if not _kernel.LockFileEx(msvcrt.get_osfhandle(descriptor), flags, 0, 1, 0, from_start):
        raise ctypes.WinError(ctypes.get_last_error())


def birth(pid: int) -> str | None:
    """When the process started, in seconds since 1970, without the cost of loading psutil."""
    if not (process := _kernel.OpenProcess(_PROCESS_QUERY_LIMITED | _SYNCHRONIZE, 0, pid)):
        return None
    times = [ctypes.c_uint64() for _ in range(4)]
    # One that has ended can be opened for as long as anybody has a handle to it.
    ended = _kernel.WaitForSingleObject(process, 0) == 0
    known = _kernel.GetProcessTimes(process, *map(ctypes.byref, times))
    _kernel.CloseHandle(process)
    return str((times[0].value - _EPOCH) / 1e7) if known and not ended else None


class Job:
    """Stands in for a process group: a process and all that it starts, orphans too."""

    def __init__(self, name: str | None = None) -> None:
        """With a name, it is the job of that name if a process has that open."""
        self._job = _kernel.CreateJobObjectW(None, name and f"Global\\wakeline-job-{name}")

    def add(self, pid: int, kill_on_close: bool = False) -> None:
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose fifth word is LimitFlags.
        limits = (c_uint32 * (36 if sys.maxsize > 2**32 else 28))()
        limits[4] = _JOB_KILL_ON_CLOSE if kill_on_close else _JOB_BREAKAWAY_OK
        size = ctypes.sizeof(limits)
        _kernel.SetInformationJobObject(self._job, _JOB_EXTENDED_LIMITS, limits, size)
        if process := _kernel.OpenProcess(_PROCESS_SET_QUOTA | _PROCESS_TERMINATE, 0, pid):
            _kernel.AssignProcessToJobObject(self._job, process)
            _kernel.CloseHandle(process)

    def kill(self) -> None:
        _kernel.TerminateJobObject(self._job, 1)

    def close(self) -> None:
        _kernel.CloseHandle(self._job)
