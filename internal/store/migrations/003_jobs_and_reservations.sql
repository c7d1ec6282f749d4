-- The turn that last made or changed a job.
ALTER TABLE jobs ADD COLUMN run TEXT NOT NULL DEFAULT '';
CREATE INDEX jobs_by_run ON jobs (run);
CREATE INDEX jobs_by_user ON jobs (user_id, next_at);

-- Who is shown a run's text if it reaches no chat, and the turn that has shown it.
ALTER TABLE job_runs ADD COLUMN reader TEXT NOT NULL DEFAULT '';
ALTER TABLE job_runs ADD COLUMN shown_by TEXT NOT NULL DEFAULT '';
ALTER TABLE job_runs ADD COLUMN untrusted INTEGER NOT NULL DEFAULT 0;
-- The text, if there was no chat to send it to. One that a chat refused is in the outbox.
ALTER TABLE job_runs ADD COLUMN unsent TEXT NOT NULL DEFAULT '';
CREATE INDEX job_runs_unsent ON job_runs (reader, shown_by) WHERE unsent <> '';
CREATE INDEX job_runs_shown ON job_runs (shown_by) WHERE shown_by <> '';
CREATE INDEX outbox_refused ON outbox (run) WHERE failed_at IS NOT NULL;

-- What model calls in progress may yet cost, in billionths of a dollar. A row outlives
-- its process, and is then charged in full.
DROP TABLE reservations;
CREATE TABLE reservations (
  id              TEXT PRIMARY KEY,
  node            TEXT NOT NULL,
  cost            INTEGER NOT NULL,
  unpriced_tokens INTEGER NOT NULL,
  day             TEXT NOT NULL DEFAULT '',
  agent           TEXT NOT NULL DEFAULT '',
  session         TEXT NOT NULL DEFAULT '',
  user_id         TEXT NOT NULL DEFAULT '',
  job             TEXT NOT NULL DEFAULT '',
  model           TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
