"""The folders that macOS opens only to programs that the user has allowed.

A terminal's permission covers what is started in it, but not what launchd starts. So `doctor` has
launchd run this module, which prints the folders that it is refused.
"""

import errno
import json
import os
import sys

from wakeline.system import platforms

NAMES = ("Documents", "Desktop", "Downloads")


def is_refused(folder: str) -> bool:
    """A file's own mode gives EACCES instead. While macOS asks the user, this waits."""
    if not platforms.is_macos():
        return False
    try:
        os.scandir(folder).close()
    except OSError as error:
        return error.errno == errno.EPERM
    return False


def around(folder: str) -> str:
    """The private folder that holds `folder`, such as "~/Documents", or else `folder`."""
    first = os.path.relpath(folder, os.path.expanduser("~")).split(os.sep)[0]
    return f"~/{first}" if first in NAMES else folder


def remedy() -> str:
    return (
        f"add {os.path.realpath(sys.executable)} to Full Disk Access in System Settings, under "
        "Privacy & Security, or keep your projects in another folder"
    )


if __name__ == "__main__":
    print(json.dumps([name for name in NAMES if is_refused(os.path.join(sys.argv[1], name))]))
