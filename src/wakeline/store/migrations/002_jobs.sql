-- The columns are described in store/jobs.py.

CREATE TABLE job (
    id TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    command TEXT NOT NULL,
    cwd TEXT NOT NULL,
    log TEXT NOT NULL,
    started_at REAL NOT NULL,
    deadline REAL NOT NULL,
    checkpoint_every REAL,
    checkpoints INTEGER NOT NULL,
    next_at REAL,
    stop INTEGER NOT NULL,
    result TEXT NOT NULL,
    ended_at REAL
);
CREATE INDEX job_session ON job (session, started_at);
CREATE INDEX job_running ON job (ended_at, stop);
CREATE INDEX job_next ON job (next_at) WHERE next_at IS NOT NULL;
