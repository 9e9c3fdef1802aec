-- The columns are described in core/model.py.

CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL);

CREATE TABLE session (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    host TEXT NOT NULL,
    home TEXT NOT NULL,
    id TEXT NOT NULL,
    parent INTEGER REFERENCES session ON DELETE CASCADE,
    cwd TEXT NOT NULL,
    record TEXT NOT NULL,
    launch TEXT,
    headless INTEGER NOT NULL,
    ignored INTEGER NOT NULL,
    supervised INTEGER NOT NULL,
    cursor TEXT,
    pins TEXT NOT NULL,
    provider TEXT NOT NULL,
    account TEXT NOT NULL,
    model TEXT NOT NULL,
    in_turn INTEGER NOT NULL,
    woken INTEGER NOT NULL,
    host_continues INTEGER NOT NULL,
    context_full INTEGER NOT NULL,
    turn_at REAL NOT NULL,
    progress_at REAL NOT NULL,
    active_at REAL NOT NULL,
    refusals INTEGER NOT NULL,
    retries INTEGER NOT NULL,
    last_result TEXT NOT NULL,
    problem TEXT NOT NULL,
    warning TEXT NOT NULL,
    presence TEXT NOT NULL,
    detail TEXT NOT NULL,
    stirred_at REAL NOT NULL,
    look_at REAL
);
CREATE UNIQUE INDEX session_identity ON session (id, host, home) WHERE id != '';
CREATE INDEX session_look ON session (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX session_parent ON session (parent) WHERE parent IS NOT NULL;

CREATE TABLE delivery (
    token TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
    route TEXT NOT NULL,
    started_at REAL NOT NULL,
    state TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    checked_at REAL NOT NULL
);
CREATE UNIQUE INDEX one_delivery_in_flight ON delivery (session) WHERE state = 'sending';
CREATE INDEX delivery_session ON delivery (session, started_at);

CREATE TABLE wake (
    id TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
    kind TEXT NOT NULL,
    created_at REAL NOT NULL,
    due_at REAL,
    text TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    source TEXT NOT NULL,
    label TEXT NOT NULL,
    if_closed TEXT,
    expires_at REAL,
    data TEXT NOT NULL,
    forced INTEGER NOT NULL,
    cancelling INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    not_before REAL NOT NULL,
    deferred_to REAL NOT NULL,
    delivery TEXT,
    ended_at REAL,  -- NULL for as long as the wake is open
    CHECK (state != 'sending' OR delivery IS NOT NULL)
);
CREATE UNIQUE INDEX one_continue ON wake (session)
    WHERE kind IN ('limit', 'retry') AND state = 'waiting';
CREATE INDEX wake_session ON wake (session, ended_at);
CREATE INDEX wake_state ON wake (state, due_at);
CREATE INDEX wake_source ON wake (source, ended_at) WHERE source != '';

CREATE TABLE hold (
    host TEXT NOT NULL,
    home TEXT NOT NULL,
    provider TEXT NOT NULL,
    account TEXT NOT NULL,
    model TEXT NOT NULL,
    seen_at REAL NOT NULL,
    until REAL,
    source TEXT NOT NULL,
    message TEXT NOT NULL,
    read_at REAL NOT NULL,
    PRIMARY KEY (host, home, provider, account, model)
);

CREATE TABLE quota (
    host TEXT NOT NULL,
    home TEXT NOT NULL,
    provider TEXT NOT NULL,
    account TEXT NOT NULL,
    at REAL NOT NULL,
    windows TEXT NOT NULL,
    PRIMARY KEY (host, home, provider, account)
);

CREATE TABLE run (
    name TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
    purpose TEXT NOT NULL,
    started_at REAL NOT NULL,
    stall_after REAL NOT NULL,
    tool_timeout REAL NOT NULL,
    source TEXT NOT NULL,
    position INTEGER NOT NULL,
    looked_at REAL NOT NULL,
    sign_at REAL NOT NULL,
    tools TEXT NOT NULL,
    slept INTEGER NOT NULL,
    stopped_for TEXT NOT NULL,
    stop_detail TEXT NOT NULL,
    received INTEGER NOT NULL,
    progressed INTEGER NOT NULL,
    compacted INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    denied TEXT NOT NULL,
    answer TEXT NOT NULL,
    outcome TEXT NOT NULL,
    failure TEXT NOT NULL,
    message TEXT NOT NULL,
    exit_code INTEGER,
    ended_at REAL
);
CREATE UNIQUE INDEX one_run ON run (session) WHERE ended_at IS NULL;
CREATE INDEX run_session ON run (session, started_at);

CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    session INTEGER REFERENCES session ON DELETE CASCADE,
    what TEXT NOT NULL,
    detail TEXT NOT NULL,
    kind TEXT NOT NULL,
    wake TEXT NOT NULL
);
CREATE INDEX history_session ON history (session);
CREATE INDEX history_at ON history (at);
