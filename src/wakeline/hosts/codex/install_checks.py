"""What `doctor` asks of Codex and of its settings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wakeline.core.errors import UserError
from wakeline.hosts.codex import install_hooks, install_policy, install_trust, rpc
from wakeline.hosts.kit import install_advice, json_edit, toml_edit
from wakeline.hosts.kit.installing import Check, Target, Unusable

_RIVALS = ("codex-auto-resume", "codex_auto_resume", "unsnooze")
# A prefix rule that stops before the inner command. Its decision is "allow" unless it says so.
_RULE = re.compile(r"prefix_rule\s*\((.*?)\)\s*(?=prefix_rule|\Z)", re.DOTALL)
_OUR_PATTERN = re.compile(
    r"""pattern\s*=\s*\[\s*["'](?:[^"']*[/\\])?wakeline["']\s*(.*?)\]""", re.S
)


def checks(target: Target) -> Iterator[Check]:
    try:
        with install_trust.server(target) as connection:
            answers = obstacles(connection, target)
            answers.append(_trust(connection, target, install_policy.lacks_server(answers)))
    except UserError as error:
        answers = [Check("hook trust", "fail", error.message, error.hint)]
    yield from answers
    yield _approvals(target)
    yield install_advice.blanket_rules(list(_blanket_rules(target)))
    roots = setting(target, "sandbox_workspace_write", "writable_roots")
    yield install_advice.writable_state(["/tmp", *(roots if isinstance(roots, list) else ())])
    yield install_advice.rivals(_RIVALS, _hook_commands(target))


def obstacles(connection: rpc.Server, target: Target) -> list[Check]:
    return install_policy.obstacles(connection, target, has_plugin(target))


def has_plugin(target: Target) -> bool:
    """Whether wakeline is installed from its marketplace."""
    return setting(target, "plugins", "wakeline@wakeline", "enabled") is True


def setting(target: Target, *place: str) -> Any:
    """The value that holds: the project's, else the user's."""
    values = (value_in(folder / "config.toml", place) for folder in _folders(target))
    return next((value for value in values if value is not None), None)


def _folders(target: Target) -> list[Path]:
    return [target.project / ".codex", target.home] if target.project else [target.home]


def value_in(path: Path, place: tuple[str, ...]) -> Any:
    """A value in a settings file. Whether the file is sound is for its own piece to report."""
    editor = json_edit if path.suffix == ".json" else toml_edit
    try:
        return editor.get(install_advice.text_of(path), place)
    except Unusable:
        return None


def _trust(connection: rpc.Server, target: Target, lacks_server: bool) -> Check:
    name = "hook trust"
    hooks, complaints = install_trust.listed(connection, target)
    mine = install_trust.ours(hooks, target)
    if len({hook["eventName"] for hook in mine}) < len(install_hooks.handlers(target)):
        cause = "".join(f" {complaint}." for complaint in complaints)
        fix = "Trust the folder in Codex, and run" if target.project else "Run"
        message = f"Codex does not load all of wakeline's hooks.{cause}"
        return Check(name, "fail", message, f"{fix}: {{setup}}")
    mine = [hook for hook in mine if install_trust.is_wanted(hook, lacks_server)]
    for fault, found in (
        ("does not trust", [hook for hook in mine if hook["trustStatus"] != "trusted"]),
        ("has switched off", [hook for hook in mine if not hook["enabled"]]),
    ):
        if found:
            events = ", ".join(hook["eventName"] for hook in found)
            fix = "Run: wakeline trust-hooks" + (" --scope project" if target.project else "")
            return Check(name, "fail", f"Codex {fault} these hooks, and skips them: {events}.", fix)
    return Check(name, "ok", f"Codex loads and trusts {len(mine)} hooks.")


def _approvals(target: Target) -> Check:
    policy = setting(target, "approval_policy")
    if policy == "untrusted":
        cause = 'approval_policy is "untrusted"'
    elif policy != "never" and setting(target, "sandbox_mode") == "read-only":
        cause = 'sandbox_mode is "read-only", so every change asks'
    else:
        return Check("approvals", "ok", "A resume can work within its sandbox without asking.")
    message = f"{cause}, and an unattended resume is refused whatever would ask."
    return Check("approvals", "warn", message, "Start long work with: codex -s workspace-write")


def _blanket_rules(target: Target) -> Iterator[str]:
    """An allow rule takes its command out of the sandbox, so even a narrow one counts."""
    for path in (path for folder in _folders(target) for path in folder.glob("rules/*.rules")):
        for rule in _RULE.findall(re.sub(r"(?m)^\s*#.*", "", install_advice.text_of(path))):
            pattern = _OUR_PATTERN.search(rule)
            verb = re.findall(r"[\w-]+", pattern[1])[:1] if pattern else None
            allows = not re.search(r"""["'](prompt|forbidden)""", rule)
            if allows and verb in ([], ["run"], ["arm"]):
                yield f"an allow rule for wakeline in {path}"


def _hook_commands(target: Target) -> dict[Path, str]:
    files = [folder / name for folder in _folders(target) for name in ("hooks.json", "config.toml")]
    return {
        path: "\n".join(
            str(handler.get("command"))
            for _, handler in install_hooks.walk(value_in(path, ("hooks",)))
            if not install_hooks.is_ours(handler)
        )
        + str(value_in(path, ("notify",)))
        for path in files
    }
