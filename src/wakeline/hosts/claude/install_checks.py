"""What `doctor` looks for in Claude Code's settings."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wakeline.hosts.claude import install_policy
from wakeline.hosts.claude.install_policy import TOOLS
from wakeline.hosts.kit import install_advice
from wakeline.hosts.kit.install_advice import NO_HOOKS, NO_TOOLS, NOTHING_LOADS, json_in, value
from wakeline.hosts.kit.installing import Check, Target

_BARE_MODES = ("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE")
_RIVALS = ("claude-auto-retry", "claude-auto-resume", "unsnooze")
# A pattern that ends in a wildcard before it has named an inner command.
_BLANKET = r"(\S*[/\\])?wakeline( (run|arm)( .*--| --\S*)?)?[ :]?\*"


def checks(target: Target) -> Iterator[Check]:
    yield from list(obstacles(target)) or [Check("hook settings", "ok", "Nothing turns hooks off.")]
    if sys.platform == "win32" and (target.project or has_plugin(target)):
        yield _git_bash(target)
    yield _approvals(target)
    rules = [
        f"{rule} in {path}"
        for place, pattern in (
            (("permissions", "allow"), rf"Bash\({_BLANKET}\)"),
            (("sandbox", "excludedCommands"), rf"{_BLANKET}|wakeline"),
        )
        for path, rule in _listed(target, *place)
        if re.fullmatch(pattern, rule)
    ]
    yield install_advice.blanket_rules(rules)
    roots = _listed(target, "sandbox", "filesystem", "allowWrite")
    yield install_advice.writable_state(root for _, root in roots)
    hooks = {path: str(settings.get("hooks")) for path, settings in layers(target).items()}
    yield install_advice.rivals(_RIVALS, hooks)


def obstacles(target: Target) -> Iterator[Check]:
    """Settings that keep wakeline's plugin or its permission rule from taking effect."""
    name = "hook settings"
    yield from install_policy.obstacles(target, has_plugin(target))
    for path, settings in _own_layers(target).items():
        if settings and not _is_strict_json(path):
            message = f"Claude Code ignores {path}, because of its comments or trailing commas."
            fix = "Remove them, or the agent has to ask before it uses wakeline's tools."
            yield Check(name, "warn", message, fix)
        elif value(settings, "enabledPlugins", "wakeline@skills-dir") is False:
            fix = "Run: claude plugin enable wakeline@skills-dir"
            yield Check(name, "fail", f"{path} switches wakeline's plugin off.", fix)
        elif settings.get("disableAllHooks") is True:
            message = f"{path} turns all hooks off. {NO_HOOKS}"
            yield Check(name, "fail", message, "Remove disableAllHooks.")
    variables = {path: settings.get("env") for path, settings in layers(target).items()}
    for place, env in [("your environment", dict(target.env)), *variables.items()]:
        for mode in _BARE_MODES:
            if str(value(env, mode)).lower() in ("1", "true", "yes", "on"):
                yield Check(name, "fail", f"{mode} is set in {place}. {NOTHING_LOADS}", "Unset it.")
    for path, rule in _listed(target, "permissions", "deny"):
        if rule in (TOOLS, f"{TOOLS}__*", "mcp__*"):
            message = f"permissions.deny in {path} holds {rule}. {NO_TOOLS}"
            yield Check(name, "fail", message, "Have that rule removed.")


def has_plugin(target: Target) -> bool:
    """Whether wakeline is installed from its marketplace."""
    switches = (value(s, "enabledPlugins", "wakeline@wakeline") for s in layers(target).values())
    return any(switch is True for switch in switches)


def layers(target: Target) -> dict[Path, dict[str, Any]]:
    """The settings files that apply, the strongest first."""
    return install_policy.layers(target.home) | _own_layers(target)


def _own_layers(target: Target) -> dict[Path, dict[str, Any]]:
    names = ("settings.local.json", "settings.json")
    local = [target.project / ".claude" / name for name in names] if target.project else []
    return {path: json_in(path) for path in [*local, target.home / "settings.json"]}


def _listed(target: Target, *place: str) -> Iterator[tuple[Path, str]]:
    for path, settings in layers(target).items():
        if isinstance(items := value(settings, *place), list):
            yield from ((path, item) for item in items if isinstance(item, str))


def _is_strict_json(path: Path) -> bool:
    try:
        json.loads(install_advice.text_of(path))
    except ValueError:
        return False
    return True


def _git_bash(target: Target) -> Check:
    """Hooks that are shared between machines are lines for sh, which PowerShell cannot read."""
    named = target.env.get("CLAUDE_CODE_GIT_BASH_PATH")
    if named or shutil.which("git", path=target.env.get("PATH")):
        return Check("Git Bash", "ok", "Git is installed, and its shell runs the hooks.")
    message = "The hooks of a project or of the marketplace plugin need Git Bash."
    fix = "Install Git for Windows, or use plain `wakeline setup` in their place."
    return Check("Git Bash", "fail", message, fix)


def _approvals(target: Target) -> Check:
    modes = (value(settings, "permissions", "defaultMode") for settings in layers(target).values())
    mode = next(filter(None, modes), None)
    asked = [rule for _, rule in _listed(target, "permissions", "ask")]
    if mode in ("default", "manual", "plan"):
        cause = f'permissions.defaultMode is "{mode}"'
    elif broad := [rule for rule in asked if rule in ("Bash", "Bash(*)", "Edit", "Write")]:
        cause = f"permissions.ask holds {', '.join(broad)}"
    else:
        return Check("approvals", "ok", "No setting makes every step ask.")
    message = f"{cause}, and an unattended resume is refused whatever would ask."
    return Check("approvals", "warn", message, "Allow what long work needs before you leave it.")
