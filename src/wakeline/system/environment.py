"""Which environment variables may be stored. One is left out unless it is known to be safe."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# What any process needs in order to find its user, its locale and its desktop.
_BASIC = (
    r"HOME|USER|LOGNAME|SHELL|PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|TMPDIR|XDG_\w+_(HOME|DIRS?)"
    r"|DISPLAY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS|WSL_\w+"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|TEMP|TMP|USERPROFILE|USERNAME|USERDOMAIN"
    r"|HOMEDRIVE|HOMEPATH|(LOCAL)?APPDATA|(COMMON)?PROGRAM(DATA|FILES.*|W6432)|ALLUSERSPROFILE"
    r"|OS|COMPUTERNAME|NUMBER_OF_PROCESSORS|PROCESSOR_ARCHITECTURE"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE"
)
# What an agent's tools need as well.
_TOOLS = (
    r"\w*PATH|\w+_(HOME|ROOT|DIR|PREFIX|REGION|PROFILE|BASE_URL)|VIRTUAL_ENV|CONDA_DEFAULT_ENV"
    r"|GOROOT|KUBECONFIG|DOCKER_HOST|SSH_AUTH_SOCK|EDITOR|CI|DO_NOT_TRACK|DISABLE_\w+"
)
_SECRET_NAME = (
    r"KEY|TOKEN(?!S|_LIMIT)|SECRET|PASSW|CREDENTIAL|AUTH(?!_SOCK)|HEADER|COOKIE|BEARER|WEBHOOK"
    r"|(?<![A-Z])(PAT|PASS|PWD|DSN)(?![A-Z])"
)
_URL_WITH_LOGIN = r"://[^/\s]*@|^[^/\\\s]*:[^/\\\s]*@|[?&][\w-]*(key|token|secret|sig)[\w-]*="


def is_secret(name: str, value: str = "") -> bool:
    """Whether a variable, flag or field looks as if it holds a credential."""
    return bool(re.search(_SECRET_NAME, name.upper()) or re.search(_URL_WITH_LOGIN, value.lower()))


def basic(env: Mapping[str, str]) -> dict[str, str]:
    """The environment of wakeline's own background processes."""
    return _matching(env, _BASIC)


def storable(env: Mapping[str, str], prefixes: tuple[str, ...] = ()) -> dict[str, str]:
    """What is recorded for a resume. `prefixes` name a host's own variables."""
    return _matching(env, "|".join([_BASIC, _TOOLS, *(rf"{prefix}\w*" for prefix in prefixes)]))


def _matching(env: Mapping[str, str], pattern: str) -> dict[str, str]:
    wanted = re.compile(pattern).fullmatch
    return {k: v for k, v in env.items() if wanted(k.upper()) and not is_secret(k, v)}
