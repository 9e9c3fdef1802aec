"""`machines add`: connect, find wakeline there, and say what is missing."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import closing
from urllib.parse import urlsplit
from urllib.request import url2pathname

from wakeline.core.errors import UserError
from wakeline.core.result import Result
from wakeline.core.text import one_line
from wakeline.machines import host_places, known, scripts, ssh
from wakeline.machines.known import Machine
from wakeline.machines.links import Deadline, Link, TooSlow
from wakeline.machines.scripts import join, quote
from wakeline.setup import origin
from wakeline.system.homes import Home

LONGEST_FACT = 16_000  # characters of a path or of PATH, which go into every later command
_SOURCES = "pyproject.toml README.md LICENSE install.sh src"  # what installing a checkout takes
_COPY = "wakeline-source"  # in the home folder there


def add(destination: str, name: str | None, program: str | None, limit: float) -> Result:
    known.check_destination(destination)
    machine = Machine(_host_in(destination) if name is None else name, destination)
    known.check_name(machine.name)
    known.require_free_name(machine)
    facts = _describe(destination, program, limit)
    if not facts.get("program", "").startswith("/"):
        missing = f"there is no program {program}" if program else "wakeline is not installed"
        elsewhere = "If it is there already, name it with --program PATH."
        hint = f"{install_advice(destination, facts)}\nThen add the machine again. {elsewhere}"
        raise UserError("not_installed", f"{destination} answers, but {missing} there.", hint)
    version = re.fullmatch(r"wakeline ([\w.+!-]{1,40})", facts.get("version", ""))
    if not version:
        message = f"{one_line(facts['program'])} on {destination} does not answer as wakeline does."
        raise UserError("not_wakeline", message, "Name the right one with --program PATH.")
    seen = _homes(facts.get("homes", ""))
    path = host_places.search_path(seen, facts.get("path", ""))
    machine = Machine(machine.name, destination, facts["program"], path, facts.get("state_dir", ""))
    if any(len(fact) > LONGEST_FACT or not fact.isprintable() for fact in machine):
        message = f"The PATH or the folders of {destination} are too long, or are not text."
        raise UserError("unreachable", message, "Mend its shell's start-up files.")
    known.remember(machine)
    set_up = sorted({one_line(home.host, 40) for home in seen})
    state = f"It is set up for {', '.join(set_up)}."
    if not set_up:
        state = f"It is not set up yet. Run: wakeline --on {machine.name} setup --yes"
    text = f"Added {machine.name}, with wakeline {version[1]} at {machine.program}.\n{state}"
    return Result({**known.fields(machine), "version": version[1], "hosts": set_up}, text)


def install_advice(destination: str, facts: Mapping[str, str]) -> str:
    """How to install wakeline there from where this copy came from, never by its bare name."""
    source = origin.find()
    if not source.source:
        return "It is not known where this copy came from. Run a checkout's install.sh there."
    there = f"ssh {quote(destination)}"
    url = urlsplit(source.source["url"])
    local = url2pathname(url.path) if url.scheme == "file" else ""
    if os.path.isdir(local):
        unpack = f"mkdir -p {_COPY} && tar -xf - -C {_COPY} && sh {_COPY}/install.sh --no-setup"
        return f"Install it:\n  tar -cf - -C {quote(local)} {_SOURCES} | {there} {quote(unpack)}"
    first = "Install it:"
    if facts.get("uv"):
        installer = [one_line(facts["uv"]), "tool", "install"]
    elif facts.get("pipx"):
        installer = [one_line(facts["pipx"]), "install"]
    else:
        first, installer = "Install pipx there, and then wakeline:", ["pipx", "install"]
    if not local:
        return f"{first}\n  {there} {quote(join([*installer, source.address]))}"
    copy = f"./{os.path.basename(local)}"
    install = f"cat > {quote(copy)} && {join([*installer, copy])}"
    return f"{first}\n  {there} {quote(install)} < {quote(local)}"


def _describe(destination: str, program: str | None, limit: float) -> dict[str, str]:
    try:
        with closing(Link(destination)) as link:
            answer = link.ask(scripts.to_describe(program), Deadline(limit))
    except ssh.NoAnswer as cause:
        hint = f"This must work with no prompt: ssh {quote(destination)} true"
        if not program and isinstance(cause, TooSlow):
            hint += "\nIf it does, its login shell may be what hangs. --program PATH spares it."
        raise UserError("unreachable", f"{destination} was not added: {cause}", hint) from None
    if answer.code:
        said = ssh.cause(destination, answer.code, answer.errors)
        hint = "Install it again there, or name another with --program PATH."
        raise UserError("not_wakeline", f"The wakeline on {destination} fails: {said}", hint)
    lines = answer.output.decode(errors="replace").split("\n", 100)
    return {line.partition("=")[0]: line.partition("=")[2] for line in lines}


def _homes(text: str) -> list[Home]:
    """From its homes.json. A released wakeline does not look there itself."""
    try:
        return [
            Home(str(home["host"]), "", str(home["binary"]), {"PATH": str(home["env"].get("PATH"))})
            for home in json.loads(text)
        ]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return []


def _host_in(destination: str) -> str:
    host = destination.removeprefix("ssh://").rpartition("@")[2]
    return re.sub(r":[0-9]+/?$", "", host) if destination.startswith("ssh://") else host
