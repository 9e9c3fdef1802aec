"""Reading a host's settings for `doctor`, and the checks that are the same for every host."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from wakeline.hosts.kit import json_edit
from wakeline.hosts.kit.installing import Check, Unusable
from wakeline.system import paths

# What a policy or a setting costs.
NO_HOOKS = "wakeline's hooks do not run, so limits go unnoticed and sessions are not resumed."
NO_TOOLS = "The agent lacks wakeline's tools, so it cannot set schedules or ask for its quota."
NOTHING_LOADS = "wakeline's plugin is not loaded, so limits go unnoticed and its tools are missing."

_SHELL_FILES = (".bashrc", ".bash_profile", ".zshrc", ".profile", ".config/fish/config.fish")


def text_of(path: Path) -> str:
    """A file's text, or "". Whether a file is sound is for another check to say."""
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def json_in(path: Path) -> dict[str, Any]:
    """A file's settings, or none if they cannot be read."""
    try:
        return json_edit.load(text_of(path))
    except Unusable:
        return {}


def value(settings: object, *place: str) -> Any:
    """The value at `place`, or None."""
    for key in place:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def policy(name: str, cost: str, remedy: str) -> Check:
    """A rule of an administrator's that stands in wakeline's way."""
    message = f"A policy is in the way: {name}. {cost}"
    return Check("policy", "fail", message, f"Ask your administrator to {remedy}.")


def rivals(names: Iterable[str], hooks: Mapping[Path, str]) -> Check:
    """Other tools that resume after a limit. `hooks` has the hook commands of each file."""
    places = dict(hooks)
    for name in _SHELL_FILES:
        places[Path.home() / name] = re.sub(r"(?m)^\s*#.*", "", text_of(Path.home() / name))
    found = [f"{name} in {path}" for name in names for path in places if name in places[path]]
    if not found:
        return Check("other tools", "ok", "No other resume tool was found.")
    message = f"Another tool resumes sessions, so they would be woken twice: {', '.join(found)}."
    return Check("other tools", "fail", message, "Uninstall it, or take it out of that file.")


def blanket_rules(found: list[str]) -> Check:
    if not found:
        return Check("allow rules", "ok", "No rule lets every `wakeline run` through.")
    message = f"Any command gets past your rules inside `wakeline run`, by {'; '.join(found)}."
    fix = "Remove the rule, or make it name the inner command."
    return Check("allow rules", "warn", message, fix)


def writable_state(roots: Iterable[object]) -> Check:
    state = Path(paths.state_dir()).resolve()
    for root in roots:
        if isinstance(root, str) and _holds(root, state):
            message = f"The sandbox may write {root}, which holds wakeline's state folder."
            fix = (
                f"Take it off the writable folders, or move the state with {paths.STATE_VARIABLE}."
            )
            return Check("sandbox", "warn", message, fix)
    return Check("sandbox", "ok", "No writable folder in the settings holds wakeline's state.")


def _holds(root: str, folder: Path) -> bool:
    try:
        return folder.is_relative_to(Path(os.path.expanduser(root)).resolve())
    except ValueError:  # it cannot be the name of a folder
        return False
