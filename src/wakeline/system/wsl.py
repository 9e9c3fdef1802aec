"""Keeping a WSL distribution from stopping.

Windows stops a distribution soon after its last terminal closes, and a service does not count.
A command that wsl.exe has started does. So the daemon has wsl.exe run one, which lasts as long as
a pipe from the daemon is open.
"""

import os
import shutil
import subprocess

REMEDY = (
    "keep a terminal open, or set instanceIdleTimeout=-1 under [general] in Windows' .wslconfig"
)
_PROGRAM = "/mnt/c/Windows/System32/wsl.exe"  # a service has none of Windows' folders on its PATH


def is_inside() -> bool:
    """Not by the kernel's name, which Docker Desktop's containers have too."""
    return "WSL_DISTRO_NAME" in os.environ or os.path.isdir("/run/WSL")


def command(*inner: str) -> list[str] | None:
    """What runs `inner` in this distribution by way of Windows, if that way is known."""
    program = shutil.which("wsl.exe") or shutil.which(_PROGRAM)
    name = _distribution() if program else ""
    return [program, "--distribution", name, "--exec", *inner] if program and name else None


def environment() -> dict[str, str]:
    """WSL_INTEROP names a socket that ends with its terminal. Without it, WSL finds another."""
    env = dict(os.environ)
    if not os.path.exists(env.get("WSL_INTEROP", "")):
        env.pop("WSL_INTEROP", None)
    return env


def answers() -> bool:
    """Whether a command that is started by way of Windows does run."""
    echo = command("echo", "here")
    return echo is not None and _output(echo) == "here"


def _distribution() -> str:
    """A service lacks the variable. To Windows, the root is \\\\wsl.localhost\\NAME\\."""
    name = os.environ.get("WSL_DISTRO_NAME")
    return name or _output(["wslpath", "-w", "/"]).rstrip("\\").rpartition("\\")[2]


def _output(argv: list[str]) -> str:
    try:
        done = subprocess.run(
            argv, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout).strip()
