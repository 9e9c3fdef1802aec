"""Where this installation came from, and how its installer gets it from there again."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import wakeline
from wakeline.core.errors import UserError
from wakeline.core.text import one_line, plain
from wakeline.hosts.kit.install_advice import value
from wakeline.hosts.kit.records import MISSHAPEN
from wakeline.system import files

Installer = Literal["uv tool", "pipx", "uv", "pip"]


class Origin(NamedTuple):
    installer: Installer
    source: dict[str, Any]  # the installer's direct_url.json (PEP 610); empty for an index

    @property
    def address(self) -> str:
        """The source as an installer takes it."""
        url: str = self.source["url"]
        if vcs := self.source.get("vcs_info"):
            revision = vcs.get("requested_revision")
            url = f"{vcs['vcs']}+{url}" + (f"@{revision}" if revision else "")
        folder = self.source.get("subdirectory")
        return f"{url}#subdirectory={folder}" if folder else url

    @property
    def is_editable(self) -> bool:
        return bool(self.source.get("dir_info", {}).get("editable"))


def find() -> Origin:
    package = metadata.distribution("wakeline")
    source = _source_of(package)
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return Origin("uv tool", source)
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return Origin("pipx", source)
    return Origin("uv" if (package.read_text("INSTALLER") or "").strip() == "uv" else "pip", source)


def _source_of(package: metadata.Distribution) -> dict[str, Any]:
    """A damaged record counts as none, so that nothing is installed from a garbled address."""
    try:
        source: dict[str, Any] = json.loads(package.read_text("direct_url.json") or "{}")
        texts = [source["url"], source.get("subdirectory") or ""]
        if vcs := source.get("vcs_info"):
            texts += [vcs["vcs"], vcs["commit_id"], vcs.get("requested_revision") or ""]
        hashes = source.get("archive_info", {}).get("hashes", {})
        has_tables = isinstance(hashes, dict) and isinstance(source.get("dir_info", {}), dict)
        is_address = bool(urlsplit(source["url"]).scheme)
        return source if has_tables and is_address and all(map(_is_text, texts)) else {}
    except MISSHAPEN:
        return {}


def _is_text(field: object) -> bool:
    return isinstance(field, str) and plain(field) == field


def has_news(origin: Origin) -> bool | None:
    """Whether the source now differs from what is installed. None if it cannot be told."""
    if vcs := origin.source.get("vcs_info"):
        newest = _remote_commit(origin.source["url"], vcs.get("requested_revision") or "HEAD")
        return not vcs["commit_id"].startswith(newest)
    url = urlsplit(origin.source["url"])
    if url.scheme != "file":
        return None
    path = Path(url2pathname(url.path))
    if not path.exists():
        cause = f"wakeline was installed from {path}, which is gone."
        raise UserError("source_gone", cause, "Put it back, or install from a new copy.")
    if path.is_dir():
        return _content(path / "src" / "wakeline") != _content(Path(wakeline.__file__).parent)
    recorded = origin.source.get("archive_info", {}).get("hashes", {}).get("sha256")
    return recorded != hashlib.sha256(path.read_bytes()).hexdigest() if recorded else None


def upgrade_commands(origin: Origin) -> list[list[str]]:
    """Each names the source or relies on the installer's record of it, never on the bare name."""
    if origin.installer == "uv tool":
        return [[_program("uv"), "tool", "upgrade", "--reinstall-package", "wakeline", "wakeline"]]
    if origin.installer == "pipx":
        return [[_program("pipx"), "install", "--force", _given_to_pipx()]]
    if origin.installer == "uv":
        options = ["--python", sys.executable, "--reinstall-package", "wakeline"]
        return [[_program("uv"), "pip", "install", *options, f"wakeline @ {origin.address}"]]
    pip = [sys.executable, "-P", "-m", "pip", "install", "--disable-pip-version-check", "--quiet"]
    user_site = sysconfig.get_path("purelib", sysconfig.get_preferred_scheme("user"))
    if Path(wakeline.__file__).is_relative_to(user_site):
        pip.append("--user")
    # The first brings new dependencies, but passes over new code that has the old version number.
    return [[*pip, origin.address], [*pip, "--force-reinstall", "--no-deps", origin.address]]


def removal_line(origin: Origin) -> str:
    venv, link = Path(sys.prefix), Path.home() / ".local" / "bin" / "wakeline"
    if venv.parts[-3:] == ("share", "wakeline", "venv") and link.resolve().is_relative_to(venv):
        return shlex.join(["rm", "-r", str(venv), str(link)])  # install.sh made both
    words = {
        "uv tool": ["uv", "tool", "uninstall"],
        "pipx": ["pipx", "uninstall"],
        "uv": ["uv", "pip", "uninstall", "--python", sys.executable],
        "pip": [sys.executable, "-m", "pip", "uninstall"],
    }[origin.installer]
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*words, "wakeline"])


def _given_to_pipx() -> str:
    path = Path(sys.prefix, "pipx_metadata.json")
    given = value(files.read_json(str(path)), "main_package", "package_or_url")
    if not given or not _is_text(given):
        cause = f"{path} does not say where wakeline came from."
        raise UserError("unknown_source", cause, "Upgrade it as you installed it, then run setup.")
    return str(given)


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    cause = f"wakeline was installed with {name}, which is not on PATH."
    raise UserError("no_installer", cause, "Put it on PATH, and try again.")


def _remote_commit(url: str, revision: str) -> str:
    command = [_program("git"), "ls-remote", "--", url, revision, f"{revision}^{{}}"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except subprocess.TimeoutExpired:
        raise UserError("source_silent", f"{url} gave no answer.", "Try again later.") from None
    lines = (line.partition("\t") for line in done.stdout.split("\n"))
    refs = {name: commit for commit, _, name in lines}
    tag = f"refs/tags/{revision}"
    for name in (f"{tag}^{{}}", tag, f"refs/heads/{revision}", revision):
        if name in refs:
            return refs[name]
    if not done.returncode and re.fullmatch(r"[0-9a-f]{7,64}", revision):
        return revision  # pinned to a commit
    cause = one_line(done.stderr) or f"it has no {revision}"
    raise UserError("source_gone", f"{url} cannot be read: {cause}", "Check the address.")


def _content(package: Path) -> dict[Path, bytes]:
    code = (path for path in package.rglob("*.*") if path.suffix in (".py", ".sql", ".js", ".md"))
    return {path.relative_to(package): path.read_bytes() for path in code}
