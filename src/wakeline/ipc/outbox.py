"""A message that the daemon has prepared for a hook to carry into its session.

Taking and withdrawing are each one file operation, so exactly one of them wins.
"""

from __future__ import annotations

import binascii
import os

from wakeline.system import files, paths


class Outbox:
    def __init__(self, host: str, home: str, session_id: str, for_prompt: bool = False) -> None:
        """The box `for_prompt` is apart, so that no hook but a prompt's can take its message."""
        if not 0 < len(session_id) <= 128 or not all(c.isalnum() or c in "-_" for c in session_id):
            raise ValueError(f"{session_id[:40]!r} is not a session id")
        name = f"{host}-{binascii.crc32(os.fsencode(home)):08x}-{session_id}"
        self._stem = paths.state("outbox", f"{name}.prompt" if for_prompt else name)

    def path(self, suffix: str) -> str:
        return f"{self._stem}.{suffix}"

    def touch(self, suffix: str) -> str:
        """Create or change a marker file of this session, and return its path."""
        paths.folder("outbox")
        with open(self.path(suffix), "wb", opener=files.private) as file:
            file.write(os.urandom(4).hex().encode())
        return self.path(suffix)

    def put(self, text: str) -> None:
        paths.folder("outbox")
        files.write(self.path("message"), text.encode())

    def take(self) -> str | None:
        message = self.path("message")
        if os.path.exists(message) and files.move(message, self.path("taken")):
            return self._taken()
        return None

    def withdraw(self, token: str) -> bool:
        """Whether no hook has the message with `token`, and none ever will."""
        return files.remove(self.path("message")) or token not in self._taken()

    def clear(self) -> None:
        files.remove(self.path("message"))
        files.remove(self.path("taken"))

    def _taken(self) -> str:
        return files.read(self.path("taken")).decode(errors="replace")
