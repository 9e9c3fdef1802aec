"""Which editor, app or program an OpenCode process is the server of."""

from __future__ import annotations

import os

from wakeline.hosts.kit import launches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from wakeline.core.launch import Client

SERVERS = ("serve", "web", "acp")


def of_process(
    binary: str, verb: str, argv: Sequence[str], env: Mapping[str, str]
) -> Client | None:
    """None for a terminal or a run. What a client denies is recorded, so a resume loses nothing."""
    if is_electron(binary):
        return launches.client("desktop", "the desktop app", False, "", env)
    if verb not in SERVERS:
        return None
    if verb == "acp":
        return launches.client("acp", "an editor", False, "", env)
    if _is_started_by_sdk(argv, env):
        return launches.client("sdk", "a program on OpenCode's SDK", True, "", env)
    if env.get("OPENCODE_CLIENT") == "desktop":
        return launches.client("desktop", "the desktop app", False, "", env)
    return launches.client("other", "a client of OpenCode's server", False, "", env)


def is_electron(binary: str) -> bool:
    """Whether starting this program would open an app's window."""
    if ".app/Contents/Frameworks/" in binary:
        return True
    folder = os.path.dirname(binary)
    return bool(folder) and os.path.exists(os.path.join(folder, "resources.pak"))


def expects_no_turn(client: Client | None) -> bool:
    """Whether it is a program that could take the answer to a wake for its own."""
    return bool(client and client["is_program"] and not client.get("opted_in"))


def _is_started_by_sdk(argv: Sequence[str], env: Mapping[str, str]) -> bool:
    """`createOpencodeServer` sets this variable even with no settings, and spells its flags so."""
    spelling = ["".join(word.partition("=")[:2]) for word in argv[1:4]]
    return spelling == ["serve", "--hostname=", "--port="] and "OPENCODE_CONFIG_CONTENT" in env
