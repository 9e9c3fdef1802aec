-- The store as it is today, for reading. Stores are made and changed by migrations/, and a test
-- holds the two equal. The columns are described in the classes that are named here.
-- The unique indexes are what enforces "once".

-- Single values, such as the switch and how far notifications have got.
CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL);

-- A host's session: `Session` in core/model.py.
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
    look_at REAL,
    turn_ended_at REAL NOT NULL DEFAULT 0,
    outages INTEGER NOT NULL DEFAULT 0,
    outage_since REAL NOT NULL DEFAULT 0,
    opening TEXT NOT NULL DEFAULT '',
    obstacle TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    moved_to TEXT NOT NULL DEFAULT '',
    moved_at REAL NOT NULL DEFAULT 0,
    attach_until REAL NOT NULL DEFAULT 0,
    client TEXT,
    outcome TEXT NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX session_identity ON session (id, host, home) WHERE id != '';
CREATE INDEX session_look ON session (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX session_parent ON session (parent) WHERE parent IS NOT NULL;

-- A message owed to a session: `Wake` in core/model.py.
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
CREATE UNIQUE INDEX one_wake_for_a_schedule ON wake (source)
    WHERE kind = 'schedule' AND source != 'keepalive' AND ended_at IS NULL;

-- One attempt to hand wakes over: `Delivery` in core/model.py.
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

-- A headless run that wakeline started: `Run` in core/model.py.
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
    ended_at REAL,
    unapproved INTEGER NOT NULL DEFAULT 0,
    cap TEXT NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX one_run ON run (session) WHERE ended_at IS NULL;
CREATE INDEX run_session ON run (session, started_at);

-- `Entry` in core/model.py.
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

-- An account's limit: `Hold` in features/limit/holds.py.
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

-- An account's latest reading: `Quota` in core/events.py.
CREATE TABLE quota (
    host TEXT NOT NULL,
    home TEXT NOT NULL,
    provider TEXT NOT NULL,
    account TEXT NOT NULL,
    at REAL NOT NULL,
    windows TEXT NOT NULL,
    PRIMARY KEY (host, home, provider, account)
);

-- A job or a condition: `Job` in features/job/jobs.py.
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

-- `Schedule` in features/schedule/definition.py.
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
    retry_at REAL,
    by_user INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX schedule_session ON schedule (session, expires_at);
CREATE INDEX schedule_retry ON schedule (retry_at) WHERE retry_at IS NOT NULL;

-- `Task` in features/task/rounds.py.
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
    lender TEXT NOT NULL,  -- `Task.env_holder`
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
    ended_at REAL,
    in_queue INTEGER NOT NULL DEFAULT 0,
    place REAL,
    has_place INTEGER NOT NULL DEFAULT 0,
    follows TEXT NOT NULL DEFAULT '',
    allowed REAL,
    env_digest TEXT NOT NULL DEFAULT '',
    errands TEXT NOT NULL DEFAULT '[]',
    afterwards TEXT NOT NULL DEFAULT '{}',
    earlier_sessions TEXT NOT NULL DEFAULT '[]',
    tree TEXT NOT NULL DEFAULT '{}',
    gate TEXT NOT NULL DEFAULT '{}',
    ceiling TEXT NOT NULL DEFAULT '{}',
    plan TEXT NOT NULL DEFAULT '{}',
    relay TEXT NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX one_task ON task (session) WHERE ended_at IS NULL;
CREATE INDEX task_session ON task (session);
CREATE INDEX task_state ON task (state);
CREATE INDEX task_untidy ON task (untidy) WHERE untidy;
CREATE INDEX task_line ON task (place) WHERE in_queue AND state = 'running';
CREATE INDEX task_begun ON task (state) WHERE phase != 'queued';

-- Nothing reads or writes this. The next migration can drop it.
CREATE TABLE task_spec (
    id TEXT PRIMARY KEY,
    prompt TEXT NOT NULL,
    host TEXT NOT NULL,
    home TEXT NOT NULL,
    cwd TEXT NOT NULL,
    launch TEXT NOT NULL,
    session_id TEXT NOT NULL,
    record TEXT NOT NULL,
    folder TEXT NOT NULL,
    env TEXT NOT NULL,
    env_holder TEXT NOT NULL,
    label TEXT NOT NULL,
    mode TEXT NOT NULL,
    until TEXT NOT NULL,
    max_rounds INTEGER,
    deadline REAL,
    stall_after REAL,
    tool_timeout REAL
);
