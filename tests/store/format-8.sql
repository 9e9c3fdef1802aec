BEGIN TRANSACTION;
CREATE TABLE delivery (
    token TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
    route TEXT NOT NULL,
    started_at REAL NOT NULL,
    state TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    checked_at REAL NOT NULL
);
INSERT INTO "delivery" VALUES('wl-1027c4d1c386bbc4',1,'headless',1800000000.0,'received',1,0.0);
INSERT INTO "delivery" VALUES('wl-1e2feb89414c343c',3,'direct',1800000000.0,'unsure',1,1800000030.0);
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    session INTEGER REFERENCES session ON DELETE CASCADE,
    what TEXT NOT NULL,
    detail TEXT NOT NULL,
    kind TEXT NOT NULL,
    wake TEXT NOT NULL
);
INSERT INTO "history" VALUES(1,1800000000.0,1,'delivered','the session was resumed headless','message','91b72265b1f5');
INSERT INTO "history" VALUES(2,1800000002.0,1,'ended','the turn finished','','');
INSERT INTO "history" VALUES(3,1800000030.0,3,'unsure','the host took it, but its record shows no receipt','message','cd61d8f16adf');
INSERT INTO "history" VALUES(4,1800003600.0,1,'stopped','the turn failed: Limit.','','');
INSERT INTO "history" VALUES(5,1800003600.0,1,'limited','until 10:00 (exact time from the session''s record)','','');
INSERT INTO "history" VALUES(6,1800003610.0,5,'queued','you queued it','task','task3');
INSERT INTO "history" VALUES(7,1800003610.0,6,'queued','you queued it','task','task4');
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
INSERT INTO "hold" VALUES('codex','/simulated','simulated','','',1800003600.0,1800007202.0,'exact time from the session''s record','Limit.',0.0);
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
INSERT INTO "job" VALUES('job1',2,'job','build','["make"]','/project','/log',1800003610.0,2000000000.0,NULL,0,NULL,0,'{}',NULL);
CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL);
INSERT INTO "meta" VALUES('enabled',1);
INSERT INTO "meta" VALUES('pruned',1800003600.0);
INSERT INTO "meta" VALUES('swept codex /simulated',1800003600.0);
INSERT INTO "meta" VALUES('notified',5);
CREATE TABLE quota (
    host TEXT NOT NULL,
    home TEXT NOT NULL,
    provider TEXT NOT NULL,
    account TEXT NOT NULL,
    at REAL NOT NULL,
    windows TEXT NOT NULL,
    PRIMARY KEY (host, home, provider, account)
);
INSERT INTO "quota" VALUES('codex','/simulated','simulated','',1800003600.0,'[[300, 100, 1800007200.0]]');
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
, unapproved INTEGER NOT NULL DEFAULT 0, cap TEXT NOT NULL DEFAULT '');
INSERT INTO "run" VALUES('wl-1027c4d1c386bbc4',1,'turn',1800000000.0,600.0,3600.0,'',0,1800000000.0,1800000002.0,'{}',0,'','',1,1,0,0,0,'{}','','ok','','',0,1800000002.0,0,'');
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
, by_user INTEGER NOT NULL DEFAULT 0);
INSERT INTO "schedule" VALUES('35bf992d-c9e9-4616-a12e-7696a6cecc1b',2,'Triage.',1800003610.0,1800090010.0,'triage','30 9 * * 1-5',0.0,'Europe/Berlin',1,NULL,0,'hold',0,0,0,NULL,0);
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
, turn_ended_at REAL NOT NULL DEFAULT 0, outages INTEGER NOT NULL DEFAULT 0, outage_since REAL NOT NULL DEFAULT 0, opening TEXT NOT NULL DEFAULT '', obstacle TEXT NOT NULL DEFAULT '', branch TEXT NOT NULL DEFAULT '', moved_to TEXT NOT NULL DEFAULT '', moved_at REAL NOT NULL DEFAULT 0, attach_until REAL NOT NULL DEFAULT 0, client TEXT, outcome TEXT NOT NULL DEFAULT '');
INSERT INTO "session" VALUES(1,'codex','/simulated','closed',NULL,'/project','',NULL,1,0,0,'{"read": 7}','{}','simulated','','one',0,0,0,0,1800003600.0,1800000000.0,1800003600.0,0,0,'the turn failed: Limit.','','','closed','',1800003600.0,1800007202.0,1800003600.0,0,0.0,'','','','',0.0,0.0,NULL,'failed');
INSERT INTO "session" VALUES(2,'codex','/simulated','idle',NULL,'/project','','{"binary": "/usr/bin/codex", "env": {"PATH": "/usr/bin"}, "flags": []}',0,0,0,'{"read": 0}','{}','simulated','','one',0,0,0,0,0.0,0.0,0.0,0,0,'','','','idle','',1800000000.0,0.0,0.0,0,0.0,'','','','',0.0,0.0,NULL,'');
INSERT INTO "session" VALUES(3,'codex','/simulated','deaf',NULL,'/project','',NULL,0,0,0,'{"read": 0}','{}','simulated','','one',0,0,0,0,0.0,0.0,0.0,0,0,'','','','idle','',1800000000.0,NULL,0.0,0,0.0,'','','','',0.0,0.0,NULL,'');
INSERT INTO "session" VALUES(4,'codex','/simulated','editor',NULL,'/project','',NULL,0,0,0,NULL,'{}','','','',0,0,0,0,0.0,0.0,0.0,0,0,'','','','closed','',1799917210.0,0.0,0.0,0,0.0,'','','','',0.0,0.0,'{"name": "vscode", "title": "its client", "is_program": false, "lost": "deny rules"}','');
INSERT INTO "session" VALUES(5,'codex','/simulated','queued',NULL,'/project','','{"env": {}}',1,0,1,NULL,'{}','','','',0,0,0,0,0.0,0.0,0.0,0,0,'','','','closed','',1799917210.0,0.0,0.0,0,0.0,'','','','',0.0,0.0,NULL,'');
INSERT INTO "session" VALUES(6,'codex','/simulated','follower',NULL,'/project','','{"env": {}}',1,0,1,NULL,'{}','','','',0,0,0,0,0.0,0.0,0.0,0,0,'','','','closed','',1799917210.0,0.0,0.0,0,0.0,'','','','',0.0,0.0,NULL,'');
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
, in_queue INTEGER NOT NULL DEFAULT 0, place REAL, has_place INTEGER NOT NULL DEFAULT 0, follows TEXT NOT NULL DEFAULT '', allowed REAL, env_digest TEXT NOT NULL DEFAULT '', errands TEXT NOT NULL DEFAULT '[]', afterwards TEXT NOT NULL DEFAULT '{}', earlier_sessions TEXT NOT NULL DEFAULT '[]', tree TEXT NOT NULL DEFAULT '{}', gate TEXT NOT NULL DEFAULT '{}', ceiling TEXT NOT NULL DEFAULT '{}', plan TEXT NOT NULL DEFAULT '{}', relay TEXT NOT NULL DEFAULT '{}');
INSERT INTO "task" VALUES('task1',2,1800003610.0,'/project','{"binary": "/usr/bin/codex", "env": {"PATH": "/usr/bin"}, "flags": []}','{}','','signal','',50,NULL,NULL,NULL,'','running','','due',1800003610.0,'',0,'','','{}',0.0,0.0,'','',0,0,0,0,0,0,'{}','{}',0.0,0,'{}',0,NULL,0,NULL,0,'',NULL,'','[]','{}','[]','{}','{}','{}','{}','{}');
INSERT INTO "task" VALUES('task3',5,1800003610.0,'','{}','{"env": {}}','','signal','',50,NULL,NULL,NULL,'','running','','queued',1800003610.0,'',0,'','','{}',1800003610.0,0.0,'','',0,0,0,0,0,0,'{}','{}',0.0,0,'{}',0,NULL,1,1800090010.0,0,'',NULL,'','[]','{}','[]','{}','{}','{}','{}','{}');
INSERT INTO "task" VALUES('task4',6,1800003610.0,'','{}','{"env": {}}','','signal','',50,NULL,NULL,NULL,'','running','','queued',1800003610.0,'',0,'','','{}',1800003610.0,0.0,'','',0,0,0,0,0,0,'{}','{}',0.0,0,'{}',0,NULL,1,NULL,0,'task3',NULL,'','[]','{}','[]','{}','{}','{}','{}','{}');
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
INSERT INTO "task_spec" VALUES('task2','Not begun.','codex','/simulated','/project','{"env": {}}','deaf','','','{}','','','signal','',50,NULL,NULL,NULL);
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
INSERT INTO "wake" VALUES('91b72265b1f5',1,'message',1800000000.0,1800000000.0,'','delivered','the session was resumed headless','','',NULL,NULL,'{}',0,0,1,0.0,0.0,'wl-1027c4d1c386bbc4',1800000000.0);
INSERT INTO "wake" VALUES('cd61d8f16adf',3,'message',1800000000.0,1800000000.0,'Unsure.','unsure','the host took it, but its record shows no receipt','','',NULL,NULL,'{}',0,0,1,0.0,0.0,'wl-1e2feb89414c343c',NULL);
INSERT INTO "wake" VALUES('c2ce7ed4d57b',2,'message',1800003600.0,1800090000.0,'Still owed: naïve ''text''.','waiting','','','',NULL,NULL,'{}',0,0,0,0.0,1800090000.0,NULL,NULL);
INSERT INTO "wake" VALUES('78e57311d8a3',1,'limit',1800003600.0,1800003600.0,'','waiting','','','','resume',NULL,'{"stopped_at": 1800003600.0, "model": "", "no_credit": false, "rounds": 0}',0,0,0,0.0,1800007202.0,NULL,NULL);
INSERT INTO "wake" VALUES('7ce418072e8c',2,'schedule',1800003610.0,1800090010.0,'','waiting','waiting for its next tick','35bf992d-c9e9-4616-a12e-7696a6cecc1b','triage','hold',NULL,'{}',0,0,0,0.0,0.0,NULL,NULL);
INSERT INTO "wake" VALUES('job1',2,'job',1800003610.0,NULL,'','waiting','','job1','build',NULL,NULL,'{}',0,0,0,0.0,0.0,NULL,NULL);
INSERT INTO "wake" VALUES('task1',2,'task',1800003610.0,1800090010.0,'Plan.','waiting','','task1','',NULL,NULL,'{}',0,0,0,0.0,0.0,NULL,NULL);
INSERT INTO "wake" VALUES('9b816ec9d286',4,'message',1800003610.0,1800003610.0,'A message was sent to this session.
Lined up.','waiting','','','','resume',NULL,'{"by_user": true, "heed_from": 1800003610.0}',0,0,0,0.0,0.0,NULL,NULL);
INSERT INTO "wake" VALUES('task3',5,'task',1800003610.0,1800090010.0,'Queued.','waiting','it joins the queue then','task3','','resume',NULL,'{"code": "c324c985", "stall_after": null, "tool_timeout": null, "in_queue": true}',0,0,0,0.0,0.0,NULL,NULL);
INSERT INTO "wake" VALUES('task4',6,'task',1800003610.0,1800003610.0,'After it.','waiting','','task4','','resume',NULL,'{"code": "b2221a58", "stall_after": null, "tool_timeout": null, "in_queue": true}',0,0,0,0.0,0.0,NULL,NULL);
CREATE UNIQUE INDEX session_identity ON session (id, host, home) WHERE id != '';
CREATE INDEX session_look ON session (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX session_parent ON session (parent) WHERE parent IS NOT NULL;
CREATE UNIQUE INDEX one_delivery_in_flight ON delivery (session) WHERE state = 'sending';
CREATE INDEX delivery_session ON delivery (session, started_at);
CREATE UNIQUE INDEX one_continue ON wake (session)
    WHERE kind IN ('limit', 'retry') AND state = 'waiting';
CREATE INDEX wake_session ON wake (session, ended_at);
CREATE INDEX wake_state ON wake (state, due_at);
CREATE INDEX wake_source ON wake (source, ended_at) WHERE source != '';
CREATE UNIQUE INDEX one_run ON run (session) WHERE ended_at IS NULL;
CREATE INDEX run_session ON run (session, started_at);
CREATE INDEX history_session ON history (session);
CREATE INDEX history_at ON history (at);
CREATE INDEX job_session ON job (session, started_at);
CREATE INDEX job_running ON job (ended_at, stop);
CREATE INDEX job_next ON job (next_at) WHERE next_at IS NOT NULL;
CREATE INDEX schedule_session ON schedule (session, expires_at);
CREATE INDEX schedule_retry ON schedule (retry_at) WHERE retry_at IS NOT NULL;
CREATE UNIQUE INDEX one_wake_for_a_schedule ON wake (source)
    WHERE kind = 'schedule' AND source != 'keepalive' AND ended_at IS NULL;
CREATE UNIQUE INDEX one_task ON task (session) WHERE ended_at IS NULL;
CREATE INDEX task_session ON task (session);
CREATE INDEX task_state ON task (state);
CREATE INDEX task_untidy ON task (untidy) WHERE untidy;
CREATE INDEX task_line ON task (place) WHERE in_queue AND state = 'running';
CREATE INDEX task_begun ON task (state) WHERE phase != 'queued';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('session',6);
INSERT INTO "sqlite_sequence" VALUES('history',7);
COMMIT;
PRAGMA user_version = 8;
