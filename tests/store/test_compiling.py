"""The queries of each pass of the daemon are compiled once, which halves the cost of a pass."""

import sqlite3

from wakeline.store import database, sessions, status_line


def test_no_query_of_a_pass_is_compiled_twice():
    def ask(db, now):
        status_line.next_due(db, now)
        sessions.next_to_look_at(db, now, 10)
        sessions.closed_with_due_wake(db, now, 10)

    compiled = []
    with database.opened() as db:
        # SQLite asks this function only while it compiles.
        db.set_authorizer(lambda *what: compiled.append(what) or sqlite3.SQLITE_OK)
        ask(db, 1.0)
        assert compiled
        compiled.clear()
        ask(db, 2.0)
    assert compiled == []
