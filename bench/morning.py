"""How `sessions` and `report` grow with the number of old sessions."""

import json
import os
import sqlite3
import subprocess
import time
from contextlib import closing
from functools import partial

from harness import copilot_rows
from harness.box import WAKELINE
from harness.records import OPENCODE_TABLES, capture, place

from bench.tools import medians, ms, seconds, user
from wakeline import hosts
from wakeline.core.model import Session
from wakeline.hosts.opencode import database_file, default_home
from wakeline.store import database, history, sessions

FEW, MANY, WOKEN = 100, 10_000, 10
OLD = 30 * 86400


def recorded(host, count, at):
    """Sessions whose records were last written then."""
    if host == "opencode":
        return in_database(count, at)
    content = copilot_rows.finished() if host == "copilot" else capture(host, "normal-finish")
    found = [place(host, content) for _ in range(count)]
    for session in found:
        os.utime(session.record, (at, at))
    return found


def in_database(count, at):
    path = database_file(os.environ)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    ids = [f"ses_{os.urandom(13).hex()}" for _ in range(count)]
    with closing(sqlite3.connect(path)) as db, db:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(OPENCODE_TABLES)
            for column in ("title", "time_created", "time_updated"):
                db.execute(f"ALTER TABLE session ADD {column}")
            db.execute("CREATE INDEX session_parent_idx ON session (parent_id)")
        columns = "id, directory, title, time_created, time_updated"
        rows = [(one, "/project", f"Work {one}", 0, int(at * 1000)) for one in ids]
        db.executemany(f"INSERT INTO session ({columns}) VALUES (?, ?, ?, ?, ?)", rows)
    return [Session("opencode", default_home(os.environ), one, record=path) for one in ids]


def fill(box, host, old):
    """Every session is in the store too, and was woken once. Two of last night's are stopped."""
    now = time.time()
    with database.opened() as db, database.transaction(db):
        for count, at in ((old, now - OLD), (WOKEN, now - 3600)):
            for number, found in enumerate(recorded(host, count, at)):
                known = found._replace(cwd=str(box.project), active_at=at, look_at=None)
                key = sessions.ensure(db, known).key
                history.add(db, at, key, "delivered", "the session was resumed headless")
                history.add(db, at, key, "stopped" if number < 2 else "ended", "")
    for command in ("sessions", "report"):
        shown = subprocess.check_output([WAKELINE, command, "--json"], env=box.env)
        assert len(json.loads(shown)["sessions"]) == WOKEN


def measure(rounds):
    for host in hosts.NAMES:
        with user() as small:
            fill(small, host, FEW)
            with user() as large:
                fill(large, host, MANY)
                for command in ("sessions", "report"):
                    runs = (partial(seconds, box, WAKELINE, command) for box in (small, large))
                    few, many = medians(rounds, *runs)
                    what = f"`{command}`, {MANY:,} old sessions of {host}"
                    yield what, f"{ms(many)}, {many / few:.2f}x", f"{ms(few)} with {FEW}"
