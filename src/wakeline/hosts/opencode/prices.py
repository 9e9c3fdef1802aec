"""Whether OpenCode has a price for a session's model. Without one, it records a cost of 0."""

import json
import os
import subprocess
from collections.abc import Sequence

from wakeline.core.model import Session
from wakeline.hosts.kit import launches, records
from wakeline.hosts.opencode import launch
from wakeline.system import batch, processes

PATIENCE = 60  # seconds


def lacking(session: Session, program: Sequence[str]) -> str:
    """Why it has none, or "". OpenCode is asked, since a login or a plugin can change a price."""
    try:
        model = _model(session, program)
        if not model:
            return "its settings name no model, so give one with -m"
        listed = _ask(session, program, "models", model.partition("/")[0], "--verbose")
        # Each model's name is on a line of its own, and its description follows.
        described = f"\n{listed}".partition(f"\n{model}\n")[2]
        price = json.JSONDecoder().raw_decode(described)[0]["cost"] if described else {}
        has_price = price.get("input") or price.get("output")
    except (OSError, subprocess.SubprocessError, *records.MISSHAPEN) as error:
        return f"it did not tell its prices ({type(error).__name__})"
    return "" if has_price else f"it has no price for {model}"


def _model(session: Session, program: Sequence[str]) -> str:
    flags = dict(launch.FLAGS.parse(launches.of_home(session)["flags"]))
    named = flags.get("-m") or flags.get("--model")
    if named:
        return named[0]
    settings = json.loads(_ask(session, program, "debug", "config"))
    agent = flags.get("--agent", [settings.get("default_agent", "build")])[0]
    return str(settings.get("agent", {}).get(agent, {}).get("model") or settings.get("model", ""))


def _ask(session: Session, program: Sequence[str], *words: str) -> str:
    env = {**os.environ, "WAKELINE_IGNORE": "1"}
    argv = [*launches.program(session, program, launches.of_home(session)), *words]
    return subprocess.run(
        batch.safe(argv, env),
        env=env,
        cwd=session.cwd,
        input="",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=PATIENCE,
        check=True,
        creationflags=processes.NO_WINDOW,
    ).stdout
