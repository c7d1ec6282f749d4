-- The calls that a script or workflow makes, within the call that runs it. A step
-- is known by what it asks, and takes a position of its own in the same entry.
CREATE TABLE steps (
  entry    INTEGER NOT NULL REFERENCES entries (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  parent   INTEGER NOT NULL,
  name     TEXT NOT NULL,
  result   TEXT NOT NULL DEFAULT 'null',
  PRIMARY KEY (entry, position),
  UNIQUE (entry, parent, name)
);

CREATE TABLE jobs (
  id      TEXT PRIMARY KEY,
  user_id TEXT NOT NULL,
  body    TEXT NOT NULL,
  next_at INTEGER
);
CREATE INDEX jobs_due ON jobs (next_at) WHERE next_at IS NOT NULL;

-- Whether a run's text has arrived is the outbox's to say.
CREATE TABLE job_runs (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  job         TEXT NOT NULL,
  run         TEXT NOT NULL UNIQUE,
  status      TEXT NOT NULL,
  summary     TEXT NOT NULL DEFAULT '',
  sent        INTEGER NOT NULL DEFAULT 0,
  due_at      INTEGER NOT NULL,
  started_at  INTEGER NOT NULL,
  finished_at INTEGER
);
CREATE INDEX job_runs_by_job ON job_runs (job, id);

CREATE TABLE subagents (
  seq         INTEGER PRIMARY KEY AUTOINCREMENT,
  id          TEXT NOT NULL UNIQUE,
  -- The run that is at work, and later the one that announces its result.
  run         TEXT NOT NULL,
  parent_run  TEXT NOT NULL,
  home        TEXT NOT NULL,
  body        TEXT NOT NULL,
  open        INTEGER NOT NULL,
  announce_at INTEGER
);
CREATE INDEX subagents_by_home ON subagents (home, seq);
CREATE INDEX subagents_open ON subagents (run, parent_run) WHERE open = 1;

CREATE TABLE workflow_runs (
  seq  INTEGER PRIMARY KEY AUTOINCREMENT,
  id   TEXT NOT NULL UNIQUE,
  run  TEXT NOT NULL,
  body TEXT NOT NULL
);
