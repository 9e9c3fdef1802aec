-- The columns are described in core/tasks.py.

CREATE TABLE task (
    id TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
    created_at REAL NOT NULL,
    folder TEXT NOT NULL,
    env TEXT NOT NULL,
    launch TEXT NOT NULL,
    label TEXT NOT NULL,
    mode TEXT NOT NULL,
    until TEXT NOT NULL,
    max_rounds INTEGER,
    deadline REAL,
    stall_after REAL,
    tool_timeout REAL,
    base TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    phase TEXT NOT NULL,
    since REAL NOT NULL,
    stopping TEXT NOT NULL,
    attached INTEGER NOT NULL,
    code TEXT NOT NULL,
    note TEXT NOT NULL,
    turn TEXT NOT NULL,
    heed_from REAL NOT NULL,
    woke_at REAL NOT NULL,
    lender TEXT NOT NULL,
    checker TEXT NOT NULL,
    rounds INTEGER NOT NULL,
    rounds_before INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    idle_rounds INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    setbacks INTEGER NOT NULL,
    denied TEXT NOT NULL,
    restarts TEXT NOT NULL,
    waited REAL NOT NULL,
    tokens INTEGER NOT NULL,
    changes TEXT NOT NULL,
    untidy INTEGER NOT NULL,
    ended_at REAL
);
CREATE UNIQUE INDEX one_task ON task (session) WHERE ended_at IS NULL;
CREATE INDEX task_session ON task (session);
CREATE INDEX task_state ON task (state);
CREATE INDEX task_untidy ON task (untidy) WHERE untidy;
