"""How a request leaves a sandboxed shell: through a FIFO, which a sandbox can write but not read.

A shell cannot tell which FIFO is its session's, so it writes to all that its host's servers hold.
Arriving gives a request no authority. That comes from the host, which vouches for its digest.
"""

from __future__ import annotations

import errno
import os
import stat
import sys
import time

from wakeline.system import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from io import FileIO

MAX_SIZE = 4 * 2**20
FRESH_FOR = 3600.0
_PIECE = 300  # with its heading, a line stays within the 512 bytes that every system writes whole
_MAX_UNFINISHED = 16


def digest(body: bytes) -> str:
    import hashlib

    return hashlib.sha256(body).hexdigest()[:32]


def is_name(text: str) -> bool:
    return 0 < len(text) <= 128 and text.isascii() and text.replace("-", "").isalnum()


def path(address: str, name: str, suffix: str) -> str:
    """A file about one request: `open`, `settled`, `passed` or `reply`."""
    if not (is_name(address) and is_name(name)):
        raise ValueError("not a request's name")
    return paths.state("requests", f"{address}.{name}.{suffix}")


def note_open(address: str, name: str) -> None:
    if not os.path.exists(path(address, name, "settled")):
        _claim(address, name, "open")


def settle(address: str, name: str) -> bool:
    """Whether the request is this caller's to answer. Of all callers, ever, exactly one's is."""
    files.remove(path(address, name, "open"))
    return _claim(address, name, "settled")


def is_open(address: str, name: str) -> bool:
    return os.path.exists(path(address, name, "open"))


def drop_open(address: str) -> list[str]:
    """Give up on the requests that nobody has answered, and return their digests."""
    found = (name.split(".") for name in _names() if name.endswith(".open"))
    return [parts[1] for parts in found if parts[0] == address and settle(address, parts[1])]


def send(host: str, address: str, body: bytes) -> bool:
    """Whether any server has taken it. `body` is ASCII with no line break."""
    return _broadcast(host, address, digest(body), body)


def is_forbidden(host: str) -> bool:
    """Whether this sandbox may not write a FIFO. Seatbelt takes one for a file like any other."""
    for fifo in _fifos(host):
        try:
            _open(paths.state("requests", fifo)).close()
        except PermissionError:
            return True
        except OSError:
            continue
    return False


def tidy() -> None:
    """Remove the FIFOs of servers that were killed, and what is known of stale requests."""
    for name in _names():
        entry = paths.state("requests", name)
        try:
            old = time.time() - os.stat(entry).st_mtime > 2 * FRESH_FOR
        except FileNotFoundError:
            continue
        if old and not (name.endswith(".fifo") and _write(entry, [])):
            files.remove(entry)


class Listener:
    """A server's FIFO. `take(address, digest, body)` is called on a thread of its own.

    An empty body is another server's wish for that request: see `call_for`.
    """

    def __init__(self, host: str, take: Callable[[str, str, bytes], None]) -> None:
        import threading

        self._host, self._take = host, take
        self._name = f"{host}-{os.urandom(6).hex()}.fifo"
        self._unfinished: dict[tuple[str, str], bytearray] = {}
        if sys.platform != "win32":
            _remove_abandoned(host)
            fifo = os.path.join(paths.folder("requests"), self._name)
            os.mkfifo(fifo, 0o600)
            descriptor = os.open(fifo, os.O_RDWR)  # also a writer, so it never reads as ended
            os.chmod(fifo, 0o200)
            threading.Thread(target=self._listen, args=[descriptor], daemon=True).start()

    def close(self) -> None:
        files.remove(paths.state("requests", self._name))

    def call_for(self, address: str, name: str) -> None:
        """Ask for a request that was made before this server started, as a subagent's first is."""
        _broadcast(self._host, address, name, b"", self._name)

    def pass_on(self, address: str, name: str, body: bytes) -> None:
        if _claim(address, name, "passed"):  # or the pieces of several servers would mix
            _broadcast(self._host, address, name, body, self._name)

    def _listen(self, descriptor: int) -> None:
        with open(descriptor, "rb") as fifo:
            while line := fifo.readline(512):
                try:
                    self._add(*line.removesuffix(b"\n").decode("ascii").split(" ", 2))
                except Exception:
                    continue  # anything can write here, and nothing may end the listening

    def _add(self, address: str, name: str, piece: str) -> None:
        unfinished = self._unfinished
        if not piece:
            body = bytes(unfinished.pop((address, name), b""))
            if not body or digest(body) == name:
                self._take(address, name, body)
            return
        if (address, name) not in unfinished and len(unfinished) >= _MAX_UNFINISHED:
            del unfinished[next(iter(unfinished))]
        if len(so_far := unfinished.setdefault((address, name), bytearray())) < MAX_SIZE:
            so_far += piece.encode()


def _remove_abandoned(host: str) -> None:
    """Remove the FIFOs that nobody reads. A host may end each of its servers with SIGKILL."""
    for name in _fifos(host):
        fifo = paths.state("requests", name)
        try:
            if not os.stat(fifo).st_mode & stat.S_IRUSR:  # else its server has yet to open it
                _open(fifo).close()
        except OSError as error:
            if error.errno == errno.ENXIO:
                files.remove(fifo)


def _claim(address: str, name: str, suffix: str) -> bool:
    paths.folder("requests")
    try:
        os.close(os.open(path(address, name, suffix), os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


def _broadcast(host: str, address: str, name: str, body: bytes, but: str = "") -> bool:
    heading = f"{address} {name} ".encode()
    pieces = [body[start : start + _PIECE] for start in range(0, len(body), _PIECE)]
    lines = [b"\n", *(heading + piece + b"\n" for piece in [*pieces, b""])]
    fifos = (fifo for fifo in _fifos(host) if fifo != but)
    return sum(_write(paths.state("requests", fifo), lines) for fifo in fifos) > 0


def _fifos(host: str) -> list[str]:
    return [name for name in _names() if name.startswith(f"{host}-") and name.endswith(".fifo")]


def _names() -> list[str]:
    try:
        return os.listdir(paths.state("requests"))
    except OSError:
        return []


def _open(fifo: str) -> FileIO:
    if sys.platform == "win32":
        raise FileNotFoundError("Windows has no FIFOs")
    else:
        return open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0)


def _write(fifo: str, lines: list[bytes]) -> bool:
    import select

    try:
        with _open(fifo) as file:
            for line in lines:
                while not file.write(line):
                    if not select.select([], [file], [], 3)[1]:
                        return False  # its server is suspended
    except OSError:
        return False
    return True
