-- The columns are described in core/schedule.py.

CREATE TABLE schedule (
    id TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
    prompt TEXT NOT NULL,
    created_at REAL NOT NULL,
    next_at REAL NOT NULL,
    name TEXT NOT NULL,
    cron TEXT NOT NULL,
    every REAL NOT NULL,
    zone TEXT NOT NULL,
    recurring INTEGER NOT NULL,
    expires_at REAL,
    max_runs INTEGER NOT NULL,
    if_closed TEXT NOT NULL,
    runs INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    retry_at REAL
);
CREATE INDEX schedule_session ON schedule (session, expires_at);
CREATE INDEX schedule_retry ON schedule (retry_at) WHERE retry_at IS NOT NULL;

CREATE UNIQUE INDEX one_wake_for_a_schedule ON wake (source)
    WHERE kind = 'schedule' AND source != 'keepalive' AND ended_at IS NULL;
