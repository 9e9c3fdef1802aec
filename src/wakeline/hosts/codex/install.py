"""Installing into Codex: hooks, an MCP server, a skill, and trust in the hooks."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wakeline.core.errors import UserError
from wakeline.hosts import api
from wakeline.hosts.codex import install_checks, install_hooks, install_policy, install_trust
from wakeline.hosts.kit import hook_lines, installing, json_edit, skill, toml_edit
from wakeline.hosts.kit.installing import FOREIGN, Check, Piece, Target, Unusable

SKILL = skill.text(
    shell="""\
- The command only answers `requested`. A message that starts `wakeline:` confirms it right after
  the call; without one, nothing has started. So run it in a call of its own, and keep its stderr.
- Do not ask for escalated permissions for it: the job gets the sandbox of the turn regardless.
""",
    schedules="""\
To run a prompt at a time or again and again, use the `CronCreate` tool of the wakeline MCP server.
`CronList` and `CronDelete` show and remove those schedules.
""",
)
_SERVER = ("mcp_servers", "wakeline")
_HOOK_SWITCHES = (("features", "hooks"), ("features", "codex_hooks"))


class CodexInstaller(api.Installer):
    TESTED = ("0.162.1", "0.177.3")
    NEEDS_TRUST = True
    HAS_CLIENTS = True
    HAS_QUOTA = True

    def pieces(self, target: Target) -> dict[str, Piece]:
        folder = _folder(target)
        hooks_file, config = folder / "hooks.json", folder / "config.toml"
        inline = _hooks_go_inline(hooks_file, config)

        today, earlier = install_hooks.handlers(target), install_hooks.earlier_handlers(target)

        def add_hooks(text: str | None, wanted: install_hooks.Handlers = today) -> str | None:
            json_edit.load(text or "")
            return text if inline else install_hooks.add_to_json(text, wanted)

        def add_config(text: str | None, wanted: install_hooks.Handlers = today) -> str:
            text = _add_server(text or "", server(target))
            for switch in _HOOK_SWITCHES:
                text = toml_edit.switch(text, switch, on=True)
            return install_hooks.add_to_toml(text, wanted) if inline else text

        def remove_trust(text: str, original: str | None) -> str | None:
            rest = install_trust.revoke(text, hooks_file, _events(hooks_file))
            rest = install_trust.revoke(rest, config, _events(config))
            return rest if rest or rest == text or original is not None else None

        def remove_config(text: str, original: str | None) -> str | None:
            rest = text if target.project else remove_trust(text, "") or ""
            if _is_our_server(toml_edit.get(rest, _SERVER)):
                rest = toml_edit.delete(rest, _SERVER)
            rest = install_hooks.remove_from_toml(rest)
            for switch in _HOOK_SWITCHES:
                if toml_edit.get(original, switch) is False:
                    rest = toml_edit.switch(rest, switch, on=False)
            return rest if rest or rest == text or original is not None else None

        found = {
            "hooks": Piece(
                hooks_file,
                add_hooks,
                install_hooks.remove_from_json,
                shared=True,
                still_works=lambda text: add_hooks(text, earlier) == text,
            ),
            "MCP server": Piece(
                config,
                add_config,
                remove_config,
                shared=True,
                still_works=lambda text: add_config(text, earlier) == text,
            ),
        }
        if target.project:  # trust is each user's own, so it is kept in their home
            found["trust"] = Piece(target.home / "config.toml", lambda text: text, remove_trust)
        path = folder / "skills" / "wakeline" / "SKILL.md"
        found["skill"] = installing.skill(path, SKILL)
        return found

    def consent(self, target: Target) -> list[str]:
        return [f"Codex is told to trust wakeline's hooks, and no others, in {target.home}."]

    def activate(self, target: Target) -> list[Check]:
        with install_trust.server(target) as connection:
            listed, complaints = install_trust.listed(connection, target)
            hooks = install_trust.ours(listed, target)
            findings = install_checks.obstacles(connection, target)
            lacks_server = install_policy.lacks_server(findings)
            findings += install_trust.grant(connection, target, hooks, lacks_server)
        if findings:
            return findings
        if target.project and not any(hook["source"] == "project" for hook in hooks):
            message = "Codex loads a project's hooks only once you trust its folder."
            fix = "Do that in Codex, then run: wakeline trust-hooks --scope project"
            return [Check("hook trust", "warn", message, fix)]
        if not hooks:
            cause = "; ".join(complaints) or "they are not installed"
            raise UserError(
                "hooks_not_loaded",
                f"Codex loads none of wakeline's hooks from {target.home}: {cause}.",
                "Mend that, then run: wakeline setup",
            )
        return []

    def checks(self, target: Target) -> Iterable[Check]:
        return install_checks.checks(target)


ROLE = CodexInstaller()


def _folder(target: Target) -> Path:
    return target.project / ".codex" if target.project else target.home


def server(target: Target) -> dict[str, Any]:
    program, *arguments = target.command("mcp", "--host", target.host)
    return {
        "command": program,
        "args": arguments,
        # Codex gives a server next to none of its own environment.
        "env_vars": ["CODEX_HOME", "XDG_STATE_HOME", "WAKELINE_STATE_DIR", "WAKELINE_RUN"],
        "default_tools_approval_mode": "approve",
    }


def _is_our_server(entry: object) -> bool:
    return isinstance(entry, dict) and hook_lines.is_program(entry.get("command"))


def _add_server(text: str, wanted: dict[str, Any]) -> str:
    entry = toml_edit.get(text, _SERVER)
    if entry is not None:
        if not _is_our_server(entry):
            raise Unusable(f"has an MCP server that {FOREIGN}")
        if entry | wanted == entry:
            return toml_edit.switch(text, (*_SERVER, "enabled"), on=True)
        wanted = {key: value for key, value in entry.items() if key != "enabled"} | wanted
        text = toml_edit.delete(text, _SERVER)
    return toml_edit.append(text, _SERVER, wanted)


def _events(path: Path) -> object:
    return install_checks.value_in(path, ("hooks",))


def _hooks_go_inline(hooks_file: Path, config: Path) -> bool:
    """Whether the hooks belong in `config.toml` rather than in `hooks.json`."""
    inline = _events(config)
    if install_hooks.ours(inline):
        return True
    if not hooks_file.is_file():
        return any(install_hooks.walk(inline))  # Codex warns when both files hold hooks
    text = hooks_file.read_text("utf-8", "replace")
    try:
        json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return True  # Codex skips a hooks.json that has a BOM or comments
    return False
