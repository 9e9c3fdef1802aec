"""Which kind of desktop this is, and how to run a fixed script on a Windows one."""

import os
import shutil
import sys

# A service in WSL has none of Windows' folders on its PATH.
_WSL_POWERSHELL = "/mnt/c/Windows/System32/WindowsPowerShell/v1.0/powershell.exe"


def is_windows() -> bool:
    """Also true in WSL, where the screen and the power button are Windows'."""
    if sys.platform == "win32":
        return True
    else:
        return "WSL_DISTRO_NAME" in os.environ or "microsoft" in os.uname().release.lower()


def powershell(script: str) -> list[str] | None:
    """The command that runs `script`, which is wakeline's own and takes its data on stdin."""
    import base64

    if not (program := shutil.which("powershell.exe") or shutil.which(_WSL_POWERSHELL)):
        return None
    encoded = base64.b64encode(script.encode("utf-16-le")).decode()
    return [program, "-NoProfile", "-NonInteractive", "-EncodedCommand", encoded]
