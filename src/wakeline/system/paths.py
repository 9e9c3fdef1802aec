"""Where wakeline keeps things. Hooks import this, so paths are strings: pathlib is slow to load."""

import os
import sys

STATE_VARIABLE = "WAKELINE_STATE_DIR"
OVER_SSH_VARIABLE = "WAKELINE_OVER_SSH"  # has a command look for the hosts where `setup` saw them
LONGEST = 5000  # characters: more than any system allows in a path
_USUAL = "~/.local/state/wakeline"
_SIGNPOST = f"{_USUAL}.path"  # names a state folder that `setup` found through XDG_STATE_HOME

# By the environment that led to each, so that `uninstall` ends in the folder where it began.
_found: dict[tuple[str, str], str] = {}


def state_dir() -> str:
    if chosen := os.environ.get(STATE_VARIABLE):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
        return os.path.join(base, "wakeline")
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support/wakeline")
    return _folder_in_use()


def _folder_in_use() -> str:
    """An app may move XDG_STATE_HOME for its own files, and its agent's shell inherits that.

    So the variable only chooses among stores that exist, or says where the first one goes.
    """
    usual, base = os.path.expanduser(_USUAL), os.environ.get("XDG_STATE_HOME")
    named = os.path.join(base, "wakeline") if base else usual
    if (named, usual) in _found:
        return _found[named, usual]
    candidates = list(filter(None, (named, _signposted(), usual)))
    for proof in ("homes.json", "wakeline.db"):  # the first is written by `setup`
        for candidate in candidates:
            if os.path.exists(os.path.join(candidate, proof)):
                return _found.setdefault((named, usual), candidate)
    return named


def _signposted() -> str:
    try:
        with open(os.path.expanduser(_SIGNPOST), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def put_up_signpost() -> None:
    """Let a process with another XDG_STATE_HOME, or none, find this state folder."""
    if sys.platform in ("win32", "darwin") or os.environ.get(STATE_VARIABLE):
        return
    here, signpost = os.path.abspath(state_dir()), os.path.expanduser(_SIGNPOST)
    if here == (_signposted() or os.path.expanduser(_USUAL)):
        return
    try:
        os.makedirs(os.path.dirname(signpost), 0o700, exist_ok=True)
        with open(signpost, "wb") as file:
            file.write(os.fsencode(here))
    except OSError:
        pass  # a home that cannot be written is one reason to set the variable


def take_down_signpost() -> None:
    if _signposted() == os.path.abspath(state_dir()):
        os.unlink(os.path.expanduser(_SIGNPOST))


def use_state_dir(path: str) -> None:
    """Make `path` the state folder of this process and its children."""
    os.environ[STATE_VARIABLE] = os.path.abspath(os.path.expanduser(path))


def state(*parts: str) -> str:
    """A path in the state folder. Nothing is created."""
    return os.path.join(state_dir(), *parts)


def folder(*parts: str) -> str:
    """A folder in the state folder, created owner-only at every level if it is missing."""
    path = state(*parts)
    if not os.path.isdir(path):
        if parts:
            folder(*parts[:-1])
        os.makedirs(path, 0o700, exist_ok=True)
    return path


def worktrees_dir() -> str:
    """Not a temporary folder, and not in the state folder, where no agent may have any right."""
    base = os.environ.get("XDG_DATA_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser("~/.local/share")
    return os.path.join(base, "wakeline-worktrees")


def disabled_mark() -> str:
    """It exists after `disable`, and outlasts a store that is damaged."""
    return f"{store_file()}.disabled"


def settings_file() -> str:
    return state("config.toml")


def store_file() -> str:
    return state("wakeline.db")
