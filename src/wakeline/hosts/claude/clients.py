"""Telling which editor, app or program drives a Claude Code process over stream-json."""

from __future__ import annotations

import os

from wakeline.hosts.claude import launch
from wakeline.hosts.kit import launches
from wakeline.system import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from wakeline.core.launch import Client, ClientName, Launch

# Any client can set these over its pipe. Neither the command line nor a file shows them.
_LOST = "hooks, deny rules, tool aliases or late change of mode"
_TITLES: Mapping[ClientName, str] = {
    "vscode": "the VS Code extension",
    "desktop": "the desktop app",
    "acp": "its editor",
    "sdk": "a program on the Agent SDK",
    "other": "the program that started it",
}
_ENTRYPOINTS: Mapping[str, ClientName] = {
    "claude-vscode": "vscode",
    "claude-desktop": "desktop",
    "claude-desktop-3p": "desktop",
    "sdk-ts": "sdk",
    "sdk-py": "sdk",
}
_WITHOUT_CLIENT = ("cli", "sdk-cli")  # a terminal, and `claude -p`
_SET_BY_ACP_ADAPTER = "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"


def of_hook() -> Client | None:
    """The client of the Claude Code that runs this hook."""
    entrypoint, pid = os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""), os.environ.get("CLAUDE_PID", "")
    if not pid.isdecimal():
        return None
    client = of_process(int(pid), entrypoint, os.environ)
    # Claude Code knows of more apps than wakeline does, and says whether a person is at one.
    if client and client["name"] == "other":
        client["is_program"] = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "1"
    return client


def of_process(pid: int, entrypoint: str, env: Mapping[str, str]) -> Client | None:
    """The command line decides, since whatever an agent's shell starts inherits its entrypoint.

    `env` has what is known of the process's variables, which the system may not show.
    """
    if entrypoint == "cli":
        return None
    if not (process := processes.describe(pid)):
        return of_entrypoint(entrypoint, None)
    _, argv, given, _ = process
    env = {**given, **env}
    options = dict(launch.FLAGS.parse(argv[1:]))
    if options.get("--input-format") != ["stream-json"]:
        return None
    name = _ENTRYPOINTS.get(entrypoint, "other")
    shows_prompts = "--replay-user-messages" in options  # as every window asks for
    if name == "sdk" and shows_prompts and env.get(_SET_BY_ACP_ADAPTER):
        name = "acp"
    elif name in ("vscode", "desktop") and not shows_prompts and "CLAUDE_PID" in given:
        name = "sdk"  # a program that the app's agent has started
    return _client(name, env)


def of_entrypoint(entrypoint: str, known: Launch | None) -> Client | None:
    """The client as far as a transcript shows it, with the launch that an earlier release kept."""
    if entrypoint in _WITHOUT_CLIENT:
        return None
    name = _ENTRYPOINTS.get(entrypoint, "other")
    if name == "sdk" and known and known["env"].get(_SET_BY_ACP_ADAPTER):
        name = "acp"
    return _client(name, {})


def is_headless(entrypoint: str, client: Client | None) -> bool:
    """Whether no person reads the session's answers."""
    return client["is_program"] if client else entrypoint.startswith("sdk")


def _client(name: ClientName, env: Mapping[str, str]) -> Client:
    return launches.client(name, _TITLES[name], name in ("sdk", "other"), _LOST, env)
