"""Host records for tests that need no host, made from real captures."""

import json
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from wakeline import hosts
from wakeline.core.model import Session
from wakeline.system import homes

CAPTURES = Path(__file__).parents[1] / "hosts" / "captures"
OPENCODE_TABLES = """
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, agent, model, time_archived);
CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE part (id PRIMARY KEY, message_id, data);
CREATE TABLE session_message (session_id, type);
CREATE TABLE migration (id);
"""


def capture(host, name):
    return (CAPTURES / host / f"{name}.jsonl").read_bytes()


def place(host, content, home=None, session_id=None):
    """Put a record where its host would, and return the session."""
    home = Path(home or Path.home() / f".{host}").resolve()
    session_id = session_id or str(uuid.uuid4())
    today = time.strftime("%Y/%m/%d")  # a rewind is looked for only in recent days' folders
    path = {
        "codex": home / "sessions" / today / f"rollout-2027-01-01T00-00-00-{session_id}.jsonl",
        "claude": home / "projects/-project" / f"{session_id}.jsonl",
        "copilot": home / "session-state" / session_id / "events.jsonl",
    }[host]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return Session(host, str(home), session_id, record=str(path))


def titled(title, cwd, answer="ok", session_id=None):
    """A closed Claude Code session that its user has given that title."""
    common = {"cwd": str(cwd), "timestamp": datetime.now(UTC).isoformat()}
    said = {"id": "m", "model": "claude", "content": [{"type": "text", "text": answer}]}
    rows = [
        {**common, "type": "user", "message": {"role": "user", "content": "Begin."}},
        {**common, "type": "assistant", "message": said},
        {"type": "custom-title", "customTitle": title},
    ]
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    return place("claude", content, session_id=session_id)._replace(cwd=str(cwd))


def observe(session, skip=True):
    """The events since the last call, and the session as they leave it."""
    found = []
    while True:
        seen = hosts.observer(session.host).observe(session, skip)
        found, session = [*found, *seen.events], session._replace(**seen.fields)
        if not seen.more:
            return found, session


def limited_rollout(reset_in=3600, cwd="/project"):
    """A Codex rollout whose only turn has just met a five-hour limit."""
    rows = [json.loads(line) for line in capture("codex", "usage-limit").splitlines()]
    for row in rows:
        row["timestamp"] = datetime.now(UTC).isoformat()
        if "cwd" in row["payload"]:
            row["payload"]["cwd"] = str(cwd)
    rows[-2]["payload"]["rate_limits"]["primary"]["resets_at"] = int(time.time() + reset_in)
    rows[-1]["payload"]["error"]["message"] = "You’ve hit your usage limit."
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def limited_session(reset_in=3600, cwd="/project"):
    """A closed, limited Codex session that the next daemon's sweep will find."""
    session = place("codex", limited_rollout(reset_in, cwd))
    homes.remember(homes.Home("codex", session.home, "codex", {}))
    return session
