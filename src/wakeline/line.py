"""`wakeline status --line`, without the command line's slow start."""

import os

from wakeline.actions import line


def main() -> int:
    if text := line.line():
        try:
            os.write(1, f"{text}\n".encode())
        except OSError:
            pass  # whoever asked has gone
    return 0
